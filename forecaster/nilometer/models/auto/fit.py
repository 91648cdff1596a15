"""What fitting leaves of the learners, and their outputs for a table of inputs."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners import network
from nilometer.learners.elm import HiddenLayer
from nilometer.learners.kernels import Kernel
from nilometer.models.auto.inputs import Part, Table
from nilometer.models.auto.smoothing import side_by_side
from nilometer.models.auto.spread import spread_at

LEARNERS = ("lssvm", "elm", "network")
EXPLAINED: tuple[Part, ...] = ("holiday", "cycle")
RBF = Kernel("rbf", sigma2=1.0)
"""On inputs that are scaled to a total variance of one."""
STEEPNESS, NEURON_GAIN = 3.0, 3.0
"""The standard deviation of a neuron's sum; and what brings the layer's variance near the kernel's."""


class Outputs(NamedTuple):
    """In the targets' unit."""

    learners: FloatArray
    """(rows, `LEARNERS`), and NaN for one that was not fitted."""
    parts: FloatArray
    """(rows, `EXPLAINED`)."""
    spread: FloatArray


class Fit(NamedTuple):
    """Single precision halves what is stored."""

    bounds: FloatArray
    """For each nonlinear input: its centre, its size, and the lowest and highest value that was seen."""
    landmarks: FloatArray
    coefficients: FloatArray
    """A row for each linear term and basis function; a column for the LSSVM, the ELM and each `EXPLAINED`."""
    network: FloatArray
    spread: FloatArray
    reach: FloatArray
    """The lowest and highest target. No learner may go beyond them."""

    def at(self, table: Table) -> Outputs:
        standard = standardised(table.nonlinear, self.bounds)
        terms = table.linear.shape[1]
        outputs = table.linear @ self.coefficients[:terms]
        outputs += (
            np.concatenate(basis_functions(standard, self.landmarks), axis=1) @ self.coefficients[terms:]
        )
        trained = (
            network.predict(self.network, standard) if len(self.network) else np.full(len(outputs), np.nan)
        )
        learners = np.minimum(
            np.maximum(side_by_side([outputs[:, :2], trained]), self.reach[0]), self.reach[1]
        )
        spread = spread_at(self.spread, table.unrest, standard, learners[:, :2].mean(axis=1))
        return Outputs(learners, outputs[:, 2:], spread)


def standardised(inputs: FloatArray, bounds: FloatArray) -> FloatArray:
    """Held to the range that was seen, so that no term extrapolates."""
    return np.asarray((np.minimum(np.maximum(inputs, bounds[2]), bounds[3]) - bounds[0]) / bounds[1], float)


def basis_functions(standard: FloatArray, landmarks: FloatArray) -> list[FloatArray]:
    """After the linear terms: the standardised inputs, the kernel at each landmark, and a neuron that turns at each."""
    scaled, directions = standard / np.sqrt(standard.shape[1]), _directions(*landmarks.shape)
    layer = HiddenLayer(directions, -np.einsum("ij,ji->i", landmarks, directions))
    return [standard, RBF.cross(scaled, landmarks), layer.activate(scaled) - 0.5]


@lru_cache(maxsize=64)
def _directions(neurons: int, inputs: int) -> FloatArray:
    return np.random.default_rng(0).normal(0, STEEPNESS, (inputs, neurons))
