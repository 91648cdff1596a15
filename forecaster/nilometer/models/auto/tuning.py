"""Choose the view, the scale and the learners' flexibility, by time-ordered validation on one band of leads."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners.committee import Member, forward_forecasts
from nilometer.models.auto.learning import Problem
from nilometer.models.auto.tiers import Tier
from nilometer.models.auto.training import Lessons
from nilometer.models.auto.view import View, require_variation
from nilometer.models.contract import Settings
from nilometer.progress import Progress
from nilometer.window import Window

FOLDS, SCORED_SHARE = 3, 0.7
"""The last part of the examples is forecast in so many folds, each from all before it."""
TUNED_PERIODS, TUNED_LANDMARKS = 1825, 32
"""Tuning looks at the last periods alone, with small learners."""
FLEXIBILITIES = (1.0, 0.5, 2.0)
"""Multiples of the likely size of every term, the usual one first."""
MARGIN = 2.0
"""By how many standard errors another setting must beat the usual one."""


def tune(window: Window, views: Sequence[type[View]], progress: Progress) -> Settings:
    """`views` end with the one that suits any series."""
    window = window.before(window.end, TUNED_PERIODS)
    window = replace(window, covariates=window.covariates[:, :0], predictors=window.predictors[:, :0])
    readings = require_variation(window, max(view.warm_up for view in views))
    # Errors on a few floods are too noisy to tell a river by, so the likelier view is the one to beat.
    views = sorted(views, key=lambda view: not view.suits(readings))
    trials = [_Trial(window, view, view.powers[0]) for view in views]
    usual = trials[_winner([trial.linear_errors for trial in trials])]
    progress(0.5)
    trials = [usual, *(_Trial(window, type(usual.view), power) for power in usual.view.powers[1:])]
    best = trials[_winner([trial.linear_errors for trial in trials])]
    flexibility = FLEXIBILITIES[_winner(best.kernel_errors())]
    return {"view": best.view.name, "power": best.view.scale.power, "flexibility": flexibility}


class _Trial:
    """One view on one scale."""

    def __init__(self, window: Window, view: type[View], power: float) -> None:
        self.view = view.studied(window, power)
        self.lessons = Lessons(self.view, *view.tuned_leads)
        learning = self.view.learning._replace(landmarks=min(TUNED_LANDMARKS, self.view.learning.landmarks))
        self.problem = Problem(self.lessons.examples(Tier.READINGS)[0], learning)
        (self.linear_errors,) = self._errors(self.problem.terms, [self.problem.linear(1.0)])

    def kernel_errors(self) -> list[FloatArray]:
        """The LSSVM's, at each of `FLEXIBILITIES`."""
        return self._errors(self.problem.basis, [self.problem.lssvm(each) for each in FLEXIBILITIES])

    def _errors(self, basis: FloatArray, members: list[Member]) -> list[FloatArray]:
        """Each member's absolute errors on the last periods, in the series' unit."""
        view, pairs, targets = self.view, self.lessons.pairs, self.problem.targets
        cuts = np.linspace((1 - SCORED_SHARE) * len(targets), len(targets), FOLDS + 1).astype(int).tolist()
        fitted = forward_forecasts(basis, targets, self.problem.weights, members, cuts)
        fitted, scored = fitted.clip(targets.min(), targets.max()), slice(cuts[0], None)
        scaled = np.minimum(
            pairs.rows.guess[scored] + pairs.rows.scale[scored] * fitted, np.nanmax(view.values)
        )
        periods = pairs.targets[scored]
        return list(np.abs(view.natural(scaled, periods) - view.readings[periods]))


def _winner(errors: list[FloatArray]) -> int:
    """The first, unless another is better by more than luck would explain. The runs end together."""
    shared = min(map(len, errors))
    excess = np.array([each[-shared:] - errors[0][-shared:] for each in errors])
    return int(np.argmin(excess.mean(axis=1) + MARGIN * excess.std(axis=1) / math.sqrt(shared)))
