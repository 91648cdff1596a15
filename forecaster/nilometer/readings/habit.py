"""How a meter usually reports, which decides whether a silence is a steady value or a gap.

A habit is learnt from a bounded stretch of readings around one day, so it follows a meter that changes, and
a short read arrives at the same habit as a long one.
"""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.periods import DAY_S
from nilometer.readings import pauses
from nilometer.readings.metering import HOUR_S, REACH_S, WEEK_S, Metering
from nilometer.readings.pauses import LATE

FEWEST_READINGS = 4
"""A habit rests on at least this many earlier readings, however sparse they are."""

MAJORITY = 0.6
LONGEST_IDLE_S = REACH_S - 30 * DAY_S


class Habit(NamedTuple):
    spacing_s: float
    regular: bool
    holds_s: float
    """The longest silence through which a reading still stands."""
    idles: bool = False
    """Whether it falls silent on purpose after reporting zero."""
    rests_s: float = 0
    """The longest silence that means no flow, whatever the reading before it."""
    strict: bool = False
    """Whether even a short gap voids a day, since the pump may have stood still in it."""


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
    if metering.silence_is_zero and metering.kind == "rate":
        spacing = min(spacing, pauses.ranked(ordered, 0.5))
        return Habit(spacing, False, LATE * spacing, rests_s=metering.longest_gap_s or LONGEST_IDLE_S)
    if metering.reports == "on_change":
        return Habit(spacing, False, metering.longest_gap_s or WEEK_S, idles=True)
    if metering.reports == "auto" and (pump := _pump(steps, ordered, values, metering)):
        return pump
    totals = metering.kind == "total"
    if totals and (grid := pauses.grid_with_losses_s(steps, ordered, values)):
        spacing, regular = min(spacing, grid), True
    if metering.reports == "regularly":
        return Habit(spacing, True, LATE * spacing)

    repeats = values[1:] == values[:-1]
    zeros = values[:-1] == 0
    silent_zeros = int(np.count_nonzero(zeros & (steps > LATE * spacing)))
    idles = not (repeats & zeros).any() and (not regular or silent_zeros >= 2)
    if not regular:
        # A silence that keeps coming back is a habit and not a fault.
        return Habit(spacing, False, metering.longest_gap_s or min(3 * _longest(ordered, 3), WEEK_S), idles)
    # A meter that keeps time has to show its silence daily, and give some reason to believe in it.
    daily_silence = _longest(ordered, 6)
    if daily_silence <= LATE * spacing or (totals and grid):
        return Habit(spacing, True, LATE * spacing, idles)
    two_speeds = pauses.slow_share(steps, spacing) >= 0.25 and pauses.slow_share(own_steps, spacing) > 0
    if two_speeds or (totals and daily_silence < 0.75 * DAY_S and pauses.makes_up(steps, spacing, values)):
        return Habit(spacing, False, metering.longest_gap_s or LATE * daily_silence, idles)
    if not totals and pauses.drops_repeats(values):
        return Habit(spacing, False, metering.longest_gap_s or min(3 * daily_silence, WEEK_S), idles)
    # A rate changes little in a few hours, or over the night of a gauge that is read three times a day.
    bridged = 0 if totals else min(1.1 * daily_silence, max(3 * HOUR_S, 4 * spacing))
    return Habit(spacing, True, max(LATE * spacing, bridged), idles)


def _pump(steps: IntArray, ordered: IntArray, values: FloatArray, metering: Metering) -> Habit | None:
    """The habit of what may be a pump that is logged only while it runs. Its flow must not fill its pauses."""
    runs = pauses.runs(steps, ordered, values) if metering.kind in ("rate", "total") else None
    if runs is None or runs.paused_share < 0.05 or pauses.drops_repeats(values):
        return None
    regular = Habit(runs.spacing_s, True, LATE * runs.spacing_s)
    if not runs.on_a_grid:
        doubtful = runs.steady and metering.kind == "rate" and runs.paused_share > 0.2
        return (
            Habit(runs.spacing_s, False, 6 * pauses.ranked(ordered, 0.75), strict=True) if doubtful else None
        )
    if metering.kind == "total" and pauses.makes_up(steps, runs.spacing_s, values):
        return None
    if runs.steady and runs.tapered:
        return regular._replace(rests_s=metering.longest_gap_s or LATE * runs.long_pause_s, strict=True)
    if runs.steady:
        return regular._replace(strict=metering.longest_gap_s is None)
    return regular if runs.paused_share > 1 - metering.min_coverage else None


def _longest(ordered: IntArray, place: int) -> float:
    return float(ordered[-min(place, len(ordered))])


def _rhythm(ordered: IntArray, share: float = MAJORITY) -> tuple[float, bool]:
    """The median interval, and whether `share` of all are within a tenth of it."""
    median = pauses.ranked(ordered, 0.5)
    alike = ordered.searchsorted(1.1 * median, "right") - ordered.searchsorted(0.9 * median)
    return median, bool(alike >= share * len(ordered))
