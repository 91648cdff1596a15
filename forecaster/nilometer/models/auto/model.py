"""`auto`, `lssvm` and `elm` under the model contract."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto import learning, tuning
from nilometer.models.auto.course import Course, Frame
from nilometer.models.auto.design import ALL_WEATHER, NO_WEATHER, PAST_WEATHER
from nilometer.models.auto.forecasting import Run, run
from nilometer.models.auto.learning import Basis, Examples, Fit, Problem
from nilometer.models.auto.scale import OFFSET, Scale
from nilometer.models.auto.view import View
from nilometer.models.contract import Coefficients, Hindcast, Prediction, Settings
from nilometer.periods import YEAR
from nilometer.progress import Progress
from nilometer.uncertainty.record import whole_spread
from nilometer.window import Window

MEMORY = {"day": 1095, "month": 1200}
"""Older periods have faded from the filters, so a forecast need not walk through them."""
BRIDGED = 7
"""Up to this many missing newest periods are forecast in full. The filter alone crosses any before them."""
HINDCAST_REFIT = {"day": 61, "month": 24}


@dataclass(frozen=True, slots=True)
class Auto:
    lssvm_share: float | None = None
    """None lets tuning share the forecast between the LSSVM and the ELM."""

    def tune(self, window: Window, progress: Progress) -> Settings:
        return tuning.tune(_trimmed(window, window.end), self.lssvm_share, progress)

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        frame, fits = self._fit(_trimmed(window, window.end), settings)
        stored: Coefficients = {"frame": np.array([*frame.scale, frame.step]), "natures": frame.natures}
        for tier, fit in fits.items():
            stored[f"landmarks_{tier}"] = fit.basis.landmarks.astype(np.float32)
            stored[f"coefficients_{tier}"] = fit.coefficients.astype(np.float32)
            stored[f"spread_{tier}"] = fit.spread
        return stored

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        present = np.flatnonzero(~np.isnan(window.values))
        if not len(present):
            raise TooFewReadingsError("there is no reading to start from")
        age = len(window.values) - 1 - int(present[-1])
        window = window.before(window.end, MEMORY[window.period] + age, horizon)
        power, unit, step = coefficients["frame"].tolist()
        frame = Frame(Scale(power, unit), step, coefficients["natures"])
        course = Course(window, _view(window, settings), frame, horizon)
        bridged = min(age, BRIDGED)
        result = run(course, _load(course, coefficients), [len(window.values) - bridged], bridged + horizon)
        path = result.path[bridged:, 0]
        forecast = frame.scale.back(path)
        spread = (
            result.spread[bridged:, 0] * frame.scale.slope(forecast) * math.sqrt(1 + (age - bridged) / 14)
        )
        members = frame.scale.back(path + result.resamples[:, bridged:, 0])
        log_offset = math.inf if power == 1 else unit * (OFFSET + power)
        return Prediction(forecast, spread, members, log_offset, {"recent": forecast})

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        past, first = Hindcast.empty(origins, horizon), window.end - origins
        window, view = _trimmed(window, window.end, horizon), _view(window, settings)
        present = window.start + np.flatnonzero(~np.isnan(window.values))
        if len(present) <= view.least_readings:
            return past
        cut = max(first, int(present[view.least_readings - 1]) + 1)
        while cut < window.end:
            # A young series learns quickly, so its fits are renewed sooner.
            stop = min(cut + min(HINDCAST_REFIT[window.period], (cut - window.start) // 4), window.end)
            try:
                frame, fits = self._fit(_trimmed(window, cut), settings)
            except TooFewReadingsError:
                cut = stop
                continue
            course = Course(_trimmed(window, stop, horizon), view, frame, horizon, cut - window.start)
            result = run(course, fits, list(range(cut - window.start, stop - window.start)), horizon)
            past.forecast[cut - first : stop - first] = forecast = frame.scale.back(result.path.T)
            members = frame.scale.back(result.path + result.resamples).transpose(0, 2, 1)
            spread = result.spread.T * frame.scale.slope(forecast)
            past.spread[cut - first : stop - first] = whole_spread(forecast, spread, members)
            cut = stop
        return past

    def describe(self, settings: Settings) -> str:
        view = {**tuning.VIEWS["day"], **tuning.VIEWS["month"]}[settings["view"]]
        share = settings["lssvm_share"]
        learners = {0: "an ELM", 1: "an LSSVM"}.get(
            share, f"an LSSVM ({share:.0%}) and an ELM ({1 - share:.0%})"
        )
        scale = {0: "a log", 1: "the plain"}.get(settings["power"], "a root")
        return f"{view.words}, on {scale} scale, corrected by {learners}"

    def _fit(self, window: Window, settings: Settings) -> tuple[Frame, dict[int, Fit]]:
        view = _view(window, settings)
        frame = Frame.of(window, view, settings["power"])
        course = Course(window, view, frame)
        examples, share, fits = Examples.of(course), settings["lssvm_share"], {}
        for tier in _tiers(course):
            landmarks = learning.MANY_LANDMARKS if self.lssvm_share == 1 else learning.LANDMARKS
            sizes = (
                (0, 0) if tier == PAST_WEATHER else (landmarks * (share > 0), learning.NEURONS * (share < 1))
            )
            problem = Problem(examples, course.design(tier), view.softness, settings["strengths"], *sizes)
            if self.lssvm_share == 1 and sizes[0] and len(examples.targets) <= learning.EXACT_ROWS:
                fits[tier] = problem.fit_exactly(settings["bend"])
            else:
                fits[tier] = problem.fit(settings["bend"], share)
        return frame, fits


def _view(window: Window, settings: Settings) -> View:
    return tuning.VIEWS[window.period][settings["view"]]


def _trimmed(window: Window, origin: int, ahead: int = 0) -> Window:
    return window.before(origin, len(window.values), ahead)


def _tiers(course: Course) -> tuple[int, ...]:
    return (NO_WEATHER, PAST_WEATHER, ALL_WEATHER) if course.kinds else (NO_WEATHER,)


def _load(course: Course, stored: Coefficients) -> dict[int, Fit]:
    fits = {}
    for tier in _tiers(course):
        design, landmarks = course.design(tier), stored[f"landmarks_{tier}"].astype(float)
        coefficients = stored[f"coefficients_{tier}"].astype(float)
        basis = Basis(design, landmarks, len(coefficients) - len(design.left) - len(landmarks))
        fits[tier] = Fit(basis, coefficients, stored[f"spread_{tier}"])
    return fits
