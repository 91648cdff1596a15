"""The history of a series' models: settings and scores, never coefficients."""

import json
from dataclasses import dataclass
from typing import Any

from nilometerd.state.database import Database
from nilometerd.state.series import Series


@dataclass(frozen=True)
class Version:
    """A retune or rollback. `model` and `settings` are what served afterwards."""

    number: int
    created_s: int
    trigger: str
    first: str
    last: str
    """ISO dates on which the first and last periods of its data start."""
    readings: int
    model: str
    settings: dict[str, Any]
    fallback: str | None
    description: str
    promoted: bool
    verdict: str
    recipe_key: str
    """A version can be restored only under the definition and model that it was made for."""
    candidate_settings: dict[str, Any] | None = None
    candidate_mae: float | None = None
    champion_mae: float | None = None
    naive_mae: float | None = None


def next_number(db: Database, series: Series) -> int:
    (highest,) = db.execute("SELECT max(number) FROM versions WHERE series = ?", (series.id,)).fetchone()
    return int(highest or 0) + 1


def add(db: Database, series: Series, version: Version) -> None:
    row = (series.id, version.number, version.created_s, json.dumps(vars(version)))
    db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", row)


def of(db: Database, series: Series) -> list[Version]:
    """Newest first."""
    rows = db.execute("SELECT facts FROM versions WHERE series = ? ORDER BY number DESC", (series.id,))
    return [Version(**json.loads(facts)) for (facts,) in rows]
