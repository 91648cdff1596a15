"""Meters that die, and give noise near zero. Exact zeros are left alone: pumps stand idle, and plants stop."""

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import Period
from nilometer.screening.measures import (
    LEAST_RUNNING,
    goes_on,
    lasting,
    median,
    nearby,
    recurs_yearly,
    typical,
)

NOISE = 0.02
"""Noise is typically under this share of the flow before it: below the range of a flow meter sized for that."""

NOISE_PEAKS = 5 * NOISE
"""A reading above this share ends the noise."""

HABITUAL_SPELLS = 3
"""A meter that has come back from noise this often gives it whenever nothing flows."""


def find_dead(values: FloatArray, at: IntArray, period: Period) -> BoolArray:
    """Mark the spells of noise that are new to this meter. `values` has no gaps, and is in one unit."""
    sizes, dead = np.abs(values), np.zeros(len(values), np.bool_)
    spells = _noisy_spells(sizes, period)
    for first, stop, level in spells if len(spells) <= HABITUAL_SPELLS else ():
        # A zone may be shut each winter, and may have been so when its record began.
        shut = np.flatnonzero((sizes > 0) & (sizes < NOISE_PEAKS * level))
        shut = shut[(shut < first) | (shut >= stop)]
        known = len(shut) >= lasting(period)
        seasonal = known and (shut[0] < nearby(period) or recurs_yearly(int(at[first]), at[shut], period))
        # A small flow that behaves as the large one did is real, or in a unit that was not recognised.
        real = sizes[first:stop].mean() > NOISE**2 * level and goes_on(values[:first], values[first:stop])
        dead[first:stop] = stop - first >= lasting(period) and not (seasonal or real)
    return dead


def first_stop(values: FloatArray, period: Period) -> int | None:
    """Where the closing zeros begin, if they last, came abruptly and are the first. `values` has no gaps."""
    first, near = int(np.flatnonzero(values).max(initial=-1)) + 1, nearby(period)
    flows = np.abs(values[:first])
    if (
        len(values) - first < lasting(period)
        or first <= near
        or np.count_nonzero(flows == 0) >= lasting(period)
    ):
        return None
    # The period in which it stops may have any value.
    return first if flows[-near - 1 : -1].min() > NOISE_PEAKS * typical(flows) else None


def _noisy_spells(sizes: FloatArray, period: Period) -> list[tuple[int, int, float]]:
    """Each spell of noise that the series fell into abruptly, as no river does: first, stop, and the flow before."""
    near, stop = nearby(period), 0
    flowing = np.flatnonzero(sizes)
    flows, spells = sizes[flowing], []
    # The period in which the meter dies may have any value, so the fall is measured from the one before.
    falls = np.flatnonzero(flows[2:] < NOISE_PEAKS * flows[:-2]) + 2
    if not len(falls := falls[falls >= near]):
        return []
    lows = np.sort(flows[falls[:, None] - np.arange(1, near + 1)])[:, 1]
    abrupt = flows[falls] < NOISE_PEAKS * lows
    for i, low in zip(falls[abrupt].tolist(), lows[abrupt].tolist(), strict=True):
        if (first := int(flowing[i - 1]) + 1) < stop:
            continue
        level = min(low, typical(flows[:i]))  # The ebb of a flood is no fall from the usual flow.
        above = sizes[first:] >= NOISE_PEAKS * level
        # One stray reading does not revive a meter, unless it is the newest.
        above[1:-1] &= above[2:] | (sizes[first + 1 : -1] > level / 2)
        stop = first + int(above.argmax()) if above.any() else len(sizes)
        noise = sizes[first:stop][sizes[first:stop] > 0]
        enough = len(noise) >= max(LEAST_RUNNING * (stop - first), min(stop - first, 2), 1)
        draining = len(noise) > 2 and bool((noise[1:] < noise[:-1]).all())
        if enough and not draining and median(noise) < NOISE * level:
            spells.append((first, stop, level))
    return spells
