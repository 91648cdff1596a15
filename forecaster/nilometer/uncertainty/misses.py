"""Past errors, made alike so that they can stand in for the next one."""

import math

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel

USUAL_MISS = 1.25
"""The mean error, in spreads, that is assumed until errors have been seen. It counts as one of them."""
FAR_MISS = 12.0
"""A miss of more spreads shows that its spread was wrong, as when readings first begin to vary. It is then
measured in the present spread if that is larger, or today's intervals would pay for the same lesson twice."""
UNREST_RATE = 0.05
TRUST, TRUST_WEIGHT = 0.2, 8.0
"""How much of a run of large errors is assumed to last, and how firmly, until the record shows otherwise."""


@kernel
def standardise(
    actual: FloatArray,
    forecast: NDArray[np.float32],
    spread: NDArray[np.float32],
    present: FloatArray,
    misses: FloatArray,
) -> float:
    """Write the (leads, origins) errors in spreads, each divided by the unrest known when it was forecast.

    `actual[i]` is the reading of origin i's lead 1. Unrest is the size of the recent lead-1 errors relative to
    all, and counts as far as it has foretold the next error. Returns the present unrest.
    """
    leads, origins = misses.shape
    total, count, recent = USUAL_MISS, 1, np.empty(origins + 1)
    for i in range(origins):
        for lead in range(leads):
            miss = (actual[i + lead] - forecast[i, lead]) / spread[i, lead]
            if abs(miss) > FAR_MISS and present[lead] > spread[i, lead]:
                miss *= spread[i, lead] / present[lead]
            elif miss == 0 and present[lead] > 2 * spread[i, lead]:
                miss = (
                    math.nan
                )  # Exact hits on a flat stretch say nothing of readings that have begun to move.
            misses[lead, i] = miss if abs(miss) < math.inf else math.nan
        if not math.isnan(misses[0, i]):
            total, count = total + abs(misses[0, i]), count + 1

    lasted, seen = TRUST * TRUST_WEIGHT, TRUST_WEIGHT
    recent[0] = 0.0
    for i in range(origins):
        excess = recent[i]
        if not math.isnan(misses[0, i]):
            excess = min(abs(misses[0, i]) * count / total, 5 * (1 + recent[i])) - 1
            lasted, seen = lasted + recent[i] * excess, seen + recent[i] ** 2
        recent[i + 1] = recent[i] + UNREST_RATE * (excess - recent[i])
    trust = min(max(lasted / seen, 0.0), 0.9)
    for lead in range(leads):
        for i in range(origins):
            misses[lead, i] /= 1 + trust * recent[i]
    return float(1 + trust * recent[origins])


@kernel
def fill_paths(misses: FloatArray, sizes: FloatArray, blur: FloatArray, out: FloatArray) -> None:
    """Write a past origin's errors, in units of each lead's size, into each column of (leads, draws) `out`.

    The newest origins come first. If they are too few, they repeat under a `blur` of made-up errors.
    """
    leads, draws = out.shape
    count = 0
    for i in range(misses.shape[1] - leads, -1, -1):
        if count < draws and not math.isnan(misses[0, i]):
            for lead in range(leads):
                # A lead without a reading repeats the one before it, so that the path stays whole.
                miss = misses[lead, i] / sizes[lead]
                out[lead, count] = out[lead - 1, count] if math.isnan(miss) else miss
            count += 1
    for lead in range(leads):
        for k in range(count, draws):
            past = out[lead, k % count] if count else 0.0
            out[lead, k] = past + blur[lead, k] * math.sqrt(4 / (count + 4))
