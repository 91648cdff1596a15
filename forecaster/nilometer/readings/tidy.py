"""One reading per instant: sentinels, repeats and meters that were meant to be kept apart."""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.readings.flags import Flag, FlagArray
from nilometer.readings.metering import HOUR_S, WEEK_S, Readings
from nilometer.screening import is_sentinel

_BACK_WITHIN_S = 36 * HOUR_S
_THREE_WITHIN_S = 50 * HOUR_S
_MARK_S = 5 * 60
_SLIP_S = 50


class Tidy(NamedTuple):
    """Readings at strictly rising times, with the flags that each brings to its period."""

    times_s: IntArray
    values: FloatArray
    flags: FlagArray

    def take(self, chosen: BoolArray | IntArray) -> "Tidy":
        return Tidy(self.times_s[chosen], self.values[chosen], self.flags[chosen])


def tidy(readings: Readings) -> Tidy:
    times_s, values, senders = readings
    values = np.where(is_sentinel(values), np.nan, values)
    flags = np.isnan(values) * np.uint16(Flag.NO_VALUE)
    if senders is None or (senders == senders[0]).all():
        return merge_repeats(Tidy(times_s, values, flags))
    firsts = _firsts(times_s)
    merged = merge_repeats(Tidy(times_s, values, flags))
    lowest = np.minimum.reduceat(senders, firsts)
    shared = lowest != np.maximum.reduceat(senders, firsts)
    merged.flags[shared] |= np.uint16(Flag.OVERLAP)
    mixed = _interleaved(merged.times_s, lowest, shared & np.isnan(merged.values))
    merged.values[mixed] = np.nan
    merged.flags[mixed] |= np.uint16(Flag.OVERLAP)
    return merged


def on_schedule(readings: Tidy) -> Tidy:
    """Totals without the slips of a logger that reports at round times: repeats, and a wandering clock."""
    times_s, values, flags = readings
    if not (times_s % 60).any():
        return readings
    late_s = (times_s + _SLIP_S) % _MARK_S - _SLIP_S
    near = late_s <= _SLIP_S
    week = times_s.searchsorted(times_s - WEEK_S)
    counts = np.arange(1, len(times_s) + 1) - week

    def share(chosen: BoolArray) -> FloatArray:
        so_far = np.concatenate(([0], np.cumsum(chosen)))
        return np.asarray((so_far[1:] - so_far[week]) / counts)

    scheduled = near & (share(near) >= 0.9) & (times_s - times_s[week] > 2 * _SLIP_S)
    again = np.append(False, scheduled[1:] & (np.diff(times_s) <= _SLIP_S) & (values[1:] == values[:-1]))
    flags = flags | np.roll(again, -1) * np.uint16(Flag.DUPLICATE)
    # A logger that is always early, as at 23:59:59, means it.
    early = scheduled & (late_s < 0) & (share(near & (late_s >= 0)) >= 0.1)
    early[:-1] &= times_s[:-1] - late_s[:-1] < times_s[1:] - _SLIP_S
    return Tidy(times_s - late_s * early, values, flags).take(~again)


def merge_repeats(readings: Tidy) -> Tidy:
    """Readings that share a time count once if they agree, and not at all if they differ."""
    times_s, values, flags = readings
    if (times_s[1:] != times_s[:-1]).all():
        return readings
    firsts = _firsts(times_s)
    lowest, highest = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    differ = lowest < highest
    flags = np.bitwise_or.reduceat(flags, firsts)
    flags[differ] |= np.uint16(Flag.CONFLICT)
    flags[~differ & (np.diff(firsts, append=len(values)) > 1)] |= np.uint16(Flag.DUPLICATE)
    return Tidy(times_s[firsts], np.where(differ, np.nan, lowest), flags)


def _firsts(times_s: IntArray) -> IntArray:
    return np.flatnonzero(np.diff(times_s, prepend=times_s[0] - 1))


def _interleaved(times_s: IntArray, senders: IntArray, clashes: BoolArray) -> BoolArray:
    """The stretches in which tag sets report side by side, whether or not to the same second.

    A tag that changed hands over once. A second meter keeps intruding: its readings come singly, after one
    of another tag set that is soon back, and without taking the place of one of that set's.
    """
    switched = senders[1:] != senders[:-1]
    intrudes = np.zeros(len(times_s), np.bool_)
    order = np.argsort(senders, kind="stable")
    comes_back = np.zeros(len(times_s), np.bool_)
    comes_back[order[:-1]] = (np.diff(senders[order]) == 0) & (np.diff(times_s[order]) <= _BACK_WITHIN_S)
    intrudes[1:-1] = switched[:-1] & switched[1:] & comes_back[:-2]
    across, before = times_s[3:] - times_s[1:-2], times_s[1:-2] - times_s[:-3]
    intrudes[2:-1] &= switched[:-2] | (across < 1.5 * before)
    intruders = np.flatnonzero(intrudes | clashes)
    close = times_s[intruders[2:]] - times_s[intruders[:-2]] <= _THREE_WITHIN_S
    depth = np.zeros(len(times_s) + 1, np.int64)
    depth[intruders[:-2][close]] += 1
    depth[intruders[2:][close] + 1] -= 1
    return depth.cumsum()[:-1] > 0
