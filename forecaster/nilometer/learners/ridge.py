"""Ridge regression with row weights and an intercept that is not penalised."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve

from nilometer.arrays import FloatArray


class RidgeFit(NamedTuple):
    slopes: FloatArray
    intercept: FloatArray


def _factor(centred: FloatArray, penalty: float | FloatArray) -> FloatArray:
    normal = centred.T @ centred
    normal[np.diag_indices(len(normal))] += penalty
    return np.asarray(np.linalg.cholesky(normal), float)


def fit(
    features: FloatArray, targets: FloatArray, penalty: float | FloatArray, weights: FloatArray | None = None
) -> RidgeFit:
    """Minimise sum(weights * errors²) + sum(penalty * slopes²).

    Features are (n, p) and targets (n,) or (n, k). The penalty is one number or one per feature.
    """
    weights = np.ones(len(features)) if weights is None else weights
    centre, level = weights @ features / weights.sum(), weights @ targets / weights.sum()
    roots = np.sqrt(weights)
    centred = features - centre
    centred *= roots[:, None]
    moments = centred.T @ ((targets - level).T * roots).T
    slopes = np.asarray(cho_solve((_factor(centred, penalty), True), moments, check_finite=False), float)
    return RidgeFit(slopes, level - centre @ slopes)


def nested_leave_one_out_errors(features: FloatArray, targets: FloatArray, penalty: float) -> FloatArray:
    """(n, p) leave-one-out errors; column j is of the fit to the first j + 1 features.

    Whitening by a triangular factor keeps the features' order, so one factor serves every size.
    """
    centred, departures = features - features.mean(axis=0), targets - targets.mean()
    white = blas.dtrsm(1.0, _factor(centred, penalty), centred.T, lower=True).T
    fitted = np.cumsum(white * (departures @ white), axis=1)
    leverage = np.cumsum(white * white, axis=1) + 1 / len(targets)
    return np.asarray((departures[:, None] - fitted) / np.maximum(1 - leverage, 1e-12), float)
