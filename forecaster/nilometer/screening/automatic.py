"""Faults that show against the series' own behaviour: first those that last, then those that pass."""

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.periods import YEARS, Period
from nilometer.screening.dead import NOISE_PEAKS, find_dead
from nilometer.screening.hourly import find_leaps, steps_for_good
from nilometer.screening.measures import TRICKLE, lasting, nearby, typical
from nilometer.screening.rules import Cause, UnitChange, scales
from nilometer.screening.spikes import WITNESSES, Marks, find_spikes
from nilometer.screening.stuck import find_stuck
from nilometer.screening.units import find_unit_changes, mixed_periods

FEWEST = 8
"""With fewer readings there is no behaviour to judge by."""

HABIT = 0.05
"""Zeros or negative values are the series' own once they make up this share of it, and number over two."""

SEASONS_SEEN = 5
"""A month's usual level is known after this many years."""


def judge(values: FloatArray, causes: NDArray[np.uint8], period: Period, *, signed: bool) -> list[UnitChange]:
    """Give a cause to the faulty ones among the values that have none yet. Periods count from the first."""
    at, raw, lowest, highest = _unjudged(values, causes)
    if len(at) < FEWEST:
        return []
    kept, changes = raw, []
    season, yearly = period.spans.season, period.durations.season == YEARS

    def leave_out(faulty: BoolArray, cause: Cause) -> None:
        nonlocal at, raw, kept
        if np.count_nonzero(faulty):
            causes[at[faulty]], sound = cause.value, ~faulty
            at, raw, kept = at[sound], raw[sound], kept[sound]

    # Most demand never varies this much, and is spared the search.
    if lowest < NOISE_PEAKS * highest and (not period.subdaily or steps_for_good(kept)):
        even = kept / _seasonal_factors(kept, at, season) if yearly else kept
        if changes := find_unit_changes(even, at, period):
            kept, even = kept * (scale := scales(changes, at)), even * scale
        mixed, dead = mixed_periods(even, at, changes, period), find_dead(even, at, period)
        leave_out(mixed, Cause.MIXED_UNITS)
        leave_out(dead[~mixed], Cause.DEAD)
    if lowest < 0 and not (signed := signed or _is_habit(kept < 0, nearby(period))):
        leave_out(kept < 0, Cause.NEGATIVE)
    stuck = np.zeros(len(at), np.bool_)
    find_stuck(raw, stuck)  # Only in its own unit does a value show how it was rounded.
    leave_out(stuck, Cause.STUCK)
    if period.subdaily:
        if len(kept) >= FEWEST:
            _blame(causes, at, find_leaps(kept, at, signed=signed and lowest < 0))
        return changes
    if lowest <= 0 and _is_habit(kept == 0, lasting(period)):
        # An idle pump or a dry river says nothing about the size of the flows between.
        leave_out(kept == 0, Cause.SOUND)
    if len(kept) < FEWEST or (size := typical(kept)) == 0:
        return changes

    levels = np.arcsinh(kept / size) if signed and lowest < 0 else np.log(kept + TRICKLE * size)
    if yearly and (usual := _medians_by_phase(levels, at, season, SEASONS_SEEN)) is not None:
        levels -= usual[at % season]
    _blame(causes, at, find_spikes(levels, at, period))
    return changes


@kernel
def _unjudged(values: FloatArray, causes: NDArray[np.uint8]) -> tuple[IntArray, FloatArray, float, float]:
    """The positions and values of the readings without a cause, and the lowest and the highest of them."""
    at, kept, count, lowest, highest = (
        np.empty(len(values), np.int64),
        np.empty(len(values)),
        0,
        np.inf,
        -np.inf,
    )
    for i in range(len(values)):
        value = values[i]
        if causes[i] == 0 and not np.isnan(value):
            at[count], kept[count], count = i, value, count + 1
            lowest, highest = min(lowest, value), max(highest, value)
    return at[:count], kept[:count], lowest, highest


@kernel
def _blame(causes: NDArray[np.uint8], at: IntArray, found: Marks) -> None:
    for i in range(len(found)):
        if found[i]:
            causes[at[i]] = Cause.SPIKE.value if found[i] > 0 else Cause.DROP.value


def _is_habit(marks: BoolArray, run: int) -> bool:
    """Whether the marked values are common, or have come `run` in a row."""
    return int(np.count_nonzero(marks)) > max(HABIT * len(marks), 2) or b"\1" * run in marks.tobytes()


def _seasonal_factors(values: FloatArray, at: IntArray, season: int) -> FloatArray | float:
    """Each reading's time of year as a factor. It rests on changes between neighbours, which a step does not upset."""
    pairs = np.flatnonzero((np.diff(at) == 1) & (values[1:] > 0) & (values[:-1] > 0)) + 1
    moves = _medians_by_phase(np.log(values[pairs]) - np.log(values[pairs - 1]), at[pairs], season, WITNESSES)
    return 1.0 if moves is None else np.exp(np.cumsum(moves - moves.mean()))[at % season]


def _medians_by_phase(levels: FloatArray, at: IntArray, season: int, fewest: int) -> FloatArray | None:
    """The median level at each time of year, once every one has been seen `fewest` times."""
    counts = np.bincount(at % season, minlength=season)
    if counts.min() < fewest:
        return None
    years = np.full((at[-1] // season + 1, season), np.inf)
    years.flat[at] = levels
    years.sort(axis=0)
    medians: FloatArray = years[counts // 2, np.arange(season)]
    return medians
