"""Nearest neighbours among delay vectors, for a whole run of dimensions in one pass."""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.compiled import kernel

_ONE = np.uint64(1)


class Neighbours(NamedTuple):
    """Arrays of shape (dimensions, periods): -1 and NaN where a vector is incomplete or has no neighbour."""

    positions: IntArray
    distances: FloatArray


@kernel
def _add_lag(totals: FloatArray, squares: FloatArray, max_norm: bool) -> None:
    if max_norm:
        for t in range(len(totals)):
            totals[t] = np.maximum(totals[t], squares[t])
    else:
        for t in range(len(totals)):
            totals[t] += squares[t]


@kernel
def _keep_nearer(totals: FloatArray, best: FloatArray, offsets: IntArray, offset: int, least: float) -> None:
    # Few pairs are nearer than the best so far, so each stretch is first checked without a branch.
    later = best[offset:]
    for start in range(0, len(totals), 128):
        stretch, first, second = totals[start : start + 128], best[start:], later[start:]
        found = False
        for t in range(len(stretch)):
            found |= (stretch[t] > least) & ((stretch[t] <= first[t]) | (stretch[t] < second[t]))
        if found:
            for t in range(start, start + len(stretch)):
                if least < totals[t] <= best[t]:
                    best[t], offsets[t] = totals[t], offset
                if least < totals[t] < later[t]:
                    later[t], offsets[t + offset] = totals[t], -offset


@kernel
def _search(
    values: FloatArray,
    blanks: FloatArray,
    lags: IntArray,
    theiler: int,
    max_norm: bool,
    least: float,
    best: FloatArray,
    offsets: IntArray,
) -> None:
    """Take all pairs one time offset at a time: their squared differences then serve every lag."""
    squares, totals = np.empty(len(values)), np.empty(len(values))
    unreported = len(lags) - len(best)
    for offset in range(theiler + 1, len(blanks)):
        later, later_blanks = values[offset:], blanks[offset:]
        for t in range(len(later)):
            squares[t] = (values[t] - later[t]) ** 2
        pairs = totals[: len(later_blanks)]
        for t in range(len(pairs)):
            pairs[t] = blanks[t] + later_blanks[t]
        for depth in range(len(lags)):
            _add_lag(pairs, squares[len(values) - len(blanks) - lags[depth] :], max_norm)
            if depth >= unreported:
                _keep_nearer(pairs, best[depth - unreported], offsets[depth - unreported], offset, least)


@kernel
def _sweep(columns: FloatArray, out: FloatArray) -> None:
    """Points are sorted by their first coordinate, so the search stops once that alone is too far."""
    key, totals, size = columns[0], np.empty(256), columns.shape[1]
    for i in range(size):
        depths, best = 1, out[i]
        while depths < len(columns) and not np.isnan(columns[depths, i]):
            depths += 1
        low = high = i
        while True:
            below = key[i] - key[low - 1] if low > 0 else np.inf
            above = key[high] - key[i] if high < size else np.inf
            furthest = 0.0
            for depth in range(depths):
                furthest = max(furthest, best[depth])
            if min(below, above) ** 2 >= furthest:
                break
            start, stop = (max(low - 256, 0), low) if below < above else (high, min(high + 256, size))
            low, high = min(low, start), max(high, stop)
            totals[:] = 0.0
            for depth in range(depths):
                column, centre = columns[depth, start:stop], columns[depth, i]
                if min(below, above) ** 2 >= best[depth]:
                    for j in range(len(column)):
                        totals[j] += (column[j] - centre) ** 2
                    continue
                # As unsigned integers squares keep their order, NaN is last, and the minimum vectorises.
                # Taking one off wraps a distance of zero round to last as well.
                least = np.float64(best[depth]).view(np.uint64) - _ONE
                for j in range(len(column)):
                    totals[j] = total = totals[j] + (column[j] - centre) ** 2
                    least = min(least, np.float64(total).view(np.uint64) - _ONE)
                best[depth] = np.uint64(least + _ONE).view(np.float64)


def nearest_distances(vectors: FloatArray) -> FloatArray:
    """Column d holds the distances to the nearest distinct vector in the first d + 1 coordinates.

    Rows come in no useful order. Several times faster than `nearest`, which also says who the neighbour is.
    """
    vectors = vectors[np.isfinite(vectors[:, 0])]
    squares = np.full(vectors.shape, np.inf)
    _sweep(np.ascontiguousarray(vectors[np.argsort(vectors[:, 0])].T), squares)
    return np.where(np.isfinite(squares), np.sqrt(squares), np.nan)


def nearest(
    values: FloatArray,
    lags: IntArray,
    usable: BoolArray,
    *,
    dimensions: int | None = None,
    theiler: int = 0,
    max_norm: bool = False,
    distinct: bool = False,
) -> Neighbours:
    """Each usable vector's nearest usable neighbour, more than `theiler` periods away. Ties go to the later.

    Row i is for the first i + 1 lags; `dimensions` keeps only so many last rows. With `distinct`, neighbours
    at distance zero are passed over.
    """
    shape = dimensions or len(lags), len(values)
    best, offsets = np.full(shape, np.inf), np.zeros(shape, np.int64)
    padded = np.concatenate([np.full(lags.max(), np.nan), values])
    blanks = np.where(usable, 0.0, np.nan)
    _search(padded, blanks, lags, theiler, max_norm, 0.0 if distinct else -1.0, best, offsets)
    found = offsets != 0
    positions = np.where(found, offsets + np.arange(len(values)), -1)
    return Neighbours(positions, np.where(found, np.sqrt(best), np.nan))
