"""Monthly series: the departure from a slowly moving yearly profile, in units of that month's spread."""

import math

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel
from nilometer.models.auto.calendar import MONTHS, YEAR
from nilometer.models.auto.view import HEAD, Terms, View, first_cycle

LEVEL_RATES = (0.03, 0.25, 0.25)
PROFILE_RATES = (0.04, 0.35, 0.0)
"""The filter's own level and profile, then a quick and a lifelong profile for the learners."""
PERSISTENCE = 0.4
SHIFT = 4.0
"""Three months running this many typical departures away, on the same side, are a new level."""

SIGNALS = (
    *HEAD,
    *("last", "mild_last", "excess", "wet", "second", "mild_second", "third", "middle", "recent", "to_slow"),
    *(
        "to_quick",
        "profile",
        "last_profile",
        "bump",
        "young_bump",
        "quick",
        "last_quick",
        "slow",
        "last_slow",
    ),
    *("own_persistence", "month_miss", "wide", "rising", "high", "unrest", "jolt", "day_share"),
)

# Places in the state. From _SPREADS on there is one entry for each month of the year.
_FLOOR, _SEEN, _ERROR, _USUAL, _RECENT, _SLOW, _JOLT, _RUN, _RUN_SUM, _DEPARTURES, _LEVELS = *range(9), 9, 12
_SPREADS, _COUNTS, _MISSES, _PRODUCTS, _SQUARES, _PROFILES = range(15, 87, 12)


def start(values: FloatArray, period: int, step: float) -> FloatArray:
    """The first three years of readings give the first profile."""
    level, profile, spread = first_cycle(values, period, 12, 3)
    state = np.zeros(_PROFILES + 36)
    state[_FLOOR], state[_ERROR : _USUAL + 1], state[_COUNTS:_MISSES] = 1e-3 * step, 1, 1
    state[_SLOW] = state[_LEVELS:_SPREADS] = level
    state[_SPREADS:_COUNTS], state[_PROFILES:].reshape(3, 12)[:] = spread, profile
    return state


@kernel
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _mean(s: FloatArray, at: int) -> float:
    total = 0.0
    for month in range(12):
        total += s[at + month]
    return total / 12


@kernel
def _spread(s: FloatArray, month: int) -> float:
    """A month's typical departure, steadied by its neighbours' and the year's."""
    beside = s[_SPREADS + (month + 1) % 12] + s[_SPREADS + (month + 11) % 12]
    return float(0.6 * s[_SPREADS + month] + 0.15 * beside + 0.1 * _mean(s, _SPREADS) + s[_FLOOR])


@kernel
def _expect(s: FloatArray, month: int) -> tuple[float, float, float]:
    """The filter's forecast, the size of its errors, and the month's typical departure."""
    spread = _spread(s, month)
    carried = PERSISTENCE * s[_DEPARTURES] * math.sqrt(spread * _spread(s, (month + 11) % 12))
    return s[_LEVELS] + s[_PROFILES + month] + carried, spread * (s[_ERROR] + 0.1) / (s[_USUAL] + 0.1), spread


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
    """See `Walk`."""
    for i in range(len(values)):
        month, value = (period + i) % 12, values[i]
        base, scale, spread = _expect(s, month)
        seen = observed and not math.isnan(value)
        value = base if math.isnan(value) else value
        plain = value - s[_PROFILES + month]
        away = plain - s[_LEVELS]
        departure, last = _clip(away / spread, 12.0), _clip(s[_DEPARTURES], 3.0)
        if seen:
            s[_SEEN] += 1
            s[_COUNTS + month] += 1
            young, new = 1 / s[_SEEN], 1 / s[_COUNTS + month]
            miss = _clip((value - base) / spread, 12.0)
            s[_ERROR] += max(0.04, young) * (abs(miss) - s[_ERROR])
            s[_USUAL] += max(0.005, young) * (abs(miss) - s[_USUAL])
            s[_JOLT] += 0.3 * (min(abs(value - base) / scale, 4.0) - s[_JOLT])
            s[_SLOW] += max(0.02, young) * (plain - s[_SLOW])
            s[_SPREADS + month] += max(0.05, 1 / (s[_COUNTS + month] + 2)) * (abs(away) - s[_SPREADS + month])
            s[_MISSES + month] += 0.2 * (_clip((value - base) / scale, 2.0) - s[_MISSES + month])
            s[_PRODUCTS + month] += max(0.03, new) * (_clip(departure, 3.0) * last - s[_PRODUCTS + month])
            s[_SQUARES + month] += max(0.03, new) * (last * last - s[_SQUARES + month])
        for k in range(3):
            at = _PROFILES + 12 * k
            error = _clip(value - s[_LEVELS + k] - s[at + month], 6 * spread)
            change = max(PROFILE_RATES[k], 1 / s[_COUNTS + month]) * (1 - LEVEL_RATES[k]) * error * seen
            s[_LEVELS + k] += LEVEL_RATES[k] * error + change / 12
            s[at + month] += change
            for other in range(12):
                s[at + other] -= change / 12
        s[_RECENT] += 0.25 * (departure - s[_RECENT])
        s[_DEPARTURES + 2], s[_DEPARTURES + 1], s[_DEPARTURES] = s[_DEPARTURES + 1], s[_DEPARTURES], departure
        if seen:
            _follow_shift(s, plain, departure)

        row = i - len(values) + len(rows)
        if row >= 0:
            _describe(s, (month + 1) % 12, rows[row])


