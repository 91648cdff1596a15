"""Signals that depend on the date alone."""

from functools import lru_cache

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.periods import DAY, MONTH
from nilometer.window import Window

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
MONTHS = " ".join(f"month_{month}" for month in range(1, 13))
YEAR = "year_cos year_sin"
HALF_YEAR = "half_cos half_sin"
HOLIDAYS = "holiday day_off after_day_off eve second_day_back bridge after_bridge year_end after_year_end"
SIGNALS = {
    DAY: f"{HOLIDAYS} one {YEAR} {HALF_YEAR} {WEEKDAYS} week_cos week_sin rest after_rest turn".split(),
    MONTH: f"one {YEAR} {HALF_YEAR} {MONTHS} leap".split(),
}
_BLOCK = 512


def calendar_signals(window: Window, count: int) -> tuple[FloatArray, FloatArray]:
    """The shared (count, signals) table from the window's start, and ones on the holidays."""
    # Whole blocks are cached, so that one table serves a fleet for many days.
    first, stop = window.start // _BLOCK * _BLOCK, -(-(window.start + count) // _BLOCK) * _BLOCK
    if window.period is DAY:
        table = _days(first, stop, np.asarray(window.holidays, np.int64).tobytes())
    else:
        table = _months(first, stop)
    table = table[window.start - first : window.start - first + count]
    return table, table[:, 0].copy() if window.period is DAY else np.zeros(count)


def _seasons(years: FloatArray) -> list[FloatArray]:
    return [wave(2 * np.pi * turns * years) for turns in (1, 2) for wave in (np.cos, np.sin)]


@lru_cache(maxsize=16)
def _days(first: int, stop: int, holidays: bytes) -> FloatArray:
    days = np.arange(first - 2, stop + 2)
    weekday, holiday = (days + 3) % 7, np.isin(days, np.frombuffer(holidays, np.int64))
    day_off, rest = holiday & (weekday < 5), holiday | (weekday >= 5)
    bridge = ~rest & np.roll(rest, 1) & np.roll(rest, -1)
    # From 24 December to 2 January.
    shifted = (days + 8).astype("datetime64[D]")
    year_end = (shifted - shifted.astype("datetime64[Y]")).astype(int) < 10
    signals = [
        *(holiday, day_off, np.roll(day_off, 1), np.roll(holiday, -1), np.roll(day_off, 2)),
        *(bridge, np.roll(bridge, 1), year_end, np.roll(year_end, 1)),
        np.ones(len(days)),
        *_seasons(days / 365.25),
        *(weekday == np.arange(7)[:, None]),
        *_seasons(weekday / 7)[:2],
        *(rest, np.roll(rest, 1), rest != np.roll(rest, 1)),
    ]
    return np.array(signals, float).T[2:-2].copy()


@lru_cache(maxsize=16)
def _months(first: int, stop: int) -> FloatArray:
    months = np.arange(first, stop)
    days = np.diff(np.arange(first, stop + 1).astype("datetime64[M]").astype("datetime64[D]")).astype(int)
    leap = np.where(days < 30, days - 28.25, 0)
    signals = [np.ones(len(days)), *_seasons(months / 12), *(months % 12 == np.arange(12)[:, None]), leap]
    return np.column_stack(signals)
