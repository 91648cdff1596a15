"""Prediction intervals and paths from a model's own out-of-sample errors.

Every past error is used once, which is the bootstrap without its sampling noise. A few draws from a
heavy-tailed prior join them, so that a short record gives wide intervals and not lucky ones.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel
from nilometer.models.contract import Prediction
from nilometer.periods import Period
from nilometer.uncertainty.misses import USUAL_MISS, fill_gaps, standardise
from nilometer.uncertainty.record import Record, whole_spread
from nilometer.window import Window, span

DRAWS = 199
"""The k-th smallest of the paths has k / 200 of the outcomes below it."""
UNREST_RATE: dict[Period, float] = {"day": 0.05, "month": 0.05}
K = dict(trust=0.6, prior=30.0, infl=3.0)

_LEVELS = np.arange(1, DRAWS + 1) / (DRAWS + 1)
_BOUNDS = np.array([19, 179, 4, 194])
_PRIOR = np.log(_LEVELS / (1 - _LEVELS)) / math.log(4)
"""The logistic distribution's quantiles, at a mean absolute size of one."""


@dataclass(frozen=True, slots=True)
class Distribution:
    bounds: FloatArray
    """(horizon, 4): lower 80, upper 80, lower 95, upper 95. Ordered around the forecast, and finite."""
    paths: FloatArray
    """(draws, horizon) equally likely futures, which keep the errors' correlation across leads."""


def bootstrap(record: Record, window: Window, prediction: Prediction, floor: float) -> Distribution:
    """Spread the errors known at `window.end` around the prediction. Nothing falls below `floor`."""
    origins, horizon = record.forecast.shape
    actual = span(window.values, window.start, record.start, record.start + origins + horizon)
    misses, offset = np.empty((horizon, origins)), float(prediction.log_offset)
    unrest = standardise(
        actual, record.forecast, record.spread, offset, UNREST_RATE[window.period], K["trust"], misses
    )
    quantiles, sizes = np.empty((horizon, DRAWS)), np.empty(horizon)
    _quantiles(np.sort(misses), _PRIOR, K["prior"], K["infl"], quantiles, sizes)

    centre = prediction.forecast[:, None]
    quantiles *= unrest * whole_spread(prediction.forecast, prediction.spread, prediction.members)[:, None]
    if math.isfinite(offset):
        size = np.maximum(centre, 0) + offset
        quantiles = size * np.expm1(np.minimum(quantiles / size, 5.0))
    outcomes = np.maximum(centre + quantiles, floor)
    bounds = outcomes[:, _BOUNDS]
    np.minimum(bounds[:, ::2], centre, out=bounds[:, ::2])
    np.maximum(bounds[:, 1::2], centre, out=bounds[:, 1::2])
    return Distribution(bounds, _paths(outcomes, misses, sizes))


@kernel
def _quantiles(
    ordered: FloatArray, prior: FloatArray, weight: float, infl: float, out: FloatArray, sizes: FloatArray
) -> None:
    """Each lead's error at the levels of the draws, and its mean size. Rows of `ordered` end in NaN."""
    draws, assumed = len(prior), USUAL_MISS
    for lead in range(len(ordered)):
        count, total = 0, 0.0
        while count < ordered.shape[1] and not math.isnan(ordered[lead, count]):
            count, total = count + 1, total + abs(ordered[lead, count])
        assumed = sizes[lead] = (total + assumed) / (count + 1)
        # Errors of overlapping forecasts are related, so later leads have less evidence.
        evidence = count / math.sqrt(1 + lead)
        share, doubt = evidence / (evidence + weight), 1 + infl / (evidence + 4)
        for k in range(draws):
            seen = 0.0
            if count:
                place = min(max((k + 1) * (count + 1) / (draws + 1) - 1, 0.0), count - 1.0)
                below, above = ordered[lead, int(place)], ordered[lead, min(int(place) + 1, count - 1)]
                seen = below + (place - int(place)) * (above - below)
            out[lead, k] = doubt * (share * seen + (1 - share) * assumed * prior[k])


def _paths(outcomes: FloatArray, misses: FloatArray, sizes: FloatArray) -> FloatArray:
    """Order each lead's outcomes as the errors of past origins were ordered (the Schaake shuffle)."""
    horizon, origins = misses.shape
    pool = np.empty((horizon, origins + DRAWS))
    count = fill_gaps(misses, sizes, pool)
    if count >= DRAWS:
        chosen = pool[:, count - DRAWS : count]
    else:
        # Too few to go round: each is used several times, blurred by made-up errors.
        chosen = _made_up(horizon) * (4 / (count + 4)) ** 0.5
        if count:
            chosen += pool[:, np.arange(DRAWS) % count]
    paths = np.empty((DRAWS, horizon))
    paths[np.argsort(chosen), np.arange(horizon)[:, None]] = outcomes
    return paths


@cache
def _made_up(horizon: int) -> FloatArray:
    """(horizon, draws) errors that build up from lead to lead, each of unit size."""
    steps = np.random.default_rng(0).standard_normal((horizon, DRAWS))
    return np.cumsum(steps, axis=0) / np.sqrt(np.arange(1, horizon + 1))[:, None]
