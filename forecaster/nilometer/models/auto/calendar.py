"""Inputs that depend on the date alone."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.timeline import Timeline
from nilometer.wall_clock import wall_hours

YEAR_DAYS = 365.25
THURSDAY, SATURDAY, SUNDAY = 3, 5, 6
"""Day 0 was a Thursday, and weekdays count from Monday."""
YEAR_END = (-8, 2)
"""24 December to 2 January, as days from New Year."""
_BLOCK = 512


class Days(NamedTuple):
    """A row for each day."""

    weekday: IntArray
    holiday: FloatArray
    rest: FloatArray
    """One on weekends and holidays."""
    year: FloatArray
    week: FloatArray
    """Two columns each: the place in the year, and in the week, on a circle."""
    occasions: FloatArray
    """A column each for a holiday, one on a working day, the two days after, the eve, a bridge to the weekend and
    the day after, and the year's end and the day after."""
    quiet: FloatArray
    """The three occasions that resemble a Sunday: a holiday, a bridge and the year's end."""


def on_circle(turns: FloatArray) -> FloatArray:
    return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


class Hours(NamedTuple):
    """A row for each hour, by the local clock."""

    hour: IntArray
    turn: FloatArray
    """The place in the day, on a circle."""
    day: IntArray
    """Its row of `days`."""
    days: Days


def days_of(line: Timeline) -> Days:
    """As tracks."""
    first = min(line.starts)
    days = _days_from(first, int(line.periods.max()) + 1 - first, line.windows[0].holidays)
    return Days._make(column.take(line.periods - first, axis=0) for column in days)


def hours_of(line: Timeline) -> Hours:
    """As tracks, but for the `days`."""
    start, window = min(line.starts), line.windows[0]
    day, hour = np.divmod(wall_hours(window.zone, start, int(line.periods.max()) + 1), 24)
    first, at = int(day.min()), line.periods - start
    days = _days_from(first, int(day.max()) + 1 - first, window.holidays)
    return Hours(hour[at], _TURNS.take(hour[at], axis=0), day[at] - first, days)


_TURNS = on_circle(np.arange(24) / 24)


def _days_from(start: int, count: int, holidays: IntArray) -> Days:
    # Whole blocks are cached, so that one table serves a fleet for many days.
    first, stop = start // _BLOCK * _BLOCK, -(-(start + count) // _BLOCK) * _BLOCK
    days = _days(first, stop, np.asarray(holidays, np.int64).tobytes())
    return Days._make(column[start - first : start - first + count] for column in days)


@lru_cache(maxsize=16)
def _days(first: int, stop: int, holidays: bytes) -> Days:
    days = np.arange(first - 2, stop + 2)
    weekday, holiday = (days + THURSDAY) % 7, np.isin(days, np.frombuffer(holidays, np.int64))
    day_off, rest = holiday & (weekday < SATURDAY), holiday | (weekday >= SATURDAY)
    bridge = ~rest & np.roll(rest, 1) & np.roll(rest, -1)
    shifted = (days - YEAR_END[0]).astype("datetime64[D]")
    year_end = (shifted - shifted.astype("datetime64[Y]")).astype(int) < YEAR_END[1] - YEAR_END[0]
    occasions = [holiday, day_off, np.roll(day_off, 1), np.roll(day_off, 2), np.roll(holiday, -1)]
    occasions += [bridge, np.roll(bridge, 1), year_end, np.roll(year_end, 1)]
    columns = [holiday, rest, on_circle(days / YEAR_DAYS), on_circle(weekday / 7)]
    columns += [np.column_stack(occasions), np.column_stack([holiday, bridge, year_end])]
    return Days(weekday[2:-2], *(column[2:-2].astype(float) for column in columns))


def month_lengths(months: IntArray) -> FloatArray:
    """As shares of the mean month."""
    first, stop = np.array([months, months + 1]).astype("datetime64[M]").astype("datetime64[D]")
    return np.asarray((stop - first).astype(float) * (12 / YEAR_DAYS), float)
