"""Daily series that follow people's habits: a moving level, a weekday profile and holidays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.models.auto.calendar import days_of
from nilometer.models.auto.covariates import RAIN, Covariate, mean_rain, warmth
from nilometer.models.auto.inputs import LARGEST, MODERATE, SLIGHT, STRONG, Input
from nilometer.models.auto.smoothing import clipped, gathered, known, mixed, side_by_side, times
from nilometer.models.auto.structural import LARGEST_SURPRISE, LEVEL, Bank, Pace, Structure
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, Learning, Rows, View
from nilometer.periods import DAY, WEEKS, YEARS

STRUCTURE = Structure(
    paces=(
        Pace(level=0.13, profile=5e-5, noise=0.65, persistence=0.85),
        Pace(level=0.3, profile=0.005, noise=0.3, persistence=0.4),
        Pace(level=4.0, profile=0.2, noise=0.3, persistence=0.3),
    ),
    phases=7,
    amplitude=2.0,
    smoothness=1.5,
    outlier=1.4,
    shift=6.0,
    run=3,
    memory=10.0,
)
SLOW, MIDDLE, QUICK = range(3)
SHARES = np.array([0.4, 0.4, 0.2])
"""Of each filter in the first guess."""
LIKE_SUNDAY = 0.85
"""How far a holiday is expected to move from its weekday toward Sunday."""
ALIKE_DAYS, FEW_DAYS, FORTNIGHT, MONTH_DAYS, SEASON_DAYS, YEAR_DAYS = 1.7, 3.0, 12.0, 18.0, 100.0, 250.0
"""The memories of the running means."""
RECENT_SHARE = 0.7
"""Of the month's errors, against the season's, in the expected size of the next."""
DRYING_DAYS = 5.0
"""In which gardens dry out after rain."""
RAINY_DAY = 3.0
"""The rain of a rainy day, as a multiple of the mean over all days."""
YEAR_AGO = np.arange(364, 367)
"""The days back on which a holiday fell last year, by its weekday or its date."""
_HOLIDAYS_KEPT = 32
"""A checkpoint has room for a multiple of so many, so that those of a fleet have one shape."""
_WEEKDAYS = np.eye(7)


class Habit(View):
    name = "habit"
    words = "a moving level with a weekday profile"
    period = DAY
    cycle = "weekday"
    powers = (0.0, 1.0)
    bands = (1, 3, 14)
    history = 5 * YEARS
    memory = 30 * YEARS
    look_back = 5 * WEEKS
    warm_up = 10
    learning = Learning(
        landmarks=64, amplitude=0.7, softness=1.0, rounds=1, emphasis=0.3, forgetting=4 * YEARS
    )

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        return True

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        super().__init__(line, frames)
        days, contrast = days_of(line), self.stacked("contrast")[:, 0]
        bank = Bank(
            STRUCTURE, line, self.values, days.weekday, self.units, LIKE_SUNDAY * days.holiday, contrast
        )
        self.days, self.bank, errors = days, bank, self.values - mixed(bank.expected, SHARES)
        errors[line.opening(1)] = self.step[line.opening(1)]
        self.usual, recent = (
            line.typical_size(errors, memory, self.least_scale) for memory in (SEASON_DAYS, MONTH_DAYS)
        )
        self.sizes = self.usual + RECENT_SHARE * (recent - self.usual)
        expected = line.previous(self.sizes)
        self.doubt, misses = (
            line.doubt(errors, LARGEST_SURPRISE * expected),
            clipped(errors / expected, LARGEST),
        )
        misses[line.opening(self.warm_up)] = np.nan
        self.misses = known(misses)
        profile = bank.seen[:, SLOW]
        self.plain, level = self.values - profile, bank.states[:, MIDDLE, LEVEL]
        self.means = line.running_means(self.plain, (FORTNIGHT, SEASON_DAYS))
        height = line.decayed(self.plain - line.decayed(self.plain, YEAR_DAYS), FEW_DAYS)
        self.height = height / (line.decayed(np.abs(height), YEAR_DAYS) + self.usual)
        self.swing = line.decayed(misses * profile, FORTNIGHT) / (
            line.decayed(profile**2, FORTNIGHT) + self.sizes**2 / 3
        )
        tracks = side_by_side([misses, self.plain - level, self.plain])
        self.alike = _by_kind(tracks, days.rest, line.edges, line.state(2 * tracks.shape[1]))
        self.sky = _Sky.of(line, self.covariates) if self.covariates else None

    def carry_over(self) -> Frame:
        (holidays,) = self.days.holiday[-YEAR_AGO[-1] :].nonzero()
        holidays += max(len(self.line) - YEAR_AGO[-1], 0)
        kept = np.zeros((2, (len(holidays) // _HOLIDAYS_KEPT + 1) * _HOLIDAYS_KEPT))
        kept[:, : len(holidays)] = self.line.periods[holidays], self.misses[holidays]
        return super().carry_over() | {"holidays": kept}

    def guesses(self, newest: IntArray, targets: IntArray) -> Rows:
        return self._guesses(newest, targets)[0]

    def _guesses(self, newest: IntArray, targets: IntArray) -> tuple[Rows, FloatArray, FloatArray]:
        """And each filter's forecast and profile."""
        profiles, blended = self.bank.profiles(newest, targets), self.bank.blended(newest, targets)
        forecasts = self.bank.courses(newest, targets) + profiles + blended
        guess, cycle, holiday = (mixed(each, SHARES) for each in (forecasts, profiles, blended))
        simple = self.plain[newest] + profiles[:, SLOW] + blended[:, SLOW]
        return (
            Rows(guess, self.sizes[newest], self.doubt[newest], simple, cycle, holiday, []),
            forecasts,
            profiles,
        )

    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        (rows, forecasts, profiles), line = self._guesses(newest, targets), self.line
        days, bank, guess, scale = self.days, self.bank, rows.guess, rows.scale

        def measured(values: FloatArray) -> FloatArray:
            return clipped(values.T / scale, LARGEST).T

        latest, level = bank.profiles(newest, newest), bank.states[newest, MIDDLE, LEVEL]
        last, misses = measured(self.plain[newest] - level), line.embedded(self.misses, newest, 2)
        height, calm, rest = self.height[newest], self.usual[newest] / scale, days.rest[targets]
        alike, profile = (
            gathered(self.alike.reshape(-1, self.alike.shape[2]), 2 * newest + rest.astype(np.int64)),
            measured(profiles[:, SLOW]),
        )
        alike[:, 2] -= level
        weekday, year = _WEEKDAYS.take(days.weekday[targets], axis=1).T, gathered(days.year, targets)
        turn, to_sunday = (
            rest != days.rest[newest],
            measured(bank.states[newest, SLOW, -1] - profiles[:, SLOW]),
        )
        faster = side_by_side([profiles[:, 1:] - profiles[:, :1], latest[:, QUICK] - latest[:, SLOW]])
        inputs = [
            Input("lead", np.log(targets - newest), nonlinear=True),
            Input("last day", last, SLIGHT),
            Input("last day, tamed", np.tanh(last / 2), MODERATE, nonlinear=True),
            Input("last misses", misses, SLIGHT),
            Input("size of the last misses", np.abs(misses) - 1, unrest=True),
            Input("last day and miss, before another kind of day", times(turn, last, misses[:, 0]), SLIGHT),
            Input("last day, by weekday", weekday * last[:, None], MODERATE),
            Input("days of the same kind", side_by_side([alike[:, 0], measured(alike[:, 1:])]), SLIGHT),
            Input(
                "fortnight's and season's mean",
                measured(gathered(self.means, newest) - level[:, None]),
                SLIGHT / 2,
            ),
            Input("other paces", measured(forecasts[:, ::QUICK] - guess[:, None]), MODERATE),
            Input("height in the year's range", height, nonlinear=True),
            Input("calm", np.log(calm), nonlinear=True),
            Input("time of year", year, nonlinear=True),
            Input("rest day", rest, nonlinear=True),
            Input("weekday", weekday, SLIGHT, part="cycle", unrest=True),
            Input("profile", times(profile, 1, height), SLIGHT, part="cycle"),
            Input("last day's profile", measured(latest[:, SLOW]), SLIGHT, part="cycle"),
            Input(
                "profile's recent swing",
                clipped(self.swing[newest] * scale, 1) * profile,
                MODERATE,
                part="cycle",
            ),
            Input("quicker profiles", measured(faster), MODERATE, part="cycle"),
            Input("weekday by season", times(weekday, *year.T, height / 2), MODERATE, part="cycle"),
            Input("rest day by season", times(rest, *year.T, height / 2), MODERATE, part="cycle"),
            Input("day after rest by season", times(days.rest[targets - 1], *year.T), MODERATE, part="cycle"),
            Input(
                "occasion",
                times(gathered(days.occasions, targets), calm),
                STRONG,
                part="holiday",
                unrest=True,
            ),
            Input(
                "occasion like Sunday",
                times(gathered(days.quiet, targets), to_sunday),
                MODERATE,
                part="holiday",
            ),
            Input("same holiday last year", self._same_holiday(targets), STRONG, part="holiday"),
        ]
        return rows._replace(inputs=inputs)

    def _same_holiday(self, targets: IntArray) -> FloatArray:
        """For holidays, the misses on those of a year before."""
        line, found, (rows,) = self.line, np.zeros(len(targets)), self.days.holiday[targets].nonzero()
        if len(rows):
            year_ago, first = targets[rows, None] - YEAR_AGO, line.first[targets[rows], None]
            misses = (self.misses * self.days.holiday).take(year_ago, mode="clip") * (year_ago >= first)
            if line.resumed:
                periods, kept = self.stacked("holidays")[line.series[targets[rows]]].swapaxes(0, 1)
                wanted = line.periods[targets[rows], None] - YEAR_AGO
                misses += ((wanted[..., None] == periods[:, None]) * kept[:, None]).sum(axis=2)
            found[rows] = misses.sum(axis=1)
        return found

    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        assert self.sky, "only a series with covariates has weather"
        # The guess has the weather of the last days in it, so what counts is the change since.
        since, half_step = np.minimum(newest, self.line.back(periods, 1)), self.step[newest] / 2
        # An effect may be of a fixed size, grow with the recent errors, or grow in summer.
        fixed = half_step / np.maximum(self.sizes[newest], half_step / LARGEST)
        settings = fixed, 1.0, 2 * self.sky.summer[periods] - 1
        inputs = [
            one
            for each, tracks in zip(self.covariates, self.sky.lately, strict=True)
            for one in _changes(each, tracks, since, periods, settings)
        ]
        if self.sky.dryness:
            dryness, lately = self.sky.dryness
            now, (last, before) = dryness[periods], self.line.embedded(dryness, since, 2).T
            drier = side_by_side([now - last, now - lately[since], last - before])
            inputs.append(Input("drier gardens", times(drier, fixed, self.height[newest]), STRONG * 2))
        return inputs


