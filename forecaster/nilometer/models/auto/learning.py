"""Fit the LSSVM and the ELM to what a view's filter misses."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners import committee, fixed_size, lssvm
from nilometer.learners.committee import Member
from nilometer.learners.elm import HiddenLayer
from nilometer.learners.kernels import Kernel
from nilometer.models.auto.course import Course
from nilometer.models.auto.design import GROUPS, Design
from nilometer.models.auto.spread import fit_spread

LANDMARKS = 64
NEURONS = 64
RESAMPLES = 8
EXACT_ROWS = 2000
"""Beyond this many rows the exact LSSVM gives way to a fixed-size one with `MANY_LANDMARKS`."""
MANY_LANDMARKS = 256
RBF = Kernel("rbf", 1.0)
IT = [2, 1]
HS = [3.5, 3.0, 8.0]


class Examples(NamedTuple):
    """The periods that have a reading. Targets are the filter's misses, in units of its scale."""

    signals: FloatArray
    targets: FloatArray
    weights: FloatArray
    readings: FloatArray

    @classmethod
    def of(cls, course: Course) -> "Examples":
        count = len(course.values)
        rows = course.advance(count, count)
        positions = np.flatnonzero(~np.isnan(course.values))[course.view.warm_up :]
        signals, scale = course.signals(rows[positions - 1], positions), course.frame.scale
        # Halfway between counting all periods alike and counting each by its error in the series' unit.
        weights = np.sqrt(signals[1] * scale.slope(scale.back(signals[0])))
        targets = np.clip((course.values[positions] - signals[0]) / signals[1], -50, 50)
        return cls(signals, targets, weights / weights.mean(), course.window.values[positions])


@cache
def _layer(inputs: int, neurons: int) -> HiddenLayer:
    layer = HiddenLayer.draw(inputs, neurons, seed=0, scale=HS[0])
    return layer._replace(biases=HS[1] * layer.biases)


@dataclass(frozen=True, slots=True)
class Basis:
    """The design's terms, then a kernel value for each landmark, then the hidden layer's outputs."""

    design: Design
    landmarks: FloatArray
    neurons: int

    def at(self, signals: FloatArray) -> FloatArray:
        """Shape (functions, periods)."""
        blocks, points = [self.design.terms(signals)], self.design.points(signals)
        if len(self.landmarks):
            blocks.append(RBF.cross(self.landmarks, points))
        if self.neurons:
            blocks.append(_layer(points.shape[1], self.neurons).activate(points).T - 0.5)
        return np.concatenate(blocks)

    def members(self, strengths: Mapping[str, float], bend: float, lssvm_share: float) -> list[Member]:
        """The LSSVM and the ELM, if they have functions here. Both also use every term directly."""
        terms, landmarks = len(self.design.left), len(self.landmarks)
        direct, members = 1 / freedoms(self.design, strengths) ** 2, []
        if landmarks:
            penalty = np.diag(np.pad(direct, (0, landmarks)))
            penalty[terms:, terms:] = fixed_size.penalty_of(RBF, self.landmarks) / bend**2
            members.append(Member(np.arange(terms + landmarks), penalty, lssvm_share))
        if self.neurons:
            functions = np.append(np.arange(terms), terms + landmarks + np.arange(self.neurons))
            penalty = np.diag(np.append(direct, np.full(self.neurons, self.neurons / HS[2] / bend**2)))
            members.append(Member(functions, penalty, 1 - lssvm_share))
        return members or [Member(np.arange(terms), np.diag(direct))]


def freedoms(design: Design, strengths: Mapping[str, float]) -> FloatArray:
    return design.freedom * np.array([strengths.get(group, 1.0) for group in GROUPS])[design.groups]


class Fit(NamedTuple):
    basis: Basis
    coefficients: FloatArray
    """Shape (functions, 1 + resamples): the fit, then how each bootstrap resample departs from it."""
    spread: FloatArray


class Problem:
    """The examples on one basis, with weights that make least squares aim at the median."""

    def __init__(
        self,
        examples: Examples,
        design: Design,
        softness: float,
        strengths: Mapping[str, float],
        landmarks: int = 0,
        neurons: int = 0,
    ) -> None:
        self.examples, self.softness, self.strengths = examples, softness, strengths
        # Landmarks are rounded as they will be stored.
        chosen = fixed_size.landmarks_of(design.points(examples.signals), landmarks)
        self.basis = Basis(design, chosen.astype(np.float32).astype(float), neurons)
        self.functions = self.basis.at(examples.signals)
        self.terms = self.functions[: len(design.left)]
        self.targets = self.errors = examples.targets - design.expected @ self.terms
        linear = Basis(design, chosen[:0], 0).members(strengths, 0, 0)
        for _ in range(IT[0]):
            self.refine(linear, self.terms)

    @property
    def weights(self) -> FloatArray:
        return committee.median_weights(self.errors, self.examples.weights, self.softness)

    def refine(self, members: list[Member], functions: FloatArray) -> None:
        gram, moments = committee.normal_equations(functions, self.targets, self.weights)
        self.errors = self.targets - committee.solve(gram, moments, members) @ functions

    def fit(self, bend: float, lssvm_share: float) -> Fit:
        members = self.basis.members(self.strengths, bend, lssvm_share)
        for _ in range(IT[1]):
            self.refine(members, self.functions)
        gram, moments = committee.normal_equations(self.functions, self._resampled(), self.weights)
        coefficients = committee.solve(gram, moments, members)
        return self._finish(self.basis, coefficients, coefficients[:, 0] @ self.functions)

    def fit_exactly(self, bend: float) -> Fit:
        """The LSSVM on a linear plus an RBF kernel, with every row a support vector."""
        self.refine(self.basis.members(self.strengths, bend, 1.0), self.functions)
        design = self.basis.design
        points = design.points(self.examples.signals).astype(np.float32).astype(float)
        slopes = self.terms * freedoms(design, self.strengths)[:, None] ** 2
        gram = self.terms.T @ slopes + bend**2 * RBF.gram(points)
        machine = lssvm.Factor(gram, 1.0, self.weights).fit(self._resampled())
        coefficients = np.concatenate([slopes @ machine.alpha, bend**2 * machine.alpha])
        coefficients[design.constant] += machine.bias
        return self._finish(Basis(design, points, 0), coefficients, machine.predict(gram)[:, 0])

    def _resampled(self) -> FloatArray:
        """The targets, then the errors with random signs: a wild bootstrap, which keeps each row's noise."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(self.errors), RESAMPLES))
        return np.column_stack([self.targets, self.errors[:, None] * signs])

    def _finish(self, basis: Basis, coefficients: FloatArray, fitted: FloatArray) -> Fit:
        coefficients[: len(self.terms), 0] += basis.design.expected
        errors, signals = self.targets - fitted, self.examples.signals
        spread = fit_spread(signals[basis.design.unrest], self.examples.targets - errors, errors)
        return Fit(basis, coefficients, spread)
