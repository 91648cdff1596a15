"""From a series definition to period values, through the sources that it names."""

from nilometerd.ingest.reader import SeriesReader
from nilometerd.ingest.scan import Fetched

__all__ = ["Fetched", "SeriesReader"]
