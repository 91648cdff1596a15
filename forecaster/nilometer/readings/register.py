"""How far a counter rose between reads, across rollover, glitches and replacement."""

import math
from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S
from nilometer.readings.flags import Flag, FlagArray
from nilometer.readings.habit import FEWEST_READINGS
from nilometer.readings.metering import WEEK_S

_REGISTER_SIZES = sorted([2.0**bits for bits in (15, 16, 24, 31, 32)] + [10.0**n for n in range(3, 13)])
_PLAUSIBLE = 3
"""A rise may be this many times what the fastest recent flow would give."""
_JUMP = 20
"""A rise this many times the fastest recent flow, and gone at the next read, is a new register."""
_BACKFLOW = 0.25
"""A fall within this share of the fastest recent flow is water that ran backwards."""


class Rises(NamedTuple):
    amounts: FloatArray
    """What passed in each interval. NaN where it cannot be known, and `flags` say why."""
    flags: FlagArray
    doubtful: BoolArray
    """Leaps that may have been water after all, so that the usual flow is no estimate of them."""


def glitches(times_s: IntArray, registers: FloatArray, rollover: float | None) -> BoolArray:
    """Single reads out of line, such as a zero after a power cut, past which the count simply goes on."""
    found = np.zeros(len(registers), np.bool_)
    before, here, after = registers[:-2], registers[1:-1], registers[2:]
    for last in np.flatnonzero((before <= after) & ((here < before) | (here > after))).tolist():
        most = _fastest(times_s, registers, last, skip=2) * (times_s[last + 2] - times_s[last])
        # A small register that wraps at every other read looks much the same.
        peak = last + int(here[last] > after[last])
        wraps = registers[last + 1] - before[last] <= most and _wrapped(registers, peak, most / 2, rollover)
        found[last + 1] = after[last] - before[last] <= _PLAUSIBLE * most and not wraps
    return found


def stale(times_s: IntArray, registers: FloatArray) -> BoolArray:
    """Runs of one value, the last known or a stand-in such as zero, after which the count catches up at once.

    A run lasts a week at most and is judged by the day before it, which a short read also holds.
    """
    found = np.zeros(len(registers), np.bool_)
    amounts = np.diff(registers)
    rates = amounts / np.diff(times_s)
    bounds = np.flatnonzero(np.diff(amounts == 0, prepend=False, append=False))
    firsts, lasts = bounds[::2], bounds[1::2]
    if len(lasts) and lasts[-1] == len(rates) and firsts[-1] > 1 and amounts[firsts[-1] - 1] < 0:
        # It fell and has not moved since, which a meter that never stood still would not do.
        sound = firsts[-1] - 1
        found[sound + 1 :] = (
            times_s[-1] - times_s[sound] <= WEEK_S and _day_before(times_s, rates, sound).min() > 0
        )
    inside = (firsts > 1) & (lasts < len(rates))
    firsts, lasts = firsts[inside], lasts[inside]
    # Most runs are an idle pump's, which then goes on much as it did before.
    kept_up = np.append(rates[1:], 0)[lasts] * _PLAUSIBLE > rates[lasts]
    sudden = ~kept_up & (rates[lasts] > _PLAUSIBLE * rates[firsts - 1])
    for first, last in zip(firsts[sudden].tolist(), lasts[sudden].tolist(), strict=True):
        sound = first - int(amounts[first - 1] < 0)
        day_before = _day_before(times_s, rates, sound)
        length_s = times_s[last + 1] - times_s[sound]
        rate, fastest = (registers[last + 1] - registers[sound]) / length_s, day_before.max()
        found[sound + 1 : last + 1] = (
            length_s <= WEEK_S
            and rates[last] > _PLAUSIBLE * fastest
            and 0 < day_before.mean() / _PLAUSIBLE < rate <= _PLAUSIBLE * fastest
        )
    return found


def _day_before(times_s: IntArray, rates: FloatArray, read: int) -> FloatArray:
    return rates[min(int(times_s.searchsorted(times_s[read] - DAY_S)), read - 1) : read]


def rises(times_s: IntArray, registers: FloatArray, rollover: float | None) -> Rises:
    steps, amounts = np.diff(times_s), np.diff(registers)
    flags, doubtful = np.zeros(len(amounts), np.uint16), np.zeros(len(amounts), np.bool_)
    for interval in np.flatnonzero((amounts < 0) | _sudden(times_s, steps, amounts)).tolist():
        amount, most = amounts[interval], _fastest(times_s, registers, interval) * steps[interval]
        if amount < 0 and (wrapped := _wrapped(registers, interval, most, rollover)):
            amounts[interval], flags[interval] = wrapped, Flag.ROLLOVER
        elif amount > _JUMP * most > 0 or -amount > _BACKFLOW * most:
            amounts[interval], flags[interval] = math.nan, Flag.JUMP
            doubtful[interval] = 0 < amount < most / steps[interval] * 365 * DAY_S
    return Rises(amounts, flags, doubtful)


def _wrapped(registers: FloatArray, interval: int, most: float, rollover: float | None) -> float | None:
    """The rise in an interval over which the register fell, if it can have rolled over."""
    before, after = registers[interval : interval + 2].tolist()
    size = rollover or next((size for size in _REGISTER_SIZES if size > before), math.inf)
    rise: float = after + size - before
    # A pump that stood idle all week gives no flow to go by, but a declared register is seen to be full.
    return rise if 0 < rise <= max(_PLAUSIBLE * most, 0.001 * (rollover or 0)) else None


def _sudden(times_s: IntArray, steps: IntArray, amounts: FloatArray) -> BoolArray:
    """Rises worth a closer look: large beside the last day's use, and not kept up, as a burst would be."""
    rates = amounts / steps
    sudden = amounts > 0
    sudden[:-1] &= rates[:-1] > 5 * rates[1:]
    sudden[1:] &= rates[1:] > 5 * rates[:-1]
    if sudden.any():
        used = np.concatenate(([0], np.cumsum(np.clip(amounts, 0, 1e12))))
        sudden &= amounts > 0.5 * (used[:-1] - used[times_s.searchsorted(times_s[:-1] - DAY_S)])
    return sudden


def _fastest(times_s: IntArray, registers: FloatArray, interval: int, skip: int = 1) -> float:
    """The fastest rise per second in the week before an interval, or after it if the reads only just begin."""
    low = min(int(times_s.searchsorted(times_s[interval] - WEEK_S)), max(interval - FEWEST_READINGS, 0))
    reads = slice(low, interval + 1)
    if interval < 2:
        reads = slice(interval + skip, interval + skip + FEWEST_READINGS + 1)
    rates = np.sort(np.diff(registers[reads]) / np.diff(times_s[reads]))
    # The very fastest may itself be a jump.
    return max(float(rates[-2 if len(rates) > 3 else -1]), 0.0) if len(rates) else 0.0
