"""Each series' identity, status and latest summary: all that a view of the fleet needs."""

import json
from dataclasses import dataclass, field, replace
from datetime import time
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import from_json

from nilometer.periods import Calendar, Period
from nilometerd.state.database import Database


@dataclass(frozen=True)
class Summary:
    """What the newest step found. It is stored as JSON, so a new field needs a default."""

    origin: int
    model: str
    data_age: int
    numbers: list[float]
    """Lead 1: forecast, lower 80, upper 80, lower 95, upper 95."""
    version: int
    ahead: list[list[float]] = field(default_factory=list)
    """The same for leads 2 and 3, as far as the horizon goes. After midnight, "tomorrow" is lead 3."""
    held: bool = False
    fallback: str | None = None
    scored: int = 0
    """How many recent forecasts of record the live scores rest on."""
    mae: float | None = None
    naive_mae: float | None = None
    skill: float | None = None
    coverage_80: float | None = None
    coverage_95: float | None = None
    drift: str | None = None
    unusual: str | None = None
    capacity_chance: float | None = None
    minimum_chance: float | None = None
    missing_covariates: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Series:
    series_id: str
    name: str
    tags: dict[str, str]
    calendar: Calendar
    unit: str | None
    readings_key: str
    """Tells apart the definitions that this series has had."""
    active: bool = True
    status: str = "waiting"
    detail: str = ""
    summary: Summary | None = None
    id: int = 0


_PER_QUERY = 500
_SELECT = """SELECT id, series_id, name, tags, period, timezone, day_start, unit, readings_key, active, status, detail,
    summary FROM series JOIN definitions USING (readings_key)"""


def define(db: Database, readings_key: str, calendar: Calendar, unit: str | None) -> None:
    """Store a definition, before any series of it. Its unit may be a mere label, and then may change."""
    db.execute(
        "INSERT INTO definitions VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (readings_key) DO UPDATE SET unit = ?5 WHERE unit IS NOT ?5",
        (readings_key, calendar.period, calendar.zone.key, calendar.day_start.isoformat(), unit),
    )


def as_defined(db: Database, series: Series, readings_key: str) -> Series:
    """The series with the calendar and unit of one of its definitions."""
    if readings_key == series.readings_key:
        return series
    query = "SELECT period, timezone, day_start, unit FROM definitions WHERE readings_key = ?"
    *calendar, unit = db.execute(query, (readings_key,)).fetchone()
    return replace(series, calendar=_calendar(*calendar), unit=unit, readings_key=readings_key)


def save(db: Database, series: Series) -> None:
    """Store the series and fill in its `id`."""
    db.execute(
        """INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (series_id) DO UPDATE SET
        (name, tags, readings_key, active, status, detail, summary) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)""",
        (
            series.series_id,
            series.name,
            json.dumps(series.tags),
            series.readings_key,
            series.active,
            series.status,
            series.detail,
            series.summary and json.dumps(vars(series.summary)),
        ),
    )
    if not series.id:
        (series.id,) = db.execute("SELECT id FROM series WHERE series_id = ?", (series.series_id,)).fetchone()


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
    for first in range(0, len(numbers), _PER_QUERY):
        some = numbers[first : first + _PER_QUERY]
        rows = db.execute(f"{_SELECT} WHERE id IN ({', '.join('?' * len(some))})", some)
        found |= {row[0]: _series(*row) for row in rows}
    return [found[number] for number in numbers]


def _series(number: int, series_id: str, name: str, tags: str, *rest: Any) -> Series:
    period, zone, day_start, unit, readings_key, is_active, status, detail, summary = rest
    return Series(
        series_id,
        name,
        from_json(tags),
        _calendar(period, zone, day_start),
        unit,
        readings_key,
        bool(is_active),
        status,
        detail,
        summary and Summary(**from_json(summary)),
        number,
    )


@cache
def _calendar(period: Period, zone: str, day_start: str) -> Calendar:
    return Calendar(period, ZoneInfo(zone), time.fromisoformat(day_start))
