"""Forecast with every member, and weight them by their recent out-of-sample errors.

The members are each tier's learners and one quick, simple forecast. Weights are exponential in a member's regret
(Cesa-Bianchi and Lugosi 2006) at lead 1. They start nearly all on the best-informed tier, so the others take
over only when it fails: the simple member after a change of level, the uninformed ones when a covariate misleads.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.fit import EXPLAINED, LEARNERS, Fit
from nilometer.models.auto.inputs import Table
from nilometer.models.auto.smoothing import clipped, known, side_by_side
from nilometer.models.auto.tiers import Pairs, Tier, tiers_of
from nilometer.models.auto.view import Frame, View
from nilometer.periods import DAY, DAYS, HOUR, MONTH, WEEKS, YEARS, Period

JUDGED: dict[Period, timedelta] = {HOUR: DAYS, DAY: 4 * WEEKS, MONTH: YEARS}
"""The span over which members are compared. An error's weight falls with the square of its age in it."""
EAGERNESS = 0.5
"""The logarithm of a weight falls by this for each typical error of regret."""
LARGEST_REGRET = 4.0
"""Of one period, in typical errors."""
LEARNER_WEIGHTS = np.array([1.0, 1.0, 2.0])
STANDBY_WEIGHT, SIMPLE_WEIGHT = 0.03, 0.05
"""The starting weights: of each of `LEARNERS`, the factor for a less informed tier, and of the simple member."""
HEADROOM = (0.1, 1.0)
"""A forecast may pass the record by the first share of its range, or by the second if the first guess does."""
LARGEST_DOUBT = 0.4
"""As a share of the record's range. On a log scale a restart from zero would look like a far larger change."""

MEMBERS = len(Tier) * len(LEARNERS) + 1
SIMPLE = MEMBERS - 1
_TIERS = np.append(np.repeat(np.arange(len(Tier)), len(LEARNERS)), Tier.READINGS)
_STARTING_WEIGHTS = np.append(np.tile(LEARNER_WEIGHTS, len(Tier)), SIMPLE_WEIGHT)


def place_of(tier: Tier) -> int:
    """Of its first learner among the members."""
    return tier * len(LEARNERS)


class Learned(ABC):
    """What was learned from the readings before period `end`."""

    frame: Frame
    end: int
    record: FloatArray
    """The lowest and the highest reading."""
    outputs: FloatArray
    """(periods, members): the learners' lead-1 outputs for the `JUDGED` periods before `end`, held out of a fit."""

    @abstractmethod
    def fit(self, tier: Tier, band: int) -> Fit | None:
        """None if there were too few examples."""


class Ensemble:
    """Forecasts for pairs of positions in a view. Arrays have a value for each pair."""

    def __init__(
        self, view: View, learned: Learned, learners: Sequence[str], newest: IntArray, targets: IntArray
    ) -> None:
        self.view, self.learned, self.newest, self.targets = view, learned, newest, targets
        count, judged = len(newest), _judged_periods(view, newest, len(learned.outputs))
        # One pass serves the pairs asked for and the periods on which the members are judged.
        pairs = Pairs(view, np.concatenate([newest, judged - 1]), np.concatenate([targets, judged]))
        stored = judged - (learned.end - view.window.start)
        fresh = count + int(np.count_nonzero(stored >= 0))
        outputs, spreads, parts = _outputs(pairs, learned, fresh)
        earlier = stored[(stored < 0) & (stored >= -len(learned.outputs))]
        outputs[fresh : fresh + len(earlier), :SIMPLE] = learned.outputs[earlier, :SIMPLE]
        outputs += _left_out(tuple(learners))

        rows = pairs.rows
        errors = np.abs(outputs[count:].T - (view.values[judged] - rows.guess[count:]) / rows.scale[count:]).T
        regret = _regret(errors, judged, newest, len(learned.outputs))
        self._merit = np.exp(-EAGERNESS * regret) * _STARTING_WEIGHTS * ~np.isnan(outputs[:count])
        self._outputs, self._spreads = known(outputs[:count]), spreads[:count]
        self._guess, self._scale, self._doubt = rows.guess[:count], rows.scale[:count], rows.doubt[:count]
        self._effects = (side_by_side([rows.holiday, rows.cycle]) + parts * rows.scale[:, None])[:count]
        self._limits = self._bounds()

    def forecast(self, until: Tier = Tier.WEATHER) -> tuple[FloatArray, FloatArray]:
        """And its spread, in the series' unit, from no tier beyond `until`."""
        view, merit = self.view, self._merit * (until >= _TIERS)
        best = np.where(merit > 0, _TIERS, 0).max(axis=1, keepdims=True)
        standby = best > _TIERS
        standby[:, SIMPLE] = False
        weights = np.where(standby, STANDBY_WEIGHT * merit, merit)
        weights /= weights.sum(axis=1, keepdims=True)
        scaled = self._guess + self._scale * (weights * self._outputs).sum(axis=1)
        forecast = view.natural(
            np.minimum(np.maximum(scaled, self._limits[0]), self._limits[1]), self.targets
        )
        # Beyond the leads that were fitted, doubt grows as in a random walk.
        beyond = np.sqrt(np.maximum((self.targets - self.newest) / view.bands[-1], 1))
        slope, (low, high) = view.scale.slope(forecast), self.learned.record
        doubt = np.minimum(self._doubt * slope, LARGEST_DOUBT * np.maximum(forecast, high - low))
        return forecast, np.hypot((weights * self._spreads).sum(axis=1) * self._scale * slope, doubt) * beyond

    def parts(self, forecast: FloatArray) -> dict[str, FloatArray]:
        """They sum to the forecast. What a kind of knowledge adds is the change from forecasting without it."""
        view, parts = self.view, {}
        for name, columns, without in (
            ("weather", view.covariates, Tier.PREDICTORS),
            ("predictors", view.predictors, Tier.READINGS),
        ):
            if columns:
                plainer = self.forecast(without)[0]
                parts[name], forecast = forecast - plainer, plainer
        scaled = view.scale.forward(forecast / view.units[self.targets])
        ordinary, recent = view.natural(scaled - self._effects.cumsum(axis=1).T, self.targets)
        if view.cycle == "weekday":
            return {"recent": recent, "weekday": ordinary - recent, "holiday": forecast - ordinary} | parts
        return {"recent": recent, view.cycle: forecast - recent} | parts

    def _bounds(self) -> FloatArray:
        """The lowest and highest forecast allowed, on the series' scale."""
        view, (low, high) = self.view, self.learned.record
        low = np.minimum(np.fmin.accumulate(view.window.values)[self.newest], low)
        high = np.maximum(np.fmax.accumulate(view.window.values)[self.newest], high)
        room, units = np.multiply.outer(HEADROOM, high - low), view.units[self.targets]
        lows, highs = view.scale.forward((low - room) / units), view.scale.forward((high + room) / units)
        return np.array(
            [
                np.maximum(np.minimum(self._guess, lows[0]), lows[1]),
                np.minimum(np.maximum(self._guess, highs[0]), highs[1]),
            ]
        )


