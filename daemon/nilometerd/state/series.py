"""The series, and the definitions that they have had."""

import json
from collections.abc import Iterator
from dataclasses import MISSING, Field, fields
from datetime import time
from functools import cache, lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic_core import SchemaValidator, core_schema, from_json, to_json

from nilometer.periods import Calendar, period_named
from nilometerd.records import Series, Summary
from nilometerd.state.database import PER_QUERY, Database, among, remember


class Listed(NamedTuple):
    series_id: str
    id: int
    tags: dict[str, str]
    conditions: list[str]
    """Of its summary."""


_PER_PAGE = 5000
_CONDITIONS = '"conditions":'
_DISPLAYED = "LEFT JOIN meta ON key = 'display name ' || series_id"
_IS_DISPLAY_NAME, _DISPLAYED_ID = "key GLOB 'display name *'", "substr(key, length('display name ') + 1)"
_SELECT = f"""SELECT id, series_id, name, tags, period, timezone, day_start, unit, readings_key, active, status, detail,
    summary, json_extract(value, '$')
    FROM series JOIN definitions USING (readings_key) {_DISPLAYED}"""


def _as_it_stands(one: Field[Any]) -> core_schema.DataclassField:
    schema: core_schema.CoreSchema = core_schema.any_schema()
    if one.default is not MISSING:
        schema = core_schema.with_default_schema(schema, default=one.default)
    elif one.default_factory is not MISSING:
        schema = core_schema.with_default_schema(schema, default_factory=one.default_factory)
    return core_schema.dataclass_field(one.name, schema)


_SUMMARY = SchemaValidator(
    core_schema.dataclass_schema(
        Summary,
        core_schema.dataclass_args_schema(
            "Summary", list(map(_as_it_stands, fields(Summary))), extra_behavior="forbid"
        ),
        list(Summary.__match_args__),
        slots=True,
    )
)
"""Makes one from its JSON in a third of the time that Python takes."""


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
    listed = (series.series_id, series.name, json.dumps(series.tags), series.active, series.status)
    summary = series.summary and to_json(series.summary, exclude_none=True).decode()
    row = (*listed, series.readings_key, series.detail, summary)
    # Most cycles change no indexed column, and leaving those out spares the indexes.
    query = """UPDATE series SET (readings_key, detail, summary) = (?6, ?7, ?8)
        WHERE series_id = ?1 AND (name, tags, active, status) = (?2, ?3, ?4, ?5)"""
    if not db.execute(query, row).rowcount:
        columns = "name, tags, active, status, readings_key, detail, summary"
        query = f"""INSERT INTO series (series_id, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (series_id) DO UPDATE SET ({columns}) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)"""
        db.execute(query, row)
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


def counts(db: Database) -> dict[str, int]:
    """How many active series have each status."""
    return dict(db.execute("SELECT status, count(*) FROM series WHERE active GROUP BY status"))


def sizes(db: Database) -> dict[str, int]:
    """How many active series each definition has, by its name."""
    return dict(db.execute("SELECT name, count(*) FROM series WHERE active GROUP BY name"))


def listing(db: Database, status: str, word: str = "") -> Iterator[Listed]:
    """The active series with a status, in order of id, far sooner than `active` gives them.

    Those that plainly lack a lower-case `word` are left out: those with an ASCII id and tags, and no display name.
    A page comes as one value: each row that SQLite hands over waits for the cycle to let go of the interpreter.
    """
    # One that is `ok` has no conditions, so the index alone answers.
    ending = "''" if status == "ok" else f"substr(summary, nullif(instr(summary, '{_CONDITIONS}'), 0))"
    query = f"""SELECT '[' || group_concat(listed) || ']' FROM (
        SELECT printf('[%s,%d,%s,%s]', json_quote(series_id), id, tags, json_quote({ending})) AS listed
        FROM series WHERE active AND status = ? AND series_id > ? AND (
            instr(lower(series_id || tags), ?) OR instr(tags, '\\')
            OR length(series_id) < length(cast(series_id AS BLOB))
            OR series_id IN (SELECT {_DISPLAYED_ID} FROM meta WHERE {_IS_DISPLAY_NAME})
        ) ORDER BY series_id LIMIT {_PER_PAGE})"""
    last = ""
    while page := db.execute(query, (status, last, word)).fetchone()[0]:
        for last, number, tags, text in sorted(from_json(page)):
            yield Listed(last, number, tags, _condition_names(text) if text else [])


