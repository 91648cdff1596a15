"""Fit the LSSVM, the ELM and any network to one table of inputs."""

from typing import NamedTuple

import numpy as np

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
    basis_functions,
    standardised,
)
from nilometer.models.auto.inputs import SLIGHT, Part, Table
from nilometer.models.auto.smoothing import side_by_side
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
    """Examples on one basis, with weights that make least squares aim at the median."""

    def __init__(self, examples: Examples, learning: Learning, flexibility: float = 1.0) -> None:
        self.examples, self.learning = examples, learning
        table, self.targets, weights = examples.table, examples.targets, examples.weights
        shares = weights / weights.sum()
        centre = shares @ table.nonlinear
        size = np.sqrt(shares @ (table.nonlinear - centre) ** 2)
        extremes = table.nonlinear.min(axis=0), table.nonlinear.max(axis=0)
        self.bounds = _single(
            np.array([centre, np.where(np.ptp(extremes, axis=0) > 1e-6, size, 1), *extremes])
        )
        self.standard = standardised(table.nonlinear, self.bounds)
        count = min(learning.landmarks, len(weights) // 2)
        chosen = np.cumsum(shares).searchsorted((np.arange(count) * GOLDEN + 0.5) % 1)
        self.landmarks = _single(self.standard[chosen] / np.sqrt(len(centre)))
        self.functions = np.concatenate(
            [table.linear, *basis_functions(self.standard, self.landmarks)], axis=1
        )
        self._kernel = penalty_of(RBF, self.landmarks)
        self.errors, self.unexplained = self.targets, 1.0
        self._refine(self.members(flexibility)[0])
        # The less that the inputs leave unexplained, the more each example is to be believed.
        left = (np.abs(self.errors) @ shares + 1e-9) / (np.abs(self.targets) @ shares + 1e-9)
        self.unexplained = min(max(left, LEAST_UNEXPLAINED), 1)
        _, self.lssvm, self.elm = self.members(flexibility)

    def members(self, flexibility: float) -> tuple[Member, Member, Member]:
        """The linear terms alone, with the kernel, and with the hidden layer."""
        slopes = np.append(self.examples.slopes, np.full(self.standard.shape[1], SLIGHT))
        terms, count = len(slopes), len(self.landmarks)

        def member(first: int, penalty: FloatArray) -> Member:
            size, strength = terms + len(penalty), (self.unexplained / flexibility) ** 2
            whole = np.zeros((size, size))
            whole[terms:, terms:] = penalty * (strength / self.learning.amplitude**2)
            whole.flat[: terms * (size + 1) : size + 1] = strength / slopes**2
            return Member(np.concatenate([np.arange(terms), first + np.arange(len(penalty))]), whole)

        hidden = np.eye(count) * count / NEURON_GAIN**2
        return (
            member(0, np.eye(0)),
            member(terms, self._kernel),
            member(terms + count, hidden),
        )

    @property
    def weights(self) -> FloatArray:
        return median_weights(self.errors, self.examples.weights, self.learning.softness)

    def fit(self, held_out: int, with_network: bool) -> tuple[Fit, FloatArray]:
        """The fit, and the (held_out, `LEARNERS`) outputs for the last examples of a fit that has not seen them."""
        for _ in range(self.learning.rounds - 1):
            self._refine(self.lssvm)
        examples, seen = self.examples, len(self.targets) - held_out
        equations = Equations(self.functions, self.targets, self.weights, seen)
        unseen = np.full((held_out, len(LEARNERS)), np.nan)
        if held_out:
            unseen[:, :2] = self.functions[seen:] @ self._solve(equations)
            equations.extend(len(self.targets))
        solved = self._solve(equations)
        explained = np.zeros((len(solved), len(EXPLAINED)))
        explained[: len(examples.parts)] = np.array(examples.parts)[:, None] == EXPLAINED
        coefficients = _single(side_by_side([solved, explained * solved.mean(axis=1, keepdims=True)]))
        trained, reach = np.empty(0), np.array([min(self.targets.min(), 0), max(self.targets.max(), 0)])
        if with_network:
            trained = _single(
                network.train(self.standard[:seen], self.targets[:seen], examples.weights[:seen])
            )
            unseen[:, 2] = network.predict(trained, self.standard[seen:])
        fitted = self.functions @ solved.mean(axis=1)
        spread = fit_spread(
            examples.table.unrest, self.standard, fitted, self.targets - fitted, examples.weights
        )
        fit = Fit(self.bounds, self.landmarks, coefficients, trained, _single(spread), _single(reach))
        return fit, np.clip(unseen, *reach)

    def _solve(self, equations: Equations) -> FloatArray:
        return side_by_side([equations.solve(member) for member in (self.lssvm, self.elm)])

    def _refine(self, member: Member) -> None:
        functions = self.functions[:, : len(member.functions)]
        self.errors = self.targets - functions @ Equations(functions, self.targets, self.weights).solve(
            member
        )


def thinned(importance: FloatArray, most: int, kept: int) -> tuple[IntArray, FloatArray]:
    """About `most` rows, drawn in proportion to their importance, and what each then stands for.

    The last `kept` are all taken.
    """
    chances = np.ones(len(importance))
    if len(importance) > most:
        chances = np.minimum(importance * (most / importance.sum()), 1)
        chances = np.minimum(chances * (most / chances.sum()), 1)
        chances[len(chances) - kept :] = 1
    rows = np.flatnonzero(np.arange(len(chances)) * GOLDEN % 1 < chances)
    return rows, 1 / chances[rows]


def _single(values: FloatArray) -> FloatArray:
    return values.astype(np.float32).astype(float)
