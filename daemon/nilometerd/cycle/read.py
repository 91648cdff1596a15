"""Polling a source. InfluxDB records no arrival time, so corrections are found by reading again."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext

from nilometer.errors import NilometerError
from nilometer.periods import DAY_S
from nilometer.readings.context import thinned_since
from nilometerd.connectors.influx import UnreachableError
from nilometerd.connectors.influx.influxql import EARLIEST_S
from nilometerd.connectors.influx.shares import VALUES_PER_SHARE
from nilometerd.cycle.audit import Audit
from nilometerd.cycle.backoff import Backoff
from nilometerd.cycle.batch import Arrival, Transition, batches
from nilometerd.cycle.fleet import Fleet
from nilometerd.definition import Definition, Phase
from nilometerd.ingest import SeriesReader
from nilometerd.ingest.fingerprint import Stretch
from nilometerd.ingest.summaries import shortest_retention_s
from nilometerd.state.database import Database, recall, remember

log = logging.getLogger(__name__)

REREAD_EVERY_S = DAY_S


class Poller:
    """Reads the series of one definition. After an empty batch, all before it must have been committed."""

    def __init__(
        self,
        definition: Definition,
        reader: SeriesReader,
        fleet: Fleet,
        db: Database,
        every_s: float,
        beat: Callable[[], None],
    ) -> None:
        self.definition, self.phase = definition, Phase(0, False, 0, 0)
        """As of its last poll."""
        self.outage: UnreachableError | None = None
        """Set if its last poll could not reach the server."""
        self._reader, self._fleet, self._db, self._every_s = reader, fleet, db, every_s
        self._members, self._backoff = fleet.members[definition.entry.name], Backoff()
        self._from_files = all(term.file for term in definition.entry.terms())
        self._digests: dict[str, int] = {}
        self._audit = Audit(definition, reader, db, beat)
        self._thinned_key = f"thinned {definition.readings_key}"
        self._thinned: dict[str, int] = recall(db, self._thinned_key) or {}
        self._unread = fleet.revived & self._members.keys()
        self._doubted: set[str] = set()
        """Unread series whose oldest readings may have been deleted."""
        self._polled_s: float | None = None
        self._reread_s: float | None = None

    @property
    def failure(self) -> str | None:
        return self._backoff.failure

    def revisit(self) -> None:
        """Have the next cycle look at every series."""
        self._polled_s = None

    def is_due(self, now_s: float) -> bool:
        if self._polled_s is None or self.definition.phase(int(now_s)) != self.phase:
            return True
        elapsed = not 0 <= now_s - self._polled_s < self._every_s
        return (elapsed or self.failure is not None) and not self._backoff.waiting(now_s)

    def poll(
        self, now_s: float, outage: UnreachableError | None, reread: Collection[str] = ()
    ) -> Iterator[list[Arrival]]:
        """What has changed in the source, and then the series that are due without it.

        `reread` names series to read whole. With another poller's `outage`, one timeout is enough.
        """
        phase, failure, name = self.definition.phase(int(now_s)), self.failure, self.definition.entry.name
        moved = self._polled_s is None or phase != self.phase
        self.phase, self._polled_s, self._backoff.failure, self.outage = phase, now_s, None, None
        self._doubted.update(reread)
        self._unread.update(reread)
        seen: set[str] = set()
        try:
            if outage and any(location.file is None for location in self.definition.entry.all_locations()):
                raise outage
            for batch in self._read(int(now_s)):
                seen.update(arrival.series_id for arrival in batch)
                yield batch
            self._backoff.passed()
            if failure:
                log.info("%s: its source can be read again", name)
        except (NilometerError, OSError) as error:
            yield []
            self.outage = error if isinstance(error, UnreachableError) else None
            self._backoff.failed(error, now_s, self._every_s)
            if self.failure != failure:
                log.error("%s: %s", name, error)
            if not self._members:
                self._fleet.stand_in(self.definition, "error", str(error))
            seen.clear()
        due = self._members if moved or self.failure != failure else reread
        yield from batches([Arrival(series_id) for series_id in due if series_id not in seen])
        yield []
        # Only its stored state shows that a series which has gone silent was defined anew.
        if self._unread and not self.failure:
            self._polled_s = None

    def note(self, committed: Mapping[str, Transition | Exception]) -> None:
        """Have the next poll make up for what each series still lacks."""
        rethinned = False
        for series_id, outcome in committed.items():
            if isinstance(outcome, Exception):
                self._digests.pop(series_id, None)
                continue
            history = outcome.state.history
            if not history.complete or history.moved:
                self._unread.add(series_id)
            since = thinned_since(history.flagged, self.phase.origin - history.window.period.spans.reread)
            if since != self._thinned.get(series_id):
                self._thinned.pop(series_id, None)
                self._thinned |= {} if since is None else {series_id: since}
                rethinned = True
        if rethinned:
            remember(self._db, self._thinned_key, self._thinned)

    def _read(self, now_s: int) -> Iterator[list[Arrival]]:
        definition, origin, spans = self.definition, self.phase.origin, self.definition.spec.period.spans
        oldest, polled_key = origin - definition.kept, f"polled {definition.readings_key}"
        rereading = self._reread_s is None or not 0 <= now_s - self._reread_s < REREAD_EVERY_S
        polled = recall(self._db, polled_key)
        no_audit = nullcontext[Iterable[set[str]]](())
        with no_audit if self._from_files else self._audit.during(self._members, now_s) as audited:
            if self._from_files:
                yield from self._fetch(now_s, oldest, whole=True)
            elif not self._members or polled is None:
                yield from self._fetch(now_s, oldest, whole=True, fingerprinted=self._audit.stretch(now_s))
            else:
                recent = min(polled, origin) - (spans.reread if rereading else spans.poll)
                yield from self._fetch(now_s, max(recent, oldest), whole=False)
                if rereading:  # A young series' older history may have been loaded since.
                    members = map(self._fleet.series.__getitem__, self._members.values())
                    young = (one for one in members if one.summary is None or one.summary.fallback)
                    self._unread |= {series.series_id for series in young if series.status != "waiting"}
            yield from self._read_whole(now_s, oldest)
            for changed in audited:
                self._doubted |= changed
                self._unread |= changed
                yield from self._read_whole(now_s, oldest)
        if rereading and self._members and not self._from_files:
            self._expiry(now_s)
        if polled != origin:
            remember(self._db, polled_key, origin)
        self._reread_s = now_s if rereading else self._reread_s
        if not self._members:
            self._fleet.stand_in(definition, "no data", self._reader.explain_empty(now_s))

    def _read_whole(self, now_s: int, oldest: int) -> Iterator[list[Arrival]]:
        if not self._unread:
            return
        expiry = self._expiry(now_s) if self._doubted else None
        for batch in self._fetch(now_s, oldest, whole=True, only=set(self._unread)):
            yield [one._replace(expiry=expiry) if one.series_id in self._doubted else one for one in batch]
        silent = self._unread & self._members.keys()
        yield from batches([Arrival(series_id, complete=True) for series_id in silent])
        yield []
        self._unread.clear()
        self._doubted.clear()

    def _expiry(self, now_s: int) -> int | None:
        """The furthest that it has been seen to reach, since a raised retention brings nothing back."""
        if (kept_s := shortest_retention_s(self._reader)) is None:
            return None
        # Readings expire by the real clock, also in a rehearsal. A period needs the reading that opens it.
        key = f"expired {self.definition.readings_key}"
        known_s = recall(self._db, key) or EARLIEST_S
        if (expired_s := max(max(now_s, time.time()) - kept_s, known_s)) > known_s:
            remember(self._db, key, expired_s)
        return self.definition.calendar.index_at(expired_s) + 1

    def _fetch(
        self,
        now_s: int,
        first: int,
        *,
        whole: bool,
        only: set[str] | None = None,
        fingerprinted: Stretch | None = None,
    ) -> Iterator[list[Arrival]]:
        known = {} if only else self._digests
        large = whole or len(self._members) > VALUES_PER_SHARE
        digested = max(first, self.phase.origin - self.definition.spec.period.spans.poll)
        read = self._reader.read(
            now_s,
            first,
            known=known,
            only=only,
            thinned=self._thinned,
            fingerprinted=fingerprinted,
            maybe_large=large,
            digested=None if self._from_files else digested,
        )
        for found in batches(read):
            if whole:
                self._audit.note(found)
                self._unread -= {one.series_id for one in found}
            else:
                self._unread |= {one.series_id for one in found if one.series_id not in self._members}
                found = [one for one in found if one.series_id not in self._unread]
            if only is None:
                self._digests.update((one.series_id, one.digest) for one in found)
            yield [Arrival(one.series_id, one, whole) for one in found]
        yield []
