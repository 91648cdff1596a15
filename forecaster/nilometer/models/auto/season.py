"""Monthly series: the departure from a slowly moving yearly profile, in units of that month's spread."""

from collections.abc import Sequence
from functools import cache
from typing import ClassVar

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.calendar import month_lengths, on_circle
from nilometer.models.auto.covariates import Covariate
from nilometer.models.auto.inputs import LARGEST, MODERATE, SLIGHT, STRONG, Input
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.smoothing import clipped, known, mixed, side_by_side
from nilometer.models.auto.structural import LARGEST_SURPRISE, LEVEL, PROFILE, Bank, Pace, Structure, circular
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, Learning, Rows, View
from nilometer.periods import MONTH, YEARS
from nilometer.window import Window

SLOW, MIDDLE, QUICK = range(3)
NEIGHBOUR_SHARE, PRIOR_YEARS = 0.35, 10.0
"""A month's spread is steadied by its two neighbours' at this weight, and by the whole year's."""
OWN_SHARE = 0.2
"""Of an effect that differs by month, the share that a month does not have in common with its neighbours."""
UNREST_MONTHS = 24.0
CLOSING_DAYS = (1, 3, 7)
"""The spans at the end of a month whose mean flow is an input."""
CLOSING_SHARE = 0.3
"""Of their height above the month's mean, the share that the first guess carries into the next month."""
STEADY = 0.175
"""A series whose median change from a year before is under this share looks like demand."""


