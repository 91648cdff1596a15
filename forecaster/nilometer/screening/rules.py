"""Why a value can be left out, and what an operator may say about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray

SENTINELS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0, -9999999.0)
"""What loggers and agencies write for "no reading". No flow or weather reading plausibly equals one."""

OVERFLOW = 1e30
"""Beyond this lie only fill values, such as the largest 32-bit float."""


def is_sentinel(values: FloatArray) -> BoolArray:
    """Which values stand for "no reading"."""
    found: BoolArray = values >= OVERFLOW
    if np.count_nonzero(suspects := values <= SENTINELS[0]):
        low = values[suspects]
        found[suspects] = (low <= -OVERFLOW) | (low[:, None] == SENTINELS).any(axis=1)
    return found


class Cause(IntEnum):
    """What screening made of one period. A gap counts as sound: there is nothing to leave out."""

    SOUND = 0
    EXCLUDED = 1
    SENTINEL = 2
    TOO_LOW = 3
    TOO_HIGH = 4
    NEGATIVE = 5
    STUCK = 6
    SPIKE = 7
    DROP = 8
    DEAD = 9
    MIXED_UNITS = 10

    @property
    def words(self) -> str:
        return _WORDS[self]


_WORDS = {
    Cause.SOUND: "sound",
    Cause.EXCLUDED: "excluded by the operator",
    Cause.SENTINEL: "a code for no reading",
    Cause.TOO_LOW: "below the lowest allowed value",
    Cause.TOO_HIGH: "above the highest allowed value",
    Cause.NEGATIVE: "negative in a series that never is",
    Cause.STUCK: "stuck meter",
    Cause.SPIKE: "spike",
    Cause.DROP: "sudden drop",
    Cause.DEAD: "the meter looks dead",
    Cause.MIXED_UNITS: "partly in another unit",
}


class UnitChange(NamedTuple):
    first: int
    """The first period in the new unit."""
    factor: float
    """What brings an earlier value to that unit."""


def scales(changes: Iterable[UnitChange], at: IntArray) -> FloatArray:
    """What brings the values of these periods to the newest unit."""
    found = np.ones(len(at))
    for first, factor in changes:
        found[at < first] *= factor
    return found


@dataclass(frozen=True, slots=True)
class Rules:
    """An operator's limits, and ranges of period numbers to leave out, both ends included.

    Without `automatic`, nothing is judged from the series' own behaviour. With `idles`, a first stop is no news.
    """

    lowest: float | None = None
    highest: float | None = None
    excluded: tuple[tuple[int, int], ...] = ()
    automatic: bool = True
    idles: bool = False
