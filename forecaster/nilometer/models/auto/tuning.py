"""Choose the view, the scale, the penalties and the members' shares."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners.committee import Equations, Member, forward_forecasts
from nilometer.models.auto.basis import Basis
from nilometer.models.auto.course import Course, Frame
from nilometer.models.auto.design import ALL_WEATHER, GROUPS
from nilometer.models.auto.learning import LANDMARKS, NEURONS, Examples, Problem
from nilometer.models.auto.view import View
from nilometer.models.contract import Settings
from nilometer.progress import Progress
from nilometer.window import Window

FOLDS = 4
SCORED_SHARE = 0.7
BENDS = np.array([0.5, 2.0])
"""Multiples of the view's usual `bend` that are tried."""
VIEW_MARGIN, POWER_MARGIN = 2.0, 1.0
"""By how many standard errors another view, or another scale, must beat the usual one."""
CONVICTION = 4.0
"""The view's own penalties count as this many well-measured coefficients of each group."""


class Trial:
    """One view on one scale, with the time-ordered errors of its terms alone."""

    def __init__(self, window: Window, view: View, power: float, scored: int) -> None:
        self.course, self.scored = Course(window, view, Frame.of(window, view, power)), scored
        self.examples = Examples.of(self.course)
        self.linear = self.problem({})
        self.errors = self.errors_of(self.linear, [self.linear.basis.direct({})])[0]

    def problem(self, strengths: Mapping[str, float], landmarks: int = 0, neurons: int = 0) -> Problem:
        basis = Basis.over(self.examples.signals, self.course.design(ALL_WEATHER), landmarks, neurons)
        return Problem(self.examples, basis, strengths)

    def errors_of(self, problem: Problem, members: list[Member]) -> FloatArray:
        """Each member's absolute errors on the scored readings, in the series' unit."""
        count, scored = len(problem.targets), slice(-self.scored, None)
        cuts = np.linspace(count - self.scored, count, FOLDS + 1).astype(int).tolist()
        fitted = forward_forecasts(problem.functions, problem.targets, problem.weights, members, cuts)
        base, scale = self.examples.signals[scored, :2].T
        forecasts = np.clip(base + scale * (fitted + problem.expected[scored]), *self.course.limits())
        return np.abs(self.course.frame.scale.back(forecasts) - self.examples.readings[scored])


def tune(window: Window, views: Sequence[View], lssvm_share: float | None, progress: Progress) -> Settings:
    readings = window.values[~np.isnan(window.values)]
    scored = int(SCORED_SHARE * (len(readings) - max(view.warm_up for view in views)))
    # Errors on a few floods are too noisy to tell a river by, so the likelier view is the one to beat.
    turns = np.sign(np.diff(readings))
    momentum = turns[1:] @ turns[:-1] / (turns @ turns + 1)
    views = sorted(views, key=lambda view: abs(view.momentum - momentum))
    best = _best_scale(Trial(window, views[0], views[0].powers[0], scored))
    progress(0.3)
    rival = _winner([best, *(Trial(window, view, view.powers[0], scored) for view in views[1:])], VIEW_MARGIN)
    best = best if rival is best else _best_scale(rival)
    view = best.course.view
    progress(0.6)
    strengths, bends = _strengths(best.linear), BENDS * view.bend
    problem = best.problem(strengths, LANDMARKS, NEURONS)
    members = [member for bend in bends for member in problem.basis.members(strengths, bend, 0.5)]
    weights = _evidence(best.errors_of(problem, members)).reshape(len(bends), 2)
    if lssvm_share is not None:
        weights *= [lssvm_share, 1 - lssvm_share]
    weights /= weights.sum()
    return {
        "view": view.name,
        "power": best.course.frame.scale.power,
        "strengths": strengths,
        "bend": round(math.exp(weights.sum(axis=1) @ np.log(bends)), 2),
        "lssvm_share": round(float(weights[:, 0].sum()), 2),
    }


def _best_scale(usual: Trial) -> Trial:
    window, view = usual.course.window, usual.course.view
    return _winner(
        [usual, *(Trial(window, view, power, usual.scored) for power in view.powers[1:])], POWER_MARGIN
    )


def _winner(trials: list[Trial], margin: float) -> Trial:
    """The first trial, unless another is better by more than luck would explain."""

    def handicapped(trial: Trial) -> float:
        excess = trial.errors - trials[0].errors
        return float(excess.mean() + margin * excess.std() / math.sqrt(len(excess)))

    return min(trials, key=handicapped)


def _evidence(errors: FloatArray) -> FloatArray:
    """Weights from (members, periods) errors. They are tempered: a clear winner is rare, and means do well."""
    means = errors.mean(axis=1) + 1e-300
    return np.asarray((means.min() / means) ** (2 * math.sqrt(errors.shape[1])) + 1e-9, float)


def _strengths(problem: Problem) -> dict[str, float]:
    """How much more freedom than usual each group of terms has earned, by MacKay's evidence updates."""
    design, strengths = problem.basis.design, dict.fromkeys(GROUPS, 1.0)
    equations = Equations(problem.terms, problem.targets, problem.weights)
    noise = (np.abs(problem.errors) @ problem.examples.weights / len(problem.errors)) ** 2 + 1e-6
    for _ in range(3):
        member = problem.basis.direct(strengths)
        measured = 1 - equations.variances(member) * member.penalty.diagonal()
        sizes = (equations.solve([member]) / design.freedom) ** 2 / noise
        size, count = (
            np.bincount(design.groups, each, len(GROUPS)) + CONVICTION for each in (sizes, measured)
        )
        strengths = dict(zip(GROUPS, np.minimum(np.sqrt(size / count), 30).round(1).tolist(), strict=True))
    return strengths
