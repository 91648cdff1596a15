"""One read of a definition: stream its series, skip the unchanged, and put the others together."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from hashlib import blake2b

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.periods import HOUR
from nilometer.readings import combine, finer
from nilometer.readings.context import earliest_stamp_s
from nilometer.readings.flags import FlagArray
from nilometer.readings.metering import Cutoff, PeriodValues
from nilometer.window import DAYS_OF_HOURS, Window, beside
from nilometerd.config import SeriesConfig
from nilometerd.connectors.influx.source import GROUPS_PER_QUERY
from nilometerd.ids import TagValues, series_id_of, split_id
from nilometerd.ingest.buffer import ReadingBuffer
from nilometerd.ingest.covariates import CovariateReader
from nilometerd.ingest.diagnosis import diagnose, summed_flow
from nilometerd.ingest.fingerprint import Stretch, fingerprint, hashed
from nilometerd.ingest.weather import WeatherSource

_READINGS_PER_BATCH = 500_000


@dataclass(frozen=True, slots=True)
class Fetched:
    """One series as its source has it now."""

    series_id: str
    tags: dict[str, str]
    window: Window
    """Raw period values up to the period in progress, NaN where incomplete. It may start before the first
    period asked for, when a new reading fills in earlier ones, or after it, when the source has no more."""
    digest: int
    problem: str | None = None
    """Why the newest values are missing or in doubt."""
    flags: FlagArray = field(default_factory=lambda: np.empty(0, np.uint16))
    """A `nilometer.readings.flags.Flag` for each value."""
    delays: IntArray | None = None
    """Period p's value was first known while period `p + 1 + delays[p]` was in progress."""
    notes: tuple[str, ...] = ()
    """What is wrong with the covariates and predictors."""
    retained_from: int | None = None
    """Before this period a gap may only mean that readings have expired, so it should erase nothing."""
    begins: int | None = None
    """The period of the oldest raw reading that was seen; for a sum, of the part that begins last."""
    fingerprint: str | None = None
    """Of its raw readings, if that was asked for."""


