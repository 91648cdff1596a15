"""Forecast with every member, and weight them by their recent out-of-sample errors.

The members are each tier's learners and one quick, simple forecast. Weights are exponential in a member's regret
(Cesa-Bianchi and Lugosi 2006) at lead 1. They start nearly all on the best-informed tier, so the others take
over only when it fails: the simple member after a change of level, the uninformed ones when a covariate misleads.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.models.auto.fit import EXPLAINED, LEARNERS, Fit, outputs_of
from nilometer.models.auto.inputs import Table
from nilometer.models.auto.smoothing import side_by_side
from nilometer.models.auto.tiers import Pairs, Tier, tiers_of
from nilometer.models.auto.view import Frame, Rows, View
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
SIMPLE, _PLAIN = MEMBERS - 1, len(LEARNERS)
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
    """Forecasts for each lead from each of some positions in a view. Arrays have a value for each such pair.

    `learned` has an entry for each series. Missing newest readings make the leads longer.
    """

    def __init__(
        self, view: View, learned: Sequence[Learned], learners: Sequence[str], origins: IntArray, horizon: int
    ) -> None:
        line, read = view.line, np.flatnonzero(~np.isnan(view.values))
        latest = read[read.searchsorted(origins) - 1]
        newest, targets = latest.repeat(horizon), (origins[:, None] + np.arange(horizon)).ravel()
        self.view, self.newest, self.targets, count = view, newest, targets, len(newest)
        self._scale_of = view.scale_at(targets)

        held_out = np.array([each.outputs for each in learned])
        length = held_out.shape[1]
        judged = _judged_periods(view, latest, length)
        since_fit = line.periods[judged] - np.array([each.end for each in learned])[line.series[judged]]
        is_fresh, is_kept = since_fit >= 0, (since_fit < 0) & (since_fit >= -length)
        fresh, kept = judged[is_fresh], judged[is_kept]
        # One pass serves the pairs asked for and the periods since the fit, on which the members are judged.
        pairs = Pairs(view, np.concatenate([newest, fresh - 1]), np.concatenate([targets, fresh]))
        outputs, spreads, parts = _outputs(pairs, learned)
        errors, rows = np.full((len(judged), MEMBERS), np.nan), pairs.rows
        errors[is_fresh] = outputs[count:] - _misses(view.values[pairs.targets], rows)[count:, None]
        if len(kept):
            earlier, given = view.guesses(kept - 1, kept), held_out[line.series[kept], since_fit[is_kept]]
            given[:, SIMPLE] = _misses(earlier.simple, earlier)
            errors[is_kept] = given - _misses(view.values[kept], earlier)[:, None]

        left_out, begins = _left_out(tuple(learners)), np.maximum(latest - length + 1, line.first[latest])
        spans = judged.searchsorted(begins), judged.searchsorted(latest, "right")
        regret = _regret(errors + left_out, judged, latest, *spans, length)
        outputs = outputs[:count] + left_out
        merit = (np.exp(-EAGERNESS * regret) * _STARTING_WEIGHTS).repeat(horizon, axis=0)
        self._members = merit, outputs, spreads
        self._guess, self._scale, self._doubt = rows.guess[:count], rows.scale[:count], rows.doubt[:count]
        self._effects = (side_by_side([rows.holiday, rows.cycle]) + parts * rows.scale[:, None])[:count]
        self._record = np.array([each.record for each in learned])[line.series[targets]].T
        self._limits = self._bounds()

    def forecast(self, until: Tier = Tier.WEATHER) -> tuple[FloatArray, FloatArray]:
        """And its spread, in the series' unit, from no tier beyond `until`."""
        view, (output, spread) = self.view, _weighted(*self._members, _TIERS, int(until))
        scaled = np.minimum(np.maximum(self._guess + self._scale * output, self._limits[0]), self._limits[1])
        forecast = self._scale_of.back(scaled) * view.units[self.targets]
        # Beyond the leads that were fitted, doubt grows as in a random walk.
        beyond = np.sqrt(np.maximum((self.targets - self.newest) / view.bands[-1], 1))
        slope, (low, high) = self._scale_of.slope(forecast), self._record
        doubt = np.minimum(self._doubt * slope, LARGEST_DOUBT * np.maximum(forecast, high - low))
        return forecast, np.hypot(spread * self._scale * slope, doubt) * beyond

    def parts(self, forecast: FloatArray) -> dict[str, FloatArray]:
        """They sum to the forecast. What a kind of knowledge adds is the change from forecasting without it."""
        view, parts, units = self.view, {}, self.view.units[self.targets]
        for name, columns, without in (
            ("weather", view.covariates, Tier.PREDICTORS),
            ("predictors", view.predictors, Tier.READINGS),
        ):
            if columns:
                plainer = self.forecast(without)[0]
                parts[name], forecast = forecast - plainer, plainer
        scaled = self._scale_of.forward(forecast / units)
        ordinary, recent = self._scale_of.back(scaled - self._effects.T.cumsum(axis=0)) * units
        if view.cycle == "weekday":
            return {"recent": recent, "weekday": ordinary - recent, "holiday": forecast - ordinary} | parts
        return {"recent": recent, view.cycle: forecast - recent} | parts

    def _bounds(self) -> FloatArray:
        """The lowest and highest forecast allowed, on the series' scale."""
        view, (low, high) = self.view, self._record
        lowest, highest = _extremes(view.readings, view.line.first)[:, self.newest]
        low, high = np.minimum(lowest, low), np.maximum(highest, high)
        room, units = np.multiply.outer(HEADROOM, high - low), view.units[self.targets]
        lows, highs = self._scale_of.forward(np.array([low - room, high + room]) / units)
        return np.array(
            [
                np.maximum(np.minimum(self._guess, lows[0]), lows[1]),
                np.minimum(np.maximum(self._guess, highs[0]), highs[1]),
            ]
        )


