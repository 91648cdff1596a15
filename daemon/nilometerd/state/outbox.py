"""Output that has yet to be delivered. A row is written with the work that made it, and removed once stored."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nilometerd.records import Changes, Event, IssuedForecast, PeriodReading, Series
from nilometerd.state import issues
from nilometerd.state import series as series_table
from nilometerd.state.database import PER_QUERY, Database
from nilometerd.state.packing import Packer

_PACKER = Packer(Changes, PeriodReading, Event)
_SELECT = "SELECT id, issue, changes FROM outbox"


def add_issue(db: Database, issue_id: int, now_s: int, refused: str | None = None) -> None:
    """Unless it is there already."""
    query = "INSERT OR IGNORE INTO outbox (created_s, issue, refused) VALUES (?, ?, ?)"
    db.execute(query, (now_s, issue_id, refused))


def add_issues_since(db: Database, since_s: int, now_s: int) -> None:
    """All that this state issued from then on, oldest first."""
    query = """INSERT OR IGNORE INTO outbox (created_s, issue)
        SELECT ?, id FROM issues WHERE issued_s >= ? AND model NOT LIKE '%' || ? ORDER BY id"""
    db.execute(query, (now_s, since_s, issues.REHEARSED))


def add_changes(db: Database, changes: Changes, now_s: int, refused: str | None = None) -> None:
    row = (now_s, zlib.compress(_PACKER.pack(changes), 1), refused)
    db.execute("INSERT INTO outbox (created_s, changes, refused) VALUES (?, ?, ?)", row)


def waiting(db: Database, known: Mapping[int, Series] = {}) -> Iterator[tuple[int, IssuedForecast | Changes]]:
    """The rows that have not been refused, with their numbers, oldest first. Those given may go meanwhile.

    The `known` series need not be read.
    """
    query, last = f"{_SELECT} WHERE id > ? AND refused IS NULL ORDER BY id LIMIT ?", 0
    while rows := db.execute(query, (last, PER_QUERY)).fetchall():
        yield from _records(db, rows, known)
        last = rows[-1][0]


def record(db: Database, number: int) -> IssuedForecast | Changes:
    ((_, found),) = _records(db, db.execute(f"{_SELECT} WHERE id = ?", (number,)).fetchall(), {})
    return found


def _records(
    db: Database, rows: list[Any], known: Mapping[int, Series]
) -> Iterator[tuple[int, IssuedForecast | Changes]]:
    found = issues.several(db, [issue_id for _, issue_id, _ in rows if issue_id is not None])
    for number, issue_id, packed in rows:
        if issue_id is None:
            yield number, _PACKER.unpack(zlib.decompress(packed))
        else:
            owner, issue = found[issue_id]
            series = known.get(owner) or series_table.numbered(db, owner)
            yield number, IssuedForecast(series_table.as_defined(db, series, issue.readings_key), issue)


def remove(db: Database, delivered: Iterable[int]) -> None:
    db.executemany("DELETE FROM outbox WHERE id = ?", ((number,) for number in delivered))


def mark_refused(db: Database, refused: Iterable[int], reason: str) -> None:
    db.executemany("UPDATE outbox SET refused = ? WHERE id = ?", ((reason, number) for number in refused))


def retry_refused(db: Database) -> None:
    db.execute("UPDATE outbox SET refused = NULL WHERE refused IS NOT NULL")


def holds(db: Database, issue_id: int) -> bool:
    return db.execute("SELECT 1 FROM outbox WHERE issue = ?", (issue_id,)).fetchone() is not None


def oldest_origins_s(db: Database) -> dict[str, int]:
    """For each definition with issues waiting, when the earliest of their periods began."""
    query = """SELECT name, min(start_s) FROM outbox
        JOIN issues ON issues.id = issue JOIN series ON series.id = issues.series GROUP BY name"""
    return dict(db.execute(query))


def counts(db: Database) -> tuple[int, int]:
    """How many records wait, and how many have been refused."""
    total, refused = db.execute("SELECT count(*), count(refused) FROM outbox").fetchone()
    return total - refused, refused