def _judged_periods(view: View, newest: IntArray, length: int) -> IntArray:
    """Those within `length` of any of `newest` that have a reading and follow one, newest first."""
    periods = np.arange(newest.max(), max(newest.min() - length, 0), -1)
    return np.compress(~np.isnan(view.values[periods] + view.values[periods - 1]), periods)


def _regret(errors: FloatArray, periods: IntArray, newest: IntArray, length: int) -> FloatArray:
    """(newest, members): the faded sum of how much more each erred than the better of the plain learners."""
    plain = np.fmin.reduce(errors[:, : len(LEARNERS)], axis=1, keepdims=True)
    first = np.append(True, newest[1:] != newest[:-1])  # An origin's leads share their newest reading.
    age = (newest[first, None] - periods) / length
    faded = np.where((age >= 0) & (age < 1), (1 - age) ** 2, 0)
    regrets = faded @ known(clipped(errors - plain, LARGEST_REGRET))
    return np.asarray(regrets[first.cumsum() - 1], float)


@cache
def _left_out(learners: tuple[str, ...]) -> FloatArray:
    """NaN for each member that is not of these learners, and zero for the rest."""
    return np.append(np.tile(np.where(np.isin(LEARNERS, learners), 0, np.nan), len(Tier)), 0)


class _Outputs(NamedTuple):
    members: FloatArray
    spreads: FloatArray
    """Both (rows, members), in units of the rows' scale."""
    parts: FloatArray


def _outputs(pairs: Pairs, learned: Learned, count: int) -> _Outputs:
    """For the first `count` rows. A member that cannot forecast a row has NaN."""
    view, rows, total = pairs.view, pairs.rows, len(pairs.newest)
    members, spreads = np.full((total, MEMBERS), np.nan), np.zeros((total, MEMBERS))
    parts = np.zeros((total, len(EXPLAINED)))
    bands = np.minimum(np.searchsorted(view.bands, pairs.targets - pairs.newest), len(view.bands) - 1)[:count]
    for tier in tiers_of(view):
        possible = pairs.known(tier)[:count]
        if not possible.any():
            continue
        table, learners = Table.of(pairs.inputs(tier)), slice(place_of(tier), place_of(tier) + len(LEARNERS))
        for band in set(bands[possible].tolist()):
            chosen, fit = _run_or_rows(np.flatnonzero(possible & (bands == band))), learned.fit(tier, band)
            if fit:
                outputs = fit.at(table.take(chosen))
                members[chosen, learners], spreads[chosen, learners] = (
                    outputs.learners,
                    outputs.spread[:, None],
                )
                if tier is Tier.READINGS:
                    parts[chosen] = outputs.parts
            elif tier is Tier.READINGS:
                # Too few examples reach that far, so the first guess stands.
                members[chosen, learners], spreads[chosen, learners] = 0.0, np.sqrt(view.bands[band])
    members[:, SIMPLE], spreads[:, SIMPLE] = (rows.simple - rows.guess) / rows.scale, spreads[:, 0]
    return _Outputs(members, spreads, parts)


def _run_or_rows(rows: IntArray) -> IntArray | slice:
    """One origin's later leads follow one another, and a slice copies nothing."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
