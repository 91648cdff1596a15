"""How large the next error is likely to be: a log-linear model of the absolute errors."""

import numpy as np

from nilometer.arrays import FloatArray

FREEDOM = [0.1, 0.5, 6.0]


def _inputs(unrest: FloatArray, corrections: FloatArray) -> FloatArray:
    # A large step away from the filter's forecast is itself a sign of an uncertain period.
    return np.concatenate([unrest, [np.log(np.abs(corrections) + FREEDOM[1]), np.ones(len(corrections))]])


def fit_spread(unrest: FloatArray, corrections: FloatArray, errors: FloatArray) -> FloatArray:
    """Slopes for (signals, rows) of unrest, by Fisher scoring of a gamma regression with a ridge penalty."""
    inputs = _inputs(unrest, corrections)
    penalty = np.append(np.full(len(inputs) - 1, FREEDOM[0] ** -2), 0)
    inverse = np.linalg.inv(inputs @ inputs.T + np.diag(penalty))
    sizes = np.abs(errors) + 0.05 * np.abs(errors).mean() + 1e-3
    slopes = inverse @ (inputs @ np.log(sizes))
    for _ in range(4):
        surprise = np.minimum(sizes * np.exp(-slopes @ inputs), FREEDOM[2]) - 1
        slopes += inverse @ (inputs @ surprise - penalty * slopes)
    return np.asarray(slopes, float)


def spread_at(slopes: FloatArray, unrest: FloatArray, corrections: FloatArray) -> FloatArray:
    return np.asarray(np.exp(np.minimum(slopes @ _inputs(unrest, corrections), 4.0)), float)
