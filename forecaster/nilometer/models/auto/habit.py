"""Daily series that follow people's habits: a moving level, a weekday profile and holidays."""

import math

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel
from nilometer.models.auto.calendar import HALF_YEAR, HOLIDAYS, WEEKDAYS, YEAR
from nilometer.models.auto.view import HEAD, Terms, View, first_cycle

LEVEL_RATE = 0.35
PROFILE_RATES = (0.06, 0.5, 0.03)
"""The weekday profile of the filter's own forecast, then a quick and a slow one for the learners."""
PERSISTENCE = 0.5
LIKE_SUNDAY = 0.7
"""How far a holiday is expected to move from its weekday toward Sunday."""
SHIFT = 5.0
"""A day this many typical errors from the level, and two more near that day, are a new level."""

SIGNALS = (
    *HEAD,
    *("last", "mild_last", "excess", "second", "to_recent", "to_slow", "high", "unrest", "jolt", "calm"),
    *("profile", "last_profile", "high_profile", "swing", "quick", "last_quick", "slow", "last_slow"),
    *("sunday_gap", "alike_departure", "alike_level", "miss_6", "miss_8", "miss_13", "miss_21"),
    *("year_ago", "weeks_ago", "same_holiday", "shock", "stride"),
)

# Places in the state. Each of the three profiles has a level and seven weekdays; pairs are (working, rest).
_FLOOR, _SEEN, _ERROR, _USUAL, _LAST, _SECOND, _RECENT, _SLOW, _LONG, _RANGE, _SWING, _SIZE = range(12)
_TYPICAL, _JOLT, _RUN, _RUN_SUM, _BEFORE, _ERROR_BEFORE, _USUAL_BEFORE = range(12, 19)
_DEPARTURES, _ALIKE, _COUNTS, _LEVELS, _PROFILES, _MISSES = 19, 21, 23, 30, 33, 54
_KEPT = 21


def start(values: FloatArray, period: int, step: float) -> FloatArray:
    """The first two weeks of readings give the first profile, as far as it stands out from their noise."""
    level, profile, spread = first_cycle(values, period + 3, 7, 2)
    noise, size = (2.5 * spread) ** 2, profile @ profile / 7
    trust = 1 - noise / size if size > noise else 0.0
    state = np.zeros(_MISSES + _KEPT)
    state[_FLOOR], state[_COUNTS:_LEVELS] = 1e-3 * step, trust
    state[_ERROR] = state[_USUAL] = state[_TYPICAL] = trust * spread + (1 - trust) * step
    state[_LAST : _LONG + 1] = state[_ALIKE:_COUNTS] = state[_LEVELS:_PROFILES] = level
    state[_PROFILES:_MISSES].reshape(3, 7)[:] = trust * profile
    return state


@kernel
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _expect(s: FloatArray, weekday: int, holiday: float) -> tuple[float, float, float, float]:
    """The filter's forecast, the size of its errors, and the weekday's and the holiday's part in it."""
    profile = s[_PROFILES + weekday]
    holiday_part = LIKE_SUNDAY * holiday * (s[_PROFILES + 6] - profile)
    base = s[_LEVELS] + profile + holiday_part + PERSISTENCE * (s[_LAST] - s[_LEVELS])
    return base, 0.7 * s[_ERROR] + 0.3 * s[_USUAL] + s[_FLOOR], profile, holiday_part


@kernel
def _learn_profiles(s: FloatArray, value: float, weekday: int, holiday: float, limit: float) -> None:
    s[_COUNTS + weekday] += 1 - holiday
    young = 1 / (s[_COUNTS + weekday] + 1)
    for k in range(3):
        at = _PROFILES + 7 * k
        profile = s[at + weekday] + LIKE_SUNDAY * holiday * (s[at + 6] - s[at + weekday])
        error = value - s[_LEVELS + k] - profile
        s[_LEVELS + k] += LEVEL_RATE * (1 - 0.5 * holiday) * error
        # One odd day must not bend its weekday for months.
        change = (1 - holiday) * max(PROFILE_RATES[k], young) * (1 - LEVEL_RATE) * _clip(error, limit)
        s[at + weekday] += change
        share = change / 7
        for day in range(7):
            s[at + day] -= share


