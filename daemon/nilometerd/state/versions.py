"""The history of a series' models: settings and scores, never coefficients."""

import json

from nilometerd.records import Series, Version
from nilometerd.state.database import Database


def add(db: Database, series: Series, version: Version) -> None:
    row = (series.id, version.number, version.created_s, json.dumps(vars(version)))
    db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", row)


def of(db: Database, series: Series) -> list[Version]:
    """Newest first."""
    rows = db.execute("SELECT facts FROM versions WHERE series = ? ORDER BY number DESC", (series.id,))
    return [Version(**json.loads(facts)) for (facts,) in rows]
