"""Prediction intervals and paths from a model's own out-of-sample errors.

Every past error is used once, which is the bootstrap without its sampling noise. Their quantiles are drawn toward
a heavy-tailed shape, so that a short record gives wide intervals and not lucky ones.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel
from nilometer.predictions import Prediction, total_spread
from nilometer.uncertainty.past import PastForecasts
from nilometer.uncertainty.residuals import PRIOR_ERROR, fill_paths, standardise
from nilometer.uncertainty.weather import allow_for_weather
from nilometer.window import Window, span

DRAWS = 199
"""The k-th smallest of the paths has k / 200 of the outcomes below it."""

LATER_ERROR, LATER_FIRMNESS = 1.2, 6.0
"""Errors at a later lead are assumed this many times as large for their spread as at lead 1. The assumption counts
as so many errors for each lead between, since errors of overlapping forecasts repeat one another."""
LEAN_COST = 0.3
"""The share by which a full lean lengthens the errors. benchmarks/accuracy.py has the coverage that these give."""
POOLED = 0.3
"""Leads that differ by less than this share have much the same errors, for their spread."""

_LEVELS = np.arange(1, DRAWS + 1) / (DRAWS + 1)
_PLACES = np.arange(DRAWS, dtype=np.int32)
_NUDGE, _HIGH_BYTES, _LAST_BYTE = (
    np.array(1e-9, np.float32),
    np.array(~0xFF, np.int32),
    np.array(0xFF, np.int32),
)
BOUNDS = np.array([19, 179, 4, 194])
"""Which of the sorted paths are the lower 80, upper 80, lower 95 and upper 95 bounds."""
_SHAPE = np.log(_LEVELS / (1 - _LEVELS)) / math.log(4)
"""The logistic distribution's quantiles, at a mean absolute size of one."""


@dataclass(frozen=True, slots=True)
class Distribution:
    bounds: FloatArray
    """(horizon, 4): lower 80, upper 80, lower 95, upper 95. Ordered around the forecast, and finite."""
    paths: FloatArray
    """(draws, horizon) equally likely futures, which keep the errors' correlation across leads."""

    @classmethod
    def around(cls, forecast: FloatArray, paths: FloatArray) -> "Distribution":
        bounds = np.sort(paths, axis=0)[BOUNDS].T
        bounds[:, ::2] = np.minimum(bounds[:, ::2], forecast[:, None])
        bounds[:, 1::2] = np.maximum(bounds[:, 1::2], forecast[:, None])
        return cls(bounds, paths)


def bootstrap(past: PastForecasts, window: Window, prediction: Prediction, floor: float) -> Distribution:
    """Spread the errors known at `window.end` around the prediction. Nothing falls below `floor`."""
    origins, horizon = past.forecast.shape
    actual = span(window.values, window.start, past.start, past.start + origins * past.every + horizon)
    residuals, outcomes, sizes = np.empty((horizon, origins)), np.empty((horizon, DRAWS)), np.empty(horizon)
    spread = total_spread(prediction.forecast, prediction.spread, prediction.members)
    spread = spread * standardise(actual, past.every, past.forecast, past.spread, spread, residuals)
    allow_for_weather(past, prediction, window.period, residuals)
    # The nearer the floor, counted in spreads, the more the outcomes lean away from it.
    room = prediction.forecast - floor if window.period.skewed else spread + math.inf
    ordered = residuals.astype(np.float32)
    ordered.sort()
    _quantiles(
        ordered,
        past.every,
        _SHAPE,
        window.period.prior_errors,
        spread,
        room,
        outcomes,
        sizes,
    )
    if past.every > 1:
        outcomes = _pooled(outcomes)

    # Each lead's outcomes are put in the order of past origins' errors (the Schaake shuffle).
    pattern, paths = np.empty((horizon, DRAWS), np.float32), np.empty((DRAWS, horizon))
    fill_paths(residuals, past.every, sizes, random_walks(horizon), pattern)
    _scatter(outcomes, prediction.forecast, spread, floor, _order(pattern), paths)
    return Distribution(outcomes.take(BOUNDS, axis=1), paths)