@dataclass
class Scan:
    """`terms` are the parts of a sum, each a meter followed by the locations that hold its older history.

    `inputs` are the covariates, and then the predictors.
    """

    series: SeriesConfig
    terms: list[list[ReadingBuffer]]
    inputs: list[CovariateReader]
    first: int | None
    stop: int
    cutoff: Cutoff
    thinned: Mapping[str, int] = field(default_factory=dict)
    """For the series whose readings have been thinned, the period since when."""
    hourly: Cutoff | None = None
    """The cutoff of hours, for a series of days."""
    fingerprinted: Stretch | None = None
    digested: int | None = None
    """The period from which digests count, if that is later than `first`. No series is skipped then."""

    def __post_init__(self) -> None:
        self.meters = [buffer for term in self.terms for buffer in term]
        self.buffers = list(self.meters)
        self.locations = self.series.terms()

    def run(self, groups: Collection[TagValues] | None, known: Mapping[str, int]) -> Iterator[Fetched]:
        # The top of a digest tells the read's times, which shows beforehand whether any series can be skipped.
        first = self.first if self.digested is None else self.digested
        times = _hashed(repr((tuple(self.cutoff), first)).encode(), 2)
        known = {
            one: digest for one, digest in known.items() if digest >> 48 == times and first == self.first
        }
        from_s = None if first is None else earliest_stamp_s(self.meters[0].source.calendar, first)
        for one in self.inputs:
            self.buffers += one.load(groups, with_context=not known)
        salt = repr([one.failures for one in self.inputs]).encode()
        inputs = self.buffers[len(self.meters) :]
        batch: dict[TagValues, int] = {}
        held = 0
        for series_id, group in self._groups(groups, known):
            own = [buffer.digest(group, from_s, self.hourly) for buffer in self.meters]
            pieces = b"".join([salt, *own, *[one.digest(group, from_s) for one in inputs]])
            digest = times << 48 | _hashed(pieces, 6)
            if known.get(series_id) == digest:
                self._release(group)
                continue
            batch[group] = digest
            held += len(self.meters[0].readings(group).times_s)
            if len(batch) == GROUPS_PER_QUERY or held > _READINGS_PER_BATCH:
                yield from self._finish(batch)
                batch, held = {}, 0
        yield from self._finish(batch)

    def _groups(
        self, groups: Collection[TagValues] | None, known: Collection[str]
    ) -> Iterator[tuple[str, TagValues]]:
        """Only the first meter streams. The others are held whole, since a group needs them all.

        Without context, a known series that has been silent lately does not show by itself.
        """
        name, with_context = self.series.name, not known
        rest = set(known)
        for one in self.meters[1:]:
            rest.update(series_id_of(name, group) for group in one.load(groups, with_context=with_context))
        for group in self.meters[0].load(groups, with_context=with_context):
            rest.discard(series_id := series_id_of(name, group))
            yield series_id, group
        for series_id in sorted(rest):
            its_name, group = split_id(series_id)
            if its_name == name and (groups is None or group in groups):
                yield series_id, group

    def _release(self, group: TagValues) -> None:
        for buffer in self.meters:
            buffer.release(group)

    def _finish(self, batch: dict[TagValues, int]) -> Iterator[Fetched]:
        starts = {group: self._start(group) for group in batch}
        while self._deepen(starts):
            starts = {group: self._start(group) for group in batch}
        for group, digest in batch.items():
            if any(len(one.readings(group).times_s) for one in self.meters):
                yield self._assemble(group, starts[group], digest)
            self._release(group)

    def _deepen(self, starts: dict[TagValues, int]) -> bool:
        """Thinned readings look sound unless they are seen beside those from before the thinning."""
        name, first = self.series.name, self.first
        needed = [
            (group, min(at, self.thinned.get(series_id_of(name, group), at))) for group, at in starts.items()
        ]
        return first is not None and sum(one.deepen(needed, first) for one in self.buffers) > 0

    def _start(self, group: TagValues) -> int:
        if self.first is not None:
            return min(one.first_affected(group, self.first) for one in self.meters)
        held = [(one.readings(group).times_s, one.source.calendar) for one in self.meters]
        # One period more, for a value that is stamped at its end.
        oldest = min(calendar.index_at(int(times_s[0])) for times_s, calendar in held if len(times_s))
        return min(oldest - 1, self.stop)

    def _assemble(self, group: TagValues, start: int, digest: int) -> Fetched:
        sums, days, problem, retained_from = [], [], None, start
        has_days = any(finer.may_have_days(one.readings(group), self.series.period) for one in self.meters)
        for number, term in enumerate(self.terms, 1):
            by_location = [buffer.periods(group, start, self.stop, self.cutoff) for buffer in term]
            sums.append(reduce(combine.fill_in, by_location))
            if has_days:
                days.append(self._last_days(term, by_location, group))
            retained_from = max(retained_from, self._retained_from(term[0], group, by_location[0]))
            problem = problem or self._problem(number, group, sums[-1])
        periods = reduce(combine.add, sums)
        if retained_from > start:
            periods = periods.since(min(_first_value(periods), retained_from))
        ahead = self.stop + 1 + self.series.horizon
        columns = [one.column(group, periods.start, self.stop, ahead, self.cutoff) for one in self.inputs]
        split = len(self.series.covariates)
        window = Window(
            self.series.period,
            periods.start,
            periods.values,
            covariates=_stacked(columns[:split]),
            predictors=_stacked(columns[split:]),
            finer=_shares(days, periods.values),
            zone=self.meters[0].source.calendar.zone,
            day_start=self.meters[0].source.calendar.day_start,
        )
        if self.hourly and all(any(one.has_hours(group) for one in term) for term in self.terms):
            window = self._with_hours(window, group, self.hourly)
        return Fetched(
            series_id_of(self.series.name, group),
            {tag: value for tag, value in zip(self.series.group_by, group, strict=True) if value},
            window,
            digest,
            problem,
            periods.flags,
            periods.delays,
            tuple(dict.fromkeys(note for _, notes in columns for note in notes)),
            retained_from,
            max(self._begins(term, group) for term in self.terms),
            self.fingerprinted and self._fingerprint(group, self.fingerprinted),
        )

    def _fingerprint(self, group: TagValues, stretch: Stretch) -> str:
        audited = (one for one in self.buffers if not isinstance(one.source, WeatherSource))
        return fingerprint(hashed(*one.readings(group)[:2], stretch) for one in audited)

    def _with_hours(self, window: Window, group: TagValues, cutoff: Cutoff) -> Window:
        """Up to the hour in progress."""
        # A read of all there is serves a backtest, whose every issue has its own year.
        first_day = window.start if self.first is None else max(window.start, self.stop - DAYS_OF_HOURS)
        start, now = window.first_hour(first_day), window.hour_at(cutoff.began_s)
        parts = (
            reduce(combine.fill_in, (buffer.hours(group, start, now, cutoff) for buffer in term))
            for term in self.terms
        )
        values, summed = reduce(combine.add, parts).values, self.meters[0].summed
        ahead = window.first_hour(self.stop + 1 + self.series.horizon)
        inputs = self.inputs[: window.covariates.shape[1]]
        columns = _stacked([(one.hours(group, start, now, ahead, cutoff), []) for one in inputs])
        hours = Window(
            HOUR, start, values, columns, summed=summed, zone=window.zone, day_start=window.day_start
        )
        return replace(window, hours=hours, summed=summed)

    def _last_days(
        self, term: list[ReadingBuffer], by_location: list[PeriodValues], group: TagValues
    ) -> FloatArray:
        """Each period's days come from the location that gave its value."""
        days = np.full((len(by_location[0].values), self.series.period.last_days), np.nan)
        for buffer, periods in zip(term[::-1], by_location[::-1], strict=True):
            given = ~np.isnan(periods.values)
            days[given] = buffer.last_days(group, periods.start, self.stop, self.cutoff)[given]
        return days

    def _begins(self, term: list[ReadingBuffer], group: TagValues) -> int:
        held = ((one.readings(group).times_s, one.source.calendar) for one in term)
        found = (calendar.index_at(int(times_s[0])) for times_s, calendar in held if len(times_s))
        return min(found, default=self.stop)

    def _retained_from(self, buffer: ReadingBuffer, group: TagValues, periods: PeriodValues) -> int:
        times_s = buffer.readings(group).times_s
        if len(times_s) and times_s[0] < buffer.source.calendar.start_s(periods.start):
            return periods.start
        return _first_value(periods)

    def _problem(self, number: int, group: TagValues, periods: PeriodValues) -> str | None:
        term = self.terms[number - 1]
        readings = term[0].readings(group)
        misread = summed_flow(self.locations[number - 1], readings, self.series.period)
        problem = misread or diagnose(term[0].source, readings, periods)
        if "" in group:
            tag = self.series.group_by[group.index("")]
            remedy = "Check `group_by`, or leave them out with `where`."
            problem = f"These readings have no tag {tag!r}. {remedy} {problem or ''}".rstrip()
        if len(self.terms) == 1:
            return problem
        if not any(len(buffer.readings(group).times_s) for buffer in term):
            problem = "It has no recent readings, and a sum needs all its parts. `nilometer check` says more."
        return problem and f"Part {number}: {problem}"


def _stacked(columns: list[tuple[FloatArray, list[str]]]) -> FloatArray:
    return np.column_stack([values for values, _ in columns]) if columns else np.empty((0, 0))


def _shares(days: list[FloatArray], values: FloatArray) -> FloatArray:
    """`days` are those of each part of a sum. They end where the `values` do, and may begin earlier."""
    if not days:
        return np.empty((0, 0))
    summed = reduce(np.add, days)
    return beside(values, finer.as_shares(summed[len(summed) - len(values) :], values))


def _hashed(content: bytes, size: int) -> int:
    return int.from_bytes(blake2b(content, digest_size=size).digest())


def _first_value(periods: PeriodValues) -> int:
    gaps = np.isnan(periods.values)
    return periods.start + (len(gaps) if gaps.all() else int(gaps.argmin()))
