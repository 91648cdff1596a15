"""What fitting leaves of the learners, and their outputs for a table of inputs."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import fast_kernel, kernel
from nilometer.learners import network
from nilometer.learners.kernels import Kernel, exponentiate
from nilometer.models.auto.inputs import Part, Table
from nilometer.models.auto.smoothing import products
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


def outputs_of(fits: Sequence[Fit], series: IntArray, table: Table) -> Outputs:
    """For rows that each go with one of `fits`, which have one shape. `series` says which, and never falls."""
    bounds, landmarks, coefficients, networks, slopes, reach = (
        np.array(each) for each in zip(*fits, strict=True)
    )
    standard = standardised(table.nonlinear, bounds.swapaxes(0, 1).take(series, axis=1))
    terms = np.concatenate([table.linear, standard, _bases(standard, series, landmarks)], axis=1)
    outputs = products(terms, series, coefficients.swapaxes(1, 2))
    learners = np.full((len(series), len(LEARNERS)), np.nan)
    learners[:, :2] = outputs[:, :2]
    if networks.size:
        for weights, own in zip(
            networks, pairwise(series.searchsorted(np.arange(len(fits) + 1))), strict=True
        ):
            learners[slice(*own), 2] = network.predict(weights.astype(float), standard[slice(*own)].copy())
    learners = np.minimum(np.maximum(learners, reach[series, :1]), reach[series, 1:])
    spread = spread_at(slopes, series, table.unrest, standard, (learners[:, 0] + learners[:, 1]) / 2)
    return Outputs(learners, outputs[:, 2:], spread)


def standardised(inputs: FloatArray, bounds: FloatArray) -> FloatArray:
    """Held to the range that was seen, so that no term extrapolates."""
    return np.asarray((np.minimum(np.maximum(inputs, bounds[2]), bounds[3]) - bounds[0]) / bounds[1], float)


def basis_functions(standard: FloatArray, landmarks: FloatArray) -> list[FloatArray]:
    """After the linear terms: the standardised inputs, the kernel at each landmark, and a neuron that turns at each."""
    found = _bases(standard, np.zeros(len(standard), np.int64), landmarks[None])
    return [standard, found[:, : len(landmarks)], found[:, len(landmarks) :]]


def _bases(standard: FloatArray, series: IntArray, landmarks: FloatArray) -> FloatArray:
    """(rows, 2 * landmarks), for rows that each go with one series' landmarks."""
    _, count, inputs = landmarks.shape
    scaled, by_input = standard / np.sqrt(inputs), np.ascontiguousarray(landmarks.swapaxes(1, 2), float)
    found = exponentiate(
        _exponents(np.ascontiguousarray(scaled), series, by_input, _directions(count, inputs)), -1
    )
    _to_sigmoid(found, count)
    return found


@fast_kernel
def _exponents(
    rows: FloatArray, series: IntArray, landmarks: FloatArray, directions: FloatArray
) -> FloatArray:
    """Half the squared distance to each landmark, and then the distance along each neuron's direction."""
    inputs, count = directions.shape
    out = np.zeros((len(rows), 2 * count))
    for row in range(len(rows)):
        own, squares, sums = landmarks[series[row]], out[row, :count], out[row, count:]
        for k in range(inputs):
            value, places, slopes = rows[row, k], own[k], directions[k]
            for j in range(count):
                away = value - places[j]
                squares[j] += away * away * 0.5
                sums[j] += away * slopes[j]
    return out


@kernel
def _to_sigmoid(powers: FloatArray, first: int) -> None:
    """From exp(-x), in the columns from `first` on. It is centred on zero."""
    for row in range(len(powers)):
        line = powers[row, first:]
        for j in range(len(line)):
            line[j] = 1 / (1 + line[j]) - 0.5


@lru_cache(maxsize=64)
def _directions(neurons: int, inputs: int) -> FloatArray:
    return np.random.default_rng(0).normal(0, STEEPNESS, (inputs, neurons))
