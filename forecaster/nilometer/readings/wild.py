"""Raw readings that no flow gave: error codes, and single readings far above all others."""

from functools import partial

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S
from nilometer.readings.dated import DAILY_STEP_S
from nilometer.readings.flags import Flag
from nilometer.readings.metering import (
    FEWEST_READINGS,
    HOUR_S,
    MOST,
    PLAUSIBLE,
    WEEK_S,
    WILD,
    YEAR_S,
    Metering,
)
from nilometer.readings.tidy import Tidy

_CODES = np.array(
    [10**digits - tail for digits in range(3, 13) for tail in (1, 0.1, 0.01)]
    + [10**digits // 9 * digit for digits in range(4, 10) for digit in (7, 8)]
    + [(2**bits - tail) / 10**places for bits in (15, 16) for tail in (0, 1) for places in (0, 1)]
    + [(2**bits - tail) / 10**places for bits in (31, 32) for tail in (0, 1) for places in range(4)]
)
"""A display full of one digit, and the ends of the integer types as a logger scales them, with either sign."""
_NEGATIVE_CODES = (-99, -99.9, -99.99, -777, -888)
_LARGE_CODE = 999_999_999
"""From here on, even a register is not taken to have counted its way to a code."""
_TURNDOWN = 100
"""A meter's largest flow over its least, so a pump may start by this much."""
_COMMON = 0.9
"""A size that a tenth of the readings reach is no accident."""


def without_wild(readings: Tidy, metering: Metering) -> Tidy:
    """Whole days' values are left to screening, which knows the seasons."""
    times_s, values, _ = readings
    if metering.kind == "counter":
        # A register may pass through any small number, and rest on it.
        large = values >= _LARGE_CODE
        return _drop(readings, large & np.isin(values, _CODES)) if large.any() else readings
    steps = times_s[1:] - times_s[:-1]
    if len(steps) < FEWEST_READINGS or steps.min() >= DAILY_STEP_S:
        return readings
    sizes = np.abs(values)
    if (largest := sizes.max()) <= WILD * values.min() and largest < _CODES.min():
        return readings
    subdaily = np.minimum(np.append(steps, steps[-1]), np.append(steps[0], steps)) < DAILY_STEP_S
    wild = _codes(values) & subdaily
    # Rain, and loads that are noted as they come, are erratic by nature.
    erratic = metering.kind == "total" and (metering.weather or metering.reports == "on_change")
    if metering.screened and not erratic:
        for find in (_twins, partial(_spikes, totals=metering.kind == "total")):
            if len(known := np.flatnonzero(~np.isnan(sizes) & ~wild)) > FEWEST_READINGS:
                wild[known[find(times_s[known], values[known])]] = True
        wild &= subdaily
    return _drop(readings, wild) if wild.any() else readings


def _drop(readings: Tidy, wild: BoolArray) -> Tidy:
    times_s, values, flags = readings
    return Tidy(times_s, np.where(wild, np.nan, values), flags | wild * np.uint16(Flag.WILD))


def _neighbours(sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """At either end, the one neighbour serves twice."""
    return np.append(sizes[1], sizes[:-1]), np.append(sizes[1:], sizes[-2])


def _codes(values: FloatArray) -> BoolArray:
    """A flow may pass through such a number, but does not leap to it or stay on it."""
    sizes = np.abs(values)
    found: BoolArray = (sizes >= _CODES.min()) | (values <= max(_NEGATIVE_CODES))
    if found.any():
        found[found] = np.isin(sizes[found], _CODES) | np.isin(values[found], _NEGATIVE_CODES)
        before, after = _neighbours(sizes)
        found &= ~(sizes <= 2 * np.fmax(before, after)) | (sizes == before) | (sizes == after)
    return found


def _twins(times_s: IntArray, values: FloatArray) -> list[int]:
    """A wild value that keeps coming will come twice running by chance, and must not pass for a flow that lasts."""
    sizes = np.abs(values)
    before, after = _neighbours(sizes)
    leaps, found = (sizes > _TURNDOWN * before) & (before > 0), list[int]()
    for one in np.flatnonzero(leaps & (sizes == after)).tolist():
        week = slice(times_s.searchsorted(times_s[one] - WEEK_S), one)
        same = values[week] == values[one]
        if np.count_nonzero(same & leaps[week] & (sizes[week] != after[week])) > MOST * max(same.sum(), 1):
            stop = one + int(np.append(values[one : one + FEWEST_READINGS] != values[one], True).argmax())
            found += range(one + 1, stop)
    # The first of each is left to stand alone.
    return found


def _spikes(times_s: IntArray, values: FloatArray, *, totals: bool) -> list[int]:
    """A flood recedes and a pump runs on, so neither stands alone above both its neighbours."""
    sizes = np.abs(values)
    before, after = _neighbours(sizes)
    backward = (values < 0) & (np.minimum(*_neighbours(values)) > 0)
    alone = sizes > np.where(backward, PLAUSIBLE, WILD) * np.maximum(before, after)
    # The newest reading may be the first of a run.
    alone[-1] &= sizes[-1] > WILD**2 * before[-1]
    lasting, found = np.minimum(sizes, after), []
    flowed = np.flatnonzero(lasting[:-1]) if alone.any() else times_s[:0]
    for one in np.flatnonzero(alone).tolist():
        size, low = sizes[one], times_s.searchsorted(_week_of_flow_s(times_s, flowed, one))
        week = slice(low, min(one + FEWEST_READINGS, len(sizes) - 1))
        others = np.delete(sizes[low : week.stop + 1], one - low)
        if not (level := lasting[week].max(initial=0)):
            continue
        if len(others := others[others > 0]) > WILD:
            level = max(level, np.quantile(others, _COMMON, method="lower"))
        # Out of a standstill, or after an uneven wait, a real reading can be far above its neighbours.
        steps = np.diff(times_s[max(one - 2, 0) : one + 3])
        amid_flow = before[one] and after[one] and (not totals or steps.max() <= 2 * steps.min())
        if size > (2 if amid_flow else WILD) * level and not (
            size < WILD**2 * level and _daily(times_s, sizes, one)
        ):
            found.append(one)
    return found


def looks_back_to_s(readings: Tidy, from_s: int) -> int:
    """The earliest instant that bears on whether lone readings since `from_s` are wild."""
    times_s, values, _ = readings.take(~np.isnan(readings.values))
    if len(values) < 2:
        return from_s
    flowing = values != 0
    if len(
        lone := np.flatnonzero(
            flowing[1:] & ~flowing[:-1] & ~np.append(flowing[2:], True) & (times_s[1:] >= from_s)
        )
    ):
        return _week_of_flow_s(times_s, np.flatnonzero(flowing[:-1] & flowing[1:]), int(lone[0]) + 1)
    return from_s


def _week_of_flow_s(times_s: IntArray, flowed: IntArray, one: int) -> int:
    """The start of the last week in which the flow lasted for two readings, within a year before a reading."""
    earlier, oldest_s = flowed[: flowed.searchsorted(one)], int(times_s[one]) - YEAR_S
    return max(int(times_s[earlier[-1]]) - WEEK_S, oldest_s) if len(earlier) else oldest_s


def _daily(times_s: IntArray, sizes: FloatArray, one: int) -> bool:
    """Whether the like came at that hour on both days before, as when a filter is washed."""
    # Where the readings only just begin, the days after must serve.
    way = -1 if times_s[one] - 2 * DAY_S >= times_s[0] else 1
    for days in (way, 2 * way):
        low, high = times_s.searchsorted(times_s[one] + days * DAY_S + np.array([-HOUR_S, HOUR_S + 1]))
        if not (2 * sizes[low:high] >= sizes[one]).any():
            return False
    return True
