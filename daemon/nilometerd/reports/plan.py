"""The current plan: the newest forecast of each period."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

from nilometerd.records import Issue, Series
from nilometerd.spreadsheet import Row
from nilometerd.state import issues


def newest_of_each(series: Series, found: Iterable[Issue], lead: int | None = None) -> dict[int, Issue]:
    """For each period, the last of these issues to forecast it, at that lead if one is given.

    They come oldest first.
    """
    return {
        issue.origin + ahead: issue
        for issue in found
        if issues.could_be_plan(series, issue.origin, issue.model)
        for ahead in range(issue.horizon)
        if lead in (None, ahead + 1)
    }


def side_by_side(headings: Sequence[str], rows: Iterable[Row]) -> tuple[Row, list[Row]]:
    """The forecasts of an export that has one row a period, with a row a series and a column a period."""
    columns: dict[str, date] = {}
    forecasts: dict[tuple[str, str], dict[str, float]] = {}
    for row in rows:
        cell: dict[str, Any] = dict(zip(headings, row, strict=True))
        # By its text, since the two hours that share a clock time in autumn compare equal.
        columns[start := cell["date"].isoformat()] = cell["date"]
        forecasts.setdefault((cell["series_id"], cell["unit"]), {})[start] = cell["forecast"]
    starts = sorted(columns, key=lambda start: _order(columns[start]))
    table: list[Row] = [[*names, *map(known.get, starts)] for names, known in forecasts.items()]
    return ["series_id", "unit", *map(columns.get, starts)], table


def _order(start: date) -> tuple[int, float]:
    """Dates first, and then hours."""
    return (1, start.timestamp()) if isinstance(start, datetime) else (0, start.toordinal())
