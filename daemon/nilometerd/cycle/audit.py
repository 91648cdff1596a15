"""Finding changes to readings that are older than any poll looks back. Each day a share of the fleet has its turn."""

import logging
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, NamedTuple

from nilometer.errors import NilometerError
from nilometer.periods import DAY_S
from nilometerd.connectors.influx.source import GROUPS_PER_QUERY
from nilometerd.cycle.batch import batches
from nilometerd.definition import Definition
from nilometerd.ingest import Fetched, SeriesReader
from nilometerd.ingest.fingerprint import Stretch
from nilometerd.ingest.summaries import fingerprints
from nilometerd.state.database import Database, recall, remember

log = logging.getLogger(__name__)

SHARES = 6
"""And so the days between a series' turns. That leaves a day of the week for a daemon that runs once a day."""


class _Turn(NamedTuple):
    share: int
    due: list[str]
    known: dict[str, str]
    answers: list[Future[dict[str, list[str]]]]
    """For each series, its fingerprints over the last turn's stretch and over today's."""


class Audit:
    """Compares the fingerprints of a definition's series with those taken at their last turn, or first read."""

    def __init__(
        self, definition: Definition, reader: SeriesReader, db: Database, beat: Callable[[], None]
    ) -> None:
        self._definition, self._reader, self._db, self._beat = definition, reader, db, beat
        self._day: int | None = None
        self._first: dict[str, str] = {}

    def stretch(self, now_s: int) -> Stretch:
        """It ends well within the daily reread, so that nothing changes unseen between the two."""
        definition, origin = self._definition, self._definition.calendar.index_at(now_s)
        ends = origin - definition.kept, origin - definition.spec.period.spans.reread // 2
        from_s, to_s = (definition.calendar.start_s(index) // DAY_S * DAY_S for index in ends)
        return min(from_s, to_s - DAY_S), to_s

    def note(self, found: Iterable[Fetched]) -> None:
        """Within `during` a first read, keep its fingerprints. They spare each series another at its first turn."""
        self._first.update((one.series_id, one.fingerprint) for one in found if one.fingerprint)

    @contextmanager
    def during(self, members: Collection[str], now_s: int) -> Iterator[Iterator[set[str]]]:
        """Have InfluxDB work on the fingerprints that are due while the poll goes on.

        What this gives is for the poll's end: the series to read whole. A share's turn is over only once the
        caller comes back for more.
        """
        # Turns change at noon, when no forecast waits.
        day = self._definition.calendar.local(now_s - DAY_S / 2).toordinal()
        asker, stretch = ThreadPoolExecutor(1, "audit"), self.stretch(now_s)
        turns, unrecorded = [], []
        try:
            for share in range(SHARES) if day != self._day else ():
                if (last := recall(self._db, self._key(share))) is None:
                    unrecorded.append(share)
                elif last["turn"] != _turn_of(share, day):
                    due = [one for one in members if _share_of(one) == share]
                    turns.append(self._ask(asker, share, due, last, stretch))
            yield self._changed(turns, unrecorded, day, stretch)
        finally:
            self._first = {}
            asker.shutdown(cancel_futures=True)

    def _ask(
        self, asker: ThreadPoolExecutor, share: int, due: list[str], last: dict[str, Any], stretch: Stretch
    ) -> _Turn:
        # Another release may make other periods of the same readings.
        known = last["fingerprints"] if last.get("release") == version("nilometer") else {}
        stretches = [last.get("stretch", stretch), stretch]
        named = batches(due, GROUPS_PER_QUERY)
        return _Turn(
            share, due, known, [asker.submit(fingerprints, self._reader, x, stretches) for x in named]
        )

    def _changed(
        self, turns: list[_Turn], unrecorded: list[int], day: int, stretch: Stretch
    ) -> Iterator[set[str]]:
        for share in unrecorded:
            first = {one: taken for one, taken in self._first.items() if _share_of(one) == share}
            self._record(share, day, stretch, first)
        for share, due, known, answers in turns:
            found = self._gathered(answers)
            yield {one for one in due if one not in found or found[one][0] != known.get(one)}
            self._record(share, day, stretch, {series_id: new for series_id, (_, new) in found.items()})
        self._day = day

    def _gathered(self, answers: list[Future[dict[str, list[str]]]]) -> dict[str, list[str]]:
        """Those that can be had. Without one a series is read whole, which reports any real failure."""
        found: dict[str, list[str]] = {}
        try:
            for answer in answers:
                self._beat()
                found |= answer.result()
        except (NilometerError, OSError) as error:
            for answer in answers:
                answer.cancel()
            name = self._definition.entry.name
            log.info("%s: its history is read whole, for want of sums: %s", name, error)
        return found

    def _record(self, share: int, day: int, stretch: Stretch, taken: dict[str, str]) -> None:
        turn = _turn_of(share, day)
        record = {"turn": turn, "release": version("nilometer"), "stretch": stretch, "fingerprints": taken}
        remember(self._db, self._key(share), record)

    def _key(self, share: int) -> str:
        return f"audit {self._definition.readings_key} {share}"


def _share_of(series_id: str) -> int:
    return zlib.crc32(series_id.encode()) % SHARES


def _turn_of(share: int, day: int) -> int:
    return (day - share) // SHARES
