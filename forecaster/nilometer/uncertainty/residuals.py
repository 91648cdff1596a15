"""Standardised residuals: past errors divided by their predicted scale, so that they can stand for the next."""

import math

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel

PRIOR_ERROR = 1.25
"""The mean error, in spreads, that is assumed until errors have been seen. It counts as one of them."""
OUTLIER_ERROR = 6.0
"""A larger residual shows that its spread was wrong, as when readings first begin to vary. It is standardised
by the present spread instead, if that is larger, so that one change does not widen the intervals twice."""
VOLATILITY_RATE = 0.05
PERSISTENCE, PERSISTENCE_WEIGHT = 0.2, 8.0
"""How much of a run of large errors is assumed to last, and how firmly, until the record shows otherwise."""


@kernel
def standardise(
    actual: FloatArray,
    every: int,
    forecast: NDArray[np.float32],
    spread: NDArray[np.float32],
    present: FloatArray,
    residuals: FloatArray,
) -> float:
    """Write the (leads, origins) errors in spreads, each divided by the volatility known when it was forecast.

    `actual[i * every]` is the reading of origin i's lead 1. Volatility is the size of the recent lead-1 errors
    relative to all, and counts as far as it has foretold the next error. Returns the present volatility.
    """
    leads, origins = residuals.shape
    total, count, recent = PRIOR_ERROR, 1, np.empty(origins + 1)
    for lead in range(leads):
        readings, now, own = actual[lead:], present[lead], residuals[lead]
        for i in range(origins):
            reading, then = readings[i * every], np.float64(spread[i, lead])
            residual = (reading - forecast[i, lead]) / then
            if abs(residual) > OUTLIER_ERROR and now > then:
                residual *= then / now
            elif (residual == 0 or reading == 0) and now > 2 * then:
                # Exact hits on a flat stretch, and a dry bed, say nothing of readings that have begun to move.
                residual = math.nan
            own[i] = residual if abs(residual) < math.inf else math.nan
    for i in range(origins):
        if not math.isnan(residuals[0, i]):
            total, count = total + abs(residuals[0, i]), count + 1

    lasted, seen = PERSISTENCE * PERSISTENCE_WEIGHT, PERSISTENCE_WEIGHT
    recent[0] = 0.0
    for i in range(origins):
        excess = recent[i]
        if not math.isnan(residuals[0, i]):
            excess = min(abs(residuals[0, i]) * (count / total), 5 * (1 + recent[i])) - 1
            lasted, seen = lasted + recent[i] * excess, seen + recent[i] ** 2
        recent[i + 1] = recent[i] + VOLATILITY_RATE * (excess - recent[i])
    persistence = min(max(lasted / seen, 0.0), 0.9)
    volatility = float(1 + persistence * recent[origins])
    for i in range(origins):
        recent[i] = 1 / (1 + persistence * recent[i])
    for lead in range(leads):
        for i in range(origins):
            residuals[lead, i] *= recent[i]
    return volatility


@kernel
def fill_paths(
    residuals: FloatArray, every: int, sizes: FloatArray, jitter: FloatArray, out: NDArray[np.float32]
) -> None:
    """Write a past origin's errors, in units of each lead's size, into each column of (leads, draws) `out`.

    The newest origins come first. If they are too few, they repeat under a `jitter` of made-up errors.
    """
    leads, draws = out.shape
    count = 0
    for i in range(residuals.shape[1] - (leads + every - 1) // every, -1, -1):
        if count < draws and not math.isnan(residuals[0, i]):
            for lead in range(leads):
                # A lead without a reading repeats the one before it, so that the path stays whole.
                residual = residuals[lead, i] / sizes[lead]
                out[lead, count] = out[lead - 1, count] if math.isnan(residual) else residual
            count += 1
    for lead in range(leads):
        for k in range(count, draws):
            past = out[lead, k % count] if count else 0.0
            out[lead, k] = past + jitter[lead, k] * math.sqrt(4 / (count + 4))
