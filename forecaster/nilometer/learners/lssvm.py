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


def _regularise(matrix: FloatArray, gamma: float, weights: FloatArray | None) -> FloatArray:
    matrix[np.diag_indices(len(matrix))] += 1 / gamma if weights is None else 1 / (gamma * weights)
    return matrix


def _per_row(values: FloatArray, like: FloatArray) -> FloatArray:
    return values if like.ndim == 1 else values[:, None]


class Factor:
    """The Cholesky factor of rows in time order. It holds the fit to every leading run of rows.

    Raises `LinAlgError` unless the kernel is positive definite. Only the upper triangle of `gram` is read,
    and with `overwrite` its memory becomes the factor's.
    """

    def __init__(
        self, gram: FloatArray, gamma: float, weights: FloatArray | None = None, *, overwrite: bool = False
    ) -> None:
        system = _regularise(gram if overwrite else gram.copy(), gamma, weights)
        self.lower, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(self.lower.diagonal()).all():
            raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
        self.ones = self.whiten(np.ones(len(gram)))

    def whiten(self, values: FloatArray) -> FloatArray:
        """L^-1 values. Row t of the result depends on rows up to t alone."""
        return np.asarray(solve_triangular(self.lower, values, lower=True, check_finite=False), float)

    def fit(self, targets: FloatArray, rows: int | None = None) -> Machine:
        """The machine trained on the first `rows` rows (default all). Later rows get an alpha of zero."""
        white, ones = self.whiten(targets), self.ones[:rows]
        bias = ones @ white[:rows] / (ones @ ones)
        white -= _per_row(self.ones, white) * bias
        white[len(ones) :] = 0
        alpha = solve_triangular(self.lower, white, lower=True, trans="T", check_finite=False)
        return Machine(np.asarray(alpha, float), bias)

    def one_step_errors(self, targets: FloatArray) -> FloatArray:
        """Each target minus its forecast by the machine trained on the rows before it. The first is NaN."""
        white = self.whiten(targets)
        ones = _per_row(self.ones, white)
        biases = np.cumsum(ones * white, axis=0) / np.cumsum(ones * ones, axis=0)
        white[1:] -= ones[1:] * biases[:-1]
        white[0] = np.nan
        return white * _per_row(self.lower.diagonal(), white)

    def leave_one_out_errors(self, targets: FloatArray) -> FloatArray:
        """Each target minus its forecast by the machine trained on all other rows."""
        inverse, _ = lapack.dtrtri(self.lower, lower=True)
        sums = self.ones @ inverse
        diagonal = np.einsum("ij,ij->j", inverse, inverse) - sums**2 / (self.ones @ self.ones)
        return self.fit(targets).alpha / _per_row(diagonal, targets)


def fit(gram: FloatArray, targets: FloatArray, gamma: float, weights: FloatArray | None = None) -> Machine:
    """Train on any kernel matrix, the indefinite sigmoid included."""
    try:
        return Factor(gram, gamma, weights).fit(targets)
    except np.linalg.LinAlgError:
        bordered = np.pad(_regularise(gram.copy(), gamma, weights), (1, 0), constant_values=1)
        bordered[0, 0] = 0
        solution = np.linalg.solve(bordered, np.insert(targets, 0, 0, axis=0)).astype(float)
        if not np.isfinite(solution).all():
            raise
        return Machine(solution[1:], solution[0])
