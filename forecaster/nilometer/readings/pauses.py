"""What the readings on either side of a meter's pauses say about them.

Each function takes the intervals between some readings, and the readings' values, which are one more.
"""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S
from nilometer.readings.metering import ALIKE, HOUR_S, LATE, MOST, PLAUSIBLE

_APART = 2.5
"""Longer than one lost reading makes an interval."""
_HARMLESS = 0.05
"""Pauses that take less of the time cannot move a day's value far."""


class Runs(NamedTuple):
    """Readings that come in runs with pauses between: a pump's, or a failing logger's."""

    spacing_s: float
    holds_s: float
    """Any longer interval is a pause."""
    on_a_grid: bool
    tapered: bool
    """Whether a steady flow begins and ends with part of an interval's, which a failing logger cannot cause."""


def ranked(ordered: IntArray, share: float) -> float:
    return float(ordered[int(share * (len(ordered) - 1))])


def recurring(ordered: IntArray, times: int = PLAUSIBLE) -> float:
    """The longest interval that keeps coming back, and so is no outage."""
    return float(ordered[-min(times, len(ordered))])


def _keeps_time(ordered: IntArray) -> bool:
    """Most meters do, and so have neither pauses nor losses to look for."""
    return bool(ordered[-1] <= (1 + ALIKE / 2) * ordered[0])


def uneven_limit_s(ordered: IntArray) -> float:
    """Where an uneven logger's own intervals end: at a leap in their lengths, or beyond the reach of chance."""
    upper = ordered[len(ordered) // 2 : 1 - PLAUSIBLE]
    before_leaps = upper[:-1][upper[1:] > _APART * upper[:-1]]
    return float(min([_APART**2 * ranked(ordered, 0.75), *LATE * before_leaps]))


def runs(steps: IntArray, ordered: IntArray, values: FloatArray) -> Runs | None:
    """None unless pauses come again and again, stand well apart from the other intervals, and no zero explains them."""
    if _keeps_time(ordered):
        return None
    spacing = ranked(ordered, 0.25)
    # Chance loses one reading more often than it loses several.
    on_a_grid = np.count_nonzero(steps > _APART * spacing) > 0.75 * np.count_nonzero(
        steps > (1 + 2 * ALIKE) * spacing
    )
    on_a_grid &= ranked(ordered, ALIKE) > MOST * spacing
    holds_s = _APART * spacing if on_a_grid else uneven_limit_s(ordered)
    pauses = steps > holds_s
    between = np.flatnonzero(pauses[1:-1] & ~pauses[:-2] & ~pauses[2:]) + 1
    if spacing > PLAUSIBLE * HOUR_S or len(between) < max(PLAUSIBLE, pauses.sum() / 2):
        return None
    lengths = np.minimum(steps, recurring(ordered))
    share = lengths[pauses].sum() / lengths.sum()
    stops = np.mean((values[between] <= 0) | (values[between + 1] <= 0)) >= 0.25
    if share < _HARMLESS or stops or (share < 0.5 and drops_repeats(values)):
        return None
    inner = values[1:-1][~pauses[:-1] & ~pauses[1:] & ~np.isnan(values[1:-1])]
    low, high = np.quantile(inner, (ALIKE, 1 - ALIKE)) if len(inner) else (1, 1)
    outer, next_in = (np.nansum(values[between + np.array([ends]).T], axis=1) for ends in ((0, 1), (-1, 2)))
    tapered = on_a_grid and low > MOST * high and (outer < MOST * next_in).all()
    return Runs(spacing, LATE * spacing if on_a_grid else holds_s, bool(on_a_grid), bool(tapered))


def two_speeds(steps: IntArray, spacing_s: float, least: float = 0.25) -> bool:
    """Whether over `least` of the time passes in a slower rhythm, as for a logger that speeds up during events."""
    alike = (np.abs(np.diff(steps)) <= ALIKE * steps[1:]) & (steps[1:] > LATE * spacing_s)
    return bool(steps[1:-1][alike[1:] & alike[:-1]].sum() > least * steps.sum())


def drops_repeats(values: FloatArray) -> bool:
    """Whether the same few values keep coming, yet never twice running, as from a meter with a dead band."""
    if (values[1:] == values[:-1]).any():
        return False
    known = values[~np.isnan(values)]
    return 2 * len(np.unique(known)) <= len(known)


def makes_up(steps: IntArray, spacing_s: float, amounts: FloatArray) -> bool:
    """Whether totals next to the long intervals are so much larger that they account for them."""
    waits: BoolArray = steps > LATE * spacing_s
    if waits.all() or not waits.any():
        return False
    lengths = np.minimum(steps, recurring(np.sort(steps[waits])))
    least = max(LATE, lengths[waits].mean() / lengths[~waits].mean() / 2)
    sizes = np.nan_to_num(amounts)
    # The waits may also fall on the busy hours by chance, and then a total's size does not follow its interval's.
    return any(
        side[waits].mean() > least * side[~waits].mean()
        and np.std(side / lengths) * lengths.mean() < np.std(side)
        for side in (sizes[:-1], sizes[1:])
    )


def grid_with_losses_s(steps: IntArray, ordered: IntArray, amounts: FloatArray) -> float | None:
    """The spacing of a regular meter that has lost totals: they keep to a grid, and are no larger after a wait."""
    if _keeps_time(ordered):
        return None
    common, least = ranked(ordered, 1 - MOST), ranked(ordered, ALIKE)
    # Events are often noted to the minute too, but heavy loss by chance leaves a longer tail of intervals.
    shared = 60 * int(np.gcd.reduce((steps + 30) // 60))
    by_chance = shared > 60 or ranked(ordered, 1 - ALIKE) > _APART * ranked(ordered, 0.5)
    # Zeros cannot show whether they make up for a wait, so the whole minutes are then no evidence of a grid.
    by_chance &= shared > 60 or int(np.count_nonzero(amounts)) >= MOST * len(amounts)
    for grid in (common, least, (by_chance and shared) or least):
        multiples = steps / grid
        if np.mean((np.abs(multiples - np.round(multiples)) < ALIKE) & (multiples > 0.5)) >= 1 - ALIKE:
            lossy = (multiples > LATE).any() and not makes_up(steps, common, amounts)
            # A slower rhythm that was there a week ago is a logger's own, whatever its amounts.
            oldest_day = steps[: np.cumsum(steps).searchsorted(DAY_S)]
            return grid if lossy and not (two_speeds(steps, grid) and two_speeds(oldest_day, grid)) else None
    return None