@kernel
def _quantiles(
    ordered: NDArray[np.float32],
    every: int,
    shape: FloatArray,
    weight: float,
    spread: FloatArray,
    room: FloatArray,
    out: FloatArray,
    sizes: FloatArray,
) -> None:
    """Write each lead's error at the levels of the draws, and its mean size. Rows of `ordered` end in NaN.

    `room` is how far each forecast lies above the floor. The less of it, the nearer `shape` is to log-logistic.
    """
    draws = len(shape)
    for lead in range(len(ordered)):
        count, total = 0, 0.0
        while count < ordered.shape[1] and not math.isnan(ordered[lead, count]):
            count, total = count + 1, total + abs(ordered[lead, count])
        usual, firmness = (
            (LATER_ERROR * sizes[0], LATER_FIRMNESS * lead / every) if lead else (PRIOR_ERROR, 1.0)
        )
        size = sizes[lead] = (total + firmness * usual) / (count + firmness)
        # Errors of overlapping forecasts are related, so later leads have less evidence.
        evidence = count / math.sqrt(1 + lead / every)
        share, doubt = evidence**2 / (evidence**2 + weight**2), 1 + 2 / (evidence + 3)
        lean = size / (room[lead] / spread[lead] + 2 * size)
        stride = (count + 1) / (draws + 1)
        for k in range(draws):
            seen = 0.0
            if count:
                place = min(max((k + 1) * stride - 1, 0.0), count - 1.0)
                below, above = ordered[lead, int(place)], ordered[lead, min(int(place) + 1, count - 1)]
                seen = below + (place - int(place)) * (above - below)
            assumed = doubt * shape[k]
            if lean > 0:
                # Bending lengthens the errors, and the last factor takes that back.
                assumed = math.expm1(lean * assumed) / lean * (1 - LEAN_COST * lean)
            error = share * seen + (1 - share) * size * assumed
            # However biased the model has been, its forecast stays within the 80% interval.
            out[lead, k] = min(error, 0.0) if k <= BOUNDS[0] else max(error, 0.0) if k >= BOUNDS[1] else error


def _order(rows: NDArray[np.float32]) -> NDArray[np.int32]:
    """`argsort` at a sixth of its cost: each number carries its column through the sort, in its last byte."""
    # Exact zeros would become denormal numbers, which a processor may take for equal.
    marked = (rows + _NUDGE).view(np.int32)
    marked &= _HIGH_BYTES
    marked |= _PLACES
    marked.view(np.float32).sort()
    marked &= _LAST_BYTE
    return marked


@kernel
def _scatter(
    errors: FloatArray,
    forecast: FloatArray,
    spread: FloatArray,
    floor: float,
    order: NDArray[np.int32],
    paths: FloatArray,
) -> None:
    """Turn the (leads, draws) errors into outcomes, and deal them to the paths."""
    for lead in range(len(errors)):
        for k in range(errors.shape[1]):
            errors[lead, k] = max(forecast[lead] + spread[lead] * errors[lead, k], floor)
            paths[order[lead, k], lead] = errors[lead, k]


@kernel
def _pooled(errors: FloatArray) -> FloatArray:
    """Each lead's quantiles, averaged with those of the leads near it. Where leads are many, that steadies them."""
    totals, pooled = np.zeros((len(errors) + 1, errors.shape[1])), np.empty_like(errors)
    for lead in range(len(errors)):
        for k in range(errors.shape[1]):
            totals[lead + 1, k] = totals[lead, k] + errors[lead, k]
    for lead in range(len(errors)):
        low, high = lead - int(POOLED * lead), min(lead + int(POOLED * lead) + 1, len(errors))
        for k in range(errors.shape[1]):
            pooled[lead, k] = (totals[high, k] - totals[low, k]) / (high - low)
    return pooled


@cache
def random_walks(horizon: int) -> FloatArray:
    """(horizon, draws) errors that build up from lead to lead, each of unit size."""
    steps = np.random.default_rng(0).standard_normal((horizon, DRAWS))
    return np.cumsum(steps, axis=0) / np.sqrt(np.arange(1, horizon + 1))[:, None]
