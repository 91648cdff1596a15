"""Spikes and drops: short excursions that the series' own record does not explain.

An excursion that has ended is judged by whether the series came straight back. One that reaches the newest
value has no such witness, and is judged by precedent: how far the series has really jumped before, and how
far its known faults did. The constants were chosen on the development series of benchmarks/faults.py.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.periods import WEEKS, YEARS, Period
from nilometer.screening.measures import GROSS, NEARBY, SLIGHT, lasting, usual_step

Marks = NDArray[np.int8]

USUAL_STEPS = 3.5
"""A jump counts from this many usual steps, the usual one being exceeded one time in five."""

BOLD = math.log(1.8)
"""The least fall that can be a fault, since holidays lower demand. It is also the least rise that can be one
in a river, or that is one though it lasts two periods, or has neither witness nor precedent."""

FLASHY, FLASH_FLOOD = math.log(4.0), math.log(100.0)
"""A river that has quadrupled in a day, or is little known, may rise a hundredfold."""

LONGEST = 2
"""An excursion that has ended may have been a fault if it was this many readings long."""

WITNESSES = 3
"""How many neighbours, and how many earlier or later seasons, a level is held against."""

ALIKE = 0.8
"""A jump is a precedent for another if it is this share of its size."""

RECESSION = 0.1
"""After a flood a river stays above its former level by this share of the rise. After a fault it does not."""

GAP_ALLOWANCE = 0.1
"""Each missing period before a jump raises the bar by this share, until that has doubled."""


@kernel
def _jump(levels: FloatArray, at: IntArray, marks: Marks, i: int, season: int) -> float:
    """How far a level lies above (below, if negative) the recent sound ones and its season's usual one."""
    low, high, seen, gap = np.inf, -np.inf, 0, 0
    # The first reading can be compared only with those after it.
    way = 1 if i == 0 or (i == 1 and marks[0] != 0) else -1
    j = i + way
    while 0 <= j < len(levels) and seen < (WITNESSES if season else 2 * WITNESSES):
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
        while 0 <= j < len(levels) and seen < WITNESSES and abs(at[i] - at[j]) <= 2 * WITNESSES * season:
            if (at[i] - at[j]) % season == 0:
                least, most, total = min(least, levels[j]), max(most, levels[j]), total + levels[j]
                seen += 1
            j += way
        if seen == WITNESSES:
            least = most = total - least - most  # The median of three. Of fewer, all must agree.
        if seen > 1 or (seen == 1 and way < 0 and i < 2 * season):
            low, high = min(low, most), max(high, least)
    beyond = max(levels[i] - high, 0.0) + min(levels[i] - low, 0.0)
    return beyond / min(1 + GAP_ALLOWANCE * gap, 2.0)


@kernel
def _lacks_precedent(jumps: FloatArray, marks: Marks, i: int, bold: float, flood: bool, year: int) -> bool:
    """Whether a jump is more like the series' earlier faults than like its real jumps."""
    size = abs(jumps[i])
    record, real, faults = 0.0, 0, 0
    for j in range(i):
        earlier = jumps[j] if jumps[i] > 0 else -jumps[j]
        if marks[j] == 0:
            record = max(record, earlier)
            real += earlier > ALIKE * size
        else:
            faults += abs(earlier - size) < size / 2
    # Faults that slipped through are among the jumps that count as real.
    if faults > 1 + real / 2:
        return True
    if flood:
        possible = max(2 * record, FLASH_FLOOD if record > FLASHY or i < year else FLASHY)
        return i == len(jumps) - 1 and size > possible
    return size > bold and real <= faults


@kernel
def _mark(
    levels: FloatArray,
    at: IntArray,
    season: int,
    least: float,
    spans: tuple[int, int, int],
    jumps: FloatArray,
    marks: Marks,
) -> None:
    """`spans` are the readings that make a new level, those that make a gross one, and those of a year."""
    count, river, (lasts, lasts_gross, year) = len(levels), season == 0, spans
    least_rise, least_fall = max(least, BOLD if river else SLIGHT), max(least, BOLD)
    bold = max(least / ALIKE, BOLD)
    top, before, last_step = levels[1], levels[1], 0.0
    for i in range(count):
        if marks[i] != 0:
            continue
        step = levels[i] - before
        if step > least_rise / 2 or step < -least_fall / 2:
            jumps[i] = _jump(levels, at, marks, i, season)
        way, size = (1 if jumps[i] > 0 else -1), abs(jumps[i])
        recedes = river and i + 1 < count and SLIGHT / 2 < levels[i] - levels[i + 1] < size / 2
        gross = min(size, levels[i] - top) > (FLASH_FLOOD if river else GROSS) and not recedes
        flood = river and way > 0 and not gross
        # A river that was rising already has shown that rain is falling.
        if size > (least_fall if way < 0 else least_rise + (max(last_step, 0.0) if flood else 0.0)):
            longest = max(lasts_gross - 1, LONGEST) if gross else LONGEST if size > bold else 1
            home = way * levels[i] - min(abs(step), 2 * size) + (RECESSION if flood else ALIKE / 2) * size
            stop = i + 1
            while stop < count and stop - i <= longest and way * levels[stop] > home:
                stop += 1
            if stop < count:
                faulty = (
                    not flood or stop == i + 1 or levels[stop - 1] - levels[stop] > (1 - RECESSION) * size
                )
            elif gross:
                faulty = stop - i < lasts_gross
            else:
                faulty = stop - i < lasts and _lacks_precedent(jumps, marks, i, bold, flood, year)
            if faulty and stop - i <= longest:
                for j in range(i, stop):
                    marks[j] = way
                continue
        top, before, last_step = max(top, levels[i]), levels[i], step


@kernel
def _is_river(levels: FloatArray, daily: float, weekly: float) -> bool:
    """A river wanders far in a week, and falls on more days than it rises. The less of one, the more of the other."""
    if weekly < daily:
        return False
    falls, rises, later = 0, 0, levels[1:]
    for i in range(len(later)):
        falls, rises = falls + (later[i] < levels[i]), rises + (later[i] > levels[i])
    return bool(falls > (1.25 * rises if weekly > 1.5 * daily else 1.5 * rises + 5))


@cache
def _spans(period: Period) -> tuple[int, int, int]:
    return lasting(period), max(period.count(NEARBY), lasting(period)), period.count(YEARS)


def find_spikes(levels: FloatArray, at: IntArray, period: Period) -> Marks:
    """1 at spikes and -1 at drops, for at least two `levels` read in the periods `at`."""
    season = period.spans.season
    usual, seasonal = usual_step(levels, at, 1), usual_step(levels, at, season)
    if period.durations.season == WEEKS and _is_river(levels, usual, seasonal):
        season = 0
    marks = np.zeros(len(levels), np.int8)
    _mark(
        levels, at, season, USUAL_STEPS * min(usual, seasonal), _spans(period), np.zeros(len(levels)), marks
    )
    return marks
