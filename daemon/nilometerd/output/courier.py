"""Carries the outbox to InfluxDB."""

import logging
from collections.abc import Callable

from nilometerd.influx import Influx, NoSuchDatabaseError, RejectedLinesError, TooLargeError
from nilometerd.output import points, recovery
from nilometerd.state import issues, outbox
from nilometerd.state import series as series_table
from nilometerd.state.database import Database, transaction
from nilometerd.state.series import Series

log = logging.getLogger(__name__)

PARCELS_PER_REQUEST = 1000
LINES_PER_REQUEST = 5000


class Courier:
    """Any method may raise `InfluxError`, and can then be called again with nothing lost."""

    def __init__(self, db: Database, influx: Influx, beat: Callable[[], None]) -> None:
        self._db, self._influx, self._beat = db, influx, beat
        self.recovered = False
        self._unclaimed: dict[str, list[recovery.Point]] = {}

    def recover(self, since_s: int, now_s: int) -> None:
        """Square the state with the forecasts in InfluxDB, for open periods and those still undelivered."""
        db, waiting_s = self._db, outbox.oldest_origins_s(self._db)
        since_s = min([since_s, *waiting_s.values()])
        found = recovery.fetch(self._influx, since_s, self._beat, sample=True)
        known = series_table.every(db)

        def remote(series: Series) -> list[issues.Issue]:
            first = series.calendar.index_at(min(now_s, waiting_s.get(series.name, now_s)))
            return recovery.as_issues(series, found.get(series.series_id, []), first)

        strangers = found.keys() - {series.series_id for series in known}
        if strangers or not all(recovery.all_known(db, series, remote(series)) for series in known):
            found = recovery.fetch(self._influx, since_s, self._beat, sample=False)
        with transaction(db):
            for series in known:
                self._beat()
                recovery.reconcile(db, series, remote(series), series.calendar.index_at(now_s), now_s)
        # Series that have yet to be found, or to be defined anew, claim theirs when they are.
        served = {series.series_id for series in known if series.active}
        self._unclaimed = {series_id: found[series_id] for series_id in found.keys() - served}
        self.recovered = True

    def claim(self, series: Series, origin: int, now_s: int) -> None:
        """Give a newly found series the issues that InfluxDB holds for it."""
        if found := self._unclaimed.pop(series.series_id, None):
            recovery.reconcile(self._db, series, recovery.as_issues(series, found, origin), origin, now_s)

    def deliver(self, now_s: int, known: Callable[[int], Series | None]) -> int:
        """Send the oldest parcels, and return how many points that was."""
        assert self.recovered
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
        refused = self.send(lines)
        with transaction(self._db):
            outbox.remove(self._db, numbers)
            if refused:
                reason = str(refused[0][1])
                log.error(
                    "InfluxDB refused %d points, which are kept for the next reload: %s", len(refused), reason
                )
                outbox.add_lines(self._db, b"".join(line + b"\n" for line, _ in refused), now_s, reason)
        return len(lines)

    def send(self, lines: list[bytes]) -> list[tuple[bytes, Exception]]:
        """Write lines, and return those that InfluxDB will not take. Halving finds them on any version."""
        self._beat()
        config = self._influx.config
        try:
            self._influx.write(
                config.output, b"\n".join(lines), config.output_retention_policy, precision="ns"
            )
        except NoSuchDatabaseError:
            self.recovered = False  # It may come back from a backup.
            raise
        except (RejectedLinesError, TooLargeError) as error:
            if "partial write" in error.cause and "retention" in error.cause:
                log.warning("InfluxDB stored all but the points older than its retention: %s", error.cause)
                return []
            if len(lines) == 1:
                return [(lines[0], error)]
            return self.send(lines[: len(lines) // 2]) + self.send(lines[len(lines) // 2 :])
        return []

    def _render(self, number: int, known: Callable[[int], Series | None]) -> bytes:
        owner, issue = issues.numbered(self._db, number)
        return points.forecast(known(owner) or series_table.numbered(self._db, owner), issue).encode()
