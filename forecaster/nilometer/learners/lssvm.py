"""The least-squares support vector machine with a bias, solved exactly (Suykens et al. 2002).

The system is (K + diag(1 / gamma w)) alpha + bias = y with sum(alpha) = 0, for row weights w above zero.
Targets have shape (n,), or (n, k) for k machines that share the kernel; results follow suit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from nilometer.arrays import FloatArray


class Machine(NamedTuple):
    alpha: FloatArray
    bias: FloatArray

    def predict(self, cross: FloatArray) -> FloatArray:
        """Forecasts from the (new rows, training rows) kernel matrix."""
        return cross @ self.alpha + self.bias


def _regularised(gram: FloatArray, gamma: float, weights: FloatArray | None) -> FloatArray:
    system = gram.copy()
    system[np.diag_indices(len(gram))] += 1 / gamma if weights is None else 1 / (gamma * weights)
    return system


class Factor:
    """The Cholesky factor of rows in time order. It holds the fit to every leading run of rows.

    Raises `LinAlgError` unless the kernel is positive definite. Only the upper triangle of `gram` is read.
    """

    def __init__(self, gram: FloatArray, gamma: float, weights: FloatArray | None = None) -> None:
        system = _regularised(gram, gamma, weights)
        self.lower, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(self.lower.diagonal()).all():
            raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
        self.ones = self.whiten(np.ones(len(gram)))

    def whiten(self, values: FloatArray) -> FloatArray:
        """L^-1 values. Row t of the result depends on rows up to t alone."""
        return np.asarray(solve_triangular(self.lower, values, lower=True, check_finite=False), float)

    def fit(self, targets: FloatArray) -> Machine:
        white = self.whiten(targets)
        bias = self.ones @ white / (self.ones @ self.ones)
        white -= np.multiply.outer(self.ones, bias)
        alpha = solve_triangular(self.lower, white, lower=True, trans="T", check_finite=False)
        return Machine(np.asarray(alpha, float), bias)

    def one_step_errors(self, targets: FloatArray) -> FloatArray:
        """Each of (n,) targets minus its forecast by the machine trained on the rows before. The first is NaN."""
        white = self.whiten(targets)
        biases = np.cumsum(self.ones * white) / np.cumsum(self.ones * self.ones)
        white[1:] -= self.ones[1:] * biases[:-1]
        white[0] = np.nan
        return np.asarray(white * self.lower.diagonal(), float)


def fit(gram: FloatArray, targets: FloatArray, gamma: float, weights: FloatArray | None = None) -> Machine:
    """Train on any kernel matrix, the indefinite sigmoid included."""
    try:
        return Factor(gram, gamma, weights).fit(targets)
    except np.linalg.LinAlgError:
        bordered = np.pad(_regularised(gram, gamma, weights), (1, 0), constant_values=1)
        bordered[0, 0] = 0
        solution = np.linalg.solve(bordered, np.insert(targets, 0, 0, axis=0)).astype(float)
        if not np.isfinite(solution).all():
            raise
        return Machine(solution[1:], solution[0])
