"""The extreme learning machine's random sigmoid layer (Huang et al. 2006). `ridge` fits its output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners.kernels import exponentiate


class HiddenLayer(NamedTuple):
    weights: FloatArray
    """Shape (inputs, neurons)."""
    biases: FloatArray

    @classmethod
    def draw(cls, inputs: int, neurons: int, seed: int | Sequence[int], scale: float = 1.0) -> "HiddenLayer":
        """Weights uniform within ±scale and biases within ±1.

        A larger layer from the same seed begins with the smaller one, so sizes can be compared in one pass.
        """
        drawn = np.random.default_rng(seed).uniform(-1, 1, (neurons, inputs + 1))
        return cls(np.ascontiguousarray(drawn[:, 1:].T * scale), drawn[:, 0].copy())

    def activate(self, rows: FloatArray) -> FloatArray:
        """The (n, neurons) outputs for (n, inputs) rows."""
        sums = rows @ self.weights
        sums += self.biases
        exponentiate(sums, -1)
        sums += 1
        return np.reciprocal(sums, out=sums)

    def gradients(self, rows: FloatArray, slopes: FloatArray) -> FloatArray:
        """The (n, inputs) derivatives of `activate(rows) @ slopes` by each input."""
        outputs = self.activate(rows)
        outputs *= 1 - outputs
        return outputs @ (self.weights * slopes).T

    def sensitivity(self, rows: FloatArray, slopes: FloatArray) -> FloatArray:
        """Each input's mean absolute derivative."""
        return np.asarray(np.abs(self.gradients(rows, slopes)).mean(axis=0), float)
