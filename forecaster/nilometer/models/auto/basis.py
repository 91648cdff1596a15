"""The functions of the signals that the learners add up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import fast_kernel
from nilometer.learners import fixed_size
from nilometer.learners.committee import Member
from nilometer.learners.elm import HiddenLayer
from nilometer.learners.kernels import Kernel
from nilometer.models.auto.design import Design

RBF = Kernel("rbf", 1.0)
NEURON_GAIN = 16.0
"""Brings the hidden layer's variance level with the kernel's, so that one `bend` serves both."""


@cache
def hidden_layer(inputs: int, neurons: int) -> HiddenLayer:
    """Drawn from a fixed seed, and so never stored. Wide biases let it model products of its inputs."""
    layer = HiddenLayer.draw(inputs, neurons, seed=0, scale=3.5)
    return layer._replace(biases=3 * layer.biases)


@dataclass(frozen=True, slots=True)
class Basis:
    """The design's terms, then the RBF kernel at each landmark, then the hidden layer's outputs less a half."""

    design: Design
    landmarks: NDArray[np.float32]
    """Shape (inputs, landmarks)."""
    neurons: int

    @classmethod
    def over(cls, signals: FloatArray, design: Design, landmarks: int = 0, neurons: int = 0) -> "Basis":
        """The basis whose landmarks are some of these periods."""
        points = fixed_size.landmarks_of(signals, landmarks)[:, design.inputs] * design.input_weights
        return cls(design, np.ascontiguousarray(points.T, np.float32), neurons)

    def at(self, signals: FloatArray) -> FloatArray:
        """Shape (periods, functions), from C-ordered (periods, signals)."""
        design, layer = self.design, hidden_layer(len(self.landmarks), self.neurons)
        out = np.empty((len(signals), len(design.left) + self.landmarks.shape[1] + self.neurons))
        _expand(
            signals,
            design.left,
            design.right,
            design.inputs,
            design.input_weights,
            self.landmarks,
            *layer,
            out,
        )
        return out

    def direct(self, strengths: Mapping[str, float]) -> Member:
        """The terms alone."""
        return Member(np.arange(len(self.design.left)), np.diag(self.design.freedoms(strengths) ** -2))

    def members(self, strengths: Mapping[str, float], bend: float, lssvm_share: float) -> list[Member]:
        """The LSSVM and the ELM, if they have functions here. Both also use every term directly."""
        terms, landmarks = len(self.design.left), self.landmarks.shape[1]
        direct, members = self.design.freedoms(strengths) ** -2, []
        if landmarks:
            penalty = np.diag(np.append(direct, np.zeros(landmarks)))
            penalty[terms:, terms:] = fixed_size.penalty_of(RBF, self.landmarks.T.astype(float)) / bend**2
            members.append(Member(np.arange(terms + landmarks), penalty, lssvm_share))
        if self.neurons:
            functions = np.append(np.arange(terms), terms + landmarks + np.arange(self.neurons))
            penalty = np.diag(np.append(direct, np.full(self.neurons, self.neurons / NEURON_GAIN / bend**2)))
            members.append(Member(functions, penalty, 1 - lssvm_share))
        return members or [self.direct(strengths)]


@fast_kernel
def _expand(
    signals: FloatArray,
    left: IntArray,
    right: IntArray,
    inputs: IntArray,
    input_weights: FloatArray,
    landmarks: NDArray[np.float32],
    weights: FloatArray,
    biases: FloatArray,
    out: FloatArray,
) -> None:
    # `RBF.cross` and `HiddenLayer.activate` in one pass: a forecast asks for one period at a time, and the
    # dozen NumPy calls of those two would take most of its time.
    terms, count = len(left), landmarks.shape[1]
    for i in range(len(signals)):
        near, hidden = out[i, terms : terms + count], out[i, terms + count :]
        for j in range(terms):
            out[i, j] = signals[i, left[j]] * signals[i, right[j]]
        for j in range(terms, out.shape[1]):
            out[i, j] = 0.0
        for k in range(len(inputs)):
            point = signals[i, inputs[k]] * input_weights[k]
            for j in range(count):
                near[j] += (point - landmarks[k, j]) ** 2
            for j in range(len(biases)):
                hidden[j] += point * weights[k, j]
        for j in range(count):
            near[j] = math.exp(-0.5 * min(near[j], 160.0))
        for j in range(len(biases)):
            hidden[j] = 1 / (1 + math.exp(-hidden[j] - biases[j])) - 0.5
