"""The delay by mutual information, and the dimension by false neighbours and by Cao's method."""

import math
from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.dynamics.neighbours import nearest
from nilometer.dynamics.series import embed, lags_of, readings, standardise
from nilometer.errors import TooFewReadingsError

LEAST_READINGS = 36
LEAST_PAIRS = 10
FALSE_SHARE = 0.01
CAO_PLATEAU = 0.87


@dataclass(frozen=True, slots=True)
class Delay:
    delay: int
    information: FloatArray
    """Mutual information in nats between readings 0, 1, 2... periods apart."""


@dataclass(frozen=True, slots=True)
class FalseNeighbours:
    dimension: int
    """The first under 1% false; failing that, the one with the least."""
    settled: bool
    """Whether any dimension came under 1%."""
    shares: FloatArray
    """For dimensions 1, 2, 3..."""


@dataclass(frozen=True, slots=True)
class Cao:
    dimension: int
    """The first at which E1 levels off; failing that, the one with the highest E1."""
    settled: bool
    e1: FloatArray
    e2: FloatArray
    """Near 1 at every dimension for independent noise."""


def mutual_information_delay(values: FloatArray, max_delay: int = 30, bins: int = 16) -> Delay:
    """The first minimum (Fraser and Swinney 1986), else the first drop below 1/e.

    A series that has lost its correlation after one period is a map or noise, and gets a delay of 1.
    """
    present = readings(values, LEAST_READINGS, "choosing a delay")
    scaled = standardise(values)
    cells = np.minimum(np.floor((values - present.min()) / np.ptp(present) * bins), bins - 1)
    curve = []
    for delay in range(min(max_delay, len(present) // 4) + 1):
        pairs = cells[delay:] * bins + cells[: len(cells) - delay]
        counts = np.bincount(pairs[np.isfinite(pairs)].astype(int), minlength=bins**2).reshape(bins, bins)
        joint = counts / max(counts.sum(), 1)
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        curve.append(float(joint[counts > 0] @ np.log(joint[counts > 0] / apart[counts > 0])))
    information, products = np.array(curve), scaled[1:] * scaled[:-1]
    if np.nansum(products) <= np.isfinite(products).sum() / math.e:
        return Delay(1, information)
    minima, drops = np.flatnonzero(np.diff(information) > 0), np.flatnonzero(information < curve[0] / math.e)
    return Delay(max(int(next(iter([*minima, *drops]), 1)), 1), information)


def _separations(
    values: FloatArray, delay: int, dimensions: int, theiler: int, max_norm: bool
) -> list[tuple[FloatArray, FloatArray]]:
    """Per dimension, the distances to nearest neighbours and the gaps that one more coordinate shows."""
    count = len(readings(values, LEAST_READINGS, "choosing a dimension"))
    scaled = standardise(values)
    following = embed(scaled, [-delay])[:, 0]
    lags = lags_of(min(dimensions, max(count // (3 * delay), 2)), delay)
    found = nearest(scaled, lags, np.isfinite(following), theiler=theiler, max_norm=max_norm, distinct=True)
    separations = [
        (distances[positions >= 0], np.abs(following - following[positions])[positions >= 0])
        for positions, distances in zip(*found, strict=True)
        if np.count_nonzero(positions >= 0) >= LEAST_PAIRS
    ]
    if len(separations) < 2:
        raise TooFewReadingsError("too few unbroken, varying runs of readings to choose a dimension")
    return separations


def false_neighbours(
    values: FloatArray, delay: int = 1, max_dimension: int = 10, theiler: int = 10
) -> FalseNeighbours:
    """Kennel, Brown and Abarbanel 1992, with both of their criteria."""
    separations = _separations(values, delay, max(max_dimension, 2), theiler, False)
    false = [(gaps > 10 * distances) | (np.hypot(distances, gaps) > 2) for distances, gaps in separations]
    shares = np.array([pairs.mean() for pairs in false[:max_dimension]])
    low = shares < FALSE_SHARE
    return FalseNeighbours(int(low.argmax() if low.any() else shares.argmin()) + 1, bool(low.any()), shares)


def cao(values: FloatArray, delay: int = 1, max_dimension: int = 10, theiler: int = 10) -> Cao:
    """Cao 1997."""
    separations = _separations(values, delay, max_dimension + 1, theiler, True)
    growth = np.array([np.mean(np.maximum(gaps / distances, 1)) for distances, gaps in separations])
    gap = np.maximum([gaps.mean() for _, gaps in separations], 1e-12)
    e1, e2 = growth[1:] / growth[:-1], gap[1:] / gap[:-1]
    level = e1 > CAO_PLATEAU
    return Cao(int(level.argmax() if level.any() else e1.argmax()) + 1, bool(level.any()), e1, e2)
