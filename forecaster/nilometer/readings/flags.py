"""What was wrong with a period's raw readings, or done about it."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

FlagArray = NDArray[np.uint16]


class Flag(IntFlag):
    NO_VALUE = 1
    DUPLICATE = 2
    CONFLICT = 4
    OVERLAP = 8
    PARTIAL = 16
    ESTIMATED = 32
    ROLLOVER = 64
    JUMP = 128
    GLITCH = 256
    SPREAD = 512

    @property
    def words(self) -> str:
        return "; ".join(_WORDS[flag] for flag in self)


_WORDS = {
    Flag.NO_VALUE: "a reading is empty, text or a sentinel",
    Flag.DUPLICATE: "a repeated reading counts once",
    Flag.CONFLICT: "readings for the same time disagree",
    Flag.OVERLAP: "several tag sets report at the same times",
    Flag.PARTIAL: "only partly covered",
    Flag.ESTIMATED: "a short gap is filled at the period's mean",
    Flag.ROLLOVER: "the register rolled over",
    Flag.JUMP: "the register jumped, as when a meter is replaced",
    Flag.GLITCH: "a register reading out of line is ignored",
    Flag.SPREAD: "spread evenly between two reads",
}
