"""InfluxDB 1.x, 2.x and 3 through the two endpoints that they share: InfluxQL in, line protocol out."""

from nilometerd.connectors.influx.client import Influx
from nilometerd.connectors.influx.errors import InfluxError, NoSuchDatabaseError, UnreachableError

__all__ = ["Influx", "InfluxError", "NoSuchDatabaseError", "UnreachableError"]
