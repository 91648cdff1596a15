"""When to write to InfluxDB: the outbox first, then status and heartbeat, which are never queued."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nilometerd.influx import Influx, InfluxError
from nilometerd.output import points
from nilometerd.output.courier import LINES_PER_REQUEST, Courier
from nilometerd.state import outbox
from nilometerd.state.health import Health
from nilometerd.statuses import WITHOUT_FORECAST
from nilometerd.work.backoff import Backoff
from nilometerd.work.fleet import Fleet
from nilometerd.work.pulse import Pulse

log = logging.getLogger(__name__)

STATUS_EVERY_S = 3600
HEARTBEAT_EVERY_S = 900


class Dispatch:
    def __init__(self, fleet: Fleet, influx: Influx, pulse: Pulse, longest_wait_s: float) -> None:
        self.courier = Courier(fleet.db, influx, pulse.beat)
        self._fleet, self._longest_wait_s = fleet, longest_wait_s
        self._backoff = Backoff()
        self._statuses_s = self._heartbeat_s = -float("inf")
        self._offered_s: float | None = None
        self._objection = ""

    def recover(self, now_s: float) -> None:
        """Look up what InfluxDB holds: before the first write, and if the clock goes back past what was seen."""
        if now_s < self.courier.recovered_from_s and not self._backoff.waiting(now_s):
            calendars = {group.definition.calendar for group in self._fleet.groups.values()}
            with self._attempt(now_s):
                self.courier.recover({c.start_s(c.index_at(now_s)) for c in calendars}, int(now_s))

    def flush(self, clock: Callable[[], float], health: Health, *, heartbeat: bool) -> bool:
        """Write what waits, and note in `health` how that went. Returns whether there was anything to do."""
        fleet, now_s = self._fleet, clock()
        if not 0 <= now_s - self._statuses_s < STATUS_EVERY_S:
            fleet.news |= fleet.series.keys()
            self._statuses_s = now_s
        retrying = self._backoff.failure is not None and not self._backoff.waiting(now_s)
        if not (
            heartbeat or fleet.news or retrying or not 0 <= now_s - self._heartbeat_s < HEARTBEAT_EVERY_S
        ):
            return False
        attempted = now_s >= self.courier.recovered_from_s and not self._backoff.waiting(now_s)
        if attempted:
            with self._attempt(now_s):
                while count := self.courier.deliver(int(now_s), fleet.series.get):
                    fleet.shared.tally["delivered"] += count
                self._offer_refused(now_s)
                self._send_statuses(clock(), health)
                self._heartbeat_s = now_s
                if self._backoff.passed():
                    log.info("InfluxDB can be written to again")
        if attempted or heartbeat:
            health.undelivered, health.refused = outbox.counts(fleet.db)
            health.output_failure = self._backoff.failure
        return attempted

    def _offer_refused(self, now_s: float) -> None:
        if self._offered_s is None:  # They have just been tried, as at every start.
            self._offered_s = now_s
        elif not 0 <= now_s - self._offered_s < self._longest_wait_s:
            self.courier.offer_refused()
            self._offered_s = now_s

    def _send_statuses(self, now_s: float, health: Health) -> None:
        fleet = self._fleet
        lines = [
            points.status(fleet.series[number], now_s) for number in fleet.news if number in fleet.series
        ]
        counts = {
            "series": len(fleet.series),
            "failing": sum(series.status in WITHOUT_FORECAST for series in fleet.series.values()),
            "training": health.training,
            "refused": outbox.counts(fleet.db)[1],
            "cycle_seconds": health.duration_s,
        }
        lines.append(points.heartbeat(counts, now_s))
        refused = []
        for first in range(0, len(lines), LINES_PER_REQUEST):
            batch = [line[:-1].encode() for line in lines[first : first + LINES_PER_REQUEST]]
            refused += self.courier.send(batch, now_s)
        if refused and refused[0][1].cause != self._objection:
            self._objection = refused[0][1].cause
            log.error("InfluxDB refused %d status points: %s", len(refused), refused[0][1])
        fleet.news.clear()

    @contextmanager
    def _attempt(self, now_s: float) -> Iterator[None]:
        try:
            yield
        except InfluxError as error:
            if self._backoff.failed(error, now_s, self._longest_wait_s):
                log.error("Output waits in the state: %s", error)
