"""A slow, robust profile of the week: a level, plus what the hour, the kind of day and the weekday each add.

It is double seasonal exponential smoothing (Taylor 2003) with Huber's limit on each error. An hour of the week
that is often far off, as when a tank fills at a varying time, gets a wider limit and less say elsewhere.
"""

import math
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.models.auto.calendar import SATURDAY
from nilometer.models.auto.timeline import Timeline

LEVEL_HOURS, DAY_DAYS, KIND_DAYS, WEEKDAY_WEEKS = 60.0, 15.0, 20.0, 40.0
"""The memories of the four terms."""
SIZE_DAYS, UNREST_WEEKS, TYPICAL_HOURS, VOLATILITY_HOURS = 25.0, 8.0, 300.0, 24.0
"""The memories of the errors' sizes: at an hour of the day, at an hour of the week, overall and lately."""
ALIKE_WEEKS = (5.0, 2.0)
"""A working day, and a rest day, is taken to be like the others of its kind as firmly as if seen so often."""
LIMIT, LARGEST_SIZE = 2.0, 4.0
"""An error moves the profile, and the expected size of errors, as if it were at most so many typical ones."""
FIRST_LIMITS = 6.0
"""The limit is so many times wider at the first sight of an hour of the week, and narrows with their square."""
LEAST_SIZE = 0.02
"""Of the overall size of errors, the share that even the steadiest hour is expected to miss by."""

# The state's rows, each with a column for every hour of the day. Weekdays have seven rows, and kinds two.
_DAY, _SIZE, _KIND, _WEEK, _UNREST, _SEEN, _OVERALL = 0, 1, 2, 4, 11, 18, 25


class Tracks(NamedTuple):
    """Each term as it stood after each hour. Those of the profile are for that hour's own place in the week."""

    level: FloatArray
    day: FloatArray
    kind: FloatArray
    week: FloatArray
    size: FloatArray
    unrest: FloatArray
    """The size of errors at that hour of the week, relative to `size`."""
    typical: FloatArray
    adjusted: FloatArray
    """The reading less the profile that was expected. This and the rest are NaN in a gap."""
    miss: FloatArray
    """The error, within the limit and discounted by the unrest."""
    shift: FloatArray
    """The same within a wider limit, which gives way while large errors last."""
    surprise: FloatArray
    """The error's size, relative to that expected."""


def blank(level: float, size: float) -> FloatArray:
    """The state before any reading."""
    state = np.zeros((_OVERALL + 1, 24))
    state[_SIZE], state[_UNREST:_SEEN], state[_OVERALL, :3] = size, 1.0, (level, size, 1.0)
    return state


def follow(
    line: Timeline,
    states: FloatArray,
    values: FloatArray,
    hours: IntArray,
    weekdays: IntArray,
    ordinary: FloatArray,
    least: FloatArray,
) -> Tracks:
    """Each series' state is left as it ends. Only `ordinary` hours teach the weekday's terms.

    No size falls below the series' `least`.
    """
    tracks = np.empty((len(Tracks._fields), len(values)))
    for state, own, size in zip(states, line.slices(), least.tolist(), strict=True):
        _follow(state, own.start, values[own], hours[own], weekdays[own], ordinary[own], size, tracks)
    return Tracks(*tracks)


@kernel
def _follow(
    state: FloatArray,
    first: int,
    values: FloatArray,
    hours: IntArray,
    weekdays: IntArray,
    ordinary: FloatArray,
    least: float,
    tracks: FloatArray,
) -> None:
    level, typical, volatility = state[_OVERALL, 0], state[_OVERALL, 1], state[_OVERALL, 2]
    for t, value in enumerate(values):
        terms, weekday = state[:, hours[t]], weekdays[t]
        rest = int(weekday >= SATURDAY)
        kind, week, unrest, seen = _KIND + rest, _WEEK + weekday, _UNREST + weekday, _SEEN + weekday
        adjusted = miss = shift = surprise = math.nan
        if not math.isnan(value):
            days = alike = 0.0
            for other in range(7):
                days += terms[_SEEN + other]
                alike += terms[_SEEN + other] * ((other >= SATURDAY) == rest)
            error = value - (level + terms[_DAY] + terms[kind] + terms[week])
            if days == 0:
                terms[_DAY] = error
            else:
                adjusted, expected = level + error, terms[_SIZE] * math.sqrt(terms[unrest])
                limit = LIMIT * expected * (1 + FIRST_LIMITS / (1 + terms[seen]) ** 2)
                trust, held = 1 / math.sqrt(max(terms[unrest], 1.0)), min(max(error, -limit), limit)
                size = min(abs(error), LARGEST_SIZE * expected)
                surprise, miss = size / terms[_SIZE], trust * held
                terms[unrest] += (max(surprise, LEAST_SIZE) - terms[unrest]) / UNREST_WEEKS
                terms[_SIZE] += (size + LEAST_SIZE * typical + least - terms[_SIZE]) / min(
                    days + 1, SIZE_DAYS
                )
                typical += (size + least - typical) / TYPICAL_HOURS
                volatility += (surprise - volatility) / VOLATILITY_HOURS
                limit *= max(volatility, 1.0)
                level += trust * min(max(error, -limit), limit) / LEVEL_HOURS
                shift = trust * min(max(error, -2 * limit), 2 * limit)
                terms[_DAY] += miss / min(days + 1, DAY_DAYS)
                terms[kind] += ordinary[t] * miss / min(alike + 2, KIND_DAYS)
                terms[week] += ordinary[t] * held / min(terms[seen] + 1 + ALIKE_WEEKS[rest], WEEKDAY_WEEKS)
            terms[seen] += 1
        found = (level, terms[_DAY], terms[kind], terms[week], terms[_SIZE], terms[unrest], typical)
        for row, number in enumerate((*found, adjusted, miss, shift, surprise)):
            tracks[row, first + t] = number
    state[_OVERALL, 0], state[_OVERALL, 1], state[_OVERALL, 2] = level, typical, volatility
