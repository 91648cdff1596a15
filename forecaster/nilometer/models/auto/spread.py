"""How large the next error is likely to be: a log-linear model of the absolute errors."""

import numpy as np

from nilometer.arrays import FloatArray

FREEDOM = 0.06
"""The likely size of a slope."""
LARGEST_SURPRISE = 3.5
"""One error counts for at most this many times its expected size."""
SMALL_STEP = 0.25


def _inputs(unrest: FloatArray, corrections: FloatArray) -> FloatArray:
    inputs = np.ones((len(unrest), unrest.shape[1] + 2))
    # A large step away from the filter's forecast is itself a sign of an uncertain period.
    inputs[:, :-2], inputs[:, -2] = unrest, np.log(np.abs(corrections) + SMALL_STEP)
    return inputs


def fit_spread(
    unrest: FloatArray, corrections: FloatArray, errors: FloatArray, expected: FloatArray
) -> FloatArray:
    """Slopes for (rows, signals) of unrest, by Fisher scoring of a gamma regression drawn toward `expected`."""
    inputs, errors = _inputs(unrest, corrections), errors * np.exp(unrest @ -expected)
    penalty = np.append(np.full(inputs.shape[1] - 1, FREEDOM**-2), 0)
    inverse = np.linalg.inv(inputs.T @ inputs + np.diag(penalty))
    sizes = np.abs(errors) + 0.05 * np.abs(errors).mean() + 1e-3
    slopes = inverse @ (np.log(sizes) @ inputs)
    for _ in range(4):
        surprise = np.minimum(sizes * np.exp(inputs @ -slopes), LARGEST_SURPRISE) - 1
        # Full steps overshoot on floods.
        slopes += 0.7 * inverse @ (surprise @ inputs - penalty * slopes)
    slopes[: len(expected)] += expected
    return np.asarray(slopes, float)


def spread_at(slopes: FloatArray, unrest: FloatArray, corrections: FloatArray) -> FloatArray:
    return np.asarray(np.exp(np.minimum(_inputs(unrest, corrections) @ slopes, 4.0)), float)
