"""Faults that show against the series' own behaviour."""

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.periods import YEARS, Period
from nilometer.screening.rules import Cause
from nilometer.screening.spikes import find_spikes
from nilometer.screening.stuck import find_stuck

FEWEST = 8
"""With fewer readings there is no behaviour to judge by."""

HABIT = 0.05
"""Zeros or negative values are the series' own once they make up this share of it."""

SETTLED = 7
"""Negative values that last this many periods are a reversed flow."""

_SIZE_SAMPLES = 64


def _typical_size(values: FloatArray) -> float:
    sizes = np.abs(values[:: len(values) // _SIZE_SAMPLES + 1])
    sizes.sort()
    return float(sizes[len(sizes) // 2])


def _seasonal_medians(levels: FloatArray, at: IntArray, season: int) -> FloatArray | float:
    """The median level at each reading's time of year, once every one has been seen five times."""
    phases = at % season
    counts = np.bincount(phases, minlength=season)
    if counts.min() < 5:
        return 0.0
    years = np.full((at[-1] // season + 1, season), np.inf)
    years.flat[at] = levels
    years.sort(axis=0)
    medians: FloatArray = years[counts // 2, np.arange(season)][phases]
    return medians


def _lasts(marks: NDArray[np.bool_], periods: int) -> bool:
    return b"\1" * periods in marks.tobytes()


def judge(values: FloatArray, causes: NDArray[np.uint8], period: Period, *, signed: bool) -> None:
    """Give a cause to the faulty ones among the values that have none yet."""
    at = ((causes == 0) & (values == values)).nonzero()[0]
    if len(at) < FEWEST:
        return
    kept = values[at]
    lowest = kept.min()
    if lowest < 0 and not signed:
        negative = kept < 0
        signed = int(np.count_nonzero(negative)) > max(HABIT * len(kept), 2) or _lasts(negative, SETTLED)
        if not signed:
            causes[at[negative]] = Cause.NEGATIVE.value
            at, kept = at[~negative], kept[~negative]

    left_out = np.zeros(len(at), np.bool_)
    find_stuck(kept, left_out)
    causes[at[left_out]] = Cause.STUCK.value
    if lowest <= 0:
        # An idle pump or a dry river says nothing about the size of the flows between.
        zero = kept == 0
        if np.count_nonzero(zero) > max(HABIT * len(kept), 2) or _lasts(zero, 3):
            left_out |= zero
    if np.count_nonzero(left_out):
        at, kept = at[~left_out], kept[~left_out]
    size = _typical_size(kept) if len(kept) >= FEWEST else 0.0
    if size == 0:
        return

    # The offset keeps a trickle's last digit from counting as a jump.
    levels = np.arcsinh(kept / size) if signed and lowest < 0 else np.log(kept + 0.03 * size)
    if period.durations.season == YEARS:
        levels -= _seasonal_medians(levels, at, period.spans.season)
    found = find_spikes(levels, at, period.spans.season)
    if np.count_nonzero(found):
        causes[at[found > 0]] = Cause.SPIKE.value
        causes[at[found < 0]] = Cause.DROP.value
