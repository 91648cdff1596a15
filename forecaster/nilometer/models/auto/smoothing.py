"""Running summaries, and small helpers for tables of inputs.

Entry i of each summary depends on the values up to i alone, and NaN is a gap. The kernels take the `edges` between
series, and a row of `state` for each, which they start from and leave as they end. `Timeline` calls them.
"""

import math
from collections.abc import Sequence

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import fast_kernel, kernel

OUTLIER, SHORT_RUN = 2.5, 3
"""An error counts for at most this many typical ones, unless more than so many running are that large."""


def decayed(values: FloatArray, memory: float) -> FloatArray:
    """The exponentially weighted mean of one series, which is the plain mean until `memory` values have been seen.

    Before any value it is zero.
    """
    return decay(values, memory, np.array([0, len(values)]), np.zeros((1, 2)))


@kernel
def decay(values: FloatArray, memory: float, edges: IntArray, state: FloatArray) -> FloatArray:
    means, rate = np.empty(len(values)), 1 / memory
    for series in range(len(state)):
        mean, seen = state[series, 0], state[series, 1]
        own, out = values[edges[series] : edges[series + 1]], means[edges[series] :]
        for i in range(len(own)):
            if not math.isnan(own[i]):
                seen += 1
                mean += (rate if seen >= memory else 1 / seen) * (own[i] - mean)
            out[i] = mean
        state[series, 0], state[series, 1] = mean, seen
    return means


@kernel
def decay_within(
    values: FloatArray, groups: IntArray, memory: float, edges: IntArray, state: FloatArray
) -> FloatArray:
    means = np.empty(len(values))
    for series in range(len(state)):
        for i in range(edges[series], edges[series + 1]):
            if not math.isnan(values[i]):
                state[series, groups[i]] += (values[i] - state[series, groups[i]]) / memory
            means[i] = state[series, groups[i]]
    return means


@kernel
def typical_size(
    errors: FloatArray, memory: float, least: FloatArray, edges: IntArray, state: FloatArray
) -> FloatArray:
    sizes = np.empty(len(errors))
    for series in range(len(state)):
        mean, seen, running = state[series, 0], state[series, 1], state[series, 2]
        for i in range(edges[series], edges[series + 1]):
            if not math.isnan(errors[i]):
                seen, size, limit = seen + 1, abs(errors[i]), OUTLIER * (mean + least[series])
                running = running + 1 if size > limit else 0.0
                lasting = running > SHORT_RUN or seen <= SHORT_RUN
                mean += ((size if lasting else min(size, limit)) - mean) * (1 / min(seen, memory))
            sizes[i] = mean + least[series]
        state[series, 0], state[series, 1], state[series, 2] = mean, seen, running
    return sizes


@kernel
def last_of(groups: IntArray, newest: IntArray, wanted: IntArray) -> IntArray:
    """For each row of `wanted`, the last position of each of its groups up to that row's `newest`; or else -1.

    It is quick where `newest` seldom falls.
    """
    found, last, reached = np.empty_like(wanted), np.full(max(groups.max(), wanted.max()) + 1, -1), 0
    for row in range(len(newest)):
        if newest[row] + 1 < reached:
            last[:], reached = -1, 0
        while reached <= newest[row]:
            last[groups[reached]] = reached
            reached += 1
        for column in range(wanted.shape[1]):
            found[row, column] = last[wanted[row, column]]
    return found


@fast_kernel
def _products(rows: FloatArray, choices: IntArray, weights: FloatArray) -> FloatArray:
    out = np.empty((len(rows), weights.shape[1]))
    for row in range(len(rows)):
        chosen = choices[row]
        for output in range(weights.shape[1]):
            total = 0.0
            for column in range(rows.shape[1]):
                total += rows[row, column] * weights[chosen, output, column]
            out[row, output] = total
    return out


def products(rows: FloatArray, choices: IntArray, weights: FloatArray) -> FloatArray:
    """(rows, outputs): each row times the (outputs, columns) matrix of `weights` that it chooses.

    BLAS would round a row's sum by its place among the others.
    """
    return _products(np.ascontiguousarray(rows, float), choices, np.ascontiguousarray(weights, float))


def mixed(rows: FloatArray, shares: FloatArray) -> FloatArray:
    """`rows @ shares`, as `products` rounds it."""
    return products(rows, np.zeros(len(rows), np.int64), shares[None, None])[:, 0]


def side_by_side(columns: Sequence[FloatArray]) -> FloatArray:
    """`np.column_stack`, at a third of its cost. Each column is contiguous."""
    lines = [each.T if each.ndim == 2 else each[None] for each in columns]
    return np.concatenate(lines, out=np.empty((sum(map(len, lines)), len(columns[0])))).T


def gathered(table: FloatArray, rows: IntArray) -> FloatArray:
    """`table[rows]`, at a third of its cost. Each column is contiguous."""
    if table.flags.f_contiguous:
        return table.T.take(rows, axis=-1).T
    return np.asfortranarray(table.take(rows, axis=0))


def known(values: FloatArray) -> FloatArray:
    """Zero in place of each gap."""
    return np.where(np.isnan(values), 0.0, values)


def clipped(values: FloatArray, limit: float) -> FloatArray:
    return np.minimum(np.maximum(values, -limit), limit)


def times(values: FloatArray, *factors: FloatArray | float) -> FloatArray:
    """The products with each factor, side by side."""
    blocks = np.empty((len(factors), *values.T.shape))
    for block, factor in zip(blocks, factors, strict=True):
        np.multiply(values.T, factor, out=block)
    return blocks.reshape(-1, len(values)).T
