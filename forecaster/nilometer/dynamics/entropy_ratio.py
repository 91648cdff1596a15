"""The Entropy Ratio of Gautama, Mandic and Van Hulle (2003): dimension and delay in one choice."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.dynamics.neighbours import nearest_distances
from nilometer.dynamics.series import embed, lags_of, readings, standardise, unround
from nilometer.dynamics.surrogates import iaaft
from nilometer.errors import TooFewReadingsError
from nilometer.progress import Progress, silent

LEAST_VECTORS = 20
CLEAR_RATIO = 0.95


@dataclass(frozen=True, slots=True)
class EntropyRatio:
    dimension: int
    delay: int
    ratio: float
    clear: bool
    """False when the least ratio is near 1: the surface is then flat, and the choice is chance."""
    dimensions: IntArray
    delays: IntArray
    surface: FloatArray
    """Shape (dimensions, delays); NaN where the gaps or ties leave no estimate."""
    spread: FloatArray
    """The surface's standard deviation over the surrogates."""


def entropies(values: FloatArray, lags: IntArray, dimensions: int, first: int) -> tuple[FloatArray, IntArray]:
    """The article's H for the last `dimensions` runs of lags, on vectors that end at `first` or later.

    Also gives the number of vectors. H is the one-dimensional Kozachenko-Leonenko formula at any dimension.
    """
    distances = nearest_distances(embed(values, lags)[first:]).T[-dimensions:]
    counts = np.maximum(np.isfinite(distances).sum(axis=1), 1)
    return np.nansum(np.log(distances), axis=1) / counts + np.log(2 * counts) + np.euler_gamma, counts


def entropy_ratio(
    values: FloatArray,
    max_dimension: int = 6,
    max_delay: int = 10,
    *,
    dimension: int | None = None,
    delay: int | None = None,
    surrogates: int = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> EntropyRatio:
    """Search dimensions from 2 and delays from 1, unless one is given. A short series gets a smaller grid."""
    count = len(readings(values, 36, "the Entropy Ratio"))
    # The ratio depends on the unit, so it is taken on standardised readings.
    scaled = standardise(unround(values, seed))
    series = [scaled, *iaaft(scaled, surrogates, seed)]
    highest = dimension or max(min(max_dimension, count // (3 * (delay or 1))), 2)
    dimensions = np.arange(dimension or 2, highest + 1)
    longest = delay or max(min(max_delay, count // (3 * max(highest - 1, 1))), 1)
    delays = np.arange(delay or 1, longest + 1)
    surface, spread = np.full((2, len(dimensions), len(delays)), np.nan)
    for column, step in enumerate(delays):
        lags = lags_of(highest, int(step))
        found = [entropies(one, lags, len(dimensions), (highest - 1) * longest) for one in series]
        (own, counts), others = found[0], np.array([entropy for entropy, _ in found[1:]])
        sound = (counts >= LEAST_VECTORS) & (others > 0).all(axis=0)
        penalised = (own * (1 + dimensions * np.log(counts) / counts))[sound]
        surface[sound, column] = penalised / others.mean(axis=0)[sound]
        spread[sound, column] = (penalised / others[:, sound]).std(axis=0)
        progress((column + 1) / len(delays))
    if np.isnan(surface).all():
        raise TooFewReadingsError("too few unbroken, varying runs of readings for the Entropy Ratio")
    row, column = divmod(int(np.nanargmin(surface)), len(delays))
    dimension, delay, ratio = int(dimensions[row]), int(delays[column]), float(surface[row, column])
    return EntropyRatio(dimension, delay, ratio, ratio < CLEAR_RATIO, dimensions, delays, surface, spread)
