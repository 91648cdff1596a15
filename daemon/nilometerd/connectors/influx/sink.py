"""InfluxDB as the place that output goes to."""

import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from nilometer.columns import COLUMNS, MODEL_COLUMNS
from nilometer.formatting import counted
from nilometer.periods import DAY_S
from nilometer.seasons import SeasonOutlook
from nilometerd.connectors.influx import hour_points, points
from nilometerd.connectors.influx.client import Influx
from nilometerd.connectors.influx.copies import copies
from nilometerd.connectors.influx.errors import (
    InfluxError,
    NoSuchDatabaseError,
    RejectedLinesError,
    SeriesLimitError,
    TooLargeError,
)
from nilometerd.connectors.influx.influxql import EARLIEST_S, LATEST_S, during, identifier, in_share, string
from nilometerd.connectors.influx.lines import original
from nilometerd.connectors.influx.replies import Rows
from nilometerd.connectors.influx.shares import shares, tag_values
from nilometerd.connectors.influx.spans import in_spans
from nilometerd.connectors.sink import Refusal, Sighting, StoredLead, Writer
from nilometerd.records import Heartbeat, Output

log = logging.getLogger(__name__)

_LIMITS = ("capacity", "minimum")
_FIELDS = ", ".join(
    map(identifier, (*COLUMNS, *MODEL_COLUMNS, "issued_at", "data_age", "model", "rehearsal", *_LIMITS))
)

_Refused = dict[bytes, InfluxError]
_Span = tuple[int, int]
"""From one time until before another."""


