"""Local Constant Modelling (Small and Tse 2004): the window with the shortest description of the series."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.dynamics.neighbours import nearest
from nilometer.dynamics.series import carry_forward, embed, readings
from nilometer.errors import TooFewReadingsError
from nilometer.progress import Progress, silent

Mode = Literal["all", "greedy"]


@dataclass(frozen=True, slots=True)
class LocalConstant:
    window: int
    lags: IntArray
    """Those within the window that are used; 0 is the newest reading."""
    at_limit: bool
    """The longest window tried was the best, so a longer one may be better."""
    errors: FloatArray
    """The mean squared error of nearest-neighbour forecasts, for windows 1, 2, 3..."""
    description_lengths: FloatArray


def _errors(following: FloatArray, positions: IntArray) -> FloatArray:
    found = positions >= 0
    squares = np.where(found, (following - following[positions]) ** 2, 0).sum(axis=1)
    return np.where(found.any(axis=1), squares / np.maximum(found.sum(axis=1), 1), np.inf)


def _greedy(
    filled: FloatArray, following: FloatArray, longest: int, theiler: int, progress: Progress
) -> tuple[FloatArray, IntArray]:
    """Keep a lag unless it raises the error. A rejected lag still lengthens the window."""
    lags: list[int] = []
    errors, usable = [math.inf], np.isfinite(following)
    for lag in range(longest):
        found = nearest(filled, np.array([*lags, lag]), usable, dimensions=min(lag + 1, 2), theiler=theiler)
        without, with_lag = _errors(following, found.positions)[[0, -1]]
        if with_lag <= errors[-1]:
            lags.append(lag)
        errors.append(with_lag if with_lag <= errors[-1] else without)
        usable[lag] = False
        progress((lag + 1) / longest)
    return np.array(errors[1:]), np.array(lags)


def local_constant(
    values: FloatArray,
    max_window: int = 120,
    mode: Mode = "all",
    theiler: int = 0,
    progress: Progress = silent,
) -> LocalConstant:
    """Windows reach a quarter of the readings at most. Gaps are bridged in the vectors and never forecast."""
    present = readings(values, 20, "Local Constant Modelling")
    values = values[np.isfinite(values).argmax() :]
    filled, following = carry_forward(values), embed(values, [-1])[:, 0]
    count, lags = len(present), np.arange(min(max_window, len(present) // 4))
    if mode == "greedy":
        errors, kept = _greedy(filled, following, len(lags), theiler, progress)
    else:
        found = nearest(filled, lags, np.isfinite(following), theiler=theiler)
        errors, kept = _errors(following, found.positions), lags
    if not np.isfinite(errors).all():
        raise TooFewReadingsError(f"too few readings for neighbours more than {theiler} periods apart")
    windows = lags + 1
    variances = np.cumsum((present[lags] - present.mean()) ** 2) / windows
    # An exactly periodic series, or one that starts on its mean, would otherwise score minus infinity.
    floor = 1e-12 * present.var()
    lengths = (
        (count - windows) / 2 * np.log(np.maximum(errors, floor))
        + windows / 2 * np.log(np.maximum(variances, floor))
        + windows
        + count / 2 * (1 + math.log(2 * math.pi))
    )
    window = int(lengths.argmin()) + 1
    return LocalConstant(window, kept[kept < window], window == len(lags), errors, lengths)
