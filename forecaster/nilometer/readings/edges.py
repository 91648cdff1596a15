"""Where periods begin, and which date a stamp stands for, for whole arrays at once."""

from dataclasses import replace
from datetime import time
from functools import lru_cache

import numpy as np

from nilometer.arrays import IntArray
from nilometer.periods import DAY, DAY_S, MONTH, Calendar, Period
from nilometer.readings.metering import Metering

_BLOCK = 64


@lru_cache(maxsize=4096)
def _block(calendar: Calendar, number: int) -> IntArray:
    return np.array([calendar.start_s(number * _BLOCK + offset) for offset in range(_BLOCK)], np.int64)


@lru_cache(maxsize=64)
def edges_s(calendar: Calendar, first: int, stop: int) -> IntArray:
    """When periods `first` to `stop` begin, both included. A fleet asks for the same few again and again."""
    blocks = [_block(calendar, number) for number in range(first // _BLOCK, stop // _BLOCK + 1)]
    edges = np.concatenate(blocks)[first % _BLOCK :][: stop - first + 1]
    edges.flags.writeable = False
    return edges


@lru_cache(maxsize=64)
def days_of(calendar: Calendar) -> Calendar:
    return replace(calendar, period=DAY)


def months_of(days: IntArray) -> IntArray:
    return periods_of(days, MONTH)


def first_days_of(months: IntArray) -> IntArray:
    return months.astype(MONTH.dtype).astype(DAY.dtype).astype(np.int64)


def days_at(times_s: IntArray, calendar: Calendar) -> IntArray:
    """The day in progress at each of some sorted instants."""
    low = int(times_s[0]) // DAY_S - 2
    edges = edges_s(days_of(calendar), low, int(times_s[-1]) // DAY_S + 2)
    return edges.searchsorted(times_s, "right") + (low - 1)


def periods_at(times_s: IntArray, calendar: Calendar) -> IntArray:
    """The period in progress at each of some sorted instants."""
    low, high = (calendar.index_at(int(instant_s)) for instant_s in (times_s[0], times_s[-1]))
    return edges_s(calendar, low, high).searchsorted(times_s, "right") + (low - 1)


def periods_of(days: IntArray, period: Period) -> IntArray:
    """The period in which each day begins."""
    return days.astype(DAY.dtype).astype(period.dtype).astype(np.int64)


def named_dates(times_s: IntArray, calendar: Calendar, metering: Metering, otherwise: IntArray) -> IntArray:
    """The date that each stamp at midnight, UTC or local, stands for, whenever the utility's day starts."""
    if calendar.day_start != time(0):
        midnights = replace(calendar, day_start=time(0))
        dates = days_at(times_s, midnights)
        otherwise = np.where(days_at(times_s - 1, midnights) < dates, dates, otherwise)
    if not metering.utc_dates:
        return otherwise
    dates, seconds = np.divmod(times_s, DAY_S)
    return np.where(seconds, otherwise, dates)


def dates_covered(times_s: IntArray, calendar: Calendar, metering: Metering) -> IntArray:
    """The day that each reading covers, if it is a whole day's value."""
    if metering.stamped_at_end:
        # The nearest start of a day, so that 23:59 and 00:05 close the same one.
        return named_dates(times_s, calendar, metering, days_at(times_s + DAY_S // 2, calendar)) - 1
    return named_dates(times_s, calendar, metering, days_at(times_s, calendar))
