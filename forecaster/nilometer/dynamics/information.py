"""Conditional mutual information by nearest neighbours (Frenzel and Pompe 2007), in nats."""

import numpy as np
from scipy.special import digamma

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel
from nilometer.progress import Progress, silent

_STRETCH = 32


@kernel
def _widen(distances: FloatArray, column: FloatArray, centre: float) -> None:
    for j in range(len(distances)):
        distances[j] = max(distances[j], abs(column[j] - centre))


@kernel
def _count(columns: FloatArray, key: FloatArray, k: int, radii: FloatArray, counts: IntArray) -> None:
    """Columns are x, y and the conditions, sorted by `key`, so only a band around each point can be near."""
    size = len(key)
    x, y, in_z, joint, nearest = columns[0], columns[1], np.empty(size), np.empty(size), np.empty(k + 1)
    for i in range(size):
        nearest[:] = np.inf
        low = high = i
        while True:
            below = key[i] - key[low - 1] if low > 0 else np.inf
            above = key[high] - key[i] if high < size else np.inf
            if min(below, above) >= nearest[k]:
                break
            width = _STRETCH + (high - low) // 4
            if below < above:
                start, stop = max(low - width, 0), low
                low = start
            else:
                start, stop = high, min(high + width, size)
                high = stop
            zs, xs, ys = in_z[start:stop], x[start:stop], y[start:stop]
            zs[:] = 0.0
            for column in range(2, len(columns)):
                _widen(zs, columns[column, start:stop], columns[column, i])
            own_x, own_y, radius, found = x[i], y[i], nearest[k], False
            for j in range(len(zs)):
                joint[j] = max(zs[j], max(abs(xs[j] - own_x), abs(ys[j] - own_y)))
                found |= joint[j] < radius
            for j in range(len(zs) if found else 0):
                if joint[j] < radius:
                    place = k
                    while place > 0 and nearest[place - 1] > joint[j]:
                        nearest[place] = nearest[place - 1]
                        place -= 1
                    nearest[place] = joint[j]
                    radius = nearest[k]
        zs, xs, ys, radius = in_z[low:high], x[low:high], y[low:high], nearest[k]
        own_x, own_y = x[i], y[i]
        with_z = with_x = with_y = 0
        for j in range(len(zs)):
            inside = zs[j] < radius
            with_z += inside
            with_x += inside & (abs(xs[j] - own_x) < radius)
            with_y += inside & (abs(ys[j] - own_y) < radius)
        radii[i], counts[0, i], counts[1, i], counts[2, i] = radius, with_z, with_x, with_y


def local_information(x: FloatArray, y: FloatArray, given: FloatArray, k: int = 4) -> FloatArray:
    """Each row's term of I(x; y | given). Columns are finite, on like scales and free of ties.

    `given` has shape (n, conditions). With no conditions this is the first estimator of Kraskov et al. 2004.
    """
    key = given[:, 0] if given.shape[1] else x
    order = np.argsort(key)
    columns = np.ascontiguousarray(np.column_stack([x, y, given])[order].T)
    radii, counts = np.empty(len(x)), np.empty((3, len(x)), np.int64)
    _count(columns, key[order], k, radii, counts)
    if not given.shape[1]:
        # The band holds only the points near in x. The margin keeps out the neighbour on the boundary.
        ordered, within = np.sort(y), radii - 8 * np.spacing(np.abs(y).max())
        low, high = np.searchsorted(ordered, [columns[1] - within, columns[1] + within])
        counts[0], counts[2] = len(x), high - low
    with_z, with_x, with_y = digamma(np.maximum(counts, 1))
    terms = np.empty(len(x))
    terms[order] = digamma(k) + with_z - with_x - with_y
    return terms


def input_information(
    rows: FloatArray, targets: FloatArray, conditions: int = 3, k: int = 4, progress: Progress = silent
) -> FloatArray:
    """(n, inputs) terms of what each input tells about the target, given the most telling other inputs.

    Conditioning on all others would shrink every estimate towards zero in a long window, so the conditions
    are found by forward selection. Up to `conditions + 1` inputs the two are the same.
    """
    inputs = range(rows.shape[1])
    known: dict[tuple[int, frozenset[int]], FloatArray] = {}

    def terms(column: int, given: list[int]) -> FloatArray:
        if (key := (column, frozenset(given))) not in known:
            known[key] = local_information(rows[:, column], targets, rows[:, given], k)
            progress(min(len(known) / ((conditions + 1) * len(inputs)), 1))
        return known[key]

    chosen: list[int] = []
    while len(chosen) < min(conditions + 1, len(inputs)):
        chosen.append(max((j for j in inputs if j not in chosen), key=lambda j: terms(j, chosen).mean()))
    return np.column_stack([terms(j, [other for other in chosen if other != j][:conditions]) for j in inputs])