def _misses(values: FloatArray, rows: Rows) -> FloatArray:
    """As the learners give them."""
    return (values - rows.guess) / rows.scale


def _judged_periods(view: View, newest: IntArray, length: int) -> IntArray:
    """Those within `length` of any of `newest` that have a reading and follow one."""
    line, read = view.line, ~np.isnan(view.values)
    (periods,) = (read[1:] & read[:-1] & (line.first[1:] == line.first[:-1])).nonzero()
    periods += 1
    following = newest.take(newest.searchsorted(periods), mode="clip")
    within = (periods <= following) & (periods > following - length) & (periods > line.first[following])
    return np.compress(within, periods)


@kernel
def _extremes(values: FloatArray, first: IntArray) -> FloatArray:
    """Tracks of the lowest and the highest value so far."""
    found, low, high = np.empty((2, len(values))), np.inf, -np.inf
    for i, value in enumerate(values):
        if first[i] == i:
            low, high = np.inf, -np.inf
        low, high = value if value < low else low, value if value > high else high
        found[0, i], found[1, i] = low, high
    return found


@kernel
def _regret(
    errors: FloatArray, periods: IntArray, newest: IntArray, firsts: IntArray, stops: IntArray, length: int
) -> FloatArray:
    """(newest, members): the faded sum of how much more each erred than the better of the plain learners.

    The rows of `errors` from `firsts[i]` up to `stops[i]` are those of the `length` periods until `newest[i]`.
    """
    regret = np.zeros((len(newest), MEMBERS))
    for i in range(len(newest)):
        for row in range(firsts[i], stops[i]):
            plain, left = np.inf, 1 - (newest[i] - periods[row]) / length
            for member in range(_PLAIN):
                plain = abs(errors[row, member]) if abs(errors[row, member]) < plain else plain
            for member in range(MEMBERS if plain < np.inf else 0):
                excess = abs(errors[row, member]) - plain
                if not np.isnan(excess):
                    regret[i, member] += left * left * min(max(excess, -LARGEST_REGRET), LARGEST_REGRET)
    return regret


