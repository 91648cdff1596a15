"""The periods of many series laid end to end, so that one array operation serves them all.

A track is an array with a row for each position. No running summary crosses from one series into the next, and no
result depends on which others share the timeline.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto import smoothing
from nilometer.models.auto.smoothing import side_by_side
from nilometer.window import Window, span

DOUBT_MEMORY = 2.0
"""In periods."""


class Timeline:
    """Each window from period `starts[i]` on, and `ahead` periods past its end.

    The running summaries begin afresh, or go on from `carried`: a row for each series, as `carry_over` gave it on a
    timeline that ended at those starts. They find their places in it by the order in which they are made.
    """

    def __init__(
        self,
        windows: Sequence[Window],
        ahead: int = 0,
        starts: Sequence[int] | None = None,
        carried: FloatArray | None = None,
    ) -> None:
        self.windows, self.starts = windows, starts or [window.start for window in windows]
        gap = np.full(ahead, np.nan)
        own = [
            window.values[start - window.start :] for window, start in zip(windows, self.starts, strict=True)
        ]
        self.readings: FloatArray = np.concatenate(
            [part for values in own for part in (values, gap)], dtype=float
        )
        self.counts = np.array([len(values) + ahead for values in own])
        self.edges: IntArray = np.concatenate([[0], self.counts.cumsum()])
        self.series: IntArray = np.arange(len(own)).repeat(self.counts)
        """This and the next two are tracks."""
        self.first: IntArray = self.each(self.edges[:-1])
        """The position at which the series begins."""
        self.shifts = np.array(self.starts) - self.edges[:-1]
        self.periods: IntArray = np.arange(len(self.series)) + self.each(self.shifts)
        self.resumed = carried is not None
        self._carried, self._taken, self._states = carried, 0, list[FloatArray]()

    def __len__(self) -> int:
        return len(self.series)

    def each(self, by_series: NDArray[Any]) -> NDArray[Any]:
        """A track that holds each series' own value throughout."""
        return by_series.repeat(self.counts, axis=0)

    def laid(self, by_window: Iterable[FloatArray]) -> FloatArray:
        """A track from arrays that begin where their windows do. It is NaN where they end early."""
        places = zip(by_window, self.windows, self.starts, self.counts.tolist(), strict=True)
        return np.concatenate(
            [span(rows, one.start, start, start + count) for rows, one, start, count in places]
        )

    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.edges.tolist())]

    def apart(self, work: Callable[[int, slice], FloatArray]) -> FloatArray:
        """A track from what `work` makes of each series' number and positions."""
        return np.concatenate([work(series, own) for series, own in enumerate(self.slices())])

    def opening(self, count: int) -> IntArray:
        """The first positions of each series, unless it goes on from earlier ones."""
        if self.resumed:
            return np.empty(0, np.int64)
        return np.flatnonzero(np.arange(len(self)) - self.first < count)

    def back(self, positions: IntArray, lag: int) -> IntArray:
        """So many periods earlier, or the series' first."""
        return np.maximum(positions - lag, self.first[positions])

    def embedded(self, track: FloatArray, positions: IntArray, lags: int) -> FloatArray:
        """The (positions, lags) delay vectors, newest first. A series' first value stands in for any before it."""
        earlier: IntArray = np.maximum(positions - np.arange(lags)[:, None], self.first[positions])
        return track.take(earlier).T

    def lagged(self, track: FloatArray, lag: int, missing: float) -> FloatArray:
        earlier = np.arange(len(self)) - lag
        return np.where(earlier < self.first, missing, track.take(earlier, mode="clip"))

    def last_of(self, groups: IntArray, newest: IntArray, wanted: IntArray) -> IntArray:
        """For each row of `wanted`, the last position of each of its groups up to that row's `newest`; or else -1."""
        found = smoothing.last_of(groups, newest, wanted)
        return np.where(found < self.first[newest, None], -1, found)

    def last_alike(self, groups: IntArray) -> IntArray:
        """A track of the last earlier position in the same group; or else -1."""
        found = smoothing.last_of(groups, np.arange(len(self)) - 1, groups[:, None])[:, 0]
        return np.where(found < self.first, -1, found)

    def state(self, width: int) -> FloatArray:
        """(series, width): what a running summary starts from, and must leave as it ends. Zeros are a fresh start."""
        self._taken += width
        if self._carried is None:
            self._states.append(np.zeros((len(self.counts), width)))
        else:
            self._states.append(self._carried[:, self._taken - width : self._taken].copy())
        return self._states[-1]

    def carry_over(self) -> FloatArray:
        return side_by_side(self._states)

    def previous(self, track: FloatArray) -> FloatArray:
        """Each period's forerunner. The very first stands in for its own."""
        before, state, firsts = np.append(0.0, track[:-1]), self.state(1), self.edges[:-1]
        before[firsts] = state[:, 0] if self.resumed else track[firsts]
        state[:, 0] = track[self.edges[1:] - 1]
        return before

    def decayed(self, track: FloatArray, memory: float) -> FloatArray:
        """See `smoothing.decayed`."""
        return smoothing.decay(track, memory, self.edges, self.state(2))

    def running_means(self, track: FloatArray, memories: Sequence[float]) -> FloatArray:
        """`decayed`, with a column for each memory."""
        return side_by_side([self.decayed(track, memory) for memory in memories])

    def filled(self, track: FloatArray) -> FloatArray:
        """Each gap holds the last value before it."""
        return self.decayed(track, 1.0)

    def decayed_within(self, track: FloatArray, groups: IntArray, memory: float) -> FloatArray:
        """Like `decayed`, but the mean over a position's own group, such as one hour of the day. It starts at zero."""
        return smoothing.decay_within(track, groups, memory, self.edges, self.state(int(groups.max()) + 1))

    def typical_size(self, errors: FloatArray, memory: float, least: FloatArray) -> FloatArray:
        """The running mean of the errors' sizes, above each series' `least`. A few outliers hardly move it."""
        return smoothing.typical_size(errors, memory, least, self.edges, self.state(3))

    def doubt(self, errors: FloatArray, limits: FloatArray) -> FloatArray:
        """How far the last errors went beyond their limits. While that lasts, the level may be changing."""
        return self.decayed(np.maximum(np.abs(errors) - limits, 0), DOUBT_MEMORY)
