"""What the rules share: how long a level must last, how large a jump must be, and how levels are measured.

Levels are logarithms, so a jump of 0.69 is a doubling. benchmarks/faults.py shows what the thresholds do.
"""

import math
from functools import cache

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.periods import DAYS, MONTHS, WEEKS, YEARS, Period

LASTING = 3 * DAYS
"""A level that holds this long is no spike. A weekend is shorter."""

NEARBY = WEEKS
"""The stretch whose readings show the level on either side of a change."""

SLIGHT = math.log(1.25)
"""Any flow may move this much."""

GROSS = math.log(30.0)
"""Only a flood moves this much."""

TRICKLE = 0.03
"""This share of the typical flow is added to each, so that a trickle's last digit is no jump."""

LEAST_RUNNING = 0.25
"""With a smaller share of readings other than zero, a meter is at rest."""

_SAMPLES = 64
_BINS, _BIN_WIDTH = 256, 0.01


@cache
def lasting(period: Period) -> int:
    """How many readings show that a level lasts. One never does.

    >>> from nilometer.periods import DAY, MONTH
    >>> lasting(DAY), lasting(MONTH)
    (3, 2)
    """
    return max(period.count(LASTING), 2)


@cache
def nearby(period: Period) -> int:
    """How many readings show a level. Three are the fewest whose median ignores a spike."""
    return max(period.count(NEARBY), 3)


def median(values: FloatArray) -> float:
    """As `np.median`, in a tenth of its time on a few values."""
    ranked = np.sort(values)
    return float(ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def typical(values: FloatArray) -> float:
    """The median size, from a sample that is large enough for a rough one."""
    sizes = np.abs(values[:: len(values) // _SAMPLES + 1])
    sizes.sort()
    return float(sizes[len(sizes) // 2])


@kernel
def usual_step(levels: FloatArray, at: IntArray, lag: int) -> float:
    """The 80th percentile of changes over `lag` periods, rounded up to 0.01; infinite if there are few."""
    total, counts = 0, np.zeros(_BINS, np.int64)
    later, later_at = levels[lag:], at[lag:]
    for i in range(len(later)):
        if lag == 1 or later_at[i] - at[i] == lag:
            bins = abs(later[i] - levels[i]) * (1 / _BIN_WIDTH)
            counts[np.uint8(bins) if bins < _BINS else np.uint8(_BINS - 1)] += 1
            total += 1
    below = 0
    for index in range(_BINS):
        below += counts[index]
        if total >= 5 and 5 * below >= 4 * total:
            return (index + 1) * _BIN_WIDTH
    return np.inf


def usual_move(values: FloatArray) -> float:
    """The `usual_step` from each value above zero to the next. With too few of them it is slight."""
    levels = np.log(values[values > 0])
    usual = usual_step(levels, np.arange(len(levels)), 1)
    return usual if usual < np.inf else SLIGHT


def goes_on(before: FloatArray, after: FloatArray) -> bool:
    """Whether the values `after` a step vary as those `before` it did, whatever their size.

    Noise does not. It is far less steady than a flow, or flat, or touches zero where the flow never did.
    """
    flows = after[after > 0]
    resting = np.count_nonzero(before <= 0) / len(before)
    if len(flows) < 2 or 1 - len(flows) / len(after) > 2 * resting + LEAST_RUNNING:
        return False
    moves = np.abs(np.diff(np.log(flows)))
    return bool(moves.any()) and median(moves) <= max(2 * usual_move(before), SLIGHT)


def recurs_yearly(at: int, others: IntArray, period: Period) -> bool:
    """Whether one of the `others` lies a year from period `at`, give or take a month."""
    return bool((np.abs(np.abs(others - at) - period.count(YEARS)) <= period.count(MONTHS)).any())
