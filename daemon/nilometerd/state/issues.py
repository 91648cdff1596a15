"""Every forecast as it was issued."""

import json
import struct
import sys
from dataclasses import dataclass
from typing import Any, Literal

from nilometerd.state.database import Database
from nilometerd.state.series import Series

Reason = Literal["first", "readings", "timed", "operator", "recovered"]

CORE = ("forecast", "lower_80", "upper_80", "lower_95", "upper_95")

_COLUMNS = "origin, revision, issued_s, reason, model, data_age, of_record, horizon, fields, numbers, readings_key, id"


@dataclass(slots=True)
class Issue:
    """One revision of the forecast made as period `origin` began."""

    origin: int
    revision: int
    issued_s: int
    reason: Reason
    model: str
    data_age: int
    of_record: bool
    leads: dict[str, list[float]]
    """A value per lead for each of `CORE`, and for chances and parts of the forecast where there are any."""
    overall: dict[str, float]
    """What concerns the whole horizon: its total, limits, and the chance of ever crossing them."""
    readings_key: str = ""
    """Of the series' definition then. Under another one, it cannot be compared with today's readings."""
    id: int = 0

    @property
    def horizon(self) -> int:
        return len(self.leads["forecast"])

    def same_forecast(self, other: "Issue") -> bool:
        return all(self.leads[name] == other.leads[name] for name in CORE)


def add(db: Database, series: Series, issue: Issue) -> None:
    """Store the issue and fill in its `id`. If it is of record, no other revision is."""
    period, issue.readings_key = series.calendar.period, issue.readings_key or series.readings_key
    if issue.of_record and issue.revision:
        db.execute(
            "UPDATE issues SET of_record = 0 WHERE series = ? AND period = ? AND origin = ?",
            (series.id, period, issue.origin),
        )
    numbers = [*(value for values in issue.leads.values() for value in values), *issue.overall.values()]
    cursor = db.execute(
        f"INSERT INTO issues (series, period, start_s, {_COLUMNS}) VALUES ({'?, ' * 14}NULL)",
        (
            series.id,
            period,
            series.calendar.start_s(issue.origin),
            issue.origin,
            issue.revision,
            issue.issued_s,
            issue.reason,
            issue.model,
            issue.data_age,
            issue.of_record,
            issue.horizon,
            json.dumps([list(issue.leads), list(issue.overall)], separators=(",", ":")),
            struct.pack(f"<{len(numbers)}d", *numbers),
            issue.readings_key,
        ),
    )
    issue.id = cursor.lastrowid or 0


def remove(db: Database, issue: Issue) -> None:
    db.execute("DELETE FROM issues WHERE id = ?", (issue.id,))


def between(db: Database, series: Series, first: int, last: int) -> list[Issue]:
    """All revisions for the origins from `first` to `last`, oldest first."""
    return _select(db, series, "AND origin BETWEEN ? AND ? ORDER BY origin, revision", first, last)


def newest(db: Database, series: Series) -> Issue | None:
    """Under the present definition, and not of a period that only a wrong clock has reached."""
    clause = "AND readings_key = ? AND origin <= ? ORDER BY origin DESC, revision DESC LIMIT 1"
    latest = series.summary.origin if series.summary else sys.maxsize
    return next(iter(_select(db, series, clause, series.readings_key, latest)), None)


def numbered(db: Database, number: int) -> tuple[int, Issue]:
    """An issue, after the number of its series."""
    series, *row = db.execute(f"SELECT series, {_COLUMNS} FROM issues WHERE id = ?", (number,)).fetchone()
    return series, _issue(*row)


def _select(db: Database, series: Series, clause: str, *values: int | str) -> list[Issue]:
    query = f"SELECT {_COLUMNS} FROM issues WHERE series = ? AND period = ? {clause}"
    return [_issue(*row) for row in db.execute(query, (series.id, series.calendar.period, *values))]


def _issue(*row: Any) -> Issue:
    origin, revision, issued_s, reason, model, data_age, of_record, horizon, fields, packed, *keys = row
    per_lead, overall = json.loads(fields)
    numbers = list(struct.unpack(f"<{len(packed) // 8}d", packed))
    leads = {name: numbers[i * horizon : (i + 1) * horizon] for i, name in enumerate(per_lead)}
    whole = dict(zip(overall, numbers[len(per_lead) * horizon :], strict=True))
    return Issue(origin, revision, issued_s, reason, model, data_age, bool(of_record), leads, whole, *keys)
