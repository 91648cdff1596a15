"""`auto`, `lssvm` and `elm` under the model contract."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.ensemble import Ensemble, Learned
from nilometer.models.auto.fit import LEARNERS, Fit
from nilometer.models.auto.flow import Flow
from nilometer.models.auto.habit import Habit
from nilometer.models.auto.hydrograph import Hydrograph
from nilometer.models.auto.memory import checkpoint, walk
from nilometer.models.auto.rhythm import Rhythm
from nilometer.models.auto.season import Season, Usage
from nilometer.models.auto.tiers import Tier
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.training import Fitted, Training, frame_of
from nilometer.models.auto.tuning import tune
from nilometer.models.auto.view import View
from nilometer.models.contract import Case, Coefficients, Settings
from nilometer.predictions import Hindcast, Prediction
from nilometer.progress import Progress
from nilometer.window import Window

VIEWS: dict[str, type[View]] = {view.name: view for view in (Flow, Habit, Usage, Season, Hydrograph, Rhythm)}
"""Of a period's views, the first that suits a series is the usual one for it."""
HINDCAST_GROWTH = 0.2
"""A hindcast refits when the history has grown by this share of itself. Hours cost more: of the whole."""
WELL_KNOWN = 1000
"""The longer the history, the less a refit adds. At so many days or months, a hindcast waits until it doubles."""
MOST_POSITIONS = 16_000
"""Of one timeline, so that its tracks stay in the processor's cache."""


@dataclass(frozen=True, slots=True)
class Auto:
    learners: tuple[str, ...] = LEARNERS

    def tune(self, window: Window, progress: Progress) -> Settings:
        return tune(
            _in_use(window), [view for view in VIEWS.values() if view.period is window.period], progress
        )

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        training = self._training(window, window.end, settings)
        view = training.view
        training.frame = training.frame | checkpoint(type(view), view.windows[0], training.frame)
        return Fitted(training)

    def predict_all(self, cases: Sequence[Case], horizon: int) -> list[Prediction]:
        groups = defaultdict[Hashable, list[_Member]](list)
        for place, (window, settings, coefficients) in enumerate(cases):
            view, learned = VIEWS[settings["view"]], _Stored(coefficients)
            start, resumed = walk(view, window, learned.frame, window.end)
            shapes = (*learned.frame, *[values.shape for values in learned.frame.values()])
            key = view, resumed, view.likeness(window, learned.frame), shapes
            groups[key].append(_Member(place, view, window, learned, start, resumed))
        found: dict[int, Prediction] = {}
        for members in groups.values():
            longest = max(one.window.end - one.start for one in members) + horizon
            size = max(MOST_POSITIONS // longest, 1)
            for first in range(0, len(members), size):
                found |= self._predict_alike(members[first : first + size], horizon)
        return [found[place] for place in range(len(cases))]

    def _predict_alike(self, members: list["_Member"], horizon: int) -> dict[int, Prediction]:
        places, (view, *_), windows, learned, starts, (resumed, *_) = zip(*members, strict=True)
        frames = [each.frame for each in learned]
        line = Timeline(
            windows, horizon, starts, np.array([each["carried"] for each in frames]) if resumed else None
        )
        ensemble = Ensemble(view(line, frames), learned, self.learners, line.edges[1:] - horizon, horizon)
        forecast, spread = ensemble.forecast()
        parts = ensemble.parts(forecast)
        by_series = (each.reshape(-1, horizon) for each in (forecast, spread, *parts.values()))
        return {
            place: Prediction(own, own_spread, None, dict(zip(parts, own_parts, strict=True)))
            for place, own, own_spread, *own_parts in zip(places, *by_series, strict=True)
        }

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        forecast, spread, weather = np.full((3, origins, horizon), np.nan)
        window, first = window.before(window.end, len(window.values), horizon), window.end - origins
        every = window.period.sampled_every if horizon > 1 else 1
        stop = max(first, window.start + window.period.spans.least_history)
        while stop < window.end:
            cut, stop = stop, min(stop + _served(window, stop), window.end)
            issued = np.arange(cut + -cut % every, stop, every)
            if not len(issued):
                continue
            try:
                training = self._training(window, cut, settings)
            except TooFewReadingsError:
                continue
            view = type(training.view)
            start = walk(view, window, training.frame, cut).start
            seen = view(Timeline([window.before(stop, stop - start, horizon)], horizon), [training.frame])
            ensemble = Ensemble(seen, [training], self.learners, issued - start, horizon)
            own, own_spread = ensemble.forecast()
            numbers = own, own_spread, ensemble.forecast(Tier.PREDICTORS)[0] if seen.covariates else own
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


class _Member(NamedTuple):
    """A series among those that one view reads together."""

    place: int
    view: type[View]
    window: Window
    learned: Learned
    start: int
    resumed: bool


def _served(window: Window, cut: int) -> int:
    """For how many periods a hindcast keeps the fit that it made at `cut`."""
    if window.period.subdaily:
        return int(HINDCAST_GROWTH * len(window.values))
    length = cut - window.start
    return int(max(HINDCAST_GROWTH, (length / WELL_KNOWN) ** 2) * length)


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
        self.frame = frame_of(coefficients)

    def fit(self, tier: Tier, band: int) -> Fit | None:
        try:
            return Fit._make(_entries(tier, band)(self._stored))
        except KeyError:
            return None


@cache
def _entries(tier: Tier, band: int) -> Callable[[Coefficients], Iterable[FloatArray]]:
    return itemgetter(*(f"{tier:d} {band} {name}" for name in Fit._fields))