class InfluxSink:
    """A `Sink`. `beat` is called at each request and each series that is read."""

    def __init__(self, influx: Influx, beat: Callable[[], None], writer: Writer) -> None:
        self._influx, self._beat, self.writer = influx, beat, writer
        self._database, self._policy = influx.config.output, influx.config.output_retention_policy
        self.destination = f"{self._database}/{self._policy}"
        self._samples: dict[bytes, tuple[list[bytes], InfluxError]] = {}
        """The last line that was refused in each measurement, and the last request that overran a limit on series."""

    def forecasts(
        self, since_s: int, starts_s: Iterable[int], *, sample: bool
    ) -> dict[str, list[StoredLead]]:
        # Lead 1 alone would not do as a sample: a month's may be older than a short retention allows.
        leads = """ AND ("lead" = '1' OR "lead" = '2')""" if sample else ""
        spans = [(since_s, LATEST_S), *((start_s, start_s + 1) for start_s in starts_s if start_s < since_s)]
        found: dict[str, list[StoredLead]] = defaultdict(list)
        try:
            for span in spans:
                seasons = {} if sample else self._seasons(span)
                rest = f'{leads} GROUP BY "series_id", "lead", "revision"'
                for rows in self._in_shares(_FIELDS, points.FORECAST, span, rest):
                    lead, revision = rows.tags["lead"], rows.tags["revision"]
                    if lead.isdecimal() and int(lead) and revision.isdecimal():
                        series_id = original(rows.tags["series_id"])
                        for row in rows.values:
                            one = _stored(int(lead), int(revision), dict(zip(rows.columns, row, strict=True)))
                            if one.lead == 1 and (
                                outlooks := seasons.get((series_id, revision, one.start_s))
                            ):
                                one = one._replace(seasons=tuple(outlooks))
                            found[series_id].append(one)
            for series_id, one in self._hours(since_s, sample=sample):
                found[series_id].append(one)
        except NoSuchDatabaseError:
            return {}  # InfluxDB 3 makes it at the first write. Others refuse that write, and we ask again.
        return found

    def _hours(self, since_s: int, *, sample: bool) -> Iterator[tuple[str, StoredLead]]:
        """The leads of the hourly issues made since a time. No other period begins later than the hour."""
        leads = ' AND "lead" = 1' if sample else ""
        rest = f' AND "issued_at" >= {since_s}{leads} GROUP BY "series_id"'
        columns = f'{_FIELDS}, "lead", "revision"'
        for rows in self._in_shares(columns, hour_points.HOURS, (since_s, LATEST_S), rest):
            for *row, lead, revision in rows.values:
                if isinstance(lead, int) and lead > 0 and isinstance(revision, int):
                    point = dict(zip(rows.columns, row, strict=False))
                    yield original(rows.tags["series_id"]), _stored(lead, revision, point)

    def _seasons(self, span: _Span) -> dict[tuple[str, str, int], list[SeasonOutlook]]:
        """By series_id, revision and the start of the month of issue."""
        found = defaultdict(list)
        for rows in self._in_shares("*", points.SEASON, span, " GROUP BY *"):
            series_id, name, revision = (
                original(rows.tags.get(tag, "")) for tag in ("series_id", "season", "revision")
            )
            for row in rows.values:
                if outlook := points.season_outlook(name, point := dict(zip(rows.columns, row, strict=True))):
                    found[series_id, revision, point["time"]].append(outlook)
        return found

    def heartbeats(self, from_s: int, to_s: int) -> list[Sighting]:
        found = self._daemon('"writer", "state_id", "claim", "live"', (from_s, to_s))
        return [
            Sighting(Writer(str(place), str(state_id), not live, int(claim)), time_s)
            for time_s, place, state_id, claim, live in sorted(found, key=lambda row: row[0])
            if isinstance(claim, int | float)
        ]

    def last_heartbeat_s(self, before_s: int) -> int | None:
        ours = f' AND "state_id" = {string(self.writer.state_id)}'
        return next(
            (int(row[0]) for row in self._daemon('last("alive")', (EARLIEST_S, before_s), ours)), None
        )

    def live_writer(self) -> str | None:
        for _, place in self._daemon('last("writer")', (EARLIEST_S, LATEST_S), ' AND "live" = 1'):
            return str(place)
        # Those of earlier releases name nobody, and only their time tells them from a rehearsal's.
        now_s = int(time.time())
        recent = self._daemon('"alive", "writer", "rehearsal"', (now_s - 2 * DAY_S, now_s + 1))
        return next(
            (str(place or "of an earlier release") for _, _, place, marked in recent if not marked), None
        )

    def _daemon(self, columns: str, span: _Span, rest: str = "") -> Iterator[list[Any]]:
        with suppress(NoSuchDatabaseError):
            yield from (
                row for rows in self._select(columns, points.DAEMON, span, rest) for row in rows.values
            )

    def _in_shares(self, columns: str, measurement: str, span: _Span, rest: str) -> Iterator[Rows]:
        for share in shares([tag_values(self._influx, self._database, measurement, ["series_id"])]):
            yield from self._select(columns, measurement, span, " AND ".join(["", *in_share(share)]) + rest)

    def _select(self, columns: str, measurement: str, span: _Span, rest: str) -> Iterator[Rows]:
        """`rest` follows the condition on time. A span that must be read in pieces gives the newest first."""
        table = self._influx.table(measurement, self._database, self._policy)

        def ask(from_s: int, to_s: int) -> Iterator[Rows]:
            self._beat()
            statement = f"SELECT {columns} FROM {table} WHERE {during(from_s, to_s)}{rest}"
            return self._influx.query(statement, self._database, self._policy)

        for rows in in_spans(ask, *span):
            self._beat()
            yield rows

    def write(self, records: Sequence[Output], now_s: float) -> Refusal | None:
        rendered = [points.render(record, self.writer) for record in records]
        if self._influx.release() >= (3,):
            rendered = [
                lines + copies(record, lines) for record, lines in zip(records, rendered, strict=True)
            ]
        if not (refused := self._send([line for lines in rendered for line in lines], now_s)):
            return None
        if overrun := [line for line, error in refused.items() if isinstance(error, SeriesLimitError)]:
            self._samples[b""] = overrun, refused[overrun[0]]
        for line, error in refused.items():
            if not isinstance(error, SeriesLimitError):
                self._samples[re.split(b"[, ]", line)[0]] = [line], error
        positions = [at for at, lines in enumerate(rendered) if not refused.keys().isdisjoint(lines)]
        return Refusal(positions, len(refused), next(iter(refused.values())))

    def relents(self) -> bool:
        for lines, error in self._samples.values():
            # A line that has expired meanwhile no longer tells whether the others would be taken.
            if (objection := self._post(lines)) is None or _blames_age(objection) > _blames_age(error):
                self._samples.clear()
                return True
        return False

    def _send(self, lines: list[bytes], now_s: float) -> _Refused:
        """Write lines, and return those that InfluxDB will not take. Halving finds them on any version."""
        if (error := self._post(lines)) is None:
            return {}
        if _blames_age(error):
            return self._send_unexpired(lines, error, now_s)
        # Halving would take two requests for each new series. Sending the others again later does no harm.
        if len(lines) == 1 or isinstance(error, SeriesLimitError):
            return dict.fromkeys(lines, error)
        return self._send(lines[: len(lines) // 2], now_s) | self._send(lines[len(lines) // 2 :], now_s)

    def _send_unexpired(self, lines: list[bytes], error: InfluxError, now_s: float) -> _Refused:
        """Give up only the points that prove too old: InfluxDB does not say which of them it dropped."""
        objection = self._post(points.render(Heartbeat({}, now_s), self.writer))
        if objection and _blames_age(objection):
            raise error  # The present cannot have expired, so the fault lies elsewhere.
        now_ns = now_s * points.NS
        past = sorted((line for line in lines if _time_ns(line) < now_ns), key=_time_ns)
        coming = [line for line in lines if _time_ns(line) >= now_ns]
        refused: _Refused = {}
        if coming and (objection := self._post(coming)):
            all_refused = dict.fromkeys(coming, objection)
            refused = all_refused if _blames_age(objection) else self._send(coming, now_s)
        expired, stored = 0, len(past)
        while expired < stored:
            middle = (expired + stored) // 2
            objection = self._post(piece := past[middle:stored])
            if objection and _blames_age(objection):
                expired = middle + 1
            else:
                refused |= self._send(piece, now_s) if objection else {}
                stored = middle
        if expired:
            log.warning("InfluxDB's retention is too short for %s about the past", counted(expired, "point"))
        return refused

    def _post(self, lines: list[bytes]) -> InfluxError | None:
        """Returns the objection, if it is to the lines themselves."""
        self._beat()
        try:
            self._influx.write(self._database, b"\n".join(lines), self._policy, precision="ns")
        except (RejectedLinesError, TooLargeError) as error:
            return error
        return None


def _stored(lead: int, revision: int, point: dict[str, Any]) -> StoredLead:
    """Another program may have written the point, with fields of any type."""
    known = {name: value for name, value in point.items() if isinstance(value, int | float)}
    issued_s, data_age = int(known.get("issued_at", 0)), int(known.get("data_age", 0))
    numbers = [float(known.get(name, math.nan)) for name in COLUMNS]
    limits = {name: float(known[name]) for name in _LIMITS if name in known}
    model, rehearsed = str(point["model"]), "rehearsal" in known
    stored = StoredLead(point["time"], lead, revision, issued_s, model, data_age, numbers, limits, rehearsed)
    return stored._replace(unadjusted=[float(known[name]) for name in MODEL_COLUMNS if name in known] or None)


def _blames_age(error: InfluxError) -> bool:
    return re.search("(beyond|outside) retention", error.cause) is not None


def _time_ns(line: bytes) -> int:
    return int(line.rpartition(b" ")[2])
