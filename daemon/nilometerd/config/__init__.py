"""The config file: `load` is quick enough for any command, and `verify` makes the checks that are not."""

from nilometerd.config.checks import verify
from nilometerd.config.influxdb import InfluxConfig
from nilometerd.config.loading import load
from nilometerd.config.series import SeriesConfig
from nilometerd.config.settings import Config, Holidays

__all__ = ["Config", "Holidays", "InfluxConfig", "SeriesConfig", "load", "verify"]
