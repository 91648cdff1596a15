"""Operators' adjustments. Each is stored with its request, and is in force once the cycle has taken that up."""

from collections.abc import Sequence

from nilometerd.records import Adjustment, Series
from nilometerd.state.database import Database, among, format_of

SINCE_FORMAT = 3

_COLUMNS = ", ".join(f'"{name}"' for name in Adjustment._fields)


def add(db: Database, series: Series, one: Adjustment) -> int:
    """Store it under the series' next number, and return that."""
    query = "SELECT coalesce(max(number), 0) + 1 FROM adjustments WHERE series = ?"
    number = int(db.execute(query, (series.id,)).fetchone()[0])
    row = (series.id, series.calendar.start_s(one.last + 1), *one._replace(number=number))
    db.execute(f"INSERT INTO adjustments (series, end_s, {_COLUMNS}) VALUES (?{', ?' * (len(row) - 1)})", row)
    return number


def name_undoer(db: Database, series: Series, number: int, by: str) -> None:
    query = "UPDATE adjustments SET undone_by = ? WHERE series = ? AND number = ?"
    db.execute(query, (by, series.id, number))


def settle(db: Database, series: Series, one: Adjustment) -> None:
    query = "UPDATE adjustments SET made_s = ?, undone_s = ? WHERE series = ? AND number = ?"
    db.execute(query, (one.made_s, one.undone_s, series.id, one.number))


def adjusted(db: Database, series: Sequence[int]) -> set[int]:
    """Those of the series that have any."""
    query = f"SELECT DISTINCT series FROM adjustments WHERE series {among(series)}"
    return {number for (number,) in db.execute(query, series)} if format_of(db) >= SINCE_FORMAT else set()


def of(db: Database, series: Series, ending_from: int = -(2**62)) -> list[Adjustment]:
    """Those in the series' present period, oldest first."""
    if format_of(db) < SINCE_FORMAT:
        return []
    query = (
        f'SELECT {_COLUMNS} FROM adjustments WHERE series = ? AND period = ? AND "last" >= ? ORDER BY number'
    )
    rows = db.execute(query, (series.id, series.calendar.period.name, ending_from))
    return list(map(Adjustment._make, rows))