@kernel
def _follow_shift(s: FloatArray, plain: float, departure: float) -> None:
    """Move every level at once to a new one, which smoothing would take years to reach."""
    if abs(departure) < SHIFT or departure * s[_DEPARTURES + 1] < 0:
        s[_RUN] = s[_RUN_SUM] = 0.0
        return
    s[_RUN] += 1
    s[_RUN_SUM] += plain
    if s[_RUN] == 3:
        s[_SLOW] = s[_RUN_SUM] / 3
        for k in range(3):
            s[_LEVELS + k], s[_DEPARTURES + k] = s[_SLOW], 0.0
        s[_RUN] = s[_RUN_SUM] = s[_RECENT] = 0.0


@kernel
def _describe(s: FloatArray, month: int, row: FloatArray) -> None:
    base, scale, spread = _expect(s, month)
    this, before = _PROFILES + month, _PROFILES + (month + 11) % 12
    last, second, third = s[_DEPARTURES], s[_DEPARTURES + 1], s[_DEPARTURES + 2]
    bump = ((s[before] + s[_PROFILES + (month + 1) % 12]) / 2 - s[this]) / scale
    size = s[_FLOOR] ** 2
    for other in range(12):
        size += s[_PROFILES + other] ** 2 / 12
    signals = (
        last, math.tanh(last), last - _clip(last, 1.0), max(last, 0.0) - 0.5, second, math.tanh(second), third,
        max(min(last, second), min(max(last, second), third)), s[_RECENT], (s[_SLOW] - s[_LEVELS]) / scale,
        (s[_LEVELS + 1] - s[_LEVELS]) / scale, s[this] / scale, s[before] / scale,
        bump, bump * math.sqrt(8 / s[_COUNTS + month]),
        (s[this + 12] - s[this]) / scale, (s[before + 12] - s[before]) / scale,
        (s[this + 24] - s[this]) / scale, (s[before + 24] - s[before]) / scale,
        ((s[_PRODUCTS + month] + 0.3) / (s[_SQUARES + month] + 0.6) - 0.5) * last, s[_MISSES + month],
        math.log(spread / (_mean(s, _SPREADS) + s[_FLOOR])), (s[this] - s[before]) / math.sqrt(size),
        s[this] / math.sqrt(size), math.log(scale / spread), s[_JOLT] - 1, 0.035 / scale,
    )  # fmt: skip
    row[0], row[1], row[2], row[3] = base, scale, s[this], 0.0
    for k in range(len(signals)):
        row[4 + k] = _clip(signals[k], 20.0)


SEASON = View(
    name="season",
    words="the departure from a slowly moving yearly profile",
    cycle="season",
    signals=SIGNALS,
    start=start,
    walk=walk,
    terms=(
        Terms("recent", "mild_last mild_second", "one", 0.4),
        Terms("recent", "excess second to_slow month_miss", "one", 0.1),
        Terms("recent", "middle", "one", 0.1, expected=0.04),
        Terms("recent", "third wet", "one", 0.05),
        Terms("recent", "one", "one", 0.03),
        Terms("recent", "to_quick", "one", 0.2, expected=0.1),
        Terms("recent", "own_persistence", "one", 0.3),
        Terms("recent", "recent", YEAR, 0.2),
        Terms("recent", "second", YEAR, 0.1),
        Terms("recent", "last", "wide rising high", 0.05),
        Terms("recent", MONTHS, "last recent", 0.05),
        Terms("calendar", MONTHS, "one", 0.05),
        Terms("calendar", "profile last_profile slow last_slow", "one", 0.1),
        Terms("calendar", "young_bump quick", "one", 0.22, expected=0.1),
        Terms("calendar", "bump last_quick", "one", 0.22),
        Terms("calendar", "leap", "day_share", 0.4, expected=0.5),
        Terms("weather", "anomaly.today anomaly.yesterday", "one", 0.4),
        Terms("weather", "anomaly.today anomaly.yesterday", YEAR, 0.15),
        Terms("weather", "anomaly.earlier", "one", 0.1),
    ),
    inputs={
        "last": 1.0,
        "second": 0.2,
        "recent": 0.5,
        "year_cos": 1.0,
        "year_sin": 1.0,
        "anomaly.today": 0.5,
    },
    bend=0.15,
    unrest=f"unrest jolt wide mild_last recent high rising {YEAR} {MONTHS} anomaly.today",
    powers=(0.25, 0.0, 1.0),
    softness=0.5,
    rounds=1,
    momentum=0.3,
    carry=0.55,
    warm_up=12,
    least_readings=24,
    # The filter's sizes rest on few readings of each month, and so overstate their differences.
    expected_unrest={"wide": -0.25, "unrest": -0.4, "jolt": 0.1},
)
