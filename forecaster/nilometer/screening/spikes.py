"""Spikes and drops: short excursions that the series' own record does not explain.

Levels are logarithms, so a jump of 0.69 is a doubling. An excursion that has ended is judged by whether the
series came straight back. One that reaches the newest value has no such witness, and is judged by
precedent: how far the series has really jumped before, and how far its known faults did.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel

Marks = NDArray[np.int8]

USUAL_STEPS = 3.5
"""A jump counts from this many usual steps, the usual one being exceeded one time in five."""

LEAST_RISE, LEAST_FALL = math.log(1.25), math.log(1.8)
"""Smaller jumps are never faults. A holiday lowers demand by more than a hot day raises it."""

BOLD = math.log(1.7)
"""The least jump that is a fault though it lasts two periods, or has neither witness nor precedent."""

LEAST_FLOOD, FLASHY, FLASH_FLOOD = math.log(2.0), math.log(4.0), math.log(100.0)
"""Any river may double in a day. One that has quadrupled, or is little known, may rise a hundredfold."""

GROSS = math.log(30.0)
"""This far above both its neighbours and the highest sound level, a value is a totaliser's fault."""

LONGEST, LONGEST_GROSS = 2, 6
"""An excursion that lasts for more periods is a new level."""

_BINS, _BIN_WIDTH = 256, 0.01


@kernel
def _count_steps(levels: FloatArray, at: IntArray, lag: int, counts: IntArray) -> float:
    total = 0
    for i in range(lag, len(levels)):
        if lag == 1 or at[i] - at[i - lag] == lag:
            bins = abs(levels[i] - levels[i - lag]) * (1 / _BIN_WIDTH)
            counts[int(bins) if bins < _BINS else _BINS - 1] += 1
            total += 1
    below = 0
    for index in range(_BINS):
        below += counts[index]
        if total >= 5 and 5 * below >= 4 * total:
            return (index + 1) * _BIN_WIDTH
    return np.inf


def usual_step(levels: FloatArray, at: IntArray, lag: int) -> float:
    """The 80th percentile of changes over `lag` periods, rounded up to 0.01; infinite if there are few."""
    return _count_steps(levels, at, lag, np.zeros(_BINS, np.int64))


@kernel
def _jump(levels: FloatArray, at: IntArray, marks: Marks, i: int, season: int) -> float:
    """How far a level lies above (below, if negative) the recent sound ones and its season's usual one."""
    low, high, seen, gap = np.inf, -np.inf, 0, 0
    # The first reading can be compared only with those after it.
    way = 1 if i == 0 or (i == 1 and marks[0] != 0) else -1
    j = i + way
    while 0 <= j < len(levels) and seen < (3 if season else 5):
        if marks[j] == 0:
            low = min(low, levels[j])
            # A river, which has no weekly season, is always on its way down from the last flood.
            if season or seen == 0:
                high = max(high, levels[j])
            if seen == 0:
                gap = way * (at[j] - at[i]) - 1
            seen += 1
        j += way
    # A level that recurs at this point of the season is the series' own, whatever was made of it before.
    for way in range(-1, 2 if season else -1, 2):
        least, most, total, seen = np.inf, -np.inf, 0.0, 0
        j = i + way
        while 0 <= j < len(levels) and seen < 3 and abs(at[i] - at[j]) <= 6 * season:
            if (at[i] - at[j]) % season == 0:
                least, most, total = min(least, levels[j]), max(most, levels[j]), total + levels[j]
                seen += 1
            j += way
        if seen == 3:
            least = most = total - least - most  # The median. Of fewer, all must agree.
        if seen > 1 or (seen == 1 and way < 0 and i < 2 * season):
            low, high = min(low, most), max(high, least)
    beyond = max(levels[i] - high, 0.0) + min(levels[i] - low, 0.0)
    # Much can happen in a gap.
    return beyond / min(1 + 0.1 * gap, 2.0)


@kernel
def _lacks_precedent(jumps: FloatArray, marks: Marks, i: int, bold: float, flood: bool) -> bool:
    """Whether a jump is more like the series' earlier faults than like its real jumps."""
    size = abs(jumps[i])
    record, real, faults = 0.0, 0, 0
    for j in range(i):
        earlier = jumps[j] if jumps[i] > 0 else -jumps[j]
        if marks[j] == 0:
            record = max(record, earlier)
            real += earlier > 0.8 * size
        else:
            faults += 0.5 * size < earlier < 1.5 * size
    # Faults that slipped through are among the jumps that count as real.
    if faults > 1 + 0.5 * real:
        return True
    if flood:
        possible = max(2 * record, FLASH_FLOOD if record > FLASHY or i < 365 else FLASHY)
        return i == len(jumps) - 1 and size > possible
    return size > bold and real <= faults


@kernel
def _mark(
    levels: FloatArray, at: IntArray, season: int, usual: float, jumps: FloatArray, marks: Marks
) -> None:
    count, river = len(levels), season == 0
    least_rise = max(USUAL_STEPS * usual, LEAST_FLOOD if river else LEAST_RISE)
    least_fall = max(USUAL_STEPS * usual, LEAST_FALL)
    bold = max(1.3 * USUAL_STEPS * usual, BOLD)
    top, before, last_step = levels[1], levels[1], 0.0
    for i in range(count):
        if marks[i] != 0:
            continue
        step = levels[i] - before
        if step > 0.5 * least_rise or step < -0.5 * least_fall:
            jumps[i] = _jump(levels, at, marks, i, season)
        way, size = (1 if jumps[i] > 0 else -1), abs(jumps[i])
        recedes = river and i + 1 < count and 0.1 < levels[i] - levels[i + 1] < 0.5 * size
        gross = min(size, levels[i] - top) > (FLASH_FLOOD if river else GROSS) and not recedes
        flood = river and way > 0 and not gross
        # A river that was rising already has shown that rain is falling.
        if size > (least_fall if way < 0 else least_rise + (max(last_step, 0.0) if flood else 0.0)):
            longest = LONGEST_GROSS if gross else LONGEST if size > bold else 1
            # A flood drains away over days. After a fault the river is back where it was.
            home = way * levels[i] - min(abs(step), 2 * size) + (0.12 if flood else 0.4) * size
            stop = i + 1
            while stop < count and stop - i <= longest and way * levels[stop] > home:
                stop += 1
            if stop == count:
                faulty = gross or _lacks_precedent(jumps, marks, i, bold, flood)
            else:
                faulty = not flood or stop == i + 1 or levels[stop - 1] - levels[stop] > 0.9 * size
            if faulty and stop - i <= longest:
                for j in range(i, stop):
                    marks[j] = way
                continue
        top, before, last_step = max(top, levels[i]), levels[i], step


def find_spikes(levels: FloatArray, at: IntArray, season: int) -> Marks:
    """1 at spikes and -1 at drops, for at least two `levels` read in the periods `at`."""
    usual, seasonal = usual_step(levels, at, 1), usual_step(levels, at, season)
    # A river wanders far in a week, and falls on more days than it rises.
    if season == 7 and seasonal >= usual:
        falls = np.count_nonzero(levels[1:] < levels[:-1])
        rises = np.count_nonzero(levels[1:] > levels[:-1])
        season = 0 if falls > (1.25 * rises if seasonal > 1.5 * usual else 1.5 * rises + 5) else season
    marks = np.zeros(len(levels), np.int8)
    _mark(levels, at, season, min(usual, seasonal), np.zeros(len(levels)), marks)
    return marks
