"""Past errors, made alike so that they can stand in for the next one."""

import math

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel

USUAL_MISS = 1.25
"""The mean error, in spreads, that is assumed until errors have been seen. It counts as one of them."""
LARGEST_LOG_SPREAD = 0.7


@kernel
def standardise(
    actual: FloatArray,
    forecast: NDArray[np.float32],
    spread: NDArray[np.float32],
    log_offset: float,
    rate: float,
    trust: float,
    misses: FloatArray,
) -> float:
    """Write the (leads, origins) errors in spreads, each divided by the unrest known when it was forecast.

    `actual[i]` is the reading of origin i's lead 1. Unrest is the ratio of the recent lead-1 errors, smoothed
    at `rate`, to their mean, trusted in part. Returns the present unrest.
    """
    leads, origins = misses.shape
    total, count = 0.0, 0
    for i in range(origins):
        for lead in range(leads):
            centre, reading = float(forecast[i, lead]), actual[i + lead]
            error = reading - centre
            if math.isfinite(log_offset):
                size = max(centre, 0.0) + log_offset
                error = size * math.log(max(1 + error / size, 1e-3))
            # The second term hides the rounding of stored forecasts.
            miss = error / (spread[i, lead] + 1e-7 * abs(centre) + 1e-30)
            misses[lead, i] = miss if math.isfinite(miss) else math.nan
        if not math.isnan(misses[0, i]):
            total, count = total + abs(misses[0, i]), count + 1
    mean = (total + USUAL_MISS) / (count + 1)
    recent = unrest = 1.0
    for i in range(origins):
        newest = abs(misses[0, i]) / mean
        for lead in range(leads):
            misses[lead, i] /= unrest
        if not math.isnan(newest):
            recent += rate * (min(newest, 5 * unrest) - recent)
            unrest = 1 + trust * (recent - 1)
    return unrest


@kernel
def fill_gaps(misses: FloatArray, sizes: FloatArray, out: FloatArray) -> int:
    """Copy each origin that has a lead-1 error into `out`, in units of each lead's size. Returns their count.

    A lead without a reading repeats the one before it, so that a path stays whole.
    """
    count = 0
    for i in range(misses.shape[1]):
        if not math.isnan(misses[0, i]):
            for lead in range(len(misses)):
                miss = misses[lead, i] / sizes[lead]
                out[lead, count] = out[lead - 1, count] if math.isnan(miss) else miss
            count += 1
    return count
