"""One origin during one read: its raw readings by group, fetched as far back as each group needs."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

import numpy as np

from nilometer.readings import context
from nilometer.readings.convert import into_periods
from nilometer.readings.edges import edges_s
from nilometer.readings.metering import Clock, Periods, Readings
from nilometer.readings.units import Conversion
from nilometerd.sources.feed import Feed
from nilometerd.sources.ids import Group

_NONE = Readings.joined([])


class Channel:
    """`places` are the positions, in a series' group, of the tags that this origin is grouped by."""

    def __init__(
        self, feed: Feed, places: tuple[int, ...], conversion: Conversion, first: int | None, to_s: int
    ) -> None:
        self.feed, self.places, self.conversion, self.to_s = feed, places, conversion, to_s
        first_s = None if first is None else feed.calendar.start_s(first)
        self._depths_s = (
            [] if first_s is None else [first_s - back for back in context.lookbacks_s(feed.metering)]
        )
        self._held: dict[Group, Readings] = {}
        self._depths: dict[Group, int] = {}
        self._digests: dict[Group, bytes] = {}

    def key(self, group: Group) -> Group:
        return tuple(group[place] for place in self.places)

    def load(self, groups: Collection[Group] | None) -> Iterator[Group]:
        """Fetch the usual stretch, and name each group as soon as its readings are held."""
        keys = None if groups is None else {self.key(group) for group in groups}
        for key, readings in self.feed.fetch(self._depths_s[0] if self._depths_s else None, self.to_s, keys):
            self._held[key] = readings
            yield key

    def readings(self, group: Group) -> Readings:
        return self._held.get(self.key(group), _NONE)

    def digest(self, group: Group) -> bytes:
        """Of the usual stretch alone, so that it does not depend on who has asked for more."""
        key = self.key(group)
        if key not in self._digests:
            times_s, values, _ = self._held.get(key, _NONE)
            self._digests[key] = blake2b(times_s.tobytes() + values.tobytes(), digest_size=8).digest()
        return self._digests[key]

    def release(self, group: Group) -> None:
        for held in (self._held, self._depths, self._digests):
            held.pop(self.key(group), None)

    def deepen(self, starts: Iterable[tuple[Group, int]], first: int) -> bool:
        """Fetch one stretch more for the groups that need it for periods from their start on. Did any?"""
        lacking: dict[int, set[Group]] = {}
        for group, start in starts:
            key = self.key(group)
            depth, times_s = self._depths.get(key, 0), self._held.get(key, _NONE).times_s
            if depth + 1 >= len(self._depths_s) or (len(times_s) == 0 and start == first):
                continue
            if not context.has_context(times_s, self._depths_s[depth], self.feed.calendar, start):
                self.digest(group)
                lacking.setdefault(depth, set()).add(key)
        for depth, keys in lacking.items():
            for key, earlier in self.feed.fetch(self._depths_s[depth + 1], self._depths_s[depth], keys):
                self._held[key] = Readings.joined([earlier, self._held.get(key, _NONE)])
            self._depths.update(dict.fromkeys(keys, depth + 1))
        return bool(lacking)

    def periods(self, group: Group, start: int, stop: int, clock: Clock) -> Periods:
        """In the unit of the series."""
        feed = self.feed
        periods = into_periods(self.readings(group), feed.metering, feed.calendar, start, stop, clock)
        factor, seconds = self.conversion
        if seconds and start < stop:
            lengths_s = np.diff(edges_s(feed.calendar, start, stop)).astype(np.float64)
            return periods._replace(values=periods.values * (factor * lengths_s**seconds))
        return periods if factor == 1 else periods._replace(values=periods.values * factor)
