"""From a series definition to period values, out of InfluxDB or files."""

from nilometerd.sources.ids import series_id_of
from nilometerd.sources.source import Found, Source, open_source

__all__ = ["Found", "Source", "open_source", "series_id_of"]
