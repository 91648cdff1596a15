"""Empirical mode decomposition (Huang et al. 1998).

It has no causal form: a later reading changes every earlier value. A forecast must therefore decompose the
stretch that ends at its own origin, in training too.
"""

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.compiled import kernel

SIFTS = 10
"""A fixed number, after Wu and Huang 2009, keeps the modes of neighbouring stretches alike."""


@kernel
def _add_envelope(
    signal: FloatArray, sign: float, total: FloatArray, knots: IntArray, work: FloatArray
) -> bool:
    """Add the cubic spline through the maxima (sign 1) or minima (-1). False if there are under two."""
    last, count = len(signal) - 1, 1
    heights, bends, ratios = work[0], work[1], work[2]
    for t in range(1, last):
        if sign * signal[t - 1] < sign * signal[t] >= sign * signal[t + 1]:
            knots[count], heights[count] = t, signal[t]
            count += 1
    if count < 3:
        return False
    # At each end the envelope keeps the height of the nearest extreme, unless the signal lies beyond it.
    knots[0], heights[0] = 0, sign * max(sign * signal[0], sign * heights[1])
    knots[count], heights[count] = last, sign * max(sign * signal[last], sign * heights[count - 1])
    bends[0] = ratios[0] = bends[count] = 0.0
    for i in range(1, count):
        left, right = knots[i] - knots[i - 1], knots[i + 1] - knots[i]
        turn = (heights[i + 1] - heights[i]) / right - (heights[i] - heights[i - 1]) / left
        pivot = 2 * (left + right) - left * ratios[i - 1]
        ratios[i], bends[i] = right / pivot, (6 * turn - left * bends[i - 1]) / pivot
    for i in range(count - 1, -1, -1):
        bends[i] -= ratios[i] * bends[i + 1]
        width = knots[i + 1] - knots[i]
        slope = (heights[i + 1] - heights[i]) / width - width * (2 * bends[i] + bends[i + 1]) / 6
        twist = (bends[i + 1] - bends[i]) / (6 * width)
        for step in range(width):
            total[knots[i] + step] += heights[i] + step * (slope + step * (bends[i] / 2 + step * twist))
    total[last] += heights[count]
    return True


@kernel
def _decompose(stretches: FloatArray, out: FloatArray) -> None:
    length, modes = stretches.shape[1], out.shape[1] - 1
    total, knots, work = np.empty(length), np.empty(length + 2, np.int64), np.empty((3, length + 2))
    for row in range(len(stretches)):
        residue = out[row, modes]
        for t in range(length):
            residue[t] = stretches[row, t]
        for index in range(modes):
            mode, sifted = out[row, index], False
            for t in range(length):
                mode[t] = residue[t]
            for _ in range(SIFTS):
                total[:] = 0.0
                has_maxima = _add_envelope(mode, 1.0, total, knots, work)
                if not (has_maxima and _add_envelope(mode, -1.0, total, knots, work)):
                    break
                sifted = True
                for t in range(length):
                    mode[t] -= total[t] / 2
            for t in range(length):
                mode[t] = mode[t] if sifted else 0.0
                residue[t] -= mode[t]


def emd(stretches: FloatArray, modes: int) -> FloatArray:
    """Split finite (n, length) stretches into (n, modes + 1, length): fastest mode first, the residue last.

    The components add up to the stretch. Modes that a stretch does not have are zero.
    """
    out = np.empty((len(stretches), modes + 1, stretches.shape[1]))
    _decompose(np.array(stretches, float, order="C"), out)
    return out
