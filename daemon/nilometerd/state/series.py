"""Each series' identity, status and latest summary: all that a view of the fleet needs."""

import json
from dataclasses import dataclass, field
from datetime import time
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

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
    """The same for lead 2, the "tomorrow" that is planned for, if the horizon reaches it."""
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


def save(db: Database, series: Series) -> None:
    """Store the series and fill in its `id`."""
    calendar = series.calendar
    (series.id,) = db.execute(
        """INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (series_id) DO UPDATE SET
            (name, tags, period, timezone, day_start, unit, readings_key, active, status, detail, summary) =
            (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
        RETURNING id""",
        (
            series.series_id,
            series.name,
            json.dumps(series.tags),
            calendar.period,
            calendar.zone.key,
            calendar.day_start.isoformat(),
            series.unit,
            series.readings_key,
            series.active,
            series.status,
            series.detail,
            series.summary and json.dumps(vars(series.summary)),
        ),
    ).fetchone()


def active(db: Database) -> list[Series]:
    return [_series(*row) for row in db.execute("SELECT * FROM series WHERE active ORDER BY series_id")]


def every(db: Database) -> list[Series]:
    return [_series(*row) for row in db.execute("SELECT * FROM series")]


def named(db: Database, series_id: str) -> Series | None:
    """A series by its id, also one that the config no longer defines."""
    row = db.execute("SELECT * FROM series WHERE series_id = ?", (series_id,)).fetchone()
    return _series(*row) if row else None


def numbered(db: Database, number: int) -> Series:
    return _series(*db.execute("SELECT * FROM series WHERE id = ?", (number,)).fetchone())


def _series(number: int, series_id: str, name: str, tags: str, *rest: Any) -> Series:
    period, zone, day_start, unit, readings_key, is_active, status, detail, summary = rest
    return Series(
        series_id,
        name,
        json.loads(tags),
        _calendar(period, zone, day_start),
        unit,
        readings_key,
        bool(is_active),
        status,
        detail,
        summary and Summary(**json.loads(summary)),
        number,
    )


@cache
def _calendar(period: Period, zone: str, day_start: str) -> Calendar:
    return Calendar(period, ZoneInfo(zone), time.fromisoformat(day_start))
