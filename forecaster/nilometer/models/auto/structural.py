"""A robust Kalman filter for the basic structural model (Harvey 1989), which follows a level and a profile:

    reading = level + departure + profile[phase] + noise

The level and the profile drift as random walks, and the departure fades. Variances are relative to that of the
departure's shocks, and all but the profile's swell and shrink with the size of the recent errors.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import fast_kernel
from nilometer.models.auto.timeline import Timeline

LEVEL, DEPARTURE, PROFILE = range(3)
"""Places in a state. The profile has one for each phase."""
DIFFUSE = 1e4
"""The variance of the level before any reading."""
ALIKE = 0.5
"""Readings are at one new level if each lies at least this share as far from the old level as the others."""
LARGEST_SURPRISE = 4.0
"""One error counts for at most this many of the expected size when that size is updated."""
SWELL = (0.2, 10.0)
"""The limits of the recent errors' size, as a multiple of the usual."""
USUAL_MEMORY = 8
"""The usual size is remembered this many times as long as the recent one."""
_COUNTERS = 6
"""The numbers that a filter carries besides its state and covariance."""


class Pace(NamedTuple):
    """How quickly one filter follows the readings."""

    level: float
    profile: float
    noise: float
    """These three are variances for each period."""
    persistence: float
    """The share of a departure that is left in the next period."""


class Structure(NamedTuple):
    """A bank of filters, and what they have in common."""

    paces: tuple[Pace, ...]
    phases: int
    amplitude: float
    """The variance of the profile before any reading."""
    smoothness: float
    """The variance of the profile's k-th harmonic falls as k to this power."""
    outlier: float
    """Errors beyond this many times the expected size teach the profile no more (Huber's rule)."""
    shift: float
    run: int
    """So many readings running, about equally far from the level and beyond `shift` errors, are a new level."""
    memory: float
    """The periods over which the recent errors' size is measured."""


@cache
def circular(phases: int, smoothness: float) -> FloatArray:
    """The correlation matrix of a profile with a mean of zero."""
    orders, apart = np.arange(1, phases), np.arange(phases)[:, None] - np.arange(phases)
    powers = np.minimum(orders, phases - orders) ** -float(smoothness)
    return np.asarray(np.cos(2 * np.pi * apart[..., None] * orders / phases) @ powers / powers.sum(), float)


class Bank:
    """The filters' way through a track of `values`.

    `sizes` scale the departure in each period. A period's profile is moved toward the last phase's by its blend, as a
    holiday's is toward Sunday's. A series' change in one period is `contrast` times its change over a whole cycle.
    """

    def __init__(
        self,
        structure: Structure,
        line: Timeline,
        values: FloatArray,
        phases: IntArray,
        sizes: FloatArray,
        blends: FloatArray,
        contrast: FloatArray,
    ) -> None:
        self._phases, self._sizes, self._blends = phases, sizes, blends
        paces, shape = np.array(structure.paces, float), circular(structure.phases, structure.smoothness)
        self._persistence, count = paces[:, -1], PROFILE + structure.phases
        self.states = np.empty((len(values), len(paces), count))
        """After each value, of each filter."""
        self.expected, self.seen = np.empty((2, len(values), len(paces)))
        """Each filter's forecast of each value, and the blended profile in it."""
        amplitudes = structure.amplitude * np.maximum(contrast, 1) ** 2
        limits = float(structure.outlier), float(structure.shift), structure.run, 1 / structure.memory
        # The length of a tuple is a constant to the compiler, which then unrolls the loops over the state.
        places, outputs = (0,) * count, (self.states, self.expected, self.seen)
        for i, pace in enumerate(paces):
            carried = line.state(_COUNTERS + count + count * count)
            tracks = values, phases, sizes, blends
            _run(*tracks, line.edges, carried, i, pace, shape, amplitudes, *limits, places, *outputs)

    def profiles(self, newest: IntArray, periods: IntArray) -> FloatArray:
        """The (rows, filters) profile in each of `periods`, as known after the values at `newest`."""
        return self._entries(newest, PROFILE + self._phases[periods]).T

    def blended(self, newest: IntArray, periods: IntArray) -> FloatArray:
        """What the blends add to `profiles`."""
        last = self._entries(newest, self.states.shape[2] - 1)
        return ((last - self.profiles(newest, periods).T) * self._blends[periods]).T

    def courses(self, newest: IntArray, periods: IntArray) -> FloatArray:
        """The level and what is left of the departure. With the two above, it makes the forecast."""
        leads = periods - newest
        powers = self._persistence[:, None] ** np.arange(leads.max(initial=0) + 1)
        left = powers.take(leads, axis=1) * self._sizes[periods]
        return np.asarray(self._entries(newest, LEVEL) + self._entries(newest, DEPARTURE) * left, float).T

    def _entries(self, newest: IntArray, places: IntArray | int) -> FloatArray:
        """(filters, rows): that place of each state."""
        _, filters, count = self.states.shape
        return self.states.take(
            np.arange(0, filters * count, count)[:, None] + (newest * (filters * count) + places)
        )


