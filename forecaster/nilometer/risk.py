"""Answers drawn from an outlook: totals, the chance of crossing a limit, and unusual readings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nilometer.arrays import FloatArray

UNUSUAL_WIDTHS = 2.5
"""A reading is unusual beyond this many times the distance from the forecast to its 95% bound."""

_LEVELS = np.array([0.1, 0.9, 0.025, 0.975])


@dataclass(frozen=True, slots=True)
class Chance:
    each: list[float]
    """Of crossing in each period of the horizon."""
    ever: float
    """Of crossing in at least one of them."""


def chance_above(paths: FloatArray, limit: float) -> Chance:
    crossed = paths > limit
    return Chance(crossed.mean(axis=0).tolist(), float(crossed.any(axis=1).mean()))


def chance_below(paths: FloatArray, limit: float) -> Chance:
    return chance_above(-paths, -limit)


def total(forecast: FloatArray, paths: FloatArray) -> list[float]:
    """The sum over the horizon, then its lower 80, upper 80, lower 95 and upper 95 bounds."""
    centre, sums = float(forecast.sum()), np.sort(paths.sum(axis=1))
    # The k-th of n draws has k / (n + 1) of future outcomes below it.
    low_80, high_80, low_95, high_95 = np.interp(
        _LEVELS * (len(sums) + 1) - 1, np.arange(len(sums)), sums
    ).tolist()
    return [centre, min(low_80, centre), max(high_80, centre), min(low_95, centre), max(high_95, centre)]


def unusual(
    reading: float, forecast: float, lower_95: float, upper_95: float
) -> Literal["high", "low"] | None:
    """Whether a reading lies far outside the interval that was issued for it."""
    rounding = 1e-6 * max(abs(forecast), abs(reading))
    if reading > forecast + UNUSUAL_WIDTHS * (upper_95 - forecast) + rounding:
        return "high"
    if reading < forecast - UNUSUAL_WIDTHS * (forecast - lower_95) - rounding:
        return "low"
    return None
