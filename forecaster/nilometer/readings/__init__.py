"""Timed readings become days and months. `nilometer.readings.convert.into_periods` is the way in."""
