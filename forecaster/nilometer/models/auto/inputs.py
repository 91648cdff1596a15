"""What a learner is given: named inputs, each with a statement of how it may act."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.smoothing import gathered, side_by_side

SLIGHT, MODERATE, STRONG = 0.06, 0.18, 0.5
"""How large a linear coefficient is likely to be before any data is seen, in typical errors."""
LARGEST = 5.0
"""An input that is measured in typical errors counts for at most this many."""

Part = Literal["recent", "cycle", "holiday"]


class Input(NamedTuple):
    name: str
    values: FloatArray
    """Shape (rows,), or (rows, k) for k inputs of one kind."""
    slope: float = 0.0
    """The likely size of its linear coefficient. Zero gives it none."""
    nonlinear: bool = False
    """Whether the kernel and the hidden layer see it, standardised. It then informs the spread too."""
    part: Part = "recent"
    """Under which heading its linear term is explained."""
    unrest: bool = False
    """Whether it says how large the error may be."""

    @property
    def width(self) -> int:
        return 1 if self.values.ndim == 1 else self.values.shape[1]


class Table(NamedTuple):
    """Inputs side by side, by their role. The first two begin with a constant."""

    linear: FloatArray
    unrest: FloatArray
    nonlinear: FloatArray

    @classmethod
    def of(cls, inputs: Sequence[Input]) -> "Table":
        one = np.ones(len(inputs[0].values))
        return cls(
            side_by_side([one, *(each.values for each in inputs if each.slope)]),
            side_by_side([one, *(each.values for each in inputs if each.unrest)]),
            side_by_side([each.values for each in inputs if each.nonlinear]),
        )

    def take(self, rows: IntArray) -> "Table":
        return Table._make(gathered(each, rows) for each in self)


def linear_terms(inputs: Sequence[Input]) -> tuple[FloatArray, list[Part]]:
    """The slope and the part of each of `Table.linear`'s columns."""
    terms = [each for each in inputs if each.slope for _ in range(each.width)]
    return np.array([SLIGHT, *(each.slope for each in terms)]), ["recent", *(each.part for each in terms)]
