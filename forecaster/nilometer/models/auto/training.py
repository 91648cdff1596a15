"""From a window to its fits: one for each tier of knowledge and band of leads."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.ensemble import JUDGED, MEMBERS, Learned, place_of
from nilometer.models.auto.fit import LEARNERS, Fit
from nilometer.models.auto.inputs import Table, linear_terms
from nilometer.models.auto.learning import Examples, Problem, fractions, thinned
from nilometer.models.auto.smoothing import clipped
from nilometer.models.auto.tiers import Pairs, Tier, tiers_of
from nilometer.models.auto.view import Frame, View

LEAST_EXAMPLES = 6
NETWORK_EXAMPLES = 1000
"""With fewer, a network overfits."""
ROOT_TWO = 2**0.5
"""Its multiples deal the leads evenly, and keep no lead to one weekday."""
STILL = 0.2
"""Where the scale is under this share of its mean the readings stood still, and the example counts for little."""
LARGEST_TARGET = 50.0
"""In units of the scale. A larger miss shows that the scale was wrong."""


class Lessons:
    """The rows of one band of leads. Each reading starts one, at each lead of the band in turn."""

    def __init__(self, view: View, first: int, last: int) -> None:
        newest = np.flatnonzero(~np.isnan(view.values))[view.warm_up - 1 :]
        targets = (
            newest + first + (fractions(np.arange(len(newest)) * ROOT_TWO) * (last - first + 1)).astype(int)
        )
        usable = ~np.isnan(np.append(view.values, np.nan).take(targets, mode="clip"))
        if np.count_nonzero(usable) < LEAST_EXAMPLES:
            raise TooFewReadingsError(f"only {np.count_nonzero(usable)} of the readings follow one another")
        self.view, self.pairs = view, Pairs(view, newest[usable], targets[usable])
        rows, learning = self.pairs.rows, view.learning
        self.most = learning.examples // (learning.later if first > 1 else 1)
        misses = (view.values[self.pairs.targets] - rows.guess) / rows.scale
        self.targets = clipped(misses, LARGEST_TARGET)
        age = (len(view.values) - self.pairs.targets) / view.period.count(learning.forgetting)
        size = (rows.scale * view.scale.slope(view.scale.back(rows.guess))) ** learning.emphasis
        size *= np.square(np.minimum(rows.scale / (STILL * rows.scale.mean()), 1) ** 2)
        size /= 1 + (rows.doubt / rows.scale) ** 2
        self.weights = size / size.mean() * np.exp(-age)

    @classmethod
    def of_band(cls, view: View, band: int) -> "Lessons":
        return cls(view, (0, *view.bands)[band] + 1, view.bands[band])

    def examples(self, tier: Tier) -> tuple[Examples, IntArray]:
        """And their places among the rows."""
        rows = np.flatnonzero(self.pairs.known(tier))
        if len(rows) < LEAST_EXAMPLES:
            raise TooFewReadingsError(f"only {len(rows)} of the readings have those inputs")
        sizes, judged = np.abs(self.targets[rows]), self.view.period.count(JUDGED[self.view.period])
        chosen, stands_for = thinned(self.weights[rows] * (sizes + sizes.mean() + 1e-9), self.most, judged)
        rows, inputs = rows[chosen], self.pairs.inputs(tier)
        if len(rows) < len(self.targets):
            inputs = [each._replace(values=each.values.T.take(rows, axis=-1).T) for each in inputs]
        weights = self.weights[rows] * stands_for
        return Examples(Table.of(inputs), self.targets[rows], weights, *linear_terms(inputs)), rows


class Training(Learned):
    """Makes the fits of later leads when they are first asked for."""

    def __init__(self, view: View, flexibility: float, learners: Sequence[str]) -> None:
        self.view, self.flexibility, self.learners = view, flexibility, learners
        (self.frame,), (window,) = view.frames, view.windows
        self.end = window.end
        self.record = np.array([np.nanmin(window.values), np.nanmax(window.values)])
        lessons = Lessons.of_band(view, 0)  # It raises if there are too few.
        fitted = {tier: self._fit(lessons, tier, 0) for tier in tiers_of(view)}
        self._fits = {0: {tier: fit for tier, (fit, _) in fitted.items()}}
        self.outputs = np.fmax.reduce([outputs for _, outputs in fitted.values()])

    def fit(self, tier: Tier, band: int) -> Fit | None:
        if band not in self._fits:
            try:
                lessons = Lessons.of_band(self.view, band)
                self._fits[band] = {one: self._fit(lessons, one, band)[0] for one in tiers_of(self.view)}
            except TooFewReadingsError:
                self._fits[band] = {}
        return self._fits[band].get(tier)

    def _fit(self, lessons: Lessons, tier: Tier, band: int) -> tuple[Fit | None, FloatArray]:
        view = self.view
        judged = view.period.count(JUDGED[view.period])
        outputs, learning = np.full((judged, MEMBERS), np.nan), view.learning
        try:
            examples, rows = lessons.examples(tier)
        except TooFewReadingsError:
            return None, outputs
        places = lessons.pairs.targets[rows] - (len(view.values) - judged)
        held_out = 0 if band else min(int(np.count_nonzero(places >= 0)), len(rows) // 4)
        with_network = learning.network and "network" in self.learners and len(rows) >= NETWORK_EXAMPLES
        if band:
            learning = learning._replace(landmarks=learning.landmarks // learning.later)
        problem = Problem(examples, learning, self.flexibility)
        fit, unseen = problem.fit(held_out, with_network and tier is tiers_of(view)[-1] and not band)
        outputs[places[len(places) - held_out :], place_of(tier) : place_of(tier) + len(LEARNERS)] = unseen
        return fit, outputs


class Fitted(Mapping[str, NDArray[Any]]):
    """A training's coefficients. Looking up those of a band of leads fits that band, and iterating fits them all."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._found = {f"frame {name}": values for name, values in training.frame.items()}
        self._found |= {
            "end": np.array([training.end]),
            "record": training.record,
            "outputs": training.outputs,
        }
        tiers, bands = tiers_of(training.view), range(len(training.view.bands))
        self._waiting = {f"{tier:d} {band}": (tier, band) for tier in tiers for band in bands}

    def __getitem__(self, key: str) -> NDArray[Any]:
        if (prefix := key.rpartition(" ")[0]) in self._waiting:
            self._fit(prefix)
        return self._found[key]

    def __iter__(self) -> Iterator[str]:
        for prefix in list(self._waiting):
            self._fit(prefix)
        return iter(self._found)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _fit(self, prefix: str) -> None:
        if fit := self._training.fit(*self._waiting[prefix]):
            self._found |= {
                f"{prefix} {name}": values.astype(np.float32) for name, values in fit._asdict().items()
            }
        del self._waiting[prefix]


def frame_of(coefficients: Mapping[str, NDArray[Any]]) -> Frame:
    """Without fitting anything."""
    found = coefficients._found if isinstance(coefficients, Fitted) else coefficients
    return {name: found[key] for name, key in _frame_keys(tuple(found))}


@lru_cache(maxsize=256)
def _frame_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(key.removeprefix("frame "), key) for key in keys if key.startswith("frame ")]
