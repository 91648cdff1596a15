"""Hourly series that follow people's habits: a slow profile of the week, and how the last days departed from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto import week_profile
from nilometer.models.auto.calendar import SATURDAY, SUNDAY, hours_of
from nilometer.models.auto.covariates import RAIN, Covariate, warmth
from nilometer.models.auto.departures import SWING_HOURS, lasting_of, levels_of, swings_of
from nilometer.models.auto.inputs import MODERATE, SLIGHT, STRONG, Input
from nilometer.models.auto.prior import expected_effects
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.smoothing import clipped, known, side_by_side, times
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, Learning, Rows, View
from nilometer.periods import HOUR, WEEKS, YEARS
from nilometer.window import Window

VOLATILITY_HOURS, SAME_HOUR_DAYS = (4.0, 24.0, 120.0), (1.0, 3.0, 8.0)
ALIKE_DAYS, SAME_WEEKDAY_WEEKS, EXPECTED_HOURS = 4.0, 2.5, (1.0, 4.0)
"""The memories of the running means. The learners mix them, so only their range matters."""
FADING_HOURS = (3.0, 12.0, 60.0)
"""An input's effect may last, or fade with the lead in any of these times."""
WARMTH_HOURS, RAIN_HOURS, SEASON_HOURS = (24.0, 120.0), (3.0, 24.0, 96.0), 288.0
LARGEST = 8.0
"""An input counts for at most this many typical errors."""
_AROUND = np.array([0, -1, 1, -2, 2])
"""An hour and its neighbours."""


