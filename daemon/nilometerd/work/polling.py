"""Reading the sources. InfluxDB records no arrival time, so corrections are found by reading again."""

import logging
from collections.abc import Collection

from nilometer.errors import NilometerError
from nilometer.periods import Period
from nilometerd.influx import UnreachableError
from nilometerd.output.courier import Courier
from nilometerd.sources import Found, series_id_of
from nilometerd.state import series as series_table
from nilometerd.state.database import recall, remember, transaction
from nilometerd.work.fleet import Fleet, Group
from nilometerd.work.visit import Visit

log = logging.getLogger(__name__)

POLLED: dict[Period, int] = {"day": 3, "month": 2}
REREAD = 60
REREAD_EVERY_S = 86_400


class Poller:
    def __init__(self, fleet: Fleet, courier: Courier | None, every_s: float) -> None:
        self._fleet, self._courier, self._every_s = fleet, courier, every_s
        self._unreachable: UnreachableError | None = None

    def poll_due(self, now_s: float) -> bool:
        """Poll each source whose time has come, and review its series. Returns whether there was any."""
        self._unreachable, any_polled = None, False
        for group in self._fleet.groups.values():
            phase = group.definition.phase(int(now_s))
            moved, group.phase = group.polled_s is None or phase != group.phase, phase
            elapsed = group.polled_s is None or not 0 <= now_s - group.polled_s < self._every_s
            if group.reading.waiting(now_s) and not moved:
                continue
            if moved or elapsed or group.reading.failure:
                self._poll(group, now_s, moved)
                any_polled = True
        return any_polled

    def reread(self, group: Group, series_ids: Collection[str], now_s: float) -> None:
        """Read these series' whole history, as before a retrain. If that fails, the stored window serves."""
        group.unread |= set(series_ids)
        self._poll(group, now_s, False)

    def _poll(self, group: Group, now_s: float, review_all: bool) -> None:
        fleet, failure = self._fleet, group.reading.failure
        fleet.pulse.beat()
        fleet.visited.clear()
        group.polled_s = now_s
        fleet.shared.tally["polled"] += 1
        uses_influxdb = any(origin.file is None for origin in group.definition.series.all_origins())
        try:
            if self._unreachable and uses_influxdb:
                raise self._unreachable  # Waiting out one timeout is enough.
            group.reading.failure = None
            self._read(group, now_s)
            group.reading.passed()
            if failure:
                log.info("%s: its source can be read again", group.definition.series.name)
        except (NilometerError, OSError) as error:
            self._unreachable = error if isinstance(error, UnreachableError) else self._unreachable
            group.reading.failed(error, now_s, self._every_s)
            if group.reading.failure != failure:
                log.error("%s: %s", group.definition.series.name, error)
            self._stand_in(group, "error", str(error))
            fleet.visited.clear()
        if review_all or group.reading.failure != failure:
            fleet.in_batches([s for s in group.members.values() if s.id not in fleet.visited], fleet.visit)
            # Only a visit shows that a series which has gone silent was defined anew.
            if group.unread and not group.reading.failure:
                group.polled_s = None

    def _read(self, group: Group, now_s: float) -> None:
        definition, origin, db = group.definition, group.phase.origin, self._fleet.db
        oldest, polled_key = origin - definition.kept, f"polled {definition.readings_key}"
        rereading = group.reread_s is None or not 0 <= now_s - group.reread_s < REREAD_EVERY_S
        polled = recall(db, polled_key)
        if not group.members or polled is None or all(term.file for term in definition.series.terms()):
            self._take(group, now_s, oldest, whole=True)
        else:
            recent = min(polled, origin) - (REREAD if rereading else POLLED[definition.spec.period])
            self._take(group, now_s, max(recent, oldest), whole=False)
            if rereading:  # A young series' older history may have been loaded since.
                young = (s for s in group.members.values() if s.summary is None or s.summary.fallback)
                group.unread |= {series.series_id for series in young if series.status != "waiting"}
        if unread := set(group.unread):
            self._take(group, now_s, oldest, whole=True, only=unread)
            silent = [group.members[series_id] for series_id in group.unread if series_id in group.members]
            self._fleet.in_batches(silent, lambda series: self._fleet.visit(series, _mark_whole))
            group.unread.clear()
        if polled != origin:
            remember(db, polled_key, origin)
        group.reread_s = now_s if rereading else group.reread_s
        if not group.members:
            self._stand_in(group, "no data", group.source.explain_empty(int(now_s)))

    def _take(
        self, group: Group, now_s: float, first: int, *, whole: bool, only: set[str] | None = None
    ) -> None:
        fleet = self._fleet

        def take(found: Found) -> None:
            def merge(visit: Visit) -> None:
                visit.take(found)
                if whole:
                    _mark_whole(visit)

            if whole:
                group.unread.discard(found.series_id)
            elif found.series_id not in group.members or found.series_id in group.unread:
                group.unread.add(found.series_id)
                return
            if found.series_id not in group.members:
                self._enrol(group, found)
            if only is None:
                group.digests[found.series_id] = found.digest
            fleet.shared.tally["read"] += 1
            fleet.visit(group.members[found.series_id], merge)

        known = group.digests if only is None else {}
        fleet.in_batches(group.source.read(int(now_s), first, known=known, only=only), take)

    def _enrol(self, group: Group, found: Found) -> None:
        fleet = self._fleet
        if stand_in := group.placeholder:
            stand_in.active, group.placeholder = False, None
            series_table.save(fleet.db, fleet.series.pop(stand_in.id))
        series = group.members[found.series_id] = fleet.enrol(group, found.series_id, found.tags)
        if self._courier:
            self._courier.claim(series, group.phase.origin, fleet.shared.now_s)

    def _stand_in(self, group: Group, status: str, detail: str) -> None:
        if group.members:
            return
        with transaction(self._fleet.db):
            if group.placeholder is None:
                group.placeholder = self._fleet.enrol(group, series_id_of(group.definition.series.name), {})
            if status == "no data" and detail != group.placeholder.detail:
                log.warning("%s: %s", group.placeholder.series_id, detail)
            self._fleet.set_status(group.placeholder, status, detail)


def _mark_whole(visit: Visit) -> None:
    visit.ledger.whole = True
