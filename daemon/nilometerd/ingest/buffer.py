"""One location during one read: its raw readings by tag values, fetched as far back as each series needs."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.periods import Calendar
from nilometer.readings import context, finer, intraday
from nilometer.readings.convert import into_periods
from nilometer.readings.edges import edges_s
from nilometer.readings.metering import Cutoff, PeriodValues, Readings
from nilometer.readings.units import Conversion
from nilometerd.connectors.protocols import Source, is_cut_short, newest
from nilometerd.ids import TagValues

_NONE = Readings.joined([])
_CLOSING_HOUR = 2
"""The readings of the hour in progress that are awaited: the one that closes the last hour, and its witness."""


class ReadingBuffer:
    """`positions` say where, in a series' group, the tags stand that this location is grouped by.

    Readings are fetched in ever earlier stretches: that of the periods asked for, the usual context, and more
    for sparse meters. `ended_s` is when the last period that is wanted ends, if readings go on after it.
    """

    def __init__(
        self,
        source: Source,
        positions: tuple[int, ...],
        conversion: Conversion,
        first: int | None,
        to_s: int,
        ended_s: int | None,
    ) -> None:
        self.source, self.positions, self.conversion = source, positions, conversion
        self.to_s, self.ended_s = to_s, ended_s
        self._depths_s: list[int] = []
        if first is not None:
            first_s = source.calendar.start_s(first)
            further_s = [first_s - back for back in context.lookbacks_s(source.metering)]
            self._depths_s = [context.earliest_stamp_s(source.calendar, first), *further_s]
        self._loaded = 0
        self._held: dict[TagValues, Readings] = {}
        self._depths: dict[TagValues, int] = {}
        self._digests: dict[TagValues, bytes] = {}

    def key(self, group: TagValues) -> TagValues:
        return tuple(group[position] for position in self.positions)

    def load(self, groups: Collection[TagValues] | None, *, with_context: bool) -> Iterator[TagValues]:
        """Name each group as soon as its readings are held."""
        keys = None if groups is None else {self.key(group) for group in groups}
        self._loaded = int(with_context)
        from_s = self._depths_s[self._loaded] if self._depths_s else None
        for key, readings in self.source.fetch(from_s, self.to_s, keys):
            self._held[key] = readings
            yield key

    def readings(self, group: TagValues) -> Readings:
        return self._held.get(self.key(group), _NONE)

    @property
    def summed(self) -> bool:
        """Whether its periods are amounts, which add up, and not mean flows."""
        return (self.source.metering.kind != "rate") + self.conversion.seconds > 0

    def has_hours(self, group: TagValues) -> bool:
        return intraday.may_have_hours(self.readings(group), self.source.metering, self.source.calendar)

    def digest(self, group: TagValues, from_s: int | None, hourly: Cutoff | None = None) -> bytes:
        """Of the ended periods since a time, so that it depends neither on context nor on a live meter's latest.

        With the `hourly` cutoff it also covers the whole hours of the day in progress, if the readings have any.
        """
        key = self.key(group)
        if key not in self._digests:
            times_s, values, _ = self._held.get(key, _NONE)
            low = 0 if from_s is None else times_s.searchsorted(from_s)
            high = None
            if self.ended_s is not None and len(times_s) > low + context.CLOSING_READINGS:
                high = times_s.searchsorted(self.ended_s) + context.CLOSING_READINGS
            content, asked = b"", Readings(times_s[low:], values[low:])
            if hourly and intraday.may_have_hours(asked, self.source.metering, self.source.calendar):
                content = repr(hourly).encode()
                high = high and max(high, times_s.searchsorted(hourly.began_s) + _CLOSING_HOUR)
            content += times_s[low:high].tobytes() + values[low:high].tobytes()
            self._digests[key] = blake2b(content, digest_size=8).digest()
        return self._digests[key]

    def release(self, group: TagValues) -> None:
        key = self.key(group)
        for held in (self._held, self._depths, self._digests):
            held.pop(key, None)

    def first_affected(self, group: TagValues, first: int) -> int:
        """`first`, or an earlier period on which the readings since then throw new light."""
        return context.first_affected(self.readings(group), self.source.metering, self.source.calendar, first)

    def deepen(self, starts: Iterable[tuple[TagValues, int]], first: int) -> bool:
        """Fetch one stretch more for the groups that need it for periods from their start on. Did any?"""
        lacking: dict[int, set[TagValues]] = {}
        for group, start in starts:
            key = self.key(group)
            depth, held = self._depths.get(key, self._loaded), self._held.get(key, _NONE)
            if depth + 1 >= len(self._depths_s) or is_cut_short(held):
                continue
            if depth > 0 and len(held.times_s) == 0 and start == first:
                continue
            if not context.has_context(
                held, self._depths_s[depth], self.source.metering, self.source.calendar, start
            ):
                lacking.setdefault(depth, set()).add(key)
        for depth, keys in lacking.items():
            for key, earlier in self.source.fetch(self._depths_s[depth + 1], self._depths_s[depth], keys):
                self._held[key] = newest([earlier, self._held.get(key, _NONE)])
            self._depths.update(dict.fromkeys(keys, depth + 1))
        return bool(lacking)

    def periods(self, group: TagValues, start: int, stop: int, cutoff: Cutoff) -> PeriodValues:
        """In the unit of the series."""
        source = self.source
        periods = into_periods(self.readings(group), source.metering, source.calendar, start, stop, cutoff)
        return periods._replace(values=self._converted(periods.values, source.calendar, start, stop))

    def hours(self, group: TagValues, start: int, stop: int, cutoff: Cutoff) -> PeriodValues:
        """`intraday.hourly`, in the unit of the series."""
        source, calendar = self.source, intraday.hours_of(self.source.calendar)
        hours = intraday.hourly(self.readings(group), source.metering, source.calendar, start, stop, cutoff)
        return hours._replace(values=self._converted(hours.values, calendar, start, stop))

    def last_days(self, group: TagValues, start: int, stop: int, cutoff: Cutoff) -> FloatArray:
        """`finer.last_days`, in the unit of the series."""
        days = finer.last_days(
            self.readings(group), self.source.metering, self.source.calendar, start, stop, cutoff
        )
        return self._converted(days.T, self.source.calendar, start, stop).T

    def _converted(self, values: FloatArray, calendar: Calendar, start: int, stop: int) -> FloatArray:
        """The periods run along the last axis."""
        factor, seconds = self.conversion
        if seconds and start < stop:
            lengths_s = np.diff(edges_s(calendar, start, stop)).astype(np.float64)
            return values * (factor * lengths_s**seconds)
        return values if factor == 1 else values * factor
