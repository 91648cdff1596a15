"""The series of every definition, and the one way to work on them."""

import logging
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from nilometerd.config import Config
from nilometerd.influx import Influx
from nilometerd.sources import Source, open_source
from nilometerd.state import memories, requests
from nilometerd.state import series as series_table
from nilometerd.state.database import transaction
from nilometerd.state.series import Series
from nilometerd.work.backoff import Backoff
from nilometerd.work.definition import Definition, Phase
from nilometerd.work.pulse import Pulse
from nilometerd.work.review import Urgency, Want, judge, review
from nilometerd.work.visit import Round, Visit

log = logging.getLogger(__name__)

VISITS_PER_COMMIT = 200

Item = TypeVar("Item")


@dataclass(slots=True)
class Group:
    """A definition, its series, and how the reading of its source stands."""

    definition: Definition
    source: Source
    phase: Phase
    members: dict[str, Series] = field(default_factory=dict)
    digests: dict[str, int] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)
    """Members whose whole history has yet to be read."""
    polled_s: float | None = None
    reread_s: float | None = None
    reading: Backoff = field(default_factory=Backoff)
    placeholder: Series | None = None
    """Stands in the status for a definition that has found no series."""


class Fleet:
    def __init__(self, config: Config, influx: Influx | None, shared: Round, pulse: Pulse) -> None:
        self.shared, self.db, self.pulse = shared, shared.db, pulse
        self.groups: dict[str, Group] = {}
        self.series: dict[int, Series] = {}
        self.wants: dict[Urgency, dict[int, None]] = {urgency: {} for urgency in Urgency}
        """Series that want training, in the order they asked."""
        self.news: set[int] = set()
        """Series whose status InfluxDB has yet to hear."""
        self.visited: set[int] = set()
        definitions = [Definition(config, entry) for entry in config.series]
        with transaction(self.db):
            for one in definitions:
                series_table.define(self.db, one.readings_key, one.calendar, one.series.reported_unit)
        stored = {series.id: series for series in series_table.every(self.db)}
        for definition in definitions:
            entry = definition.series
            group = Group(definition, open_source(config, entry, influx), definition.phase(shared.now_s))
            self.groups[entry.name] = group
            for number in memories.remembered(self.db, definition.readings_key):
                if stored[number].readings_key == definition.readings_key:
                    group.members[stored[number].series_id] = self.series[number] = stored[number]
        with transaction(self.db):
            for series in stored.values():
                if series.active != (series.id in self.series):
                    series.active = not series.active
                    series_table.save(self.db, series)

    def enrol(self, group: Group, series_id: str, tags: dict[str, str]) -> Series:
        series = group.definition.member(series_id, tags, series_table.named(self.db, series_id))
        series_table.save(self.db, series)
        self.series[series.id] = series
        return series

    def set_status(self, series: Series, status: str, detail: str) -> None:
        if (series.status, series.detail) != (status, detail):
            series.status, series.detail = status, detail
            series_table.save(self.db, series)
            self.news.add(series.id)

    def in_batches(self, items: Iterable[Item], act: Callable[[Item], object]) -> None:
        """Act on items within transactions, none of which is open while an item is being fetched."""
        remaining = iter(items)
        while batch := list(islice(remaining, VISITS_PER_COMMIT)):
            with transaction(self.db):
                for item in batch:
                    self.pulse.beat()
                    act(item)

    def visit(
        self, series: Series, first: Callable[[Visit], object] | None = None
    ) -> tuple[Visit, Want] | None:
        """Load a series, do `first`, then whatever is due, and store it. An error stops this series alone."""
        group = self.groups[series.name]
        before = (series.status, series.detail, series.summary)
        self.visited.add(series.id)
        for waiting in self.wants.values():
            waiting.pop(series.id, None)
        self.db.execute("SAVEPOINT visit")
        try:
            visit = Visit(self.shared, group.definition, series, group.phase, group.reading.failure)
            if first:
                first(visit)
            want = review(visit) if visit.ledger.whole else None
            judge(visit)
            visit.save()
        except sqlite3.Error:
            raise
        except Exception as error:
            self.db.execute("ROLLBACK TO visit")
            self.db.execute("RELEASE visit")
            series.status, series.detail, series.summary = before
            words = f"It cannot be forecast ({error!r}). Please report this, with the log."
            if words != series.detail:
                log.exception("%s: cannot be forecast", series.series_id)
            self.set_status(series, "error", words)
            requests.abandon(self.db, series.id, words)
            group.digests.pop(series.series_id, None)
            return None
        self.db.execute("RELEASE visit")
        if not visit.ledger.whole:
            group.unread.add(series.series_id)
        if before != (series.status, series.detail, series.summary):
            series_table.save(self.db, series)
            self.news.add(series.id)
        if want:
            self.wants[want.urgency][series.id] = None
        return (visit, want) if want else None
