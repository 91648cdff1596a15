"""Answers drawn from an outlook: totals, the chance of crossing a limit, and unusual readings."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.periods import Period

_ROUNDING = 1e-6
_LEVELS = np.array([0.1, 0.9, 0.025, 0.975])
_SIDES = np.sign(_LEVELS - 0.5)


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


def _quantiles(draws: FloatArray, levels: FloatArray) -> FloatArray:
    """Along the last axis. The k-th of n draws has k / (n + 1) of future outcomes below it."""
    ordered, count = np.sort(draws), draws.shape[-1]
    places = np.minimum(np.maximum(levels * (count + 1) - 1, 0), count - 1)
    ranks = places.astype(np.int64)
    below, above = ordered.take(ranks, axis=-1), ordered.take(ranks + 1, axis=-1, mode="clip")
    return np.asarray(below + (above - below) * (places - ranks), float)


def quantiles(draws: FloatArray, levels: FloatArray) -> list[float]:
    found: list[float] = _quantiles(draws, levels).tolist()
    return found


def totals(sums: FloatArray) -> FloatArray:
    """The expected sum, then its bounds, as `TOTAL_COLUMNS`, in place of the paths' sums on the last axis.

    Forecasts are medians. Where the outcomes are skewed, as a river's are, their sum would be too low.
    """
    centre, bounds = sums.sum(axis=-1, keepdims=True) / sums.shape[-1], _quantiles(sums, _LEVELS)
    return np.concatenate([centre, _SIDES * np.maximum(_SIDES * bounds, _SIDES * centre)], axis=-1)


def total(paths: FloatArray) -> list[float]:
    """Over the horizon."""
    found: list[float] = totals(paths.sum(axis=1)).tolist()
    return found


def _usual_range(forecast: float, lower_95: float, upper_95: float, widths: float) -> tuple[float, float]:
    """The 95% interval, stretched about the forecast."""
    highest = forecast + widths * (upper_95 - forecast)
    if lower_95 > 0:
        # By ratio, since a wide interval would otherwise stretch past zero and hide a dead meter.
        return forecast * (lower_95 / forecast) ** widths, highest
    return forecast - widths * (forecast - lower_95), highest


def unusual(
    reading: float, forecast: float, lower_95: float, upper_95: float, period: Period
) -> Literal["high", "low"] | None:
    """Whether a reading lies far outside the interval that was issued for it."""
    lowest, highest = _usual_range(forecast, lower_95, upper_95, period.unusual_widths)
    if reading > highest and not math.isclose(reading, highest, rel_tol=_ROUNDING):
        return "high"
    if reading < lowest and not math.isclose(reading, lowest, rel_tol=_ROUNDING):
        return "low"
    return None