class _Sky(NamedTuple):
    """Tracks of the weather."""

    summer: FloatArray
    """From 0 to 1."""
    lately: list[list[FloatArray]]
    """For each covariate its level, or the root of its rain, and the running means of that."""
    dryness: tuple[FloatArray, FloatArray] | None
    """And its running mean, if there is rain."""

    @classmethod
    def of(cls, line: Timeline, covariates: list[Covariate]) -> "_Sky":
        summer, lately = (1 + np.tanh(line.decayed(warmth(covariates, len(line)), FORTNIGHT))) / 2, []
        for each in covariates:
            track = np.sqrt(each.filled / RAINY_DAY) if each.kind == RAIN else each.filled
            memories = (FEW_DAYS, MONTH_DAYS) if each.kind == RAIN else (FEW_DAYS,)
            lately.append([track, *(line.decayed(track, memory) for memory in memories)])
        if (rain := mean_rain(covariates)) is None:
            return cls(summer, lately, None)
        dryness = _dryness(rain / RAINY_DAY, summer, line.edges, line.state(1))
        return cls(summer, lately, (dryness, line.decayed(dryness, FEW_DAYS)))


def _changes(
    covariate: Covariate,
    tracks: list[FloatArray],
    since: IntArray,
    periods: IntArray,
    settings: Sequence[FloatArray | float],
) -> list[Input]:
    if covariate.kind == RAIN:
        root, lately, usual = tracks
        days = side_by_side([covariate.line.embedded(root, periods, 3), 2 * lately[periods]])
        days -= usual[since, None] * [1, 1, 1, 2]
        return [
            Input("rain above the usual", times(days, *settings), MODERATE),
            Input("rain of two days", days[:, :2], nonlinear=True),
        ]
    level, lately = tracks
    pairs = (
        (level[periods], level[since]),
        (level[periods], lately[since]),
        (level[since], covariate.means[since, 0]),
    )
    changes = side_by_side([new - old for new, old in pairs]) / (2 * covariate.change[since, None])
    changes = clipped(changes, LARGEST)
    return [
        Input("changes of level", times(changes, *settings), MODERATE),
        Input(
            "level, and above the last days'", side_by_side([level[periods], changes[:, 1]]), nonlinear=True
        ),
    ]


