"""Every forecast as it was issued."""

import sys
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from nilometerd.records import Issue, Series
from nilometerd.state import issue_packing
from nilometerd.state.database import PER_QUERY, Database, among
from nilometerd.state.issue_packing import Packed

_COLUMNS = "origin, revision, issued_s, reason, model, data_age, of_record, horizon, fields, numbers, readings_key, id"
_INSERT = f"INSERT INTO issues (series, period, start_s, {_COLUMNS}) VALUES ({'?, ' * 14}?)"
_PLAIN = Issue._fields.index("leads")
"""The fields before this one are columns as they stand."""
_PACKED = slice(_PLAIN, _PLAIN + len(Packed._fields))

REHEARSED = " (rehearsal)"
"""Ends the model of an issue that a live state found in its output. It takes up a revision, and is no more."""


def is_rehearsed(issue: Issue) -> bool:
    return issue.model.endswith(REHEARSED)


def add(db: Database, series: Series, issue: Issue, packed: Packed | None = None) -> int:
    """Store the issue and return its `id`. If it is of record, no other revision is.

    It may have been `packed` with others, which is quicker.
    """
    period, start_s = series.calendar.period.name, series.calendar.start_s(issue.origin)
    if issue.of_record and issue.revision:
        query = "UPDATE issues SET of_record = 0 WHERE series = ? AND period = ? AND origin = ?"
        db.execute(query, (series.id, period, issue.origin))
    key = issue.readings_key or series.readings_key
    row = (
        series.id,
        period,
        start_s,
        *issue[:_PLAIN],
        *(packed or issue_packing.packed([issue])[0]),
        key,
        None,
    )
    return db.execute(_INSERT, row).lastrowid or 0


def rewrite(db: Database, some: Sequence[Issue]) -> None:
    """Store other `leads`, `overall` and `days` under their `id`s. They must not be in the outbox.

    The rows are deleted first, since one that shrinks in place would keep its whole page.
    """
    packed = dict(zip([issue.id for issue in some], issue_packing.packed(some), strict=True))
    query = f"SELECT series, period, start_s, {_COLUMNS} FROM issues WHERE id {among(packed)}"
    rows = [
        (*head, *packed[number], key, number) for *head, _, _, _, key, number in db.execute(query, [*packed])
    ]
    db.execute(f"DELETE FROM issues WHERE id {among(packed)}", [*packed])
    db.executemany(_INSERT, rows)


def remove(db: Database, issue: Issue) -> None:
    db.execute("DELETE FROM issues WHERE id = ?", (issue.id,))


def between(db: Database, series: Series, first: int, last: int) -> list[Issue]:
    """All revisions for the origins from `first` to `last`, oldest first."""
    return _select(db, series, "AND origin BETWEEN ? AND ? ORDER BY origin, revision", first, last)


def forecasting(db: Database, series: Series, periods: range, *, current: bool = False) -> list[Issue]:
    """The revisions that forecast any of the periods, oldest first.

    With `current`, one is not read if later ones that could be a plan forecast all of those that it does.
    """
    period, found, covered = series.calendar.period, [], set[int]()
    query = """SELECT id, origin, horizon, model FROM issues WHERE series = ?1 AND period = ?2
        AND origin > ?3 - ?5 AND origin < ?4 AND origin + horizon > ?3 ORDER BY origin DESC, revision DESC"""
    keys = (series.id, period.name, periods.start, periods.stop, period.spans.longest_horizon)
    for number, origin, horizon, model in db.execute(query, keys).fetchall():
        own = range(max(origin, periods.start), min(origin + horizon, periods.stop))
        if not (current and covered.issuperset(own)):
            found.append(number)
            covered.update(own if current and could_be_plan(series, origin, model) else ())
    read = (several(db, found[at : at + PER_QUERY]) for at in range(0, len(found), PER_QUERY))
    return sorted(
        (issue for some in read for _, issue in some.values()), key=attrgetter("origin", "revision")
    )


def could_be_plan(series: Series, origin: int, model: str) -> bool:
    """An issue of a rehearsal, or of a wrong clock, is none."""
    return not model.endswith(REHEARSED) and not (series.summary and origin > series.summary.origin)


def newest(db: Database, series: Series) -> Issue | None:
    """Under the present definition, and not of a period that only a wrong clock has reached."""
    clause = "AND readings_key = ? AND origin <= ? ORDER BY origin DESC, revision DESC LIMIT 1"
    latest = series.summary.origin if series.summary else sys.maxsize
    return next(iter(_select(db, series, clause, series.readings_key, latest)), None)


def latest_issued_s(db: Database, series: Series, origin: int, horizon: int) -> int:
    """Among the issues that forecast any of the same periods as one made at `origin`; 0 if there are none."""
    query = """SELECT max(issued_s) FROM issues WHERE series = ?1 AND period = ?2
        AND origin > ?3 - ?5 AND origin < ?3 + ?4 AND origin + horizon > ?3"""
    period = series.calendar.period
    row = (series.id, period.name, origin, horizon, period.spans.longest_horizon)
    return db.execute(query, row).fetchone()[0] or 0


def issued_since(db: Database, series: Sequence[int], since_s: int) -> set[int]:
    """At least those of the series that have an issue dated then or later. No issue is read for this."""
    query = f"SELECT series FROM latest_issues WHERE series {among(series)} AND issued_s >= ?"
    return {number for (number,) in db.execute(query, (*series, since_s))}


def numbered(db: Database, number: int) -> tuple[int, Issue]:
    """An issue, after the number of its series."""
    return several(db, [number])[number]


def several(db: Database, numbers: Sequence[int]) -> dict[int, tuple[int, Issue]]:
    """The same for a batch."""
    rows = db.execute(f"SELECT {_COLUMNS}, series FROM issues WHERE id {among(numbers)}", numbers).fetchall()
    return {issue.id: (row[-1], issue) for row, issue in zip(rows, _issues(rows), strict=True)}


def _select(db: Database, series: Series, clause: str, *values: int | str) -> list[Issue]:
    query = f"SELECT {_COLUMNS} FROM issues WHERE series = ? AND period = ? {clause}"
    return _issues(db.execute(query, (series.id, series.calendar.period.name, *values)).fetchall())


def _issues(rows: list[Any]) -> list[Issue]:
    """From rows that begin with `_COLUMNS`."""
    found = []
    for row, rest in zip(rows, issue_packing.unpacked([row[_PACKED] for row in rows]), strict=True):
        *plain, of_record = row[:_PLAIN]
        key, number, *_ = row[_PACKED.stop :]
        found.append(Issue(*plain, of_record=bool(of_record), readings_key=key, id=number, **rest))  # type: ignore[misc]
    return found
