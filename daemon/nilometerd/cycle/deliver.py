"""Delivery to the sink: the outbox first, then status and heartbeat, which are never queued."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from nilometer.periods import Calendar
from nilometerd.connectors.influx import InfluxError, NoSuchDatabaseError
from nilometerd.connectors.influx.errors import SeriesLimitError
from nilometerd.connectors.sink import Refusal, Sink
from nilometerd.cycle import ownership, refill
from nilometerd.cycle.backoff import Backoff
from nilometerd.cycle.fleet import Fleet
from nilometerd.cycle.reconcile import Reconciler
from nilometerd.records import Changes, Heartbeat, IssuedForecast, Output, Status
from nilometerd.state import outbox
from nilometerd.state.database import Database, recall, remember, transaction
from nilometerd.state.health import Health
from nilometerd.statuses import WITHOUT_FORECAST

log = logging.getLogger(__name__)

STATUS_EVERY_S = 3600
HEARTBEAT_EVERY_S = 900
CONFIRMED_S = 5.0
"""Within a poll, writes rest on a check of the output's owner that is at most this old."""
POINTS_PER_REQUEST = 5000
"""The batch size that InfluxDB's manual advises."""


class Delivery:
    """A failure loses nothing: what was not stored waits, and is tried again within `longest_wait_s`."""

    def __init__(
        self, db: Database, fleet: Fleet, sink: Sink, beat: Callable[[], None], longest_wait_s: float
    ) -> None:
        self.reconciler = Reconciler(db, sink, beat)
        self.delivered = 0
        """Points, since the start."""
        self.loss_noticed = False
        """The last `flush` found output missing, so `reconcile` should follow at once."""
        self._db, self._fleet, self._sink, self._longest_wait_s = db, fleet, sink, longest_wait_s
        self._beat, self._barred = beat, False
        self._ahead_s: int = recall(db, "ahead_s") or 0
        """The time of the last status that was written before the clock went back."""
        self._backoff = Backoff()
        self._statuses_s = self._heartbeat_s = self._offered_s = -math.inf
        self._reconciled_s = math.inf
        self._objection, self._refused = "", False
        """A full database refuses request after request, which is logged once in each delivery."""
        self._writer, self._confirmed_s = ThreadPoolExecutor(1, "writer"), -math.inf
        self._writing: tuple[dict[int, Output], Future[Refusal | None]] | None = None
        """The one request that is under way. Its rows stay in the outbox until it has been answered."""

    def close(self) -> None:
        self._writer.shutdown()

    def reconcile(self, calendars: Collection[Calendar], now_s: float) -> bool:
        """Claim the sink and look up what it holds. Returns whether it had lost output, which is queued again.

        That is done before the first write, after such a loss, and if the clock goes back past what was seen.
        """
        db, sink, lost, self.loss_noticed = self._db, self._sink, False, False
        if now_s < self._reconciled_s and not (self._barred or self._backoff.waiting(now_s)):
            self._reconciled_s = math.inf
            with self._attempt(now_s):
                self._await_write()
                if sink.writer.claim:
                    ownership.confirm(db, sink, now_s)
                self._barred = not ownership.claim(db, sink, now_s)
                if self._barred:
                    return False
                if refill.is_lost(db, sink):
                    # This fails until the database is there again, perhaps from a backup.
                    sink.write([Heartbeat({}, now_s)], now_s)
                    refill.refill(db, sink, int(now_s), self._beat)
                    lost = True
                starts_s = {one.start_s(one.index_at(now_s)) for one in calendars}
                self.reconciler.run(self._fleet.every(), starts_s, int(now_s))
                # Before any forecast, so that of two daemons that start together one gives way in time.
                refusal = sink.write([Heartbeat({}, now_s)], now_s)
                if not refusal and refill.last_heartbeat_s(db, sink) is None:
                    refill.note_heartbeat(db, sink, int(now_s))  # Or what is sent ahead could go unmissed.
                self._statuses_s, self._reconciled_s = -math.inf, int(now_s)
        return lost

    def send_ahead(self, now_s: float) -> None:
        """Start on what waits, so that InfluxDB stores it while the cycle goes on. A `flush` must follow."""
        if now_s >= self._reconciled_s and not self._backoff.failure:
            with self._attempt(now_s):
                if time.monotonic() - self._confirmed_s < CONFIRMED_S or self._confirm(now_s):
                    self._send_outbox(now_s)

    def flush(self, clock: Callable[[], float], health: Health, *, heartbeat: bool) -> bool:
        """Write what waits, and note in `health` how that went. Returns whether there was anything to do."""
        fleet, now_s = self._fleet, clock()
        # A status that was written ahead of time would pass for the newest when its time comes.
        if (
            not 0 <= now_s - self._statuses_s < STATUS_EVERY_S
            or self._statuses_s < self._ahead_s + 1 <= now_s
        ):
            fleet.changed |= fleet.series.keys()
            self._statuses_s = now_s
        due = heartbeat or fleet.changed or not 0 <= now_s - self._heartbeat_s < HEARTBEAT_EVERY_S
        wanted = bool(due or self._backoff.failure)
        attempted = wanted and now_s >= self._reconciled_s and not self._backoff.waiting(now_s)
        if attempted:
            with self._attempt(now_s):
                if not self._confirm(now_s):
                    return False
                self._offer_refused(now_s)
                self._send_outbox(now_s)
                self._await_write()
                self._send_statuses(clock(), health)
                self._heartbeat_s, self._confirmed_s, self._refused = now_s, -math.inf, False
                if self._backoff.passed():
                    log.info("InfluxDB can be written to again")
        news = health.output_failure != self._backoff.failure
        if attempted or heartbeat or news:
            health.undelivered, health.refused = outbox.counts(self._db)
            health.output_failure = self._backoff.failure
        return attempted or news

    def _confirm(self, now_s: float) -> bool:
        """Whether the sink still holds what was written. Raises if another writer has taken it."""
        self._await_write()
        ownership.confirm(self._db, self._sink, now_s)
        self._confirmed_s = time.monotonic()
        return not self._notice_loss()

    def _send_outbox(self, now_s: float) -> None:
        """The last request is left under way."""
        self._await_write()
        for batch in _requests(outbox.waiting(self._db, self._fleet.series)):
            self._await_write()
            self._writing = batch, self._writer.submit(self._sink.write, list(batch.values()), int(now_s))

    def _await_write(self) -> None:
        if self._writing is None:
            return
        (batch, answer), self._writing = self._writing, None
        numbers, refusal = list(batch), answer.result()
        kept = {numbers[position] for position in refusal.positions} if refusal else set()
        with transaction(self._db):
            outbox.remove(self._db, batch.keys() - kept)
            if refusal:
                outbox.mark_refused(self._db, kept, str(refusal.error))
        if refusal and not (self._refused and isinstance(refusal.error, SeriesLimitError)):
            self._refused, points, why = True, refusal.points, refusal.error
            log.error("InfluxDB refused %d points, which are kept and offered again: %s", points, why)
        self.delivered += sum(map(_points, batch.values()))

    def _offer_refused(self, now_s: float) -> None:
        """The operator may have removed the cause."""
        if not 0 <= now_s - self._offered_s < self._longest_wait_s:
            if self._sink.relents():
                outbox.retry_refused(self._db)
            self._offered_s = now_s

    def _send_statuses(self, now_s: float, health: Health) -> None:
        fleet = self._fleet
        counts = {
            "series": len(fleet.series),
            "failing": sum(series.status in WITHOUT_FORECAST for series in fleet.series.values()),
            "training": health.training,
            "refused": outbox.counts(self._db)[1],
            "cycle_seconds": health.duration_s,
        }
        records: list[Output] = [Status(fleet.series[n], now_s) for n in fleet.changed if n in fleet.series]
        for batch in _requests(enumerate([*records, Heartbeat(counts, now_s)])):
            refusal = self._sink.write(list(batch.values()), now_s)
            if len(records) in batch and not (refusal and len(batch) - 1 in refusal.positions):
                self._note_heartbeat(int(now_s))
            if refusal and str(refusal.error) != self._objection:
                self._objection = str(refusal.error)
                log.error("InfluxDB refused %d status points: %s", refusal.points, refusal.error)
        fleet.changed.clear()

    def _notice_loss(self) -> bool:
        if refill.is_lost(self._db, self._sink):
            self._reconciled_s, self.loss_noticed = math.inf, True
        return self.loss_noticed

    def _note_heartbeat(self, now_s: int) -> None:
        if self._notice_loss():  # During this delivery. The new heartbeat would hide that for good.
            return
        if now_s < (last_s := refill.last_heartbeat_s(self._db, self._sink) or now_s):
            self._ahead_s = last_s
            remember(self._db, "ahead_s", last_s)
        refill.note_heartbeat(self._db, self._sink, now_s)

    @contextmanager
    def _attempt(self, now_s: float) -> Iterator[None]:
        try:
            yield
        except InfluxError as error:
            if isinstance(error, NoSuchDatabaseError):
                self._reconciled_s = math.inf  # It may come back from a backup.
            if self._backoff.failed(error, now_s, self._longest_wait_s):
                log.error("Output waits in the state: %s", error)


def _points(record: Output) -> int:
    if isinstance(record, Changes):
        return len(record.readings) + len(record.events) + bool(record.importance)
    return record.issue.leads_written + len(record.issue.days) if isinstance(record, IssuedForecast) else 1


def _requests(numbered: Iterable[tuple[int, Output]]) -> Iterator[dict[int, Output]]:
    batch, points = {}, 0
    for number, record in numbered:
        batch[number], points = record, points + _points(record)
        if points >= POINTS_PER_REQUEST:
            yield batch
            batch, points = {}, 0
    if batch:
        yield batch