class Season(View):
    """Runoff: floods are no outliers, and how much of a departure lasts depends on the month."""

    name = "season"
    words = "the departure from a slowly moving yearly profile"
    period = MONTH
    cycle = "season"
    powers = (0.25, 0.0, 1.0)
    bands = tuple(range(1, 13))
    history = 100 * YEARS
    memory = 100 * YEARS
    warm_up = 13
    learning = Learning(
        landmarks=32, amplitude=0.25, softness=0.6, rounds=1, emphasis=0.5, forgetting=50 * YEARS
    )
    structure: ClassVar = Structure(
        paces=(
            Pace(level=5e-4, profile=2e-4, noise=0.1, persistence=0.5),
            Pace(level=0.08, profile=0.005, noise=0.2, persistence=0.6),
            Pace(level=1.0, profile=0.03, noise=0.3, persistence=0.5),
        ),
        phases=12,
        amplitude=2.0,
        smoothness=2.5,
        outlier=4.0,
        shift=6.0,
        run=3,
        memory=10.0,
    )
    shares: ClassVar = np.array([0.7, 0.3, 0.0])
    """Of each filter in the first guess."""
    by_month: ClassVar = MODERATE
    """How far the effect of the last months is likely to differ by month."""
    delayed: ClassVar = 1.0
    """The factor on a covariate's or predictor's likely effects that differ by month or come late, as snow's do."""

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        return True

    @classmethod
    def study(cls, window: Window, power: float) -> Frame:
        frame, count = super().study(window, power), len(window.values)
        scale, months = Scale(*frame["scale"]), (window.start + np.arange(count)) % 12
        structure = cls.structure._replace(paces=cls.structure.paces[MIDDLE:QUICK])

        def errors(units: FloatArray) -> FloatArray:
            values = scale.forward(window.values / units)
            bank = Bank(
                structure, Timeline([window]), values, months, np.ones(count), np.zeros(count), np.ones(1)
            )
            sizes = np.abs(values - bank.expected[:, 0])
            sizes[: cls.warm_up] = np.nan
            return np.asarray(np.minimum(sizes, LARGEST_SURPRISE * np.nanmean(sizes)), float)

        # A total is easier to foretell for each of its days, and a mean flow as it is.
        as_is, per_day = errors(np.ones(count)), errors(month_lengths(window.start + np.arange(count)))
        frame["per_day"] = np.array([float(np.nanmean(per_day) < np.nanmean(as_is))])
        sizes = per_day if frame["per_day"] else as_is
        present, least = ~np.isnan(sizes), frame["step"].item() / 1000
        sums, counts = (_steadied(np.eye(12)[months].T @ each) for each in (known(sizes), present))
        frame["spreads"] = (sums + PRIOR_YEARS * sizes[present].mean()) / (counts + PRIOR_YEARS) + least
        closing = _closing(_closing_shares(window), window.values, scale)
        if np.count_nonzero(~np.isnan(closing[:, :1])) >= MONTH.spans.least_history:
            frame["closing"] = _normals(closing, months)
        for name, columns in (("covariate", window.covariates), ("predictor", window.predictors)):
            frame[f"{name}_normals"] = _normals(columns[:count, frame[f"{name}s"][:, 0].astype(int)], months)
        return frame

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        super().__init__(line, frames)
        self.units = np.where(line.each(self.stacked("per_day")[:, 0]), month_lengths(line.periods), 1.0)
        self.values = self.scale.take(line.series).forward(self.readings / self.units)
        self.months, self.by_series = line.periods % 12, self.stacked("spreads")
        self.spreads = self.by_series[line.series, self.months]
        self.relative = self.spreads / line.each(self.by_series.mean(axis=1))
        sizes, blends, contrast = np.sqrt(self.relative), np.zeros(len(line)), self.stacked("contrast")[:, 0]
        self.bank = Bank(self.structure, line, self.values, self.months, sizes, blends, contrast)
        misses = (self.values - mixed(self.bank.expected, self.shares)) / self.spreads
        misses[line.opening(self.warm_up)] = 1
        self.doubt = line.doubt(misses * self.spreads, LARGEST_SURPRISE * self.spreads)
        self.unrest = line.decayed(np.minimum(np.abs(misses), LARGEST_SURPRISE), UNREST_MONTHS) + 0.01
        self.misses = known(clipped(misses, LARGEST))

    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        line, series = self.line, self.line.series[newest]
        bank, months, spread = self.bank, self.months[targets], self.spreads[targets]
        scale, slow = spread * np.sqrt(self.unrest[newest]), bank.states[newest, SLOW]

        def measured(values: FloatArray) -> FloatArray:
            return clipped(values.T / scale, LARGEST).T

        profiles, latest = bank.profiles(newest, targets), bank.profiles(newest, newest)
        forecasts = bank.courses(newest, targets) + profiles
        guess, row = mixed(forecasts, self.shares), np.arange(len(newest))[:, None]
        past = (self.months[newest, None] - np.arange(12)) % 12
        normal = slow[:, LEVEL, None] + slow[row, PROFILE + past]
        departures = known(
            clipped(
                (line.embedded(self.values, newest, 12) - normal) / self.by_series[series[:, None], past],
                LARGEST,
            )
        )
        last, earlier = departures[:, 0], departures[:, 1:3].sum(axis=1) + departures[:, 3:].mean(axis=1)
        beside = slow[row, PROFILE + (months[:, None] + [-1, 1]) % 12].mean(axis=1)
        range_, by_month = slow[:, PROFILE:].std(axis=1) + self.least_scale[series], _month_basis()[months]
        setting = [
            2 * np.log(spread / self.spreads[newest]),
            2 * np.log(self.relative[targets]),
            (profiles[:, SLOW] - latest[:, SLOW]) / range_,
            profiles[:, SLOW] / range_,
        ]
        quicker = side_by_side([each[:, QUICK] - each[:, SLOW] for each in (profiles, latest)])
        inputs = [
            Input("last month", last, SLIGHT, nonlinear=True),
            Input("two months before it", departures[:, 1:3], SLIGHT),
            Input("rest of the year", departures[:, 3:].mean(axis=1), SLIGHT),
            Input("last two months, tamed", np.tanh(departures[:, :2]), 2 * SLIGHT),
            Input("last month, if wet", np.maximum(last, 0) - 0.5, SLIGHT),
            Input("last month, by month", by_month * last[:, None], self.by_month),
            Input("earlier months, by month", by_month * earlier[:, None], self.by_month / 4),
            Input("last month, by the season's course", (last * setting).T, self.by_month / 2.5),
            Input("the season's course", np.array(setting).T, unrest=True),
            Input(
                "miss a year before",
                self.misses[line.back(targets, 12)] * (targets - 12 <= newest),
                SLIGHT,
            ),
            Input("slow pace", measured(forecasts[:, SLOW] - forecasts[:, MIDDLE]), SLIGHT),
            Input("quick pace", measured(forecasts[:, QUICK] - guess), MODERATE),
            Input(
                "unrest",
                side_by_side([np.log(self.unrest[newest]), np.abs(self.misses[newest])]),
                unrest=True,
            ),
            Input("time of year", on_circle(months / 12), nonlinear=True),
            Input("month", by_month, SLIGHT, part="cycle", unrest=True),
            Input("quick profile", measured(quicker), MODERATE, part="cycle"),
            Input("neighbouring months", measured(beside - profiles[:, SLOW]), MODERATE, part="cycle"),
        ]
        if "closing" in self.frames[0]:
            normals, shares = (
                self._normals_of("closing")[newest],
                line.laid(map(_closing_shares, line.windows)),
            )
            closing = _anomalies(
                _closing(shares[newest], self.readings[newest], self.scale_at(newest)), normals
            )
            above, mean = closing * normals[:, 1], closing.mean(axis=1)
            guess = guess + CLOSING_SHARE * above.mean(axis=1) / (targets - newest)
            inputs += [
                Input("last days against their month", side_by_side([closing, measured(above)]), MODERATE),
                Input("last days, tamed", np.tanh(closing), STRONG),
                Input("last days, by month", by_month * mean[:, None], MODERATE),
                Input("last days' mean", mean, nonlinear=True),
            ]
        simple = self.values[newest] + (profiles - latest)[:, MIDDLE]
        return Rows(
            guess,
            scale,
            self.doubt[newest],
            simple,
            mixed(profiles, self.shares),
            np.zeros(len(newest)),
            inputs,
        )

    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        return self._anomalies(self.covariates, "covariate_normals", periods, periods)

    def measured(self, newest: IntArray, targets: IntArray) -> list[Input]:
        return self._anomalies(self.predictors, "predictor_normals", newest, targets)

    def _normals_of(self, name: str) -> FloatArray:
        """A track of (2, columns)."""
        return self.stacked(name)[self.line.series, :, self.months]

    def _anomalies(
        self, columns: list[Covariate], normals: str, periods: IntArray, targets: IntArray
    ) -> list[Input]:
        anomalies = _anomalies(side_by_side([each.raw for each in columns]), self._normals_of(normals))
        by_month, inputs = _month_basis()[self.months[targets]], []
        for column in anomalies.T:
            recent = self.line.embedded(column, periods, 3)
            inputs += [
                Input("anomaly", recent[:, 0], STRONG, unrest=True),
                Input("anomaly, by month", by_month * recent[:, :1], self.delayed * STRONG),
                Input("two months before", recent[:, 1:], self.delayed * MODERATE),
                Input("month before, by month", by_month * recent[:, 1:2], self.delayed * SLIGHT),
            ]
        return inputs


