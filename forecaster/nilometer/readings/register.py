"""How far a counter rose between reads, across rollover, glitches and replacement."""

import math

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.readings.flags import Flag, FlagArray
from nilometer.readings.habit import FEWEST_READINGS
from nilometer.readings.metering import DAY_S, WEEK_S

_REGISTER_SIZES = sorted([2.0**bits for bits in (15, 16, 24, 31, 32)] + [10.0**n for n in range(3, 13)])
_PLAUSIBLE = 3
"""A rise may be this many times what the fastest recent flow would give."""
_JUMP = 20
"""A rise this many times the fastest recent flow, and gone at the next read, is a new register."""


def glitches(times_s: IntArray, registers: FloatArray) -> BoolArray:
    """Single reads out of line, such as a zero after a power cut, past which the count simply goes on."""
    found = np.zeros(len(registers), np.bool_)
    before, here, after = registers[:-2], registers[1:-1], registers[2:]
    for last in np.flatnonzero((before <= after) & ((here < before) | (here > after))).tolist():
        most = _fastest(times_s, registers, last, skip=2) * (times_s[last + 2] - times_s[last])
        found[last + 1] = registers[last + 2] - registers[last] <= _PLAUSIBLE * most
    return found


def rises(times_s: IntArray, registers: FloatArray, rollover: float | None) -> tuple[FloatArray, FlagArray]:
    """The amount that passed in each interval, NaN where it cannot be known, and flags that say why."""
    steps, amounts = np.diff(times_s), np.diff(registers)
    flags = np.zeros(len(amounts), np.uint16)
    for interval in np.flatnonzero((amounts < 0) | _sudden(times_s, steps, amounts)).tolist():
        amount, register = amounts[interval], registers[interval]
        most = _fastest(times_s, registers, interval) * steps[interval]
        if amount > 0:
            if amount > _JUMP * most > 0:
                amounts[interval], flags[interval] = math.nan, Flag.JUMP
            continue
        size = rollover or next((size for size in _REGISTER_SIZES if size > register), math.inf)
        # A pump that stood idle all week gives no flow to go by, but its register is known to be nearly full.
        if 0 <= amount + size <= max(_PLAUSIBLE * most, 0.001 * (rollover or 0)):
            amounts[interval], flags[interval] = amount + size, Flag.ROLLOVER
        elif -amount > 0.25 * most:  # A smaller fall is water that ran backwards.
            amounts[interval], flags[interval] = math.nan, Flag.JUMP
    return amounts, flags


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