@kernel
def walk(
    s: FloatArray,
    memory: FloatArray,
    holidays: FloatArray,
    position: int,
    period: int,
    values: FloatArray,
    observed: bool,
    rows: FloatArray,
) -> None:
    """See `Walk`. The memory holds each day's miss, for the same day of the next year."""
    for i in range(len(values)):
        t, weekday, value = position + i, (period + i + 3) % 7, values[i]
        base, scale, profile, holiday_part = _expect(s, weekday, holidays[t])
        seen = observed and not math.isnan(value)
        value = base if math.isnan(value) else value
        plain, level, miss = value - profile - holiday_part, s[_LEVELS], _clip((value - base) / scale, 4.0)
        error, usual = s[_ERROR], s[_USUAL]
        if seen:
            s[_SEEN] += 1
            memory[t], young = miss if s[_SEEN] > 14 else 0.0, 1 / (s[_SEEN] + 1)
            s[_ERROR] += max(0.1, young) * (abs(value - base) - s[_ERROR])
            s[_USUAL] += max(0.01, young) * (abs(value - base) - s[_USUAL])
            s[_RANGE] += max(0.004, young) * (abs(level - s[_LONG]) - s[_RANGE])
            s[_SWING] += 0.07 * (miss * profile - s[_SWING])
            s[_SIZE] += max(0.07, young) * (profile * profile - s[_SIZE])
            s[_JOLT] += 0.4 * (abs(miss) - s[_JOLT])
            limit = 1.5 * max(s[_TYPICAL], 0.2 * scale)
            s[_TYPICAL] += 0.05 * (min(abs(value - base), limit) - s[_TYPICAL])
            _learn_profiles(s, value, weekday, holidays[t], limit)
        else:
            for k in range(3):
                s[_LEVELS + k] += LEVEL_RATE * (plain - level)
        young = 1 / (s[_SEEN] + 1)
        s[_RECENT] += max(0.1, young) * (plain - s[_RECENT])
        s[_SLOW] += max(0.008, young) * (plain - s[_SLOW])
        s[_LONG] += max(0.004, young) * (plain - s[_LONG])
        rest = int(weekday >= 5 or holidays[t] > 0)
        s[_DEPARTURES + rest] += 0.6 * (plain - level - s[_DEPARTURES + rest])
        s[_ALIKE + rest] += 0.6 * (plain - s[_ALIKE + rest])
        s[_SECOND], s[_LAST], s[_MISSES + t % _KEPT] = s[_LAST], plain, miss if seen else 0.0
        if seen:
            _follow_shift(s, level, scale, error, usual)

        row = i - len(values) + len(rows)
        if row >= 0:
            _describe(s, memory, holidays, t + 1, (weekday + 1) % 7, rows[row])


@kernel
def _follow_shift(s: FloatArray, level: float, scale: float, error: float, usual: float) -> None:
    """Move every level at once to a new one, which smoothing would take weeks to reach.

    The arguments are as they were before the newest reading.
    """
    away = s[_LAST] - s[_BEFORE]
    if s[_RUN] and 0.6 < away * s[_RUN] / s[_RUN_SUM] < 1.6:
        s[_RUN] += 1
        s[_RUN_SUM] += away
    elif abs(s[_LAST] - level) > SHIFT * scale and s[_SEEN] > 14:
        s[_RUN], s[_RUN_SUM], s[_BEFORE] = 1.0, s[_LAST] - level, level
        s[_ERROR_BEFORE], s[_USUAL_BEFORE] = error, usual
    else:
        s[_RUN] = 0.0
    if s[_RUN] == 3:
        shift = s[_RUN_SUM] / 3
        s[_RUN], s[_RECENT] = 0.0, s[_BEFORE] + shift
        # The shift explains the run's errors, so they say little about the noise to come.
        s[_ERROR], s[_USUAL] = min(s[_ERROR], 2 * s[_ERROR_BEFORE]), s[_USUAL_BEFORE]
        s[_SLOW] += shift
        s[_LONG] += shift
        for k in range(3):
            s[_LEVELS + k] = s[_RECENT]
        for rest in range(2):
            s[_DEPARTURES + rest], s[_ALIKE + rest] = 0.0, s[_RECENT]