@fast_kernel
def _run(
    values: FloatArray,
    phases: IntArray,
    sizes: FloatArray,
    blends: FloatArray,
    edges: IntArray,
    carried: FloatArray,
    which: int,
    pace: FloatArray,
    shape: FloatArray,
    amplitudes: FloatArray,
    outlier: float,
    shift: float,
    run: int,
    rate: float,
    places: tuple[int, ...],
    states: FloatArray,
    expected: FloatArray,
    seen: FloatArray,
) -> None:
    drift, reshaping, noise, persistence = pace
    count, last = len(places), len(places) - 1
    state, gain, wander = np.empty(count), np.empty(count), np.zeros((count, count))
    covariance = np.empty((count, count))
    for i in range(PROFILE, count):
        for j in range(PROFILE, count):
            wander[i, j] = reshaping * shape[i - PROFILE, j - PROFILE]
    for series in range(len(carried)):
        kept = carried[series]
        for i in range(count):
            state[i] = kept[_COUNTERS + i]
            for j in range(count):
                covariance[i, j] = kept[_COUNTERS + (i + 1) * count + j]
        scored, usual, swell, running, before, first = kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]
        if swell == 0:  # A fresh start.
            scored, swell, state[LEVEL] = -float(len(shape)), 1.0, values[edges[series]]
            covariance[LEVEL, LEVEL], covariance[DEPARTURE, DEPARTURE] = (
                DIFFUSE,
                1 / (1 - persistence * persistence),
            )
            for i in range(PROFILE, count):
                for j in range(PROFILE, count):
                    covariance[i, j] = amplitudes[series] * shape[i - PROFILE, j - PROFILE]
        for t in range(edges[series], edges[series + 1]):
            at, size, blend = PROFILE + phases[t], sizes[t], blends[t]
            profile = (1 - blend) * state[at] + blend * state[last]
            expected[t, which], seen[t, which] = state[LEVEL] + size * state[DEPARTURE] + profile, profile
            error, weight = values[t] - expected[t, which], 0.0
            for i in range(count):
                gain[i] = covariance[LEVEL, i] + size * covariance[DEPARTURE, i]
                gain[i] += (1 - blend) * covariance[at, i] + blend * covariance[last, i]
            if not math.isnan(error):
                variance = gain[LEVEL] + size * gain[DEPARTURE] + (1 - blend) * gain[at] + blend * gain[last]
                variance += noise * (size * swell) * (size * swell)
                standardised, scored = abs(error) / math.sqrt(variance), scored + 1
                if scored > PROFILE and usual > 0:
                    surprise = min(standardised / usual, DIFFUSE)
                    away = values[t] - profile - before
                    if running and ALIKE < away / first < 1 / ALIKE:
                        running += 1
                    elif surprise > shift:
                        running, before, first = 1.0, state[LEVEL], values[t] - profile - state[LEVEL]
                    else:
                        running = 0.0
                    to_level = to_departure = excess = 0.0
                    if running == run:
                        running, surprise, error = 0.0, 1.0, 0.0
                        state[LEVEL], state[DEPARTURE] = values[t] - profile, 0.0
                        to_level = excess = DIFFUSE * variance
                    elif surprise > outlier:
                        # The shock was larger than assumed. Share the excess between the level and the departure.
                        excess = variance * (surprise * surprise / (outlier * outlier) - 1)
                        to_level = excess * drift / (1 + drift + noise)
                        to_departure = (excess - to_level) / (1 + noise) / size
                    covariance[LEVEL, LEVEL] += to_level
                    covariance[DEPARTURE, DEPARTURE] += to_departure / size
                    gain[LEVEL] += to_level
                    gain[DEPARTURE] += to_departure
                    variance += excess
                    recent = 1 + max(1 / scored, rate) * (min(surprise, LARGEST_SURPRISE) - 1)
                    change = min(surprise * swell, LARGEST_SURPRISE) - 1
                    growth = 1 + max(1 / scored, rate / USUAL_MEMORY) * change
                    usual, swell = usual * growth, min(max(swell * recent / growth, SWELL[0]), SWELL[1])
                elif scored > 0:
                    usual += (standardised - usual) / min(scored, PROFILE)
                weight = 1 / variance
                for i in range(count):
                    state[i] += gain[i] * error * weight
            for i in range(count):
                states[t, which, i], share = state[i], gain[i] * weight
                for j in range(count):
                    covariance[i, j] += wander[i, j] - share * gain[j]
            state[DEPARTURE] *= persistence
            for i in range(count):
                covariance[DEPARTURE, i] *= persistence
                covariance[i, DEPARTURE] *= persistence
            covariance[LEVEL, LEVEL] += drift * swell * swell
            covariance[DEPARTURE, DEPARTURE] += swell * swell
        kept[0], kept[1], kept[2], kept[3], kept[4], kept[5] = scored, usual, swell, running, before, first
        for i in range(count):
            kept[_COUNTERS + i] = state[i]
            for j in range(count):
                kept[_COUNTERS + (i + 1) * count + j] = covariance[i, j]
