"""Bootstrap resamples of rows in time order."""

import math

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.periods import WEEKS, Period


def block_length(rows: int, period: Period) -> int:
    """About the cube root of the rows, in whole weeks once there are ten of them."""
    week = max(period.count(WEEKS), 1)
    step = week if rows >= 10 * week else 1
    return step * math.ceil(math.cbrt(rows) / step)


def draw_counts(rows: int, members: int, block: int, seed: int) -> FloatArray:
    """(members, rows): how often each row is drawn, in circular runs of `block` rows."""
    starts = np.random.default_rng(seed).integers(rows, size=(members, math.ceil(rows / block), 1))
    drawn = (starts + np.arange(block)).reshape(members, -1)[:, :rows] % rows
    return np.array([np.bincount(member, minlength=rows) for member in drawn], float)
