"""Fit the LSSVM, the ELM and any network to one table of inputs."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import GOLDEN, FloatArray, IntArray
from nilometer.learners import network
from nilometer.learners.committee import Equations, Member, median_weights
from nilometer.learners.fixed_size import penalty_of
from nilometer.models.auto.fit import (
    EXPLAINED,
    LEARNERS,
    NEURON_GAIN,
    RBF,
    Fit,
    fill_basis,
    standardised,
)
from nilometer.models.auto.inputs import SLIGHT, Part, Table
from nilometer.models.auto.spread import fit_spread
from nilometer.models.auto.view import Learning

LEAST_UNEXPLAINED = 0.3
"""Of the first guess's errors, the least share that is taken for noise."""


class Examples(NamedTuple):
    """In time order. Targets are the first guess's misses, in units of its scale."""

    table: Table
    targets: FloatArray
    weights: FloatArray
    slopes: FloatArray
    parts: list[Part]
    """The last two are of the linear terms."""


class Problem:
    """Examples on one basis, with weights that make least squares aim at the median.

    The basis is the kernel at each landmark, the linear terms, and the hidden layer, so each learner's is one run.
    """

    def __init__(self, examples: Examples, learning: Learning, flexibility: float = 1.0) -> None:
        self.examples, self.learning, self._flexibility = examples, learning, flexibility
        table, self.targets, weights = examples.table, examples.targets, examples.weights
        shares, inputs = weights / weights.sum(), np.asfortranarray(table.nonlinear)
        centre, low, high = shares @ inputs, inputs.min(axis=0), inputs.max(axis=0)
        size = np.sqrt(shares @ (inputs - centre) ** 2)
        self.bounds = _single(np.array([centre, np.where(high - low > 1e-6, size, 1), low, high]))
        self.standard = standardised(inputs, self.bounds)
        count = min(learning.landmarks, len(weights) // 2)
        chosen = np.cumsum(shares).searchsorted((np.arange(count) * GOLDEN + 0.5) % 1)
        self.landmarks = _single(self.standard[chosen] / np.sqrt(len(centre)))
        self._ridge = 1 / np.concatenate([examples.slopes, np.full(len(centre), SLIGHT)]) ** 2
        self._linear = slice(count, count + len(self._ridge))
        self._basis = np.empty((len(weights), self._linear.stop + count), order="F")
        self.terms = np.concatenate([table.linear, self.standard], axis=1, out=self._basis[:, self._linear])
        """The linear part of the basis."""
        self.errors, self.unexplained = self.targets, 1.0
        self._refine(self.terms, self.linear(flexibility))
        # The less that the inputs leave unexplained, the more each example is to be believed.
        left = (np.abs(self.errors) @ shares + 1e-9) / (np.abs(self.targets) @ shares + 1e-9)
        self.unexplained = min(max(left, LEAST_UNEXPLAINED), 1)

    @cached_property
    def basis(self) -> FloatArray:
        ends = self._basis[:, : self._linear.start], self._basis[:, self._linear.stop :]
        fill_basis(self.standard, self.landmarks, *ends)
        return self._basis

    @cached_property
    def _kernel(self) -> FloatArray:
        return penalty_of(RBF, self.landmarks) / self.learning.amplitude**2

    def linear(self, flexibility: float) -> Member:
        """On `terms`. The other two are on `basis`."""
        return Member(0, self._ridge * (self.unexplained / flexibility) ** 2)

    def lssvm(self, flexibility: float) -> Member:
        ridge = np.append(np.zeros(len(self.landmarks)), self.linear(flexibility).ridge)
        return Member(0, ridge, self._kernel * (self.unexplained / flexibility) ** 2)

    def elm(self, flexibility: float) -> Member:
        count = len(self.landmarks)
        neurons = np.full(count, count / (NEURON_GAIN * self.learning.amplitude) ** 2)
        return Member(count, np.append(self._ridge, neurons) * (self.unexplained / flexibility) ** 2)

    @property
    def weights(self) -> FloatArray:
        return median_weights(self.errors, self.examples.weights, self.learning.softness)

    def fit(self, held_out: int, with_network: bool) -> tuple[Fit, FloatArray]:
        """The fit, and the (held_out, `LEARNERS`) outputs for the last examples of a fit that has not seen them."""
        lssvm, elm = self.lssvm(self._flexibility), self.elm(self._flexibility)
        for _ in range(self.learning.rounds - 1):
            self._refine(self.basis[:, lssvm.run], lssvm)
        examples, seen = self.examples, len(self.targets) - held_out
        equations = Equations(self.basis, self.targets, self.weights, (lssvm, elm), seen)
        unseen = np.full((held_out, len(LEARNERS)), np.nan)
        if held_out:
            unseen[:, :2] = self.basis[seen:] @ equations.solve()
            equations.extend(len(self.targets))
        solved = equations.solve()
        fitted = self.basis @ ((solved[:, 0] + solved[:, 1]) / 2)
        trained, reach = np.empty(0), np.array([min(self.targets.min(), 0), max(self.targets.max(), 0)])
        if with_network:
            trained = _single(
                network.train(self.standard[:seen], self.targets[:seen], examples.weights[:seen])
            )
            unseen[:, 2] = network.predict(trained, self.standard[seen:])
        spread = fit_spread(
            examples.table.unrest, self.standard, fitted, self.targets - fitted, examples.weights
        )
        coefficients = _single(self._coefficients(solved))
        fit = Fit(self.bounds, self.landmarks, coefficients, trained, _single(spread), _single(reach))
        return fit, unseen.clip(*reach)

    def _coefficients(self, solved: FloatArray) -> FloatArray:
        """As a `Fit` has them."""
        linear, parts = self._linear, self.examples.parts
        solved = np.concatenate([solved[linear], solved[: linear.start], solved[linear.stop :]])
        explained = np.zeros((len(solved), len(EXPLAINED)))
        explained[: len(parts)] = _explained(tuple(parts))
        return np.concatenate([solved, explained * ((solved[:, :1] + solved[:, 1:]) / 2)], axis=1)

    def _refine(self, basis: FloatArray, member: Member) -> None:
        coefficients = Equations(basis, self.targets, self.weights, [member]).solve()
        self.errors = self.targets - basis @ coefficients[:, 0]


@lru_cache(maxsize=64)
def _explained(parts: tuple[Part, ...]) -> FloatArray:
    return np.array([[part == heading for heading in EXPLAINED] for part in parts], float)


def thinned(importance: FloatArray, most: int, kept: int) -> tuple[IntArray, FloatArray]:
    """About `most` rows, drawn in proportion to their importance, and what each then stands for.

    The last `kept` are all taken.
    """
    if len(importance) <= most:
        return np.arange(len(importance)), np.ones(len(importance))
    chances = np.minimum(importance * (most / importance.sum()), 1)
    chances = np.minimum(chances * (most / chances.sum()), 1)
    chances[len(chances) - kept :] = 1
    rows = np.flatnonzero(fractions(np.arange(len(chances)) * GOLDEN) < chances)
    return rows, 1 / chances[rows]


def fractions(values: NDArray[Any]) -> FloatArray:
    """`values % 1`, at a fifth of its cost."""
    return np.asarray(values - np.floor(values), float)


def _single(values: FloatArray) -> FloatArray:
    return values.astype(np.float32).astype(float)