class Rhythm(View):
    name = "rhythm"
    words = "a moving level with a profile of the week's hours"
    period = HOUR
    cycle = "weekday"
    powers = (0.5,)
    bands = (1, 24, 168)
    tuned_leads = (2, 24)
    past_weather = False
    history = 2 * YEARS
    memory = 5 * WEEKS
    warm_up = 48
    learning = Learning(
        landmarks=24,
        amplitude=0.2,
        softness=0.5,
        rounds=2,
        emphasis=0.5,
        forgetting=3 * YEARS,
        later=1,
        examples=12_000,
    )

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        return True

    @classmethod
    def study(cls, window: Window, power: float) -> Frame:
        """The profile remembers more than a forecast walks through, so the frame keeps what came before."""
        frame = super().study(window, power)
        values = Scale(*frame["scale"]).forward(window.values)
        first = values[~np.isnan(values)][: HOUR.spans.season]
        level, size = first[:24].mean(), max(np.abs(np.diff(first)).mean(), frame["step"].item() / LARGEST)
        frame["first profile"] = frame["profile"] = week_profile.blank(level, size)
        if (earlier := len(values) - HOUR.count(cls.memory)) > 0:
            frame["profile"] = cls(
                Timeline([replace(window, values=window.values[:earlier])]), [frame]
            ).profiles[0]
        return frame

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        super().__init__(line, frames)
        clock = self.clock = hours_of(line)
        self.holiday = clock.days.holiday[clock.day]
        self.weekday = np.where(self.holiday > 0, SUNDAY, clock.days.weekday[clock.day])
        self.kinds, self.weeks = _groups(self.weekday, clock.hour)
        self.profiles = np.array(
            [
                frame["profile" if start > frame["start"][0] else "first profile"]
                for start, frame in zip(line.starts, frames, strict=True)
            ]
        )
        tracks = self.tracks = week_profile.follow(
            line, self.profiles, self.values, clock.hour, self.weekday, 1 - self.holiday, self.least_scale
        )
        hours = clock.hour
        self.levels, self.swings, self.lasting = (
            of(line, tracks) for of in (levels_of, swings_of, lasting_of)
        )
        self.volatility = np.log(line.running_means(tracks.surprise, VOLATILITY_HOURS) + 0.1)
        quickest, *slower = SAME_HOUR_DAYS
        same_hour = [line.decayed_within(tracks.shift, hours, quickest)]
        same_hour += [line.decayed_within(tracks.miss, hours, days) for days in slower]
        self.same_hour = _padded(side_by_side(same_hour))
        # How much of the last hours' departure was only what those hours have lately been like.
        yesterday = line.last_alike(hours)
        expected = self.same_hour[yesterday, 1:].T
        self.expected = side_by_side([line.running_means(track, EXPECTED_HOURS) for track in expected])
        self.first_level = tracks.level[line.first]
        self.hour_level = line.decayed_within(
            tracks.level + tracks.shift - self.first_level, hours, ALIKE_DAYS
        )
        peculiar = np.where(self.holiday > 0, np.nan, tracks.miss - same_hour[-1])
        self.same_kind = _padded(line.decayed_within(peculiar, self.kinds, ALIKE_DAYS))
        self.same_weekday = _padded(line.decayed_within(peculiar, self.weeks, SAME_WEEKDAY_WEEKS))
        # The last three weeks' own values, unlimited, show a new habit that the limit would hide.
        own = tracks.adjusted - tracks.level + tracks.kind + tracks.week - same_hour[-1] + 0 * peculiar
        self.own = _padded(line.decayed_within(own, self.weeks, 1.0))
        self.kind, self.week = _padded(tracks.kind), _padded(tracks.week)
        self.unrest = _padded(np.log(tracks.unrest))
        self.week_before = line.last_alike(self.weeks)

    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        line, clock, tracks, lead = self.line, self.clock, self.tracks, targets - newest
        days, day, hour = clock.days, clock.day[targets], clock.hour[targets]
        around = (hour[:, None] + _AROUND) % 24
        at_hour = line.last_of(clock.hour, newest, around)
        # The period's own type of day with its neighbours, then the plain weekday, Saturday and Sunday.
        weekdays = np.full((len(day), 6), SUNDAY)
        weekdays[:, :3], weekdays[:, 3], weekdays[:, 4] = (
            self.weekday[targets, None],
            days.weekday[day],
            SATURDAY,
        )
        kinds, weeks = _groups(weekdays, around[:, [0, 1, 2, 0, 0, 0]])
        at_kind, at_week = line.last_of(self.kinds, newest, kinds), line.last_of(self.weeks, newest, weeks)
        here, level, typical = at_hour[:, 0], tracks.level[newest], tracks.typical[newest]
        size, daily = np.where(here < 0, typical, tracks.size[here]), tracks.day[here] * (here >= 0)
        scale, weekly = np.sqrt(size * typical), self.kind[at_kind] + self.week[at_week]

        def measured(values: FloatArray) -> FloatArray:
            return clipped(values.T / scale, LARGEST).T

        levels, same_hour = measured(self.levels[newest]), self.same_hour[at_hour]
        swings = self.swings[newest] * side_by_side([daily] * len(SWING_HOURS) + [weekly[:, 0]])
        hour_level = (self.hour_level[here] + self.first_level[newest] - level) * (here >= 0)
        alike = side_by_side([self.same_kind[at_kind[:, :3]], self.same_weekday[at_week[:, :3]]])
        near = [same_hour[:, 0], same_hour[:, 1:3].sum(1) / 2, same_hour[:, 3:, 1].sum(1) / 2]
        departures = measured(side_by_side([*near, *_own_and_neighbours(alike), swings, hour_level]))
        week = self.week[at_week[:, :3]]
        profile = measured(
            side_by_side([daily, weekly[:, 0], week[:, 0], week[:, 1:].sum(1) / 2 - week[:, 0]])
        )
        fading, noisy = [np.exp(-lead / hours) for hours in FADING_HOURS], np.log(size / typical)
        volatility, unrest, turn = self.volatility[newest], self.unrest[at_week[:, 0]], clock.turn[targets]
        habits = self._habits(at_week[:, 0], weekly[:, 0]) / scale[:, None]
        toward = measured(side_by_side([weekly[:, 4:] - weekly[:, 3:4], daily / 3]))
        another = days.rest[day] != days.rest[clock.day[newest]]
        setting = (
            *turn.T,
            2 * turn[:, 0] * turn[:, 1],
            clock.day[newest] == day,
            np.log(tracks.size[newest] / typical),
        )
        inputs = [
            Input("lead", np.log(lead), nonlinear=True),
            Input("time of day", turn, nonlinear=True),
            Input("rest day", days.rest[day], nonlinear=True),
            Input("state", np.tanh(side_by_side([levels[:, [3, 6]], departures[:, 4]]) / 2), nonlinear=True),
            Input("noise", side_by_side([volatility[:, 1], noisy]), nonlinear=True),
            Input("levels", times(levels, 1, *fading), MODERATE),
            Input("levels, by setting", times(levels[:, [3, 4, 6]], noisy, another, *turn.T), SLIGHT),
            Input("levels, soon after", times(levels[:, 2:5] * fading[1][:, None], *setting), SLIGHT),
            Input("levels, as expected", times(measured(self.expected[newest]), *fading[:2]), MODERATE),
            Input("lasting", times(measured(self.lasting[newest]), 1, fading[1]), MODERATE),
            Input("departures", departures, MODERATE),
            Input("departures, soon after", times(departures[:, :7], fading[1]), MODERATE),
            Input(
                "departures, by noise", times(departures[:, [1, 2, 4, 7]], volatility[:, 2], noisy), SLIGHT
            ),
            Input("timers", self._timers(newest, targets, daily + weekly[:, 0]) / scale[:, None], MODERATE),
            Input("last weeks", times(habits, 1, unrest, np.tanh(np.abs(habits[:, 0]) / LARGEST)), MODERATE),
            Input("skew", side_by_side([unrest, volatility]), SLIGHT, unrest=True),
            Input(
                "size of departures",
                np.log1p(np.abs(side_by_side([levels[:, 3], departures[:, 1]]))),
                unrest=True,
            ),
            Input("profile", profile, SLIGHT, part="cycle"),
            Input("occasion", times(days.occasions[day], 1, *turn.T), STRONG / 2, part="holiday"),
            Input("occasion like a rest day", times(days.quiet[day], *toward.T), STRONG / 2, part="holiday"),
            Input("unusual day", days.quiet[day], unrest=True),
        ]
        recent, cycle, holiday = (
            expected_effects(self.name, inputs, np.searchsorted(self.bands[:-1], lead)) * scale
        )
        cycle, holiday = cycle + daily + weekly[:, 3], holiday + weekly[:, 0] - weekly[:, 3]
        simple = level + self.levels[newest, 4] + same_hour[:, 0, 1] / 2 + daily + weekly[:, 0]
        return Rows(level + recent + cycle + holiday, scale, 0 * scale, simple, cycle, holiday, inputs)

    def _habits(self, last: IntArray, profile: FloatArray) -> FloatArray:
        """Beyond the profile: the median of the last three weeks, and what the last two agree on."""
        second = np.where(last < 0, last, self.week_before[last])
        third = np.where(second < 0, second, self.week_before[second])
        one, two, three = (self.own[week] - profile * (week >= 0) for week in (last, second, third))
        low, high = np.minimum(one, two), np.maximum(one, two)
        return side_by_side([np.minimum(np.maximum(other, low), high) for other in (three, 0)])

    def _timers(self, newest: IntArray, targets: IntArray, profile: FloatArray) -> FloatArray:
        """Timers ignore a clock change, so after one the readings of one and two whole weeks before may say more."""
        earlier = np.maximum(targets[:, None] - HOUR.spans.season * np.arange(1, 3), 0)
        usable = (earlier > self.line.first[newest, None]) & (earlier <= newest[:, None])
        usable &= self.clock.hour[earlier] != self.clock.hour[targets, None]
        earlier *= usable
        departures = known(self.values[earlier] - self.tracks.level[earlier] - profile[:, None])
        return np.where(usable, departures, 0.0)

    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        # The weather matters most in summer, and in the hours when much is used.
        line = self.line
        summer = (
            (1 + np.tanh(line.decayed(warmth(self.covariates, len(line)), SEASON_HOURS)[periods])) / 2
        ) ** 2
        here = line.last_of(self.clock.hour, newest, self.clock.hour[periods, None])[:, 0]
        busy = np.tanh(self.tracks.day[here] * (here >= 0) / (2 * self.tracks.typical[newest]))
        changes = side_by_side([_changes(each, newest, periods) for each in self.covariates])
        return [Input("changes of weather", times(changes, summer, summer * busy), SLIGHT * 1.5)]


