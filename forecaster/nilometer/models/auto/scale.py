"""The scale on which a series' changes are most alike."""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray

OFFSETS = (0.001, 0.02)
"""The least and the most that is added to a reading so that zero has a logarithm, as shares of the mean."""
LOW_QUANTILE = 0.05
"""Within those limits the offset is this quantile of the readings above zero, so it hides no real variation."""
SIGNED = 0.1
"""A series that falls this share of its mean size below zero is a net flow, and stays on the plain scale."""


class Scale(NamedTuple):
    """A Box-Cox transform, mirrored below zero. Power 0 is the logarithm and 1 the plain scale."""

    power: float
    unit: FloatArray | float
    offset: FloatArray | float
    """Arrays give these two for each series, or each value."""

    @classmethod
    def of(cls, readings: FloatArray, power: float) -> "Scale":
        sizes = np.abs(readings[readings != 0])
        unit = float(sizes.sum() / len(readings))
        low = np.partition(sizes, rank := int(LOW_QUANTILE * len(sizes)))[rank] / unit
        offset = OFFSETS[1] if len(sizes) < len(readings) else float(np.clip(low, *OFFSETS))
        return cls(1.0 if readings.min() < -SIGNED * unit else power, unit, offset)

    def take(self, series: IntArray) -> "Scale":
        """For values of these series."""
        return Scale(self.power, np.take(self.unit, series), np.take(self.offset, series))

    def forward(self, values: FloatArray) -> FloatArray:
        if self.power == 1:
            return values / self.unit
        size = np.log1p(np.abs(values) / (self.offset * self.unit))
        if self.power:
            size = np.expm1(self.power * size) * (self.offset**self.power / self.power)
        return np.copysign(size, values)

    def back(self, scaled: FloatArray) -> FloatArray:
        if self.power == 1:
            return scaled * self.unit
        size = np.abs(scaled)
        if self.power:
            size = np.log1p(size * (self.power / self.offset**self.power)) / self.power
        return np.copysign(np.expm1(size) * (self.offset * self.unit), scaled)

    def slope(self, values: FloatArray) -> FloatArray:
        """What a step of one on this scale comes to in the series' unit, at each value."""
        return self.unit * (np.abs(values) / self.unit + self.offset) ** (1 - self.power)
