"""Carries the outbox to InfluxDB."""

import logging
import math
import re
import zlib
from collections.abc import Callable, Collection

from nilometer.words import counted
from nilometerd.influx import Influx, InfluxError, NoSuchDatabaseError, RejectedLinesError, TooLargeError
from nilometerd.output import points, recovery
from nilometerd.state import issues, outbox
from nilometerd.state import series as series_table
from nilometerd.state.database import Database, transaction
from nilometerd.state.series import Series

log = logging.getLogger(__name__)

PARCELS_PER_REQUEST = 1000
LINES_PER_REQUEST = 5000

Refusal = tuple[bytes, InfluxError]


class Courier:
    """Any method may raise `InfluxError`, and can then be called again with nothing lost."""

    def __init__(self, db: Database, influx: Influx, beat: Callable[[], None]) -> None:
        self._db, self._influx, self._beat = db, influx, beat
        self.recovered_from_s = math.inf
        """While the clock is before this, nothing may be delivered until `recover` has been called."""
        self._unclaimed: dict[str, list[recovery.Point]] = {}

    def recover(self, starts_s: Collection[int], now_s: int) -> None:
        """Square the state with the forecasts in InfluxDB, for open periods and those still undelivered.

        `starts_s` are the times at which the open periods began.
        """
        self.recovered_from_s = math.inf
        db, waiting_s = self._db, outbox.oldest_origins_s(self._db)
        since_s = min([max(starts_s), *waiting_s.values()])
        found = recovery.fetch(self._influx, since_s, starts_s, self._beat, sample=True)
        known = series_table.every(db)

        def remote(series: Series) -> list[issues.Issue]:
            first = series.calendar.index_at(min(now_s, waiting_s.get(series.name, now_s)))
            return recovery.as_issues(series, found.get(series.series_id, []), first)

        served = {series.series_id for series in known if series.active}
        if found.keys() - served or not all(
            recovery.all_known(db, series, remote(series)) for series in known
        ):
            found = recovery.fetch(self._influx, since_s, starts_s, self._beat, sample=False)
        with transaction(db):
            for series in known:
                self._beat()
                recovery.reconcile(db, series, remote(series), series.calendar.index_at(now_s), now_s)
        # Series that have yet to be found, or to be defined anew, claim theirs when they are.
        self._unclaimed = {series_id: found[series_id] for series_id in found.keys() - served}
        self.recovered_from_s = now_s

    def claim(self, series: Series, origin: int, now_s: int) -> None:
        """Give a newly found series the issues that InfluxDB holds for it."""
        if found := self._unclaimed.pop(series.series_id, None):
            recovery.reconcile(self._db, series, recovery.as_issues(series, found, origin), origin, now_s)

    def deliver(self, now_s: int, known: Callable[[int], Series | None]) -> int:
        """Send the oldest parcels, and return how many points that was."""
        assert now_s >= self.recovered_from_s
        numbers, lines = [], []
        for parcel in outbox.waiting(self._db, PARCELS_PER_REQUEST):
            numbers.append(parcel.id)
            lines += (parcel.lines if parcel.issue is None else self._render(parcel.issue, known)).split(
                b"\n"
            )[:-1]
            if len(lines) >= LINES_PER_REQUEST:
                break
        if not numbers:
            return 0
        refused = self.send(lines, now_s)
        with transaction(self._db):
            outbox.remove(self._db, numbers)
            if refused:
                reason = str(refused[0][1])
                log.error(
                    "InfluxDB refused %d points, which are kept and offered again: %s", len(refused), reason
                )
                outbox.add_lines(self._db, b"".join(line + b"\n" for line, _ in refused), now_s, reason)
        return len(lines)

    def offer_refused(self) -> None:
        """Try what was refused again, a parcel a request, since the operator may have removed the cause."""
        numbers = self._db.execute("SELECT id FROM outbox WHERE refused IS NOT NULL").fetchall()
        for (number,) in numbers:
            (packed,) = self._db.execute("SELECT lines FROM outbox WHERE id = ?", (number,)).fetchone()
            if self._write(zlib.decompress(packed).split(b"\n")[:-1]) is None:
                outbox.remove(self._db, [number])

    def send(self, lines: list[bytes], now_s: float) -> list[Refusal]:
        """Write lines, and return those that InfluxDB will not take. Halving finds them on any version."""
        if (error := self._write(lines)) is None:
            return []
        if _blames_age(error):
            return self._send_unexpired(lines, error, now_s)
        if len(lines) == 1:
            return [(lines[0], error)]
        return self.send(lines[: len(lines) // 2], now_s) + self.send(lines[len(lines) // 2 :], now_s)

    def _send_unexpired(self, lines: list[bytes], error: InfluxError, now_s: float) -> list[Refusal]:
        """Give up only the points that prove too old: InfluxDB does not say which of them it dropped."""
        objection = self._write([points.heartbeat({}, now_s).rstrip().encode()])
        if objection and _blames_age(objection):
            raise error  # The present cannot have expired, so the fault lies elsewhere.
        now_ns = now_s * points.NS
        past = sorted((line for line in lines if _time_ns(line) < now_ns), key=_time_ns)
        coming = [line for line in lines if _time_ns(line) >= now_ns]
        refused: list[Refusal] = []
        if coming and (objection := self._write(coming)):
            refused += (
                [(line, objection) for line in coming] if _blames_age(objection) else self.send(coming, now_s)
            )
        expired, stored = 0, len(past)
        while expired < stored:
            middle = (expired + stored) // 2
            objection = self._write(piece := past[middle:stored])
            if objection and _blames_age(objection):
                expired = middle + 1
            else:
                refused += self.send(piece, now_s) if objection else []
                stored = middle
        if expired:
            log.warning("InfluxDB's retention is too short for %s about the past", counted(expired, "point"))
        return refused

    def _write(self, lines: list[bytes]) -> InfluxError | None:
        """Returns the objection, if it is to the lines themselves."""
        self._beat()
        config = self._influx.config
        try:
            self._influx.write(
                config.output, b"\n".join(lines), config.output_retention_policy, precision="ns"
            )
        except NoSuchDatabaseError:
            self.recovered_from_s = math.inf  # It may come back from a backup.
            raise
        except (RejectedLinesError, TooLargeError) as error:
            return error
        return None

    def _render(self, number: int, known: Callable[[int], Series | None]) -> bytes:
        owner, issue = issues.numbered(self._db, number)
        series = known(owner) or series_table.numbered(self._db, owner)
        return points.forecast(series_table.as_defined(self._db, series, issue.readings_key), issue).encode()


def _blames_age(error: InfluxError) -> bool:
    return re.search("(beyond|outside) retention", error.cause) is not None


def _time_ns(line: bytes) -> int:
    return int(line.rpartition(b" ")[2])
