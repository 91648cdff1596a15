"""Raw readings of one InfluxDB field, for a whole fleet in one streamed query."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.periods import DAY_S, Calendar
from nilometer.readings.metering import Metering, Readings
from nilometerd.config.sources import Location
from nilometerd.connectors.influx import Influx, influxql
from nilometerd.connectors.influx.diagnosis import explain_empty
from nilometerd.connectors.influx.errors import FileLimitError
from nilometerd.connectors.influx.influxql import identifier
from nilometerd.connectors.influx.replies import Rows
from nilometerd.connectors.influx.shares import Share, tag_values
from nilometerd.connectors.influx.spans import in_spans
from nilometerd.connectors.protocols import MOST_READINGS, GroupedReadings, newest
from nilometerd.ids import TagValues

GROUPS_PER_QUERY = 200
SPARSE_A_DAY = 4
"""InfluxDB takes as long to send one day's count and sum as five raw readings."""
SAMPLED_DAYS = 28


class _TooManyError(Exception):
    """One series has more readings than a read may hold."""


@dataclass
class InfluxSource:
    influx: Influx
    location: Location
    group_by: Sequence[str]
    metering: Metering
    calendar: Calendar
    share: Share = field(default_factory=dict)
    """Narrows what is fetched, if its tag is among `group_by`."""
    _senders: dict[tuple[tuple[str, str], ...], int] = field(default_factory=dict, init=False)

    def fetch(self, from_s: int | None, to_s: int, groups: Collection[TagValues] | None) -> GroupedReadings:
        from_s = influxql.EARLIEST_S if from_s is None else max(from_s, influxql.EARLIEST_S)
        if groups is None:
            return self._fetch(from_s, to_s, None)
        found = self._fetch(from_s, to_s, groups if _can_name(groups) else None)
        return ((group, readings) for group, readings in found if group in groups)

    def tag_values(self) -> dict[str, set[str]] | None:
        location = self.location
        return tag_values(
            self.influx, location.database, location.measurement or "", self.group_by, location.where
        )

    def summaries(
        self, from_s: int, to_s: int, groups: Collection[TagValues]
    ) -> Iterator[tuple[TagValues, IntArray, FloatArray]]:
        """Rows that change with each group's readings: those themselves if they are sparse, or else days' sums."""
        counts: Counter[TagValues] = Counter()
        sampled_s = max(to_s - SAMPLED_DAYS * DAY_S, from_s)
        for group, table in self._aggregated(sampled_s, to_s, groups, ["count"]):
            counts[group] += int(table[:, 1].sum())
        # One without any lately may be a frequent meter that has died.
        sparse = {group for group in groups if 0 < counts[group] <= SPARSE_A_DAY * SAMPLED_DAYS}
        if sparse:
            yield from ((group, *found[:2]) for group, found in self.fetch(from_s, to_s, sparse))
        if frequent := set(groups) - sparse:
            pieces: defaultdict[TagValues, list[FloatArray]] = defaultdict(list)
            for group, table in self._aggregated(from_s, to_s, frequent, ["count", "sum"], "time(1d)"):
                pieces[group].append(table)
            for group, tables in pieces.items():
                table = np.concatenate(tables[::-1])
                yield group, table[:, 0].astype(np.int64), table[:, 1:]

    def _aggregated(
        self, from_s: int, to_s: int, groups: Collection[TagValues], functions: list[str], *interval: str
    ) -> Iterator[tuple[TagValues, FloatArray]]:
        """Tables of a time and each function's value. A range that must be read in pieces gives the newest first."""
        named = [influxql.among(self.group_by, groups)] if self.group_by and _can_name(groups) else []
        by = ", ".join([*interval, *map(identifier, self.group_by)])
        grouping = (f" GROUP BY {by}" if by else "") + (" fill(none)" if interval else "")

        def ask(from_s: int, to_s: int) -> Iterator[Rows]:
            return self._query(
                self._select(influxql.during(from_s, to_s), *named, functions=functions) + grouping
            )

        for rows in in_spans(ask, max(from_s, influxql.EARLIEST_S), to_s, step_s=DAY_S):
            if (group := self._group(rows)) in groups:
                yield group, np.array(rows.values, np.float64).reshape(-1, 1 + len(functions))

    def senders(self, readings: Readings) -> list[str]:
        present = {0} if readings.senders is None else set(readings.senders.tolist())
        tag_sets = (tags for tags, number in self._senders.items() if number in present)
        return sorted(",".join(f"{key}={value}" for key, value in tags) or "no tags" for tags in tag_sets)

    def has_readings(self, now_s: int) -> bool:
        try:
            return bool(list(self._query(f"{self._select(influxql.during(to_s=now_s))} LIMIT 1")))
        except FileLimitError:
            return True

    def explain_empty(self, now_s: int) -> str:
        return explain_empty(self.influx, self.location, self.calendar, now_s)

    def _select(self, *conditions: str, **columns: Any) -> str:
        return influxql.select(self.influx.table_of(self.location), self.location, *conditions, **columns)

    def _query(self, statement: str) -> Iterator[Rows]:
        return self.influx.query(statement, self.location.database, self.location.retention_policy)

    def _fetch(self, from_s: int, to_s: int, groups: Collection[TagValues] | None) -> GroupedReadings:
        """A range that is read in one query streams through. The pieces of another wait for each other."""

        def ask(*span: int) -> Iterator[tuple[bool, TagValues, Readings]]:
            return ((span == (from_s, to_s), *found) for found in self._stream(span[0], span[1], groups))

        pieces: defaultdict[TagValues, list[Readings]] = defaultdict(list)
        for whole, group, readings in in_spans(ask, from_s, to_s, oldest_first=True):
            if whole:
                yield group, readings
            else:
                pieces[group].append(readings)
        for group in sorted(pieces):
            yield group, newest(pieces.pop(group))

    def _stream(self, from_s: int, to_s: int, groups: Collection[TagValues] | None) -> GroupedReadings:
        conditions = [influxql.during(from_s, to_s)]
        if groups is not None and self.group_by:
            conditions.append(influxql.among(self.group_by, groups))
        elif self.share.keys() <= set(self.group_by):
            conditions += influxql.in_share(self.share)
        # The other tags come as columns. Grouping by them too would scatter a zone's rows over the reply.
        statement = self._select(*conditions, with_tags=True)
        if self.group_by:
            statement += f" GROUP BY {', '.join(map(identifier, self.group_by))}"
        done: set[TagValues] = set()
        with suppress(_TooManyError):
            for group, pieces in self._series(statement):
                done.add(group)
                yield group, Readings.joined(pieces)
            return
        # Few reads come to this, so the others are spared a query that runs backwards.
        for group, pieces in self._series(f"{statement} ORDER BY time DESC LIMIT {MOST_READINGS}"):
            if group not in done:
                yield group, Readings.joined([piece.take(slice(None, None, -1)) for piece in pieces[::-1]])

    def _series(self, statement: str) -> Iterator[tuple[TagValues, list[Readings]]]:
        chunks = self.influx.chunks(statement, self.location.database, self.location.retention_policy)
        for group, rows in groupby(chunks, self._group):
            pieces, count = [], 0
            for chunk in rows:
                if (count := count + len(chunk.values)) > MOST_READINGS:
                    raise _TooManyError
                if chunk.values:
                    pieces.append(self._readings(chunk))
            if pieces:
                yield group, pieces

    def _group(self, rows: Rows) -> TagValues:
        return tuple([rows.tags.get(tag, "") for tag in self.group_by])

    def _readings(self, chunk: Rows) -> Readings:
        times, values, *tags = [list(map(itemgetter(at), chunk.values)) for at in range(len(chunk.columns))]
        readings = Readings(np.array(times, np.int64), _numbers(values))
        skipped = (*self.group_by, *self.location.ignore_tags)
        named = zip(chunk.columns[2:], tags, strict=True)
        columns = {key: cells for key, cells in named if key not in skipped}
        if all(cells.count(cells[0]) == len(cells) for cells in columns.values()):
            number = self._sender(columns, [cells[0] for cells in columns.values()])
            return readings._replace(senders=np.full(len(times), number)) if number else readings
        rows = list(zip(*columns.values(), strict=True))
        numbers = {row: self._sender(columns, row) for row in dict.fromkeys(rows)}
        return readings._replace(senders=np.array([numbers[row] for row in rows]))

    def _sender(self, keys: Collection[str], row: Sequence[str | None]) -> int:
        tags = tuple((key, value) for key, value in zip(keys, row, strict=True) if value)
        return self._senders.setdefault(tags, len(self._senders))


def _can_name(groups: Collection[TagValues]) -> bool:
    return len(groups) <= GROUPS_PER_QUERY


def _numbers(cells: Sequence[Any]) -> FloatArray:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([_number(cell) for cell in cells])


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
