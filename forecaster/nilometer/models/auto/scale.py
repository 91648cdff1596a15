"""The scale on which a series' changes are most alike."""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray

OFFSET = 0.02
"""This share of the usual reading is added first, so that zero has a logarithm."""


class Scale(NamedTuple):
    """A Box-Cox transform, mirrored below zero. Power 0 is the logarithm and 1 the plain scale."""

    power: float
    unit: float

    def forward(self, values: FloatArray) -> FloatArray:
        if self.power == 1:
            return values / self.unit
        size = np.log1p(np.abs(values) / (OFFSET * self.unit))
        if self.power:
            size = np.expm1(self.power * size) * (OFFSET**self.power / self.power)
        return np.copysign(size, values)

    def back(self, scaled: FloatArray) -> FloatArray:
        if self.power == 1:
            return scaled * self.unit
        size = np.abs(scaled)
        if self.power:
            size = np.log1p(size * (self.power / OFFSET**self.power)) / self.power
        return np.copysign(np.expm1(size) * (OFFSET * self.unit), scaled)

    def slope(self, values: FloatArray) -> FloatArray:
        """What a step of one on this scale comes to in the series' unit, at each value."""
        return self.unit * (np.abs(values) / self.unit + OFFSET) ** (1 - self.power)