@kernel
def _describe(
    s: FloatArray, memory: FloatArray, holidays: FloatArray, t: int, weekday: int, row: FloatArray
) -> None:
    base, scale, profile, holiday_part = _expect(s, weekday, holidays[t])
    level, usual, rest = s[_LEVELS], s[_USUAL] + s[_FLOOR], int(weekday >= 5 or holidays[t] > 0)
    today, yesterday = _PROFILES + weekday, _PROFILES + (weekday + 6) % 7
    last = (s[_LAST] - level) / scale
    high = _clip((level - s[_LONG]) / (s[_RANGE] + usual), 3.0)
    year_ago = weeks_ago = same_holiday = 0.0
    if t >= 367:
        year_ago = memory[t - 364] + memory[t - 365]
        for day in range(t - 367, t - 360):
            weeks_ago += (memory[day] + (memory[day - 364] if day >= 364 else 0.0)) / 7
        for day in range(t - 366, t - 363):
            same_holiday += holidays[t] * holidays[day] * memory[day]
    signals = (
        last, _clip(last, 3.0), last - _clip(last, 1.0), _clip((s[_SECOND] - level) / scale, 4.0),
        _clip((s[_RECENT] - level) / scale, 4.0), (s[_SLOW] - level) / scale, high,
        math.log(scale / usual), s[_JOLT] - 1, usual / scale,
        profile / scale, s[yesterday] / scale, high * profile / scale,
        s[_SWING] * profile / (s[_SIZE] + 0.3 * scale * scale),
        (s[today + 7] - profile) / scale, (s[yesterday + 7] - s[yesterday]) / scale,
        (s[today + 14] - profile) / scale, (s[yesterday + 14] - s[yesterday]) / scale,
        (s[_PROFILES + 6] - profile) / scale,
        s[_DEPARTURES + rest] / scale, (s[_ALIKE + rest] - level) / scale,
        s[_MISSES + (t + 15) % _KEPT], s[_MISSES + (t + 13) % _KEPT],
        s[_MISSES + (t + 8) % _KEPT], s[_MISSES + t % _KEPT],
        year_ago, weeks_ago, same_holiday, abs(s[_MISSES + (t - 1) % _KEPT]) - 1,
        min(abs(s[today + 7] - profile) / scale, 4.0),
    )  # fmt: skip
    row[0], row[1], row[2], row[3] = base, scale, profile, holiday_part
    for k in range(len(signals)):
        row[4 + k] = _clip(signals[k], 10.0)


_RAIN = "rain.today rain.yesterday"
_HEAT = "level.change level.anomaly level.last_anomaly"
_SOIL = "soil.change soil.anomaly soil.last_change"

HABIT = View(
    name="habit",
    words="a moving level with a weekday profile",
    cycle="weekday",
    signals=SIGNALS,
    start=start,
    walk=walk,
    terms=(
        Terms("recent", "last excess", "one", 0.2, expected=0.05),
        Terms("recent", "alike_departure", "one", 0.1, expected=0.05),
        Terms("recent", "to_slow", "one", 0.02),
        Terms("recent", "one second to_recent alike_level", "one", 0.05),
        Terms("recent", "miss_6 miss_8", "one", 0.03, expected=-0.02),
        Terms("recent", "miss_13 miss_21", "one", 0.03),
        Terms("recent", "year_ago weeks_ago", "one", 0.04, expected=0.02),
        Terms("recent", "mild_last to_recent", "turn", 0.1),
        Terms("recent", "mild_last quick", WEEKDAYS, 0.12),
        Terms("calendar", "profile", "one", 0.06, expected=-0.03),
        Terms("calendar", "last_profile", "one", 0.06, expected=0.03),
        Terms("calendar", "high_profile", "one", 0.06),
        Terms("calendar", "quick swing", "one", 0.17, expected=0.15),
        Terms("calendar", "last_quick", "one", 0.17, expected=-0.08),
        Terms("calendar", "slow last_slow", "one", 0.17),
        Terms("calendar", WEEKDAYS, YEAR, 0.12),
        Terms("calendar", WEEKDAYS, f"high {HALF_YEAR}", 0.08),
        Terms("calendar", "rest", f"{YEAR} high calm", 0.15),
        Terms("calendar", "after_rest", f"{YEAR} calm", 0.1),
        Terms("holiday", HOLIDAYS, "calm", 0.3),
        Terms("holiday", "holiday", "sunday_gap", 0.1),
        Terms("holiday", "year_end bridge", "sunday_gap", 0.1, expected=0.15),
        Terms("holiday", "same_holiday", "one", 0.2, expected=0.25),
        Terms("weather", _HEAT, "one calm", 0.07),
        Terms("weather", _HEAT, "soil.warm", 0.15),
        Terms("weather", "level.today", "one", 0.05),
        Terms("weather", _RAIN, "one", 0.15),
        Terms("weather", _RAIN, "calm mild_last rest", 0.05),
        Terms("weather", "rain.earlier rain.week", "one soil.warm", 0.1),
        Terms("weather", "soil.change soil.anomaly", "one", 0.2, expected=0.12),
        Terms("weather", "soil.last_change", "one", 0.2),
        Terms("weather", _SOIL, "high", 0.2),
    ),
    inputs={
        **{"mild_last": 0.6, "second": 0.15, "to_recent": 0.2, "high": 0.3, "unrest": 0.5},
        **{"year_cos": 0.7, "year_sin": 0.7, "week_cos": 0.2, "week_sin": 0.2, "rest": 0.3},
        **{"level.today": 0.5, "level.anomaly": 0.3, "rain.today": 1.4, "rain.yesterday": 0.5},
    },
    bend=0.55,
    unrest=f"unrest jolt shock stride high mild_last to_recent {YEAR} {WEEKDAYS} "
    f"holiday after_day_off year_end {_RAIN} level.today",
    powers=(0.0, 1.0),
    softness=0.4,
    rounds=0,
    momentum=-0.1,
    carry=0.65,
    warm_up=10,
    least_readings=28,
)
