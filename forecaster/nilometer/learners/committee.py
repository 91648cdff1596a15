"""Penalised regressions that share one basis, fitted for the median.

The basis has shape (rows, functions), with rows in time order. One Gram matrix serves every member, and its
running sums give forecasts of later rows from earlier ones for the price of one fit. It is quickest in column order.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from nilometer.arrays import FloatArray

_BLOCK = 1 << 17
"""So many numbers are weighted at a time: a megabyte stays in the processor's cache."""


class Member(NamedTuple):
    """Minimises sum(weights * errors²) + sum(ridge * c²) + c' kernel c, where c weights a run of functions."""

    first: int
    ridge: FloatArray
    """For each function of the run."""
    kernel: FloatArray = np.empty((0, 0))
    """Symmetric, and for as many of them as it has rows."""

    @property
    def run(self) -> slice:
        return slice(self.first, self.first + len(self.ridge))


class Equations:
    """The members' normal equations, of the rows added so far."""

    def __init__(
        self,
        basis: FloatArray,
        targets: FloatArray,
        weights: FloatArray,
        members: Sequence[Member],
        stop: int | None = None,
    ) -> None:
        self._basis, self._roots, self._weighted = basis.T, np.sqrt(weights), targets * weights
        self._members, self._rows, self._moments = members, 0, np.zeros(basis.shape[1])
        runs = [(member.run.start, member.run.stop) for member in members]
        first, last = min(runs)[0], max(last for _, last in runs)
        # Members that share few functions are cheaper with a Gram matrix each.
        apart = sum((last - first) ** 2 for first, last in runs) < (last - first) ** 2
        self._span, self._runs = slice(first, last), runs if apart else [(first, last)] * len(runs)
        self._grams = {run: np.zeros((run[1] - run[0],) * 2, order="F") for run in self._runs}
        self.extend(len(basis) if stop is None else stop)

    def extend(self, stop: int) -> None:
        """Add the rows before `stop`."""
        span = self._span
        step = -(-_BLOCK // (span.stop - span.start))
        for start in range(self._rows, stop, step):
            rows = slice(start, min(start + step, stop))
            self._moments[span] += self._basis[span, rows] @ self._weighted[rows]
            block = np.multiply(self._basis[span, rows], self._roots[rows], order="C")
            for (first, last), gram in self._grams.items():
                part = block[first - span.start : last - span.start]
                blas.dsyrk(1.0, part.T, beta=1.0, c=gram, trans=True, lower=True, overwrite_c=True)
        self._rows = stop

    def solve(self) -> FloatArray:
        """(functions, members) coefficients: zero for the functions that a member lacks."""
        coefficients = np.zeros((len(self._members), len(self._moments)))
        for member, run, found in zip(self._members, self._runs, coefficients, strict=True):
            size, own = len(member.ridge), slice(member.run.start - run[0], member.run.stop - run[0])
            system = self._grams[run].T[own, own].copy()
            system.reshape(-1)[:: size + 1] += member.ridge
            system[: len(member.kernel), : len(member.kernel)] += member.kernel
            moments = self._moments[member.run]
            _, found[member.run], failed = lapack.dposv(system.T, moments, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("the normal equations are not positive definite")
        return coefficients.T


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
    """Each member's own forecasts of the rows from `cuts[0]` to `cuts[-1]`, fitted anew at every cut."""
    equations, forecasts = Equations(basis, targets, weights, members, 0), []
    for cut, stop in pairwise(cuts):
        equations.extend(cut)
        forecasts.append(equations.solve().T @ basis[cut:stop].T)
    return np.hstack(forecasts)