@kernel
def _weighted(
    merit: FloatArray, outputs: FloatArray, spreads: FloatArray, tiers: IntArray, until: int
) -> FloatArray:
    """The weighted means of each row's outputs and of its spreads, over the members that could forecast it."""
    means = np.empty((2, len(merit)))
    for row in range(len(merit)):
        best, total, output, spread = 0, 0.0, 0.0, 0.0
        for member in range(MEMBERS):
            if tiers[member] <= until and not np.isnan(outputs[row, member]):
                best = max(best, tiers[member])
        for member in range(MEMBERS):
            if tiers[member] <= until and not np.isnan(outputs[row, member]):
                weight = merit[row, member] * (
                    STANDBY_WEIGHT if tiers[member] < best and member != SIMPLE else 1.0
                )
                total += weight
                output, spread = (
                    output + weight * outputs[row, member],
                    spread + weight * spreads[row, member],
                )
        means[0, row], means[1, row] = output / total, spread / total
    return means


@cache
def _left_out(learners: tuple[str, ...]) -> FloatArray:
    """NaN for each member that is not of these learners, and zero for the rest."""
    return np.append(np.tile(np.where(np.isin(LEARNERS, learners), 0, np.nan), len(Tier)), 0)


class _Outputs(NamedTuple):
    members: FloatArray
    spreads: FloatArray
    """Both (rows, members), in units of the rows' scale."""
    parts: FloatArray


def _outputs(pairs: Pairs, learned: Sequence[Learned]) -> _Outputs:
    """A member that cannot forecast a row has NaN."""
    view, rows, total = pairs.view, pairs.rows, len(pairs.newest)
    members, spreads = np.full((total, MEMBERS), np.nan), np.zeros((total, MEMBERS))
    parts, series = np.zeros((total, len(EXPLAINED))), view.line.series[pairs.newest]
    order = series.argsort(kind="stable")
    bands = np.minimum(np.searchsorted(view.bands, pairs.targets - pairs.newest), len(view.bands) - 1)[order]
    for tier in tiers_of(view):
        possible = pairs.known(tier)[order]
        if not possible.any():
            continue
        table, learners = Table.of(pairs.inputs(tier)), slice(place_of(tier), place_of(tier) + len(LEARNERS))
        for band in np.bincount(bands[possible]).nonzero()[0].tolist():
            wanted = order[possible & (bands == band)]
            for fits, own, which in _alike(learned, series[wanted], tier, band):
                chosen = wanted[own]
                if fits:
                    outputs = outputs_of(fits, which, table.take(chosen))
                    members[chosen, learners], spreads[chosen, learners] = (
                        outputs.learners,
                        outputs.spread[:, None],
                    )
                    if tier is Tier.READINGS:
                        parts[chosen] = outputs.parts
                elif tier is Tier.READINGS:
                    # Too few examples reach that far, so the first guess stands.
                    members[chosen, learners], spreads[chosen, learners] = 0.0, np.sqrt(view.bands[band])
    members[:, SIMPLE], spreads[:, SIMPLE] = _misses(rows.simple, rows), spreads[:, 0]
    return _Outputs(members, spreads, parts)


def _alike(
    learned: Sequence[Learned], series: IntArray, tier: Tier, band: int
) -> Iterator[tuple[list[Fit], BoolArray, IntArray]]:
    """The fits of each shape, the rows that they serve, and which serves each. Those without a fit get no fits."""
    groups = defaultdict[Hashable, dict[int, Fit | None]](dict)
    for one in np.bincount(series).nonzero()[0].tolist():
        fit = learned[one].fit(tier, band)
        groups[fit and (len(fit.landmarks), len(fit.network))][one] = fit
    for fits in groups.values():
        places = np.full(len(learned), -1)
        places[list(fits)] = np.arange(len(fits))
        own = places[series] >= 0
        yield list(filter(None, fits.values())), own, places[series[own]]