class Usage(Season):
    """Demand: a smooth profile is learned from few years, and a sudden step is a new level."""

    name = "usage"
    words = "a moving level with a smooth yearly profile"
    structure = Season.structure._replace(
        paces=(
            Pace(level=0.005, profile=2e-4, noise=0.1, persistence=0.5),
            Pace(level=0.08, profile=0.005, noise=0.2, persistence=0.6),
            Pace(level=2.0, profile=0.03, noise=0.3, persistence=0.5),
        ),
        amplitude=3.0,
        smoothness=4.0,
        outlier=2.0,
        shift=3.0,
        run=2,
        memory=20.0,
    )
    shares = np.array([0.7, 0.2, 0.1])
    by_month = SLIGHT
    delayed = 0.3

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        return bool(np.median(np.abs(readings[12:] - readings[:-12]) - STEADY * np.abs(readings[12:])) < 0)


@cache
def _month_basis() -> FloatArray:
    """A row for each month, such that independent coefficients give an effect that varies smoothly over the year."""
    return np.asarray(np.linalg.cholesky((1 - OWN_SHARE) * circular(12, 1.5) + OWN_SHARE * np.eye(12)), float)


def _steadied(by_month: FloatArray) -> FloatArray:
    return by_month + NEIGHBOUR_SHARE * (np.roll(by_month, 1, axis=0) + np.roll(by_month, -1, axis=0))


def _closing_shares(window: Window) -> FloatArray:
    """(months, spans): the mean of each month's last days, as a share of the month's."""
    if not window.finer.size:
        return np.full((len(window.values), len(CLOSING_DAYS)), np.nan)
    return side_by_side([window.finer[:, -days:].mean(axis=1) for days in CLOSING_DAYS])


def _closing(shares: FloatArray, readings: FloatArray, scale: Scale) -> FloatArray:
    """How far those days lay above their month's mean, on the series' scale."""
    return (scale.forward(shares.T * readings) - scale.forward(readings)).T


def _normals(columns: FloatArray, months: IntArray) -> FloatArray:
    """(2, 12, columns): each month's mean, and the deviation from it, steadied by the whole year's."""
    members, present = np.eye(12)[months].T, ~np.isnan(columns)
    counts = members @ present
    overall = known(columns).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    means = np.where(counts > 0, members @ known(columns) / np.maximum(counts, 1), overall)
    squares = members @ known(columns - means[months]) ** 2
    pooled = squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1) + np.finfo(float).tiny
    return np.array([means, np.sqrt((squares + pooled) / (counts + 1))])


def _anomalies(columns: FloatArray, normals: FloatArray) -> FloatArray:
    """In deviations from each month's normal, and zero where unknown."""
    return known(clipped((columns - normals[:, 0]) / normals[:, 1], LARGEST))
