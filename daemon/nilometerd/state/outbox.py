"""What has yet to reach InfluxDB. A row is written with the work that made it, and removed once stored."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from nilometerd.state.database import Database
from nilometerd.state.issues import Issue


class Parcel(NamedTuple):
    id: int
    issue: int | None
    lines: bytes


def add_issue(db: Database, issue: Issue, now_s: int) -> None:
    db.execute("INSERT INTO outbox (created_s, issue) VALUES (?, ?)", (now_s, issue.id))


def add_lines(db: Database, lines: bytes, now_s: int, refused: str | None = None) -> None:
    row = (now_s, zlib.compress(lines, 1), refused)
    db.execute("INSERT INTO outbox (created_s, lines, refused) VALUES (?, ?, ?)", row)


def waiting(db: Database, limit: int) -> Iterable[Parcel]:
    """The oldest parcels."""
    query = "SELECT id, issue, lines FROM outbox WHERE refused IS NULL ORDER BY id LIMIT ?"
    rows = db.execute(query, (limit,)).fetchall()
    return (Parcel(number, issue, zlib.decompress(lines) if lines else b"") for number, issue, lines in rows)


def remove(db: Database, numbers: Iterable[int]) -> None:
    db.executemany("DELETE FROM outbox WHERE id = ?", ((number,) for number in numbers))


def holds(db: Database, issue: Issue) -> bool:
    return db.execute("SELECT 1 FROM outbox WHERE issue = ?", (issue.id,)).fetchone() is not None


def oldest_origins_s(db: Database) -> dict[str, int]:
    """For each definition with issues waiting, when the earliest of their periods began."""
    return dict(
        db.execute(
            """SELECT name, min(start_s) FROM outbox
            JOIN issues ON issues.id = issue JOIN series ON series.id = issues.series GROUP BY name"""
        )
    )


def counts(db: Database) -> tuple[int, int]:
    """How many parcels wait, and how many InfluxDB has refused."""
    total, refused = db.execute("SELECT count(*), count(refused) FROM outbox").fetchone()
    return total - refused, refused


def retry_refused(db: Database) -> None:
    db.execute("UPDATE outbox SET refused = NULL WHERE refused IS NOT NULL")
