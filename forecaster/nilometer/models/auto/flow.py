"""Daily series that rise and recede like a river: the next change follows from the last few."""

import math

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.compiled import kernel
from nilometer.models.auto.calendar import HALF_YEAR, YEAR
from nilometer.models.auto.view import HEAD, Terms, View

LEVEL_RATES = (0.3, 0.1, 0.03, 0.002)
STEP_RATES = (0.4, 0.1)

SIGNALS = (
    *HEAD,
    *(
        "change",
        "rise",
        "mild_change",
        "mild_rise",
        "change_2",
        "rise_2",
        "mild_change_2",
        "change_3",
        "rise_3",
    ),
    *("change_4", "above_days", "above_week", "above_month", "mild_above", "high", "high_squared"),
    *("above_week_low", "above_low", "quickflow", "jolt", "unrest"),
)

# Places in the state.
_STEP, _SEEN, _VARIANCE, _LOW, _LEVELS, _STEPS, _VALUES = 0, 1, 2, 3, 4, 8, 10
_KEPT = 7


def start(values: FloatArray, period: int, step: float) -> FloatArray:
    state = np.full(_VALUES + _KEPT, values[0])
    state[:_LOW], state[_STEPS:_VALUES] = (step, 0, (5 * step) ** 2), 1
    return state


@kernel
def _mild(change: float) -> float:
    return change / math.sqrt(1 + change * change / 4)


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
    """See `Walk`. A gap is bridged by the last value, and what changed across it is spread over the days.

    The memory holds how long each day had been without a reading.
    """
    step = s[_STEP]
    for i in range(len(values)):
        last = s[_VALUES]
        value = last if math.isnan(values[i]) else values[i]
        for k in range(_KEPT - 1, 0, -1):
            s[_VALUES + k] = s[_VALUES + k - 1]
        s[_VALUES] = value
        if observed:
            t = position + i
            memory[t] = (memory[t - 1] if t else 0.0) + 1 if math.isnan(values[i]) else 0.0
            gap = memory[t - 1] if t and not memory[t] else 0.0
            for k in range(1, min(int(gap) + 1, _KEPT)):
                s[_VALUES + k] = value + (last - value) * k / (gap + 1)
        s[_SEEN] += 1
        young = 1 / (s[_SEEN] + 1)
        s[_VARIANCE] += max(0.002, young) * ((value - s[_LEVELS + 3]) ** 2 - s[_VARIANCE])
        s[_LOW] = min(value, s[_LOW] + 0.04 * (value - s[_LOW]))
        for k in range(4):
            s[_LEVELS + k] += max(LEVEL_RATES[k], young) * (value - s[_LEVELS + k])
        if not math.isnan(values[i]):
            for k in range(2):
                s[_STEPS + k] += STEP_RATES[k] * (abs(value - s[_VALUES + 1]) / step - s[_STEPS + k])

        row = i - len(values) + len(rows)
        if row >= 0:
            _describe(s, rows[row])


@kernel
def _describe(s: FloatArray, row: FloatArray) -> None:
    step, value = s[_STEP], s[_VALUES]
    change, change_2 = (value - s[_VALUES + 1]) / step, (s[_VALUES + 1] - s[_VALUES + 2]) / step
    change_3, change_4 = (s[_VALUES + 2] - s[_VALUES + 3]) / step, (s[_VALUES + 3] - s[_VALUES + 4]) / step
    above_week, above_week_low = (value - s[_LEVELS + 1]) / step, 0.0
    for k in range(1, _KEPT):
        above_week_low = max(above_week_low, (value - s[_VALUES + k]) / step)
    high = min(max((value - s[_LEVELS + 3]) / (math.sqrt(s[_VARIANCE]) + step), -5.0), 5.0)
    signals = (
        value, step, 0.0, 0.0,
        change, max(change, 0.0), _mild(change), max(_mild(change), 0.0),
        change_2, max(change_2, 0.0), _mild(change_2), change_3, max(change_3, 0.0), change_4,
        (value - s[_LEVELS]) / step, above_week, (value - s[_LEVELS + 2]) / step, _mild(above_week / 3),
        high, high * high, above_week_low, (value - s[_LOW]) / step, 1 - math.exp(-above_week_low / 5),
        math.log(s[_STEPS] + 0.05), math.log(s[_STEPS + 1] + 0.05),
    )  # fmt: skip
    for k in range(len(signals)):
        row[k] = signals[k]


_DEPTH = "rain.depth rain.last_depth"

FLOW = View(
    name="flow",
    words="the rise and recession of the last days",
    cycle="season",
    signals=SIGNALS,
    start=start,
    walk=walk,
    terms=(
        Terms("recent", "change rise", "one", 0.3),
        Terms("recent", "one mild_change mild_rise change_2 rise_2 mild_change_2", "one", 0.2),
        Terms("recent", "change_3 rise_3 change_4 high high_squared", "one", 0.05),
        Terms("recent", "above_days above_week above_month above_week_low above_low", "one", 0.03),
        Terms("recent", "quickflow", "one mild_change", 0.4),
        Terms("recent", "change rise change_2 rise_2 above_low above_week_low", "high", 0.05),
        Terms("recent", "change rise", "jolt unrest quickflow", 0.05),
        Terms("recent", "mild_rise", "mild_rise mild_change_2", 0.15),
        Terms("recent", "jolt", "one mild_change", 0.1),
        Terms("calendar", f"{YEAR} {HALF_YEAR}", "one", 0.03),
        Terms("calendar", YEAR, "mild_change rise", 0.04),
        Terms("calendar", "week_cos week_sin rest after_rest", "one", 0.02),
        Terms("weather", f"{_DEPTH} rain.earlier", "one", 0.5),
        Terms("weather", "rain.today rain.yesterday rain.heavy rain.last_heavy", "one", 0.3),
        Terms("weather", _DEPTH, "high quickflow", 0.2),
        Terms("weather", _DEPTH, "rain.month rain.week soil.season soil.cold", 0.5),
        Terms("weather", "rain.today", "rain.yesterday", 0.5),
        Terms("weather", "level.today level.change level.last_change level.last_anomaly", "one", 0.1),
        Terms("weather", "rain.month rain.week", "one", 0.1),
        Terms("weather", "soil.melt soil.last_melt", "one", 0.3),
    ),
    inputs={
        **{"mild_change": 0.6, "mild_change_2": 0.3, "mild_above": 0.2, "high": 0.4, "quickflow": 1.0},
        **{"jolt": 0.3, "year_cos": 0.3, "year_sin": 0.3},
        **{
            "rain.today": 0.7,
            "rain.yesterday": 0.7,
            "rain.earlier": 0.3,
            "rain.month": 0.5,
            "level.today": 0.4,
        },
    },
    bend=1.2,
    unrest=f"jolt unrest mild_change mild_rise high quickflow {YEAR} rain.today rain.yesterday level.today",
    powers=(0.0, 0.4, 1.0),
    softness=0.3,
    rounds=3,
    momentum=0.4,
    carry=1.0,
    warm_up=7,
    least_readings=28,
)
