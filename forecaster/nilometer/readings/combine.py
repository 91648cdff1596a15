"""Several origins' periods as one series. All cover the same periods."""

import numpy as np

from nilometer.arrays import IntArray
from nilometer.readings.metering import PeriodValues


def fill_in(preferred: PeriodValues, other: PeriodValues) -> PeriodValues:
    """Take from `other` the periods that `preferred` lacks, so that none is counted twice."""
    taken = np.isnan(preferred.values) & ~np.isnan(other.values)
    delays = np.where(taken, _delays(other), _delays(preferred))
    return PeriodValues(
        preferred.start,
        np.where(taken, other.values, preferred.values),
        np.where(taken, other.flags, preferred.flags),
        delays if delays.any() else None,
    )


def add(one: PeriodValues, other: PeriodValues) -> PeriodValues:
    """A sum is complete only where both terms are, and known only once both are."""
    delays = np.maximum(_delays(one), _delays(other))
    return PeriodValues(
        one.start, one.values + other.values, one.flags | other.flags, delays if delays.any() else None
    )


def _delays(periods: PeriodValues) -> IntArray:
    return np.zeros(len(periods.values), np.int64) if periods.delays is None else periods.delays
