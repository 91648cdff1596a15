"""Made-up meters whose right daily and monthly values are known, and short ways to read them."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from nilometer.periods import Calendar, period_named
from nilometer.readings.convert import into_periods
from nilometer.readings.flags import Flag
from nilometer.readings.metering import Cutoff, Metering, Readings

MINUTE, HOUR, DAY = 60, 3600, 86_400
ZONES = ["Europe/Rome", "America/Toronto", "America/Santiago"]


def at(text, zone="UTC"):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp())


def every(step_s, start, stop, zone="UTC"):
    return np.arange(at(start, zone), at(stop, zone), step_s)


def usage(times_s, seed=0):
    """Whole amounts with a daily swing, so that a missing night or noon shows."""
    swing = 40 * np.sin(2 * np.pi * np.asarray(times_s) / DAY)
    return np.round(100 + swing + np.random.default_rng(seed).normal(0, 8, len(times_s)))


def by_period(times_s, values, zone="UTC", period="day", day_start_h=0):
    """Each period's readings, sorted one at a time by the local clock."""
    found = defaultdict(list)
    for instant_s, value in zip(times_s, values, strict=True):
        local = datetime.fromtimestamp(int(instant_s), ZoneInfo(zone)).replace(tzinfo=None)
        day = (local - timedelta(hours=day_start_h)).date()
        found[(day if period == "day" else day.replace(day=1)).isoformat()].append(value)
    return found


def sums(*args, **keys):
    return {day: float(sum(values)) for day, values in by_period(*args, **keys).items()}


def dated(start, values, period="day"):
    """The values that are not gaps, by ISO date."""
    rows = enumerate(np.asarray(values).tolist(), start)
    return {
        period_named(str(period)).date_of(index).isoformat(): value
        for index, value in rows
        if not np.isnan(value)
    }


class Converted:
    """All periods that have ended at `now`, from the readings before it. By default that is a week later."""

    def __init__(
        self,
        times_s,
        values,
        kind,
        zone="UTC",
        period="day",
        *,
        now=None,
        day_start_h=0,
        senders=None,
        **rules,
    ):
        calendar = Calendar(period_named(period), ZoneInfo(zone), time(day_start_h))
        now_s = at(now, zone) if now else int(times_s[-1]) + (7 if period == "day" else 38) * DAY
        senders = None if senders is None else np.asarray(senders)
        readings = Readings(np.asarray(times_s, np.int64), np.asarray(values, float), senders)
        first, stop = calendar.index_at(int(times_s[0])) - 1, calendar.index_at(now_s)
        self.period = calendar.period
        self.periods = into_periods(
            readings.between(None, now_s),
            Metering(kind, **rules),
            calendar,
            first,
            stop,
            Cutoff.at(calendar, now_s),
        )
        self.values = dated(first, self.periods.values, period)

    def _row(self, day):
        return self.period.index_of(date.fromisoformat(day)) - self.periods.start

    def flags(self, day):
        return Flag(int(self.periods.flags[self._row(day)]))

    def delay(self, day):
        return 0 if self.periods.delays is None else self.periods.delays[self._row(day)]


def without(times_s, values, start, stop, zone="UTC"):
    kept = (times_s < at(start, zone)) | (times_s >= at(stop, zone))
    return times_s[kept], values[kept]


def lines(prefix, times_s, values, field="m3"):
    return [f"{prefix} {field}={float(value)} {int(t)}" for t, value in zip(times_s, values, strict=True)]


def config_for(database=None, zone="UTC", **series):
    from nilometerd.config import Config

    place = {} if "file" in series else {"measurement": "flow", "field": "m3", "reading": "total"}
    keys = {"name": "demand", "period": "day", **place, **series}
    return Config.model_validate(
        {"timezone": zone, "influxdb": database and database.settings, "series": [keys]}
    )


def source_for(database=None, zone="UTC", **series):
    from nilometerd.ingest import SeriesReader

    config = config_for(database, zone, **series)
    return SeriesReader(config, config.series[0], database and database.client())


def values_of(found):
    return dated(found.window.start, found.window.values, found.window.period)


def day(text, period="day"):
    return period_named(period).index_of(date.fromisoformat(text))
