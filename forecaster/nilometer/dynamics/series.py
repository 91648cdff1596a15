"""Delay vectors, and what has to be done to real readings before the methods can take them."""

from collections.abc import Sequence

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import TooFewReadingsError


def lags_of(dimension: int, delay: int = 1) -> IntArray:
    """The lags of a delay vector; 0 is the newest reading."""
    return np.arange(dimension) * delay


def embed(values: FloatArray, lags: IntArray | Sequence[int]) -> FloatArray:
    """Row t holds values[t - lag] for each lag, and NaN beyond either end. Lag -1 is the next value."""
    padded = np.append(values, np.nan)
    positions = np.arange(len(values))[:, None] - np.asarray(lags)
    return np.asarray(padded[np.clip(positions, -1, len(values))], float)


def readings(values: FloatArray, least: int, method: str) -> FloatArray:
    """The values that are not gaps, once it is known that they are enough and that they vary."""
    present = values[np.isfinite(values)]
    if len(present) < least:
        raise TooFewReadingsError(f"{method} needs {least} readings and there are {len(present)}")
    if np.ptp(present) <= 1e-12 * np.abs(present).max():
        raise TooFewReadingsError(f"{method} needs readings that vary, and all are {present[0]:g}")
    return present


def standardise(values: FloatArray) -> FloatArray:
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values), float)


def resolution(values: FloatArray) -> float:
    """The step that the readings were rounded to, or 0 if none of them repeats."""
    present = values[np.isfinite(values)]
    distinct = np.unique(present)
    return float(np.median(np.diff(distinct))) if 1 < len(distinct) < len(present) else 0.0


def unround(values: FloatArray, seed: int = 0) -> FloatArray:
    """Spread rounded readings evenly over their step, since ties break nearest-neighbour estimates."""
    return values + resolution(values) * np.random.default_rng(seed).uniform(-0.5, 0.5, len(values))


def newest_readings(values: FloatArray) -> IntArray:
    """For each position, that of the newest reading at or before it; -1 before the first."""
    return np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), -1))


def carry_forward(values: FloatArray) -> FloatArray:
    """Fill each gap with the reading before it, which uses nothing from later on."""
    return np.append(values, np.nan)[newest_readings(values)]
