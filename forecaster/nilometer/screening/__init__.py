"""Find the values that a model should neither learn from nor start from. Nothing is altered."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.periods import Period
from nilometer.screening.rules import Cause, Rules, UnitChange, is_sentinel, scales

__all__ = ["Cause", "Rules", "UnitChange", "Verdict", "examine", "is_sentinel", "scales", "screen"]


class Verdict(NamedTuple):
    causes: NDArray[np.uint8]
    """A `Cause` for each period."""
    unit_changes: tuple[UnitChange, ...]


def screen(values: FloatArray, start: int, period: Period, rules: Rules) -> NDArray[np.uint8]:
    """A `Cause` for each of the periods from `start` on, as known at the end of `values`."""
    return examine(values, start, period, rules).causes


def examine(values: FloatArray, start: int, period: Period, rules: Rules) -> Verdict:
    """As `screen`, and where the unit changes."""
    causes = np.zeros(len(values), np.uint8)
    if rules.lowest is not None:
        causes[values < rules.lowest] = Cause.TOO_LOW.value
    if rules.highest is not None:
        causes[values > rules.highest] = Cause.TOO_HIGH.value
    if np.count_nonzero(sentinels := is_sentinel(values)):
        causes[sentinels] = Cause.SENTINEL.value
    for first, last in rules.excluded:
        causes[max(first - start, 0) : max(last + 1 - start, 0)] = Cause.EXCLUDED.value
    if rules.excluded:
        causes[np.isnan(values)] = Cause.SOUND.value
    if not rules.automatic:
        return Verdict(causes, ())
    # Imported here so that the rules can be used without loading Numba.
    from nilometer.screening.automatic import judge

    signed = rules.lowest is not None and rules.lowest < 0
    changes = judge(np.asarray(values, np.float64), causes, period, signed=signed)
    return Verdict(causes, tuple(UnitChange(start + first, factor) for first, factor in changes))
