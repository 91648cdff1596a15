"""How the last hours and days have departed from the week's profile. Each result has a row for every hour."""

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.models.auto.smoothing import known, side_by_side
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.week_profile import Tracks

LEVEL_HOURS = (2.5, 6.0, 16.0, 48.0, 168.0, 336.0)
QUICK_HOURS, STEADY_HOURS, SWING_HOURS = (3.0, 12.0), (12.0, 72.0), (12.0, 48.0, 200.0)
"""The memories of the running means. The learners mix them, so only their range matters."""
LASTING_HOURS, LATELY_HOURS, LEAST_VARIANCE = ((2.0, 3), (6.0, 6), (24.0, 12)), 250.0, 0.02
"""A departure's memory and how much later it is looked for; and the regression that tells how much of it lasted."""


def levels_of(line: Timeline, tracks: Tracks) -> FloatArray:
    """Beside the slow level: the last two hours', robust running means, plain ones, and those of the steady hours."""
    robust, last = tracks.level + tracks.shift, line.filled(tracks.adjusted)
    steadiness = (tracks.typical / tracks.size) ** 2 + 0 * robust
    steady = line.running_means(steadiness * robust, STEADY_HOURS) / (
        line.running_means(steadiness, STEADY_HOURS) + 1e-12
    )
    earlier = last[line.back(np.arange(len(last)), 1)]
    means = line.running_means(robust, LEVEL_HOURS), line.running_means(tracks.adjusted, QUICK_HOURS)
    levels = side_by_side([last, earlier, *means, steady])
    return levels - tracks.level[:, None]


def swings_of(line: Timeline, tracks: Tracks) -> FloatArray:
    """By what share the day's profile has lately been too flat, over each memory; and the week's."""
    shapes = [(tracks.day, hours) for hours in SWING_HOURS] + [(tracks.kind + tracks.week, SWING_HOURS[-1])]
    return side_by_side(
        [
            line.decayed(tracks.shift * shape, hours)
            / (line.decayed(shape**2, hours) + tracks.typical**2 / 2)
            for shape, hours in shapes
        ]
    )


def lasting_of(line: Timeline, tracks: Tracks) -> FloatArray:
    """Recent departures, each times the share of such that has lately lasted, less the half that is usual."""
    shifts, columns = known(tracks.shift) / tracks.typical, []
    for memory, later in LASTING_HOURS:
        mean = line.decayed(shifts, memory)
        before = line.lagged(mean, later, 0.0)
        share = line.decayed(shifts * before, LATELY_HOURS) / (
            line.decayed(before**2, LATELY_HOURS) + LEAST_VARIANCE
        )
        columns.append((share - 0.5) * mean * tracks.typical)
    return side_by_side(columns)