def _own_and_neighbours(threes: FloatArray) -> list[FloatArray]:
    """Of each three columns, the first and the mean of the others."""
    return [
        each for own, one, other in threes.T.reshape(-1, 3, len(threes)) for each in (own, (one + other) / 2)
    ]


def _groups(weekdays: IntArray, hours: IntArray) -> tuple[IntArray, IntArray]:
    """Each hour's number among those of the two kinds of day, and of the week."""
    return hours + 24 * (weekdays >= SATURDAY), hours + 24 * weekdays


def _padded(track: FloatArray) -> FloatArray:
    """With zeros at position -1, where `last_of` points when it finds none."""
    return np.concatenate([track, np.zeros((1, *track.shape[1:]))])


def _changes(covariate: Covariate, newest: IntArray, periods: IntArray) -> FloatArray:
    """The level has the weather of the last days in it, so what counts is the change since."""
    line = covariate.line
    if covariate.kind == RAIN:
        wet = np.log1p(line.running_means(covariate.filled, RAIN_HOURS) / 2)
        return side_by_side(
            [2 * (track[periods] - line.decayed(track, RAIN_HOURS[1])[newest]) for track in wet.T]
        )
    means = line.running_means(covariate.filled, WARMTH_HOURS)
    same_hour = np.maximum(newest - (newest - periods) % 24, line.first[newest])
    daily = covariate.filled[periods] - covariate.filled[same_hour]
    return 3 * side_by_side([means[periods, :1] - means[newest], daily / 2])
