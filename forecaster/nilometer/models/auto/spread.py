"""How large the next error is likely to be: a gamma regression of the absolute errors, with a log link."""

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.inputs import SLIGHT
from nilometer.models.auto.smoothing import products, side_by_side
from nilometer.models.auto.structural import LARGEST_SURPRISE

SMALL_STEP = 0.25
"""A correction below this, in the targets' unit, says no more than none."""
LEAST_ERROR = 0.05
"""This share of the mean error is added to each, since exact hits have no logarithm."""
ROUNDS, STEP = 4, 0.7
"""Of Fisher scoring. Full steps overshoot on floods."""
WIDEST = 4.0
"""The logarithm of the widest spread."""


def _inputs(unrest: FloatArray, standard: FloatArray, corrections: FloatArray) -> FloatArray:
    # A large step away from the first guess is itself a sign of an uncertain period.
    return side_by_side([unrest, standard, np.log(np.abs(corrections) + SMALL_STEP)])


def fit_spread(
    unrest: FloatArray, standard: FloatArray, corrections: FloatArray, errors: FloatArray, weights: FloatArray
) -> FloatArray:
    """The slopes. The first column of `unrest` is the constant."""
    inputs = _inputs(unrest, standard, corrections)
    weighted, penalty = inputs.T * weights, np.full(inputs.shape[1], SLIGHT**-2)
    penalty[0], rooted, sizes = 0, inputs.T * np.sqrt(weights), np.abs(errors)
    inverse = np.linalg.inv(rooted @ rooted.T + np.diag(penalty))
    sizes += LEAST_ERROR * (sizes @ weights / weights.sum() + LEAST_ERROR)
    slopes = inverse @ (weighted @ np.log(sizes))
    for _ in range(ROUNDS):
        surprise = np.minimum(sizes * np.exp(inputs @ -slopes), LARGEST_SURPRISE) - 1
        slopes += STEP * (inverse @ (weighted @ surprise - penalty * slopes))
    return np.asarray(slopes, float)


def spread_at(
    slopes: FloatArray, series: IntArray, unrest: FloatArray, standard: FloatArray, corrections: FloatArray
) -> FloatArray:
    """For rows that each go with one series' row of `slopes`."""
    logarithms = products(_inputs(unrest, standard, corrections), series, slopes[:, None])[:, 0]
    return np.asarray(np.exp(np.minimum(logarithms, WIDEST)), float)
