"""`auto`, `lssvm` and `elm` under the model contract."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.basis import Basis
from nilometer.models.auto.course import Course, Frame
from nilometer.models.auto.design import ALL_WEATHER, NO_WEATHER, PAST_WEATHER
from nilometer.models.auto.explanation import explain
from nilometer.models.auto.flow import FLOW
from nilometer.models.auto.forecasting import run
from nilometer.models.auto.habit import HABIT
from nilometer.models.auto.learning import LANDMARKS, NEURONS, Examples, Fit, Problem
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.season import SEASON
from nilometer.models.auto.tuning import tune
from nilometer.models.auto.view import View
from nilometer.models.contract import Coefficients, Settings
from nilometer.periods import DAY, MONTH, Period
from nilometer.predictions import Hindcast, Prediction, total_spread
from nilometer.progress import Progress
from nilometer.window import Window

EXACT_READINGS = 2000
"""With more readings than this, `lssvm` gives up the exact solution for one on `MANY_LANDMARKS`."""
MANY_LANDMARKS = 384
MEMORY: dict[Period, int] = {DAY: 735, MONTH: 1200}
"""Older periods have faded from the filters, so a forecast need not walk through them."""
BRIDGED = 7
"""Up to this many missing newest periods are forecast in full. The filter alone crosses any before them."""
DOUBT: dict[Period, int] = {DAY: 30, MONTH: 12}
"""After this many periods without a reading, the level itself is as uncertain as the noise around it."""
HINDCAST_REFIT: dict[Period, int] = {DAY: 92, MONTH: 36}
VIEWS: dict[Period, tuple[View, ...]] = {DAY: (HABIT, FLOW), MONTH: (SEASON,)}


@dataclass(frozen=True, slots=True)
class Auto:
    lssvm_share: float | None = None
    """None lets tuning share the forecast between the LSSVM and the ELM."""
    views: Mapping[Period, tuple[View, ...]] = field(default_factory=VIEWS.copy)

    def tune(self, window: Window, progress: Progress) -> Settings:
        return tune(_until(window, window.end), self.views[window.period], self.lssvm_share, progress)

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        course, fit_of = self._learner(_until(window, window.end), settings)
        frame = course.frame
        stored: Coefficients = {"frame": np.array([*frame.scale, frame.step]), "natures": frame.natures}
        for tier in (NO_WEATHER, PAST_WEATHER, ALL_WEATHER) if course.kinds else (NO_WEATHER,):
            fit = fit_of(tier)
            stored[f"landmarks_{tier}"] = fit.basis.landmarks
            stored[f"coefficients_{tier}"] = fit.coefficients.astype(np.float32)
            stored[f"spread_{tier}"] = fit.spread
        return stored

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        age = int(np.isnan(window.values[::-1]).argmin()) if len(window.values) else 0
        window = window.before(window.end, MEMORY[window.period] + age, horizon)
        if not len(window.values):
            raise TooFewReadingsError("there is no reading to start from")
        course, bridged = (
            Course(window, self._view(settings), _frame(coefficients), horizon),
            min(age, BRIDGED),
        )
        result = run(
            course,
            cache(partial(_load, course, coefficients)),
            [len(window.values) - bridged],
            bridged + horizon,
        )
        return Prediction(
            result.forecast[bridged:, 0],
            result.spread[bridged:, 0] * math.sqrt(1 + age / DOUBT[window.period]),
            result.members[:, bridged:, 0],
            parts={name: part[bridged:] for name, part in explain(course, result).items()},
        )

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        past, first = Hindcast.empty(origins, horizon), window.end - origins
        window, view = _until(window, window.end, horizon), self._view(settings)
        stop = max(first, window.start + view.least_readings)
        while stop < window.end:
            # A young series learns quickly, so its fits are renewed sooner.
            cut, stop = (
                stop,
                min(stop + min(HINDCAST_REFIT[window.period], (stop - window.start) // 4), window.end),
            )
            try:
                fitted, fit_of = self._learner(_until(window, cut), settings)
            except TooFewReadingsError:
                continue
            course = Course(_until(window, stop, horizon), view, fitted.frame, horizon, cut - window.start)
            positions = list(range(cut - window.start, stop - window.start))
            result = run(course, fit_of, positions, horizon)
            past.forecast[cut - first : stop - first] = result.forecast.T
            past.spread[cut - first : stop - first] = total_spread(*result[:3]).T
        return past

    def describe(self, settings: Settings) -> str:
        share = settings["lssvm_share"]
        learners = {0: "an ELM", 1: "an LSSVM"}.get(
            share, f"an LSSVM ({share:.0%}) and an ELM ({1 - share:.0%})"
        )
        scale = {0: "a log", 1: "the plain"}.get(settings["power"], "a root")
        return f"{self._view(settings).words}, on {scale} scale, corrected by {learners}"

    def _learner(self, window: Window, settings: Settings) -> tuple[Course, Callable[[int], Fit]]:
        """The window as read, and a function that fits a tier when it is first asked for."""
        view, share, bend = self._view(settings), settings["lssvm_share"], settings["bend"]
        course = Course(window, view, Frame.of(window, view, settings["power"]))
        examples = Examples.of(course)
        exact = self.lssvm_share == 1 and len(examples.targets) <= EXACT_READINGS
        landmarks = MANY_LANDMARKS if self.lssvm_share == 1 and not exact else LANDMARKS

        def fit_of(tier: int) -> Fit:
            # The middle tier is linear: a third full fit would cost more than it earns.
            full = tier != PAST_WEATHER
            sizes = (landmarks if share > 0 else 0, NEURONS if share < 1 else 0) if full else (0, 0)
            basis = Basis.over(examples.signals, course.design(tier), *sizes)
            problem = Problem(examples, basis, settings["strengths"])
            return problem.fit_exactly(bend) if exact and full else problem.fit(bend, share)

        return course, cache(fit_of)

    def _view(self, settings: Settings) -> View:
        return next(view for views in self.views.values() for view in views if view.name == settings["view"])


def _until(window: Window, origin: int, ahead: int = 0) -> Window:
    return window.before(origin, len(window.values), ahead)


def _frame(stored: Coefficients) -> Frame:
    power, unit, step = stored["frame"].tolist()
    return Frame(Scale(power, unit), step, stored["natures"])


def _load(course: Course, stored: Coefficients, tier: int) -> Fit:
    design, coefficients = course.design(tier), stored[f"coefficients_{tier}"].astype(float)
    # A copy, as stored arrays may be read-only, and the kernel would be compiled again for those.
    landmarks = stored[f"landmarks_{tier}"].copy()
    neurons = len(coefficients) - len(design.left) - landmarks.shape[1]
    return Fit(Basis(design, landmarks, neurons), coefficients, stored[f"spread_{tier}"])
