"""Several origins' periods as one series. All cover the same periods."""

import numpy as np

from nilometer.arrays import IntArray
from nilometer.readings.metering import Periods


def fill_in(preferred: Periods, other: Periods) -> Periods:
    """Take from `other` the periods that `preferred` lacks, so that none is counted twice."""
    taken = np.isnan(preferred.values) & ~np.isnan(other.values)
    delays = np.where(taken, _delays(other), _delays(preferred))
    return Periods(
        preferred.start,
        np.where(taken, other.values, preferred.values),
        np.where(taken, other.flags, preferred.flags),
        delays if delays.any() else None,
    )


def add(one: Periods, other: Periods) -> Periods:
    """A sum is complete only where both terms are, and known only once both are."""
    delays = np.maximum(_delays(one), _delays(other))
    return Periods(
        one.start, one.values + other.values, one.flags | other.flags, delays if delays.any() else None
    )


def _delays(periods: Periods) -> IntArray:
    return np.zeros(len(periods.values), np.int64) if periods.delays is None else periods.delays
