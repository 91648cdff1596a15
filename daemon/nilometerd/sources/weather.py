"""A covariate during one read: observations for periods that have ended, and forecasts for the rest."""

from collections import deque
from collections.abc import Callable, Collection

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometer.readings.combine import fill_in
from nilometer.readings.metering import Clock, Periods
from nilometerd.influx import NoSuchDatabaseError, NotPermittedError, QueryError
from nilometerd.sources.channel import Channel
from nilometerd.sources.ids import Group
from nilometerd.sources.problems import diagnose

# These last until a person acts, and forecasts must not wait for that. A passing failure is tried again.
_DEAD_FEED = (DataError, OSError, NoSuchDatabaseError, NotPermittedError, QueryError)


class Weather:
    """Many series share a covariate, so it is worked out once for each of its own groups.

    `openers` give the channel of its observations and, if it declares one, that of its forecasts.
    """

    def __init__(self, name: str, openers: list[Callable[[], Channel]]) -> None:
        self.name, self._openers = name, openers
        self.failures: list[str] = []
        self._channels: list[Channel | None] = []
        self._columns: dict[tuple[Group, ...], tuple[Periods, list[str]]] = {}

    def load(self, groups: Collection[Group] | None, *, with_context: bool) -> list[Channel]:
        """Fetch the readings, and give the channels that work."""
        for opener in self._openers:
            try:
                channel = opener()
                deque(channel.load(groups, with_context=with_context), 0)
                self._channels.append(channel)
            except _DEAD_FEED as error:
                self._channels.append(None)
                self.failures.append(f"{self.name}: {error}")
        return [channel for channel in self._channels if channel]

    def column(
        self, group: Group, start: int, now: int, stop: int, clock: Clock
    ) -> tuple[FloatArray, list[str]]:
        """Periods `start` to `stop - 1`, of which those from `now` on have not ended, and notes on them."""
        key = tuple(channel.key(group) for channel in self._channels if channel)
        if key not in self._columns or self._columns[key][0].start > start:
            self._columns[key] = self._combine(group, start, now, stop, clock)
        periods, notes = self._columns[key]
        return periods.since(start).values, notes

    def _combine(
        self, group: Group, start: int, now: int, stop: int, clock: Clock
    ) -> tuple[Periods, list[str]]:
        combined, notes = Periods.empty(start, stop), list(self.failures)
        for channel, until in zip(self._channels, (now, stop), strict=False):
            if channel is None:
                continue
            periods = channel.periods(group, start, stop, clock)
            judged = Periods(start, periods.values[: until - start], periods.flags[: until - start])
            if problem := diagnose(channel.feed, channel.readings(group), judged):
                notes.append(f"{self.name}: {problem}")
            if len(self._channels) > 1:
                periods.values[until - start :] = np.nan
            combined = fill_in(combined, periods)
        return combined, notes
