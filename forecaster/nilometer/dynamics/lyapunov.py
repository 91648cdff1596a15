"""The largest Lyapunov exponent, in nats per period. Noise gives positive estimates too."""

import math
from dataclasses import dataclass

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.compiled import kernel
from nilometer.dynamics.neighbours import nearest
from nilometer.dynamics.series import embed, lags_of, readings, resolution
from nilometer.errors import TooFewReadingsError

LEAST_READINGS = 50
_NO_PAIRS = "too few unbroken, varying runs of readings to follow neighbours through time"


@dataclass(frozen=True, slots=True)
class Divergence:
    exponent: float
    curve: FloatArray
    """The mean log distance between neighbours after 0, 1, 2... periods."""
    fitted: tuple[int, int]
    """The first and last step of the straight part."""


def rosenstein(
    values: FloatArray,
    dimension: int,
    delay: int = 1,
    theiler: int = 10,
    steps: int = 20,
    fitted: tuple[int, int] | None = None,
) -> Divergence:
    """Rosenstein, Collins and De Luca 1993. By default the fit ends at 70% of the curve's rise."""
    readings(values, LEAST_READINGS, "a Lyapunov exponent")
    lags, usable = lags_of(dimension, delay), np.arange(len(values)) < len(values) - steps
    partners = nearest(values, lags, usable, dimensions=1, theiler=theiler, distinct=True).positions[0]
    vectors, starts = embed(values, lags), np.flatnonzero(partners >= 0)
    ends, curve = partners[starts], np.empty(steps + 1)
    for step in range(steps + 1):
        apart = vectors.take(starts + step, axis=0) - vectors.take(ends + step, axis=0)
        squares = np.einsum("ij,ij->i", apart, apart)
        if np.count_nonzero(squares > 0) < 10:
            raise TooFewReadingsError(_NO_PAIRS)
        curve[step] = np.log(squares[squares > 0]).mean() / 2
    if fitted is None:
        last = max(int(np.argmax(curve >= 0.3 * curve[0] + 0.7 * curve.max())), 1)
        if delay == 1:
            fitted = 0, last
        elif last > dimension * delay:
            # In a finely sampled flow, neighbours first turn towards the direction of fastest growth.
            fitted = last // 3, last
        else:
            # Noise makes a sawtooth until the coordinates that were matched have left the vector.
            fitted = 0, min(dimension * delay, steps)
    straight = np.arange(fitted[0], fitted[1] + 1)
    return Divergence(float(np.polyfit(straight, curve[straight], 1)[0]), curve, fitted)


@kernel
def _replacement(
    vectors: FloatArray, usable: BoolArray, t: int, partner: int, theiler: int, least: float, most: float
) -> int:
    """The near vector best aligned with the evolved partner. Without a partner (-1), simply the nearest."""
    length = 0.0
    direction = np.zeros(vectors.shape[1])
    if partner >= 0:
        for k in range(len(direction)):
            direction[k] = vectors[partner, k] - vectors[t, k]
            length += direction[k] ** 2
    cosines, choices = np.full(5, -1.0), np.full(5, -1)
    closest, closest_square = -1, np.inf
    for other in range(len(vectors)):
        square = product = 0.0
        for k in range(len(direction)):
            difference = vectors[other, k] - vectors[t, k]
            square += difference**2
            product += difference * direction[k]
        if not usable[other] or abs(other - t) <= theiler or square < least**2:
            continue
        if square < closest_square:
            closest, closest_square = other, square
        if length > 0 and square < (5 * most) ** 2:
            ring, cosine = min(int(math.sqrt(square) / most), 4), abs(product) / math.sqrt(square * length)
            if cosine > cosines[ring]:
                cosines[ring], choices[ring] = cosine, other
    for angle in (0.3, 0.6, 1.2, 2.4):
        for ring in range(5):
            if cosines[ring] >= math.cos(angle):
                return int(choices[ring])
    return partner if length > 0 and usable[partner] else closest


def wolf(
    values: FloatArray,
    dimension: int,
    delay: int = 1,
    evolve: int = 1,
    theiler: int = 10,
    reach: float = 0.02,
) -> float:
    """Wolf, Swift, Swinney and Vastano 1985, with a fixed evolution time.

    Partners are sought within `reach` times the range of the readings, and up to five times as far.
    """
    extent = float(np.ptp(readings(values, LEAST_READINGS, "a Lyapunov exponent")))
    least, most = max(0.001 * extent, 0.999 * resolution(values)), reach * extent
    vectors = embed(values, lags_of(dimension, delay))
    complete = np.isfinite(vectors).all(axis=1)
    usable = complete & np.append(complete, np.zeros(evolve, bool))[evolve:]
    growths, partner = [], -1
    for t in range(int(usable.argmax()), len(values), evolve):
        partner = _replacement(vectors, usable, t, partner, theiler, least, most) if usable[t] else -1
        if partner >= 0:
            before = math.dist(vectors[t], vectors[partner])
            partner += evolve
            if after := math.dist(vectors[t + evolve], vectors[partner]):
                growths.append(math.log(after / before))
    if len(growths) < 5:
        raise TooFewReadingsError(_NO_PAIRS)
    return math.fsum(growths) / (len(growths) * evolve)
