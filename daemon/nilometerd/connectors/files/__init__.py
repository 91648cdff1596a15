"""CSV, TSV and spreadsheet files, as people save them, read into timed readings."""

from nilometerd.connectors.files.reader import read_table
from nilometerd.connectors.files.table import DateOrder, DecimalMark, Layout, Resolution, Table

__all__ = ["DateOrder", "DecimalMark", "Layout", "Resolution", "Table", "read_table"]
