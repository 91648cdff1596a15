"""Fit the LSSVM and the ELM to what a view's filter misses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners import lssvm
from nilometer.learners.committee import Equations, Member, median_weights
from nilometer.models.auto.basis import RBF, Basis
from nilometer.models.auto.course import Course
from nilometer.models.auto.spread import fit_spread
from nilometer.models.auto.view import View

LANDMARKS = 64
NEURONS = 48
RESAMPLES = 8


class Examples(NamedTuple):
    """The periods that have a reading. Targets are the filter's misses, in units of its scale."""

    view: View
    signals: FloatArray
    targets: FloatArray
    weights: FloatArray
    readings: FloatArray

    @classmethod
    def of(cls, course: Course) -> "Examples":
        positions = np.flatnonzero(~np.isnan(course.values))[course.view.warm_up :]
        table = course.table(np.arange(1, len(course.values) + 1))
        course.advance(len(course.values), table)
        signals, transform = table[positions - 1], course.frame.scale
        base, scale = signals[:, :2].T
        # Halfway between counting all periods alike and counting each by its error in the series' unit.
        weights = np.sqrt(scale * transform.slope(transform.back(base)))
        targets = np.clip((course.values[positions] - base) / scale, -50, 50)
        return cls(course.view, signals, targets, weights / weights.mean(), course.window.values[positions])


class Fit(NamedTuple):
    basis: Basis
    coefficients: FloatArray
    """Shape (functions, 1 + resamples): the fit, then how each bootstrap resample departs from it."""
    spread: FloatArray


class Problem:
    """The examples on one basis, with weights that make least squares aim at the median."""

    def __init__(self, examples: Examples, basis: Basis, strengths: Mapping[str, float]) -> None:
        self.examples, self.basis, self.strengths = examples, basis, strengths
        self.functions = basis.at(examples.signals)
        self.terms = self.functions[:, : len(basis.design.left)]
        self.expected = self.terms @ basis.design.expected
        self.targets = self.errors = examples.targets - self.expected
        self._refine([basis.direct(strengths)], self.terms)

    @property
    def weights(self) -> FloatArray:
        return median_weights(self.errors, self.examples.weights, self.examples.view.softness)

    def fit(self, bend: float, lssvm_share: float) -> Fit:
        members = self.basis.members(self.strengths, bend, lssvm_share)
        for _ in range(self.examples.view.rounds):
            self._refine(members, self.functions)
        coefficients = Equations(self.functions, self._resampled(), self.weights).solve(members)
        return self._finish(self.basis, coefficients, self.functions @ coefficients[:, 0])

    def fit_exactly(self, bend: float) -> Fit:
        """The LSSVM on a linear plus an RBF kernel, with every row a support vector."""
        for _ in range(self.examples.view.rounds):
            self._refine(self.basis.members(self.strengths, bend, 1.0), self.functions)
        design = self.basis.design
        basis = Basis.over(self.examples.signals, design, landmarks=len(self.targets))
        slopes = self.terms * design.freedoms(self.strengths) ** 2
        gram = RBF.gram(basis.landmarks.T.astype(float))
        gram *= bend**2
        gram += self.terms @ slopes.T
        machine = lssvm.Factor(gram, 1.0, self.weights).fit(self._resampled())
        coefficients = np.concatenate([slopes.T @ machine.alpha, bend**2 * machine.alpha])
        coefficients[design.constant] += machine.bias
        return self._finish(basis, coefficients, machine.predict(gram)[:, 0])

    def _refine(self, members: list[Member], functions: FloatArray) -> None:
        self.errors = self.targets - functions @ Equations(functions, self.targets, self.weights).solve(
            members
        )

    def _resampled(self) -> FloatArray:
        """The targets, then the errors with random signs: a wild bootstrap, which keeps each row's noise."""
        signs = 2 * np.random.default_rng(0).integers(2, size=(len(self.errors), RESAMPLES)) - 1
        return np.column_stack([self.targets, self.errors[:, None] * signs])

    def _finish(self, basis: Basis, coefficients: FloatArray, fitted: FloatArray) -> Fit:
        coefficients[: len(basis.design.expected), 0] += basis.design.expected
        unrest = self.examples.signals[:, basis.design.unrest]
        spread = fit_spread(
            unrest, fitted + self.expected, self.targets - fitted, basis.design.expected_unrest
        )
        return Fit(basis, coefficients, spread)
