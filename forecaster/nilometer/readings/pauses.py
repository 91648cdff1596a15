"""What the readings on either side of a meter's pauses say about them.

Each function takes the intervals between some readings, and the readings' values, which are one more.
"""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S
from nilometer.readings.metering import HOUR_S

LATE = 1.5
"""A regular meter has missed a reading once it is this many spacings since the last."""

_GRIDS_S = [60 * minutes for minutes in (720, 480, 360, 240, 180, 120, 60, 30, 20, 15, 10, 5)]


class Runs(NamedTuple):
    """Readings that come in runs with pauses between, none of them zero: a pump's, or a failing logger's."""

    spacing_s: float
    on_a_grid: bool
    long_pause_s: float
    """The third-longest, since an outage or two may be among them."""
    paused_share: float
    steady: bool
    """Whether the flow is much the same throughout, as a pump's is and demand is not."""
    tapered: bool
    """Whether runs begin and end with part of an interval's flow, which a failing logger cannot cause."""


def ranked(ordered: IntArray, share: float) -> float:
    return float(ordered[int(share * (len(ordered) - 1))])


def runs(steps: IntArray, ordered: IntArray, values: FloatArray) -> Runs | None:
    """None unless pauses come again and again, and stand well apart from the other intervals."""
    spacing = ranked(ordered, 0.25)
    pauses = steps > 2.5 * spacing
    # Chance loses one reading more often than it loses several.
    on_a_grid = 4 * np.count_nonzero(pauses) > 3 * np.count_nonzero(steps > 1.2 * spacing)
    on_a_grid &= ranked(ordered, 0.1) > 0.8 * spacing
    if not on_a_grid:
        pauses = steps > 6 * ranked(ordered, 0.75)
    between = np.flatnonzero(pauses[1:-1] & ~pauses[:-2] & ~pauses[2:]) + 1
    if spacing > 1.1 * HOUR_S or len(between) < max(3, pauses.sum() / 2) or (values <= 0).any():
        return None
    inner = values[1:-1][~pauses[:-1] & ~pauses[1:] & ~np.isnan(values[1:-1])]
    low, high = np.quantile(inner, (0.1, 0.9)) if len(inner) else (1, 1)
    outer, next_in = (np.nansum(values[between + np.array([ends]).T], axis=1) for ends in ((0, 1), (-1, 2)))
    long_pause_s = float(ordered[-3])
    lengths = np.minimum(steps, long_pause_s)
    return Runs(
        spacing,
        bool(on_a_grid),
        long_pause_s,
        float(lengths[pauses].sum() / lengths.sum()),
        steady=bool(low > 0.8 * high),
        tapered=bool((outer < 0.8 * next_in).all()),
    )


def slow_share(steps: IntArray, spacing_s: float) -> float:
    """The share of the time spent in a slower rhythm, as by a logger that speeds up only during events."""
    alike = (np.abs(np.diff(steps)) <= 0.1 * steps[1:]) & (steps[1:] > LATE * spacing_s)
    return float(steps[1:-1][alike[1:] & alike[:-1]].sum() / max(steps.sum(), 1))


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
    # An outage or two may be among the waits.
    lengths = np.minimum(steps, np.sort(steps[waits])[-min(3, waits.sum())])
    least = max(LATE, 0.5 * lengths[waits].mean() / lengths[~waits].mean())
    sizes = np.nan_to_num(amounts)
    # Among few readings, the waits may fall on the busy hours by chance.
    return any(
        side[waits].mean() > least * side[~waits].mean()
        and (len(steps) >= 60 or np.std(side / lengths) * lengths.mean() < np.std(side))
        for side in (sizes[:-1], sizes[1:])
    )


def grid_with_losses_s(steps: IntArray, ordered: IntArray, amounts: FloatArray) -> float | None:
    """The spacing of a regular meter that has lost totals: they keep to a grid, and are no larger after a wait.

    A grid of under five minutes must show in many intervals, since events are often noted to the minute.
    """
    common, least = ranked(ordered, 0.15), ranked(ordered, 0.07)
    for grid in (
        common,
        *(grid for grid in _GRIDS_S if grid < common),
        60 * round(least / 60) or least,
        least,
    ):
        multiples = steps / grid
        if np.mean((np.abs(multiples - np.round(multiples)) < 0.1) & (multiples > 0.5)) >= 0.9:
            lossy = (multiples > LATE).any() and not makes_up(steps, common, amounts)
            # A slower rhythm that was there a week ago is a logger's own, whatever its amounts.
            oldest_day = steps[: np.cumsum(steps).searchsorted(DAY_S)]
            two_speeds = lossy and min(slow_share(steps, grid), slow_share(oldest_day, grid)) >= 0.25
            return grid if lossy and not two_speeds else None
    return None