@kernel
def _by_kind(tracks: FloatArray, rest: FloatArray, edges: IntArray, state: FloatArray) -> FloatArray:
    """(days, 2, tracks): the running means over working days, and over rest days."""
    count = tracks.shape[1]
    means = np.empty((len(tracks), 2, count))
    for series in range(len(state)):
        for day in range(edges[series], edges[series + 1]):
            for track in range(count):
                if not np.isnan(tracks[day, track]):
                    own = int(rest[day]) * count + track
                    state[series, own] += (tracks[day, track] - state[series, own]) * (1 / ALIKE_DAYS)
                means[day, 0, track], means[day, 1, track] = (
                    state[series, track],
                    state[series, count + track],
                )
    return means


@kernel
def _dryness(rain: FloatArray, summer: FloatArray, edges: IntArray, state: FloatArray) -> FloatArray:
    """From 0 to 1. It rises in warm weather, and rain cuts it by about e to the depth."""
    dryness = np.empty(len(rain))
    for series in range(len(state)):
        for day in range(edges[series], edges[series + 1]):
            level, depth = state[series, 0], rain[day]
            level = (level + (summer[day] - level) / DRYING_DAYS) / (1 + depth + depth * depth / 2)
            dryness[day] = state[series, 0] = level
    return dryness
