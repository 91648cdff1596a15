"""Array types, and the step by which rows and paths are picked evenly."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

GOLDEN = (5**0.5 - 1) / 2
"""Multiples of it spread evenly, and keep hitting no weekday."""

SCRATCH_BYTES = 30 << 20
# glibc hands freed memory back at once, unless it has seen a larger block freed (mallopt(3), on dynamic thresholds).
# Faulting it in again took a seventh of a step and a fifth of a training. This block is never touched.
np.empty(SCRATCH_BYTES, np.uint8)
