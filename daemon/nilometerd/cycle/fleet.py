"""The series that the config defines now, as they were last committed."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from nilometerd.definition import Definition
from nilometerd.ids import series_id_of
from nilometerd.records import Series
from nilometerd.state import checkpoints
from nilometerd.state import series as series_table
from nilometerd.state.database import Database, transaction

log = logging.getLogger(__name__)


class Fleet:
    def __init__(self, db: Database, definitions: Sequence[Definition]) -> None:
        self._db = db
        self.series: dict[int, Series] = {}
        self.members: dict[str, dict[str, int]] = {}
        """For each definition's name, the numbers of its series by their ids."""
        self.changed: set[int] = set()
        """Series whose status has yet to be delivered."""
        self._placeholders: dict[str, int] = {}
        with transaction(db):
            for one in definitions:
                series_table.define(db, one.readings_key, one.calendar, one.entry.reported_unit)
            stored = {series.id: series for series in series_table.every(db)}
            for one in definitions:
                name, key = one.entry.name, one.readings_key
                found = [stored[n] for n in checkpoints.series_with(db, key) if stored[n].readings_key == key]
                self.members[name] = {series.series_id: series.id for series in found}
                self.series |= {
                    series.id: self._displayed(one, series._replace(active=True)) for series in found
                }
            for series in stored.values():
                if series.active != (series.id in self.series):
                    series_table.save(db, series._replace(active=not series.active))
        self.revived = {stored[number].series_id for number in self.series if not stored[number].active}
        """Those that are back in the config, and may have gone under another name meanwhile."""
        self._retired: defaultdict[frozenset[tuple[str, str]], list[Series]] = defaultdict(list)
        for number in sorted(stored.keys() - self.series.keys(), reverse=True):
            self._retired[frozenset(stored[number].tags.items())].append(stored[number])

    def every(self) -> list[Series]:
        """With those that the config no longer defines."""
        retired = (one for alike in self._retired.values() for one in alike if one.id not in self.series)
        return [*self.series.values(), *(one._replace(active=False) for one in retired)]

    def retired(self, tags: dict[str, str]) -> list[Series]:
        """The series with these tags whose definition has left the config, newest first."""
        return [one for one in self._retired.get(frozenset(tags.items()), ()) if one.name not in self.members]

    def save(self, series: Series) -> None:
        if series != self.series[series.id]:
            self.series[series.id] = series_table.save(self._db, series)
            self.changed.add(series.id)

    def enrol(self, definition: Definition, series_id: str, tags: dict[str, str]) -> Series:
        name = definition.entry.name
        if placeholder := self._placeholders.pop(name, None):
            series_table.save(self._db, self.series.pop(placeholder)._replace(active=False))
        series = self._add(definition, series_id, tags)
        self.members[name][series_id] = series.id
        return series

    def stand_in(self, definition: Definition, status: str, detail: str) -> None:
        """Show a definition that has found no series in the status, under its own name."""
        name = definition.entry.name
        with transaction(self._db):
            if name not in self._placeholders:
                self._placeholders[name] = self._add(definition, series_id_of(name), {}).id
            placeholder = self.series[self._placeholders[name]]
            if status == "no data" and detail != placeholder.detail:
                log.warning("%s: %s", placeholder.series_id, detail)
            self.save(placeholder._replace(status=status, detail=detail))

    def _add(self, definition: Definition, series_id: str, tags: dict[str, str]) -> Series:
        """It keeps its status and summary if it was defined alike before."""
        entry, key = definition.entry, definition.readings_key
        series = series_table.named(self._db, series_id)
        if series is None or series.readings_key != key:
            shown = series.display_name if series else None
            series = Series(
                series_id, entry.name, tags, definition.calendar, entry.reported_unit, key, display_name=shown
            )
        series = self._displayed(definition, series_table.save(self._db, series._replace(active=True)))
        self.series[series.id] = series
        return series

    def _displayed(self, definition: Definition, series: Series) -> Series:
        name = definition.entry.own(series.tags).display_name or None
        return series if name == series.display_name else series_table.displayed_as(self._db, series, name)
