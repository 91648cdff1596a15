"""A small network of two rectified layers, trained for the median by AdamW (Loshchilov and Hutter 2019).

Unlike the ELM's, its hidden layers are learned, so it finds which inputs matter together, as rain and wet soil do.
"""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray

NEURONS = 48
MEMBERS = 2
"""So many are trained from different seeds and averaged, since one's errors owe about a percent to its seed."""
STEPS, BATCH = 800, 256
LEARNING_RATE, WARM_UP_STEPS = 4e-3, 20
WEIGHT_DECAY = 1.0
MOMENTUM_RATE, VARIANCE_RATE = 0.1, 0.01
"""One less Adam's two betas."""
SOFTNESS = 0.1
"""Errors below this share of the mean target are fitted as squares (Huber's loss)."""
TARGET_SIZE = 0.2
"""The mean size that targets are brought to, which suits the learning rate."""
_CELLS = 1 << 16


def _layers(weights: FloatArray, inputs: int) -> list[FloatArray]:
    """Views of the three layers' weights, then of their biases."""
    shapes = [(inputs, NEURONS), (NEURONS, NEURONS), (NEURONS,), (NEURONS,), (NEURONS,), (1,)]
    edges = pairwise(accumulate(map(math.prod, shapes), initial=0))
    return [weights[first:stop].reshape(shape) for (first, stop), shape in zip(edges, shapes, strict=True)]


def predict(weights: FloatArray, rows: FloatArray) -> FloatArray:
    total = np.zeros(len(rows))
    for member in weights.reshape(MEMBERS, -1):
        layers = _layers(member, rows.shape[1])
        first = np.maximum(rows @ layers[0] + layers[3], 0)
        total += np.maximum(first @ layers[1] + layers[4], 0) @ layers[2] + layers[5]
    return total / MEMBERS


def train(rows: FloatArray, targets: FloatArray, importance: FloatArray) -> FloatArray:
    """All the weights, for standardised (n, inputs) rows. Batches are drawn by importance, from fixed seeds."""
    return np.concatenate([_train_one(rows, targets, importance, seed) for seed in range(MEMBERS)])


def _train_one(rows: FloatArray, targets: FloatArray, importance: FloatArray, seed: int) -> FloatArray:
    generator, shares = np.random.default_rng(seed), importance / importance.sum()
    unit = (np.abs(targets) @ shares) / TARGET_SIZE + np.finfo(float).tiny
    descent = _Descent(rows.shape[1], generator)
    extended = np.ones((len(rows), rows.shape[1] + 1), np.float32)
    extended[:, :-1], drawn = rows, _drawn(shares, generator.random((STEPS, BATCH)))
    for step, (batch, aims) in enumerate(
        zip(drawn, (targets / unit).astype(np.float32)[drawn], strict=True), 1
    ):
        descent.differentiate(extended.take(batch, axis=0), aims)
        descent.move(step)
    layers = [layer.astype(float) for layer in descent.layers]
    layers[-1] *= unit
    return np.concatenate([*(layer[:-1].ravel() for layer in layers), *(layer[-1] for layer in layers)])


def _drawn(shares: FloatArray, uniform: FloatArray) -> IntArray:
    """The rows that `Generator.choice` gives for these draws, sooner by a guide table (Chen and Asau 1974)."""
    edges = shares.cumsum()
    edges /= edges[-1]
    guide, cells = (
        edges.searchsorted(np.arange(_CELLS + 1) / _CELLS, "right"),
        (uniform * _CELLS).astype(np.int64),
    )
    rows: IntArray = guide[cells]
    beyond = edges[rows] <= uniform
    rows[beyond] = edges.searchsorted(uniform[beyond], "right")
    return rows


class _Descent:
    """In single precision, which is twice as fast and as good. Each layer's last row is its bias, and is fed ones."""

    def __init__(self, inputs: int, generator: np.random.Generator) -> None:
        shapes = (inputs + 1, NEURONS), (NEURONS + 1, NEURONS), (NEURONS + 1, 1)
        edges = list(accumulate(map(math.prod, shapes)))
        self._weights, self._gradient, self._decays, self._momentum, self._variance = flat = np.zeros(
            (5, edges[-1]), np.float32
        )
        self.layers, self._slopes, decays = (
            [part.reshape(shape) for part, shape in zip(np.split(one, edges[:-1]), shapes, strict=True)]
            for one in flat[:3]
        )
        for layer in self.layers[:2]:
            layer[:-1] = generator.normal(0, (len(layer) - 1) ** -0.5, layer[:-1].shape)
        for layer in decays:
            layer[:-1] = WEIGHT_DECAY
        self._outputs = np.ones((2, NEURONS + 1, BATCH), np.float32)
        self._active = np.empty((2, NEURONS, BATCH), np.float32)

    def differentiate(self, batch: FloatArray, aims: FloatArray) -> None:
        """Of Huber's loss. Outputs are (neurons, batch), and are written in place."""
        (first, second), (on_first, on_second), top = self._outputs, self._active, self.layers[2][:, 0]
        inputs: list[NDArray[Any]] = [batch.T, first]
        for layer, below, out, active in zip(self.layers, inputs, self._outputs, self._active, strict=False):
            sums = np.matmul(layer.T, below, out=out[:-1])
            active[:] = sums > 0
            sums *= active
        limit = SOFTNESS * TARGET_SIZE
        pull = np.minimum(np.maximum(top @ second - aims, -limit), limit) / (limit * BATCH)
        np.matmul(second, pull, out=self._slopes[2][:, 0])
        on_second *= pull
        np.multiply(first @ on_second.T, top[:-1], out=self._slopes[1])
        on_first *= (self.layers[1][:-1] * top[:-1]) @ on_second
        np.matmul(batch.T, on_first.T, out=self._slopes[0])

    def move(self, step: int) -> None:
        gradient, rate = self._gradient, LEARNING_RATE * min(step / WARM_UP_STEPS, 1) * (1 - step / STEPS)
        self._momentum += MOMENTUM_RATE * (gradient - self._momentum)
        self._variance += VARIANCE_RATE * (gradient * gradient - self._variance)
        sizes = np.sqrt(self._variance * (1 / (1 - (1 - VARIANCE_RATE) ** step))) + 1e-8
        self._weights -= rate * (self._momentum / sizes + self._decays * self._weights)
