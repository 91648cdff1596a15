"""The LSSVM's k-fold and leave-one-out errors in closed form, with no refitting.

With C the inverse of the bordered system, the errors on a held-out fold F solve C[F, F] r = alpha[F]
(An, Liu and Venkatesh 2007). One eigendecomposition of the kernel matrix serves every gamma and fold.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import fast_kernel


class Folds(NamedTuple):
    """Fold i holds `rows[edges[i]:edges[i + 1]]`, in rising order."""

    rows: IntArray
    edges: IntArray

    @classmethod
    def of(cls, parts: list[IntArray]) -> "Folds":
        return cls(np.concatenate([np.sort(part) for part in parts]), np.cumsum([0, *map(len, parts)]))

    @classmethod
    def shuffled(cls, rows: int, folds: int, repeats: int, seed: int = 0) -> "Folds":
        generator = np.random.default_rng(seed)
        orders = [generator.permutation(rows) for _ in range(repeats)]
        return cls.of([part for order in orders for part in np.array_split(order, min(folds, rows))])


@fast_kernel
def _mean_fold_error(inverse: FloatArray, alpha: FloatArray, rows: IntArray, edges: IntArray) -> float:
    """Reads the lower triangle. The blocks are too small and too many to repay a LAPACK call each."""
    largest = 0
    for fold in range(len(edges) - 1):
        largest = max(largest, edges[fold + 1] - edges[fold])
    block = np.zeros((largest + 4, largest + 4))
    scaled = np.zeros(largest + 4)
    pivots = np.zeros(largest)
    total = 0.0
    for fold in range(len(edges) - 1):
        held = rows[edges[fold] : edges[fold + 1]]
        size = len(held)
        for i in range(size):
            source, line = inverse[held[i]], block[i]
            for j in range(i + 1):
                line[j] = source[held[j]]
            block[size, i] = alpha[held[i]]
        # L D L', which also serves an indefinite kernel. The extra row becomes D^-1 L^-1 alpha.
        for j in range(size):
            pivot = block[j, j]
            for k in range(j):
                scaled[k] = block[j, k] * pivots[k]
                pivot -= scaled[k] * block[j, k]
            pivots[j] = pivot
            for i in range(j + 1, size + 1, 4):
                a = b = c = d = 0.0
                for k in range(j):
                    a += block[i, k] * scaled[k]
                    b += block[i + 1, k] * scaled[k]
                    c += block[i + 2, k] * scaled[k]
                    d += block[i + 3, k] * scaled[k]
                block[i, j] = (block[i, j] - a) / pivot
                block[i + 1, j] = (block[i + 1, j] - b) / pivot
                block[i + 2, j] = (block[i + 2, j] - c) / pivot
                block[i + 3, j] = (block[i + 3, j] - d) / pivot
        errors = block[size]
        squares = 0.0
        for i in range(size - 1, -1, -1):
            error = errors[i]
            squares += error * error
            for k in range(i):
                scaled[k] = block[i, k] * error
            for k in range(i):
                errors[k] -= scaled[k]
        total += squares / size
        block[size:] = 0.0
    return total / (len(edges) - 1)


def _spectrum(gram: FloatArray, definite: bool) -> tuple[FloatArray, FloatArray]:
    """Eigenvalues l and R = vectors * sqrt(abs(l)), less those that are zero to rounding: often most."""
    if definite:
        tolerance = 1e-14 * gram.diagonal().max()
        factor, order, rank, _ = lapack.dpstrf(gram.T, tol=tolerance, lower=True)
        if 0 < rank < 0.8 * len(gram):
            root = np.tril(factor[:, :rank])[np.argsort(order)]
            values, rotation = np.linalg.eigh(root.T @ root)
            return np.maximum(values, 0), root @ rotation
    values, vectors = np.linalg.eigh(gram)
    values = np.maximum(values, 0) if definite else values
    return values, vectors * np.sqrt(np.abs(values))


def held_out_mse(
    gram: FloatArray, targets: FloatArray, gammas: FloatArray, folds: Folds | None, *, definite: bool = True
) -> FloatArray:
    """For each gamma, the mean over folds of the held-out mean squared error. No folds: leave one out.

    Pass `definite=False` for the sigmoid kernel. A gamma that makes the system singular scores infinity.
    """
    count = len(targets)
    # Centring the kernel stands in for the bias: C / gamma = I - 11'/n - R diag(1 / (l + 1/gamma)) R'.
    means = gram.mean(axis=0)
    centred = gram - means
    centred -= (means - means.mean())[:, None]
    values, root = _spectrum(centred, definite)
    departures = targets - targets.mean()
    scores = np.empty(len(gammas))
    with np.errstate(all="ignore"):
        shares = np.copysign(1, values) / (values + 1 / gammas[:, None])
        alphas = departures - (shares * (departures @ root)) @ root.T
        if folds is None:
            scores = np.mean((alphas / (1 - 1 / count - shares @ (root * root).T)) ** 2, axis=1)
        else:
            inverse = np.empty((count, count))
            for node, share in enumerate(shares):
                inverse.fill(-1 / count)
                if definite:
                    blas.dsyrk(-1.0, (root * np.sqrt(share)).T, 1.0, inverse.T, trans=1, overwrite_c=True)
                else:
                    inverse -= (root * share) @ root.T
                inverse.reshape(-1)[:: count + 1] += 1
                scores[node] = _mean_fold_error(inverse, alphas[node], folds.rows, folds.edges)
    return np.where(np.isfinite(scores), scores, np.inf)
