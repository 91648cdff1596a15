"""Choose the view, the scale and the members' shares by errors in time order."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners import committee
from nilometer.learners.committee import Member
from nilometer.models.auto import learning
from nilometer.models.auto.course import Course, Frame
from nilometer.models.auto.design import ALL_WEATHER
from nilometer.models.auto.flow import FLOW
from nilometer.models.auto.habit import HABIT
from nilometer.models.auto.learning import Examples, Problem
from nilometer.models.auto.season import SEASON
from nilometer.models.auto.view import View
from nilometer.models.contract import Settings
from nilometer.periods import Period
from nilometer.progress import Progress
from nilometer.window import Window

VIEWS: dict[Period, dict[str, View]] = {"day": {"habit": HABIT, "flow": FLOW}, "month": {"season": SEASON}}
FOLDS = 5
K = dict(margin=0.02, bends=(1.0, 0.4, 2.5), temp=1.0, ard=0, asg=1.0)


class Trial:
    """One view on one scale, scored on the later part of the window."""

    def __init__(self, window: Window, view: View, power: float) -> None:
        self.course = Course(window, view, Frame.of(window, view, power))
        self.examples = Examples.of(self.course)
        self.linear = self.problem({})
        self.error = float(self.errors(self.linear, self.linear.basis.members({}, 0, 0)).mean())

    def problem(self, strengths, landmarks: int = 0, neurons: int = 0) -> Problem:
        design = self.course.design(ALL_WEATHER)
        return Problem(self.examples, design, self.course.view.softness, strengths, landmarks, neurons)

    def errors(self, problem: Problem, members: list[Member]) -> FloatArray:
        """Each member's absolute errors in the series' unit. Every trial scores the same readings."""
        count = len(problem.targets)
        scored = min(int(0.7 * (count + self.course.view.warm_up - 12)), count - 1)
        cuts = np.linspace(count - scored, count, FOLDS + 1).astype(int).tolist()
        forecasts = committee.forward_forecasts(
            problem.functions, problem.targets, problem.weights, members, cuts
        )
        corrections = forecasts + (self.examples.targets - problem.targets)[-scored:]
        base, scale = self.examples.signals[:2, -scored:]
        scaled = np.clip(base + scale * corrections, *self.course.limits(len(self.course.values)))
        return np.abs(self.course.frame.scale.back(scaled) - self.examples.readings[-scored:])


def tune(window: Window, lssvm_share: float | None, progress: Progress) -> Settings:
    trials = [Trial(window, view, view.powers[0]) for view in VIEWS[window.period].values()]
    best = usual = min(trials, key=lambda trial: trial.error)
    view = best.course.view
    progress(0.3)
    for power in view.powers[1:]:
        trial = Trial(window, view, power)
        if trial.error < min(best.error, (1 - K["margin"]) * usual.error):
            best = trial
    progress(0.6)
    strengths = _strengths(best.linear) if K["ard"] else {}
    problem = best.problem(strengths, learning.LANDMARKS, learning.NEURONS)
    bends = np.array(K["bends"]) * view.bend
    members = [member for bend in bends for member in problem.basis.members(strengths, bend, 0.5)]
    errors = best.errors(problem, members)
    # Akaike weights under Laplace errors, tempered because errors of neighbouring periods are related.
    evidence = -K["temp"] * np.sqrt(errors.shape[1]) * np.log(errors.mean(axis=1) + 1e-300)
    weights = np.exp(evidence - evidence.max()).reshape(-1, 2)
    if lssvm_share is not None:
        weights *= [lssvm_share, 1 - lssvm_share]
    weights /= weights.sum()
    return {
        "view": view.name,
        "power": best.course.frame.scale.power,
        "strengths": strengths,
        "bend": round(float(np.exp(weights.sum(axis=1) @ np.log(bends))), 2),
        "lssvm_share": round(float(weights[:, 0].sum()), 2),
    }


def _strengths(problem):
    from nilometer.models.auto.design import GROUPS

    design = problem.basis.design
    gram, moments = committee.normal_equations(
        problem.terms * design.freedom[:, None], problem.targets, problem.weights
    )
    noise = K["asg"] * (np.abs(problem.errors) @ problem.examples.weights / len(problem.errors)) ** 2
    precision = np.ones(len(GROUPS))
    for _ in range(3):
        inverse = np.linalg.inv(gram + np.diag(precision[design.groups]))
        used = np.bincount(design.groups, 1 - precision[design.groups] * inverse.diagonal(), len(GROUPS))
        size = np.bincount(design.groups, (inverse @ moments) ** 2, len(GROUPS))
        precision = (used + K["ard"]) / (size / noise + K["ard"])
    return {group: round(float(each) ** -0.5, 2) for group, each in zip(GROUPS, precision)}
