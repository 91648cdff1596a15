"""The series, and the definitions that they have had."""

import json
from datetime import time
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic_core import from_json, to_json

from nilometer.periods import Calendar, period_named
from nilometerd.records import Series, Summary
from nilometerd.state.database import PER_QUERY, Database, among, remember


class Listed(NamedTuple):
    id: int
    series_id: str
    name: str
    status: str
    tags_json: str
    display_name: str | None
    summary_json: str | None
    """At least its `conditions`, unless it is `ok` and so has none."""


_DISPLAYED = "LEFT JOIN meta ON key = 'display name ' || series_id"
_SELECT = f"""SELECT id, series_id, name, tags, period, timezone, day_start, unit, readings_key, active, status, detail,
    summary, json_extract(value, '$')
    FROM series JOIN definitions USING (readings_key) {_DISPLAYED}"""


def define(db: Database, readings_key: str, calendar: Calendar, unit: str | None) -> None:
    """Store a definition, before any series of it. Its unit may be a mere label, and then may change."""
    query = """INSERT INTO definitions VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (readings_key) DO UPDATE SET unit = ?5 WHERE unit IS NOT ?5"""
    period, zone = calendar.period.name, calendar.zone.key
    db.execute(query, (readings_key, period, zone, calendar.day_start.isoformat(), unit))


def definition(db: Database, readings_key: str) -> tuple[Calendar, str | None]:
    query = "SELECT period, timezone, day_start, unit FROM definitions WHERE readings_key = ?"
    *calendar, unit = db.execute(query, (readings_key,)).fetchone()
    return _calendar(*calendar), unit


def as_defined(db: Database, series: Series, readings_key: str) -> Series:
    """The series with the calendar and unit of one of its definitions."""
    if readings_key == series.readings_key:
        return series
    calendar, unit = definition(db, readings_key)
    return series._replace(calendar=calendar, unit=unit, readings_key=readings_key)


def save(db: Database, series: Series) -> Series:
    """Returns the series with its `id`."""
    query = """INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (series_id) DO UPDATE SET
        (name, tags, readings_key, active, status, detail, summary) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)"""
    identity = (series.series_id, series.name, json.dumps(series.tags), series.readings_key)
    summary = series.summary and to_json(series.summary).decode()
    db.execute(query, (*identity, series.active, series.status, series.detail, summary))
    if series.id:
        return series
    (number,) = db.execute("SELECT id FROM series WHERE series_id = ?", (series.series_id,)).fetchone()
    return series._replace(id=number)


def displayed_as(db: Database, series: Series, display_name: str | None) -> Series:
    """Store what the config calls it."""
    if display_name:
        remember(db, f"display name {series.series_id}", display_name)
    else:
        db.execute("DELETE FROM meta WHERE key = 'display name ' || ?", (series.series_id,))
    return series._replace(display_name=display_name or None)


def listing(db: Database) -> list[Listed]:
    """The active series, far sooner than `active` gives them."""
    # A summary may hold NaN, for which SQLite refuses all of it. Such a one is handed over whole.
    query = f"""SELECT id, series_id, name, status, tags, json_extract(value, '$'), CASE WHEN status = 'ok' THEN NULL
        WHEN json_valid(summary) THEN json_object('conditions', json_extract(summary, '$.conditions')) ELSE summary END
        FROM series {_DISPLAYED} WHERE active"""
    return list(map(Listed._make, db.execute(query)))


def members(db: Database, name: str) -> list[int]:
    query = "SELECT id FROM series WHERE active AND name = ? ORDER BY series_id"
    return [number for (number,) in db.execute(query, (name,))]


def names_near(db: Database, text: str) -> list[str]:
    """Some ids on either side of `text` in the alphabet, and the definitions' names."""
    query = """SELECT * FROM (SELECT series_id FROM series WHERE active AND series_id < ?1 ORDER BY 1 DESC LIMIT 200)
        UNION SELECT * FROM (SELECT series_id FROM series WHERE active AND series_id > ?1 ORDER BY 1 LIMIT 200)
        UNION SELECT * FROM (SELECT DISTINCT name FROM series WHERE active LIMIT 200)"""
    return [name for (name,) in db.execute(query, (text,))]


def active(db: Database) -> list[Series]:
    return [_series(*row) for row in db.execute(f"{_SELECT} WHERE active ORDER BY series_id")]


def every(db: Database) -> list[Series]:
    return [_series(*row) for row in db.execute(_SELECT)]


def named(db: Database, series_id: str) -> Series | None:
    """A series by its id, also one that the config no longer defines."""
    row = db.execute(f"{_SELECT} WHERE series_id = ?", (series_id,)).fetchone()
    return _series(*row) if row else None


def numbered(db: Database, number: int) -> Series:
    return _series(*db.execute(f"{_SELECT} WHERE id = ?", (number,)).fetchone())


def several(db: Database, numbers: list[int]) -> list[Series]:
    """In the order given."""
    found: dict[int, Series] = {}
    for first in range(0, len(numbers), PER_QUERY):
        some = numbers[first : first + PER_QUERY]
        rows = db.execute(f"{_SELECT} WHERE id {among(some)}", some)
        found |= {row[0]: _series(*row) for row in rows}
    return [found[number] for number in numbers]


def _series(number: int, series_id: str, name: str, tags: str, *rest: Any) -> Series:
    period, zone, day_start, unit, readings_key, is_active, status, detail, summary, display_name = rest
    identity = (series_id, name, from_json(tags), _calendar(period, zone, day_start), unit, readings_key)
    summary = summary and Summary(**from_json(summary))
    return Series(*identity, bool(is_active), status, detail, summary, number, display_name)


@cache
def _calendar(period: str, zone: str, day_start: str) -> Calendar:
    return Calendar(period_named(period), ZoneInfo(zone), time.fromisoformat(day_start))
