"""How a meter usually reports, which decides whether a silence is a steady value or a gap.

A habit is learnt from a bounded stretch of readings around one day, so it follows a meter that changes, and
a short read arrives at the same habit as a long one.
"""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.readings.metering import DAY_S, HOUR_S, WEEK_S, Metering

FEWEST_READINGS = 4
"""A habit rests on at least this many earlier readings, however sparse they are."""

MAJORITY = 0.6
LATE = 1.5
"""A regular meter has missed a reading once it is this many spacings since the last."""


class Habit(NamedTuple):
    spacing_s: float
    regular: bool
    holds_s: float
    """The longest silence through which a reading still stands."""
    idles: bool
    """Whether it falls silent on purpose after reporting zero."""


def stretches(times_s: IntArray, edges_s: IntArray) -> tuple[IntArray, IntArray]:
    """For each period, the first and last reading that its habit is learnt from.

    That is the week up to the last reading before it, its own readings and the next one. Where the readings
    only just begin, it is their first week.
    """
    before = np.maximum(times_s.searchsorted(edges_s[:-1], "right") - 1, 0)
    lows = np.minimum(times_s.searchsorted(times_s[before] - WEEK_S), np.maximum(before - FEWEST_READINGS, 0))
    highs = times_s.searchsorted(np.maximum(edges_s[1:], times_s[lows] + WEEK_S))
    return lows, np.minimum(highs, len(times_s) - 1)


def learn(times_s: IntArray, values: FloatArray, own_steps: IntArray, metering: Metering) -> Habit:
    """The habit of two or more readings. `own_steps` are the intervals within the day in question."""
    steps = np.diff(times_s)
    ordered = np.sort(steps)
    spacing, regular = _rhythm(ordered)
    if len(own_steps) >= 5 and (own := _rhythm(np.sort(own_steps), 0.8))[1]:
        spacing, regular = own
    if metering.reports == "on_change":
        return Habit(spacing, False, metering.longest_gap_s or WEEK_S, True)
    grid, totals = _nth(ordered, len(ordered) // 10), metering.kind == "total"
    if not regular and totals and _loses_readings(steps, grid, values):
        spacing, regular = grid, True
    if metering.reports == "regularly":
        return Habit(spacing, True, LATE * spacing, False)

    repeats = values[1:] == values[:-1]
    zeros = values[:-1] == 0
    silent_zeros = int(np.count_nonzero(zeros & (steps > LATE * spacing)))
    idles = not (repeats & zeros).any() and (not regular or silent_zeros >= 2)
    if not regular:
        # A silence that keeps coming back is a habit and not a fault.
        return Habit(spacing, False, metering.longest_gap_s or min(3 * _nth(ordered, -3), WEEK_S), idles)
    # A meter that keeps time has to show its silence daily, and give some reason to believe in it.
    daily_silence = _nth(ordered, -6)
    if daily_silence <= LATE * spacing:
        return Habit(spacing, True, LATE * spacing, idles)
    two_speeds = _slow_share(steps, spacing) >= 0.25 and _slow_share(own_steps, spacing) > 0
    if two_speeds or (totals and daily_silence < 0.75 * DAY_S and _makes_up(steps, spacing, values)):
        return Habit(spacing, False, metering.longest_gap_s or LATE * daily_silence, idles)
    if not totals and _drops_repeats(values):
        return Habit(spacing, False, metering.longest_gap_s or min(3 * daily_silence, WEEK_S), idles)
    # A rate changes little in a few hours, or over the night of a gauge that is read three times a day.
    bridged = 0 if totals else min(1.1 * daily_silence, max(3 * HOUR_S, 4 * spacing))
    return Habit(spacing, True, max(LATE * spacing, bridged), idles)


def _nth(ordered: IntArray, place: int) -> float:
    return float(ordered[max(place, -len(ordered))])


def _rhythm(ordered: IntArray, share: float = MAJORITY) -> tuple[float, bool]:
    """The median interval, and whether `share` of all are within a tenth of it."""
    median = _nth(ordered, (len(ordered) - 1) // 2)
    alike = ordered.searchsorted(1.1 * median, "right") - ordered.searchsorted(0.9 * median)
    return median, bool(alike >= share * len(ordered))


def _slow_share(steps: IntArray, spacing_s: float) -> float:
    """The share of the time spent in a slower rhythm, as by a logger that speeds up only during events."""
    alike = (np.abs(np.diff(steps)) <= 0.1 * steps[1:]) & (steps[1:] > LATE * spacing_s)
    return float(steps[1:-1][alike[1:] & alike[:-1]].sum() / max(steps.sum(), 1))


def _drops_repeats(values: FloatArray) -> bool:
    """Whether the same few values keep coming, yet never twice running, as from a meter with a dead band."""
    if (values[1:] == values[:-1]).any():
        return False
    known = values[~np.isnan(values)]
    return 2 * len(np.unique(known)) <= len(known)


def _makes_up(steps: IntArray, spacing_s: float, amounts: FloatArray) -> bool:
    """Whether totals next to the long intervals are so much larger that they account for them."""
    waits = steps > LATE * spacing_s
    if waits.all() or not waits.any():
        return False
    least = max(LATE, 0.4 * steps[waits].mean() / spacing_s)
    sizes = np.nan_to_num(amounts)
    return any(side[waits].mean() > least * side[~waits].mean() for side in (sizes[:-1], sizes[1:]))


def _loses_readings(steps: IntArray, grid_s: float, amounts: FloatArray) -> bool:
    """Whether uneven totals are a regular meter's with many lost: on a grid, and no larger after a wait."""
    multiples = steps / grid_s
    on_grid = np.abs(multiples - np.round(multiples)) < 0.1
    lossy = on_grid.mean() >= 0.9 and 0 < (multiples > LATE).mean() <= 0.8
    return bool(lossy) and not _makes_up(steps, grid_s, amounts)
