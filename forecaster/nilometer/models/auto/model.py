"""`auto`, `lssvm` and `elm` under the model contract."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import IntArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.ensemble import Ensemble, Learned
from nilometer.models.auto.fit import LEARNERS, Fit
from nilometer.models.auto.flow import Flow
from nilometer.models.auto.habit import Habit
from nilometer.models.auto.hydrograph import Hydrograph
from nilometer.models.auto.rhythm import Rhythm
from nilometer.models.auto.season import Season, Usage
from nilometer.models.auto.tiers import Tier, tiers_of
from nilometer.models.auto.training import Training
from nilometer.models.auto.tuning import tune
from nilometer.models.auto.view import Frame, View
from nilometer.models.contract import Coefficients, Settings
from nilometer.predictions import Hindcast, Prediction
from nilometer.progress import Progress
from nilometer.window import Window

VIEWS: dict[str, type[View]] = {view.name: view for view in (Flow, Habit, Usage, Season, Hydrograph, Rhythm)}
"""Of a period's views, the first that suits a series is the usual one for it."""
HINDCAST_GROWTH = 0.2
"""A hindcast refits when the history has grown by this share of itself. Hours cost more: of the whole."""


@dataclass(frozen=True, slots=True)
class Auto:
    learners: tuple[str, ...] = LEARNERS

    def tune(self, window: Window, progress: Progress) -> Settings:
        return tune(
            _in_use(window), [view for view in VIEWS.values() if view.period is window.period], progress
        )

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        training = self._training(window, window.end, settings)
        stored: Coefficients = {f"frame {name}": values for name, values in training.frame.items()}
        stored |= {"end": np.array([training.end]), "record": training.record, "outputs": training.outputs}
        for tier in tiers_of(training.view):
            for band in range(len(training.view.bands)):
                fit = training.fit(tier, band)
                for name, values in fit._asdict().items() if fit else ():
                    stored[f"{tier:d} {band} {name}"] = values.astype(np.float32)
        return stored

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        learned = _Stored(coefficients)
        view = _remembered(VIEWS[settings["view"]], window, learned.frame, window.end, window.end, horizon)
        ensemble = self._ensemble(view, learned, np.array([window.end]), horizon)
        forecast, spread = ensemble.forecast()
        return Prediction(forecast, spread, parts=ensemble.parts(forecast))

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        forecast, spread, weather = np.full((3, origins, horizon), np.nan)
        window, first = window.before(window.end, len(window.values), horizon), window.end - origins
        every = window.period.sampled_every if horizon > 1 else 1
        stop = max(first, window.start + window.period.spans.least_history)
        while stop < window.end:
            length = len(window.values) if window.period.subdaily else stop - window.start
            cut, stop = stop, min(stop + int(HINDCAST_GROWTH * length), window.end)
            issued = np.arange(cut + -cut % every, stop, every)
            if not len(issued):
                continue
            try:
                training = self._training(window, cut, settings)
            except TooFewReadingsError:
                continue
            view = _remembered(type(training.view), window, training.frame, cut, stop, horizon)
            ensemble = self._ensemble(view, training, issued, horizon)
            numbers = *ensemble.forecast(), ensemble.forecast(Tier.PREDICTORS)[0]
            for table, values in zip((forecast, spread, weather), numbers, strict=True):
                table[issued - first] = values.reshape(-1, horizon)
        added = np.abs(forecast - weather) / spread
        return Hindcast(forecast, spread, np.nanmean(added, axis=0) if np.nansum(added) else None)

    def describe(self, settings: Settings) -> str:
        learners = " and ".join(f"an {name.upper()}" for name in self.learners[:2])
        scale = {0: "a log", 1: "the plain"}.get(settings["power"], "a root")
        return f"{VIEWS[settings['view']].words}, on {scale} scale, learned by {learners}"

    def _training(self, window: Window, origin: int, settings: Settings) -> Training:
        view = VIEWS[settings["view"]]
        window = _in_use(window.before(origin, view.period.count(view.history)))
        return Training(
            view.studied(window, settings["power"]), settings.get("flexibility", 1.0), self.learners
        )

    def _ensemble(self, view: View, learned: Learned, origins: IntArray, horizon: int) -> Ensemble:
        """For each lead from each origin. Missing newest readings make the leads longer."""
        positions, read = origins - view.window.start, np.flatnonzero(~np.isnan(view.values))
        newest = read[read.searchsorted(positions) - 1].repeat(horizon)
        return Ensemble(
            view, learned, self.learners, newest, (positions[:, None] + np.arange(horizon)).ravel()
        )


def _remembered(view: type[View], window: Window, frame: Frame, first: int, last: int, horizon: int) -> View:
    """As much of the window as forecasts from the origins `first` to `last` depend on."""
    read = np.flatnonzero(~np.isnan(window.values[: first - window.start]))
    if not len(read):
        raise TooFewReadingsError("there is no reading to start from")
    newest = window.start + int(read[-1])
    start = max(newest - view.period.count(view.memory), min(int(frame["start"][0]), newest))
    return view(window.before(last, last - start, horizon), frame, horizon)


def _in_use(window: Window) -> Window:
    """Without the zeros that came before a zone's first flow. They say nothing of how it is used."""
    flowing = np.flatnonzero(np.abs(window.values) > 0)
    return window.before(window.end, len(window.values) - int(flowing[0])) if len(flowing) else window


class _Stored(Learned):
    def __init__(self, coefficients: Coefficients) -> None:
        if "end" not in coefficients:
            raise TooFewReadingsError("it has not been refitted since the upgrade")
        self._stored, self.end = coefficients, int(coefficients["end"][0])
        self.record, self.outputs = coefficients["record"], coefficients["outputs"]
        frame = (name.partition("frame ")[2] for name in coefficients)
        self.frame = {name: coefficients[f"frame {name}"] for name in frame if name}

    def fit(self, tier: Tier, band: int) -> Fit | None:
        if f"{tier:d} {band} bounds" not in self._stored:
            return None
        return Fit._make(self._stored[f"{tier:d} {band} {name}"].astype(float) for name in Fit._fields)