@lru_cache(maxsize=256)
def _condition_names(ending: str) -> list[str]:
    """From a summary's JSON, cut where its conditions begin."""
    return list(json.JSONDecoder().raw_decode(ending.removeprefix(_CONDITIONS).lstrip())[0])


def with_status(db: Database, status: str, offset: int, limit: int) -> list[int]:
    """The numbers of some of the active series that have it, in order of id."""
    query = "SELECT id FROM series WHERE active AND status = ? ORDER BY series_id LIMIT ? OFFSET ?"
    return [number for (number,) in db.execute(query, (status, limit, offset))]


def display_names(db: Database) -> dict[str, str]:
    """By id, of the series that have one."""
    query = f"SELECT json_group_object({_DISPLAYED_ID}, json(value)) FROM meta WHERE {_IS_DISPLAY_NAME}"
    found: dict[str, str] = from_json(db.execute(query).fetchone()[0])
    return found


def identities(db: Database) -> list[tuple[int, str, str]]:
    """The number, id and definition's name of each active series."""
    query = "SELECT json_group_array(json_array(id, series_id, name)) FROM series WHERE active"
    return list(map(tuple, from_json(db.execute(query).fetchone()[0])))


def numbers_of(db: Database, text: str) -> list[int]:
    """Those of the active series that have this as their id or their definition's name."""
    query = """SELECT id FROM series WHERE active AND series_id = ?1
        UNION SELECT id FROM series WHERE active AND name = ?1"""
    return [number for (number,) in db.execute(query, (text,))]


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
    return [_series(row) for row in db.execute(f"{_SELECT} WHERE active ORDER BY series_id")]


def with_episodes(db: Database) -> list[Series]:
    """The active series that have an open burst or leak. None of them is `ok`."""
    query = (
        f"""{_SELECT} WHERE active AND (status < 'ok' OR status > 'ok') AND instr(summary, '"raised_s":')"""
    )
    return sorted((_series(row) for row in db.execute(query)), key=lambda one: one.series_id)


def every(db: Database) -> list[Series]:
    return [_series(row) for row in db.execute(_SELECT)]


def named(db: Database, series_id: str) -> Series | None:
    """A series by its id, also one that the config no longer defines."""
    row = db.execute(f"{_SELECT} WHERE series_id = ?", (series_id,)).fetchone()
    return _series(row) if row else None


def numbered(db: Database, number: int) -> Series:
    return _series(db.execute(f"{_SELECT} WHERE id = ?", (number,)).fetchone())


def several(db: Database, numbers: list[int]) -> list[Series]:
    """In the order given."""
    found: dict[int, Series] = {}
    for first in range(0, len(numbers), PER_QUERY):
        some = numbers[first : first + PER_QUERY]
        rows = db.execute(f"{_SELECT} WHERE id {among(some)}", some)
        found |= {row[0]: _series(row) for row in rows}
    return [found[number] for number in numbers]


def _series(row: tuple[Any, ...]) -> Series:
    number, series_id, name, tags, period, zone, day_start, unit, key, used, status, detail, last, shown = row
    tags, calendar, last = (
        from_json(tags),
        _calendar(period, zone, day_start),
        last and _SUMMARY.validate_json(last),
    )
    return Series(series_id, name, tags, calendar, unit, key, bool(used), status, detail, last, number, shown)


@cache
def _calendar(period: str, zone: str, day_start: str) -> Calendar:
    return Calendar(period_named(period), ZoneInfo(zone), time.fromisoformat(day_start))
