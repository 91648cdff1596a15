"""Penalised regressions that share one basis, fitted for the median and averaged.

The basis has shape (functions, rows), with rows in time order. One Gram matrix serves every member, and its
running sums give forecasts of later rows from earlier ones for the price of one fit.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from nilometer.arrays import FloatArray, IntArray


class Member(NamedTuple):
    """Minimises sum(weights * errors²) + c' penalty c over the coefficients c of some basis functions."""

    functions: IntArray
    penalty: FloatArray
    share: float = 1.0


def normal_equations(
    basis: FloatArray, targets: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    roots = np.sqrt(weights)
    weighted = basis * roots
    return weighted @ weighted.T, weighted @ (targets.T * roots).T


def solve(gram: FloatArray, moments: FloatArray, members: Sequence[Member]) -> FloatArray:
    """The coefficients of the members' weighted mean, shaped like `moments`."""
    coefficients = np.zeros_like(moments)
    for functions, penalty, share in members:
        system = gram.take(functions, 0).take(functions, 1)
        system += penalty
        _, solution, failed = lapack.dposv(system.T, moments[functions], lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the normal equations are not positive definite")
        coefficients[functions] += share * solution
    return coefficients


def median_weights(errors: FloatArray, weights: FloatArray, softness: float) -> FloatArray:
    """Weights under which least squares moves toward the least absolute error.

    Errors below `softness` times the mean error stay squared, which keeps the weights bounded.
    """
    size = np.abs(errors) @ weights / weights.sum() + 1e-9
    return np.asarray(weights / np.sqrt((errors / size) ** 2 + softness**2), float)


def forward_forecasts(
    basis: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    members: Sequence[Member],
    cuts: Sequence[int],
) -> FloatArray:
    """Each member's forecasts of the rows from `cuts[0]` to `cuts[-1]`, fitted anew at every cut."""
    gram, moments = np.zeros((len(basis), len(basis))), np.zeros(len(basis))
    forecasts = []
    for (first, cut), stop in zip(pairwise([0, *cuts]), cuts[1:], strict=False):
        added = normal_equations(basis[:, first:cut], targets[first:cut], weights[first:cut])
        gram += added[0]
        moments += added[1]
        coefficients = np.array([solve(gram, moments, [member._replace(share=1.0)]) for member in members])
        forecasts.append(coefficients @ basis[:, cut:stop])
    return np.hstack(forecasts)
