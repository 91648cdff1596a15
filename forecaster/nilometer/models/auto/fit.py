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
from nilometer.models.auto.smoothing import mixed, products, side_by_side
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


def fill_basis(standard: FloatArray, landmarks: FloatArray, radial: FloatArray, hidden: FloatArray) -> None:
    """Write the kernel at each landmark, and a neuron that turns at each. Both are in column order."""
    lifted, (weights,) = _lifted(standard), _exponent_weights(landmarks[None])
    for out, own in ((radial.T, weights[:, : len(landmarks)]), (hidden.T, weights[:, len(landmarks) :])):
        exponentiate(np.matmul(own.T, lifted.T, out=out), -1)
    _to_sigmoid(hidden.T.reshape(1, -1), 0)


def _bases(standard: FloatArray, series: IntArray, landmarks: FloatArray) -> FloatArray:
    """The same side by side, for rows that each go with one series' landmarks."""
    lifted = np.ascontiguousarray(_lifted(standard))
    found = exponentiate(_exponents(lifted, series, _exponent_weights(landmarks)), -1)
    _to_sigmoid(found, landmarks.shape[1])
    return found


def _lifted(standard: FloatArray) -> FloatArray:
    """The inputs at a total variance of one, half their squared length, and a constant."""
    scaled = standard / np.sqrt(standard.shape[1])
    return side_by_side([scaled, mixed(scaled * scaled, np.full(scaled.shape[1], 0.5)), np.ones(len(scaled))])


def _exponent_weights(landmarks: FloatArray) -> FloatArray:
    """(series, lifted inputs, 2 * landmarks). They give half the squared distance to each landmark, and then the
    distance from it along each neuron's direction. Inputs are standardised, so expanding the square loses nothing.
    """
    series, count, inputs = landmarks.shape
    weights, directions = np.zeros((series, inputs + 2, 2 * count)), _directions(count, inputs)
    away = np.negative(landmarks.swapaxes(1, 2), out=weights[:, :inputs, :count])
    weights[:, inputs, :count], weights[:, :inputs, count:] = 1, directions
    weights[:, -1, :count], weights[:, -1, count:] = (
        (away * away).sum(axis=1) / 2,
        (away * directions).sum(axis=1),
    )
    return weights


@fast_kernel
def _exponents(rows: FloatArray, series: IntArray, weights: FloatArray) -> FloatArray:
    """Each row times its series' weights. BLAS would round a row by its place among the others."""
    out = np.zeros((len(rows), weights.shape[2]))
    for row in range(len(rows)):
        own, line = weights[series[row]], out[row]
        for k in range(len(own)):
            value, slopes = rows[row, k], own[k]
            for j in range(len(line)):
                line[j] += value * slopes[j]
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
