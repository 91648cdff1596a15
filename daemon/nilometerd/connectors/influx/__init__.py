"""InfluxDB 1.x, 2.x and 3 through the two endpoints that they share: InfluxQL in, line protocol out."""

from nilometerd.connectors.influx.client import Influx
from nilometerd.connectors.influx.errors import (
    FileLimitError,
    InfluxError,
    NoSuchDatabaseError,
    NotPermittedError,
    QueryError,
    RejectedLinesError,
    TooLargeError,
    TryLaterError,
    UnreachableError,
)
from nilometerd.connectors.influx.replies import Rows

__all__ = [
    "FileLimitError",
    "Influx",
    "InfluxError",
    "NoSuchDatabaseError",
    "NotPermittedError",
    "QueryError",
    "RejectedLinesError",
    "Rows",
    "TooLargeError",
    "TryLaterError",
    "UnreachableError",
]
