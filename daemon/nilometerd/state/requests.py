"""Operators' requests. They wait here, so that they outlive a restart."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nilometerd.records import Action
from nilometerd.state.database import Database, among, transaction

ItemState = Literal["queued", "running", "done", "failed", "cancelled"]

_OPEN = "state IN ('queued', 'running')"
_SHARE = f"CASE WHEN {_OPEN} THEN progress ELSE 1.0 END"


class OpenRequest(NamedTuple):
    number: int
    action: Action
    started: bool


@dataclass(frozen=True, slots=True)
class Item:
    series_id: str
    state: ItemState
    progress: float
    outcome: str


@dataclass(frozen=True, slots=True)
class Request:
    id: int
    action: Action
    created_s: int
    counts: dict[ItemState, int]
    progress: float
    items: list[Item]
    """Those that were asked for: failures first, and those that wait last."""

    @property
    def state(self) -> ItemState:
        if "queued" in self.counts and len(self.counts) > 1:
            return "running"
        ranked: tuple[ItemState, ...] = ("running", "queued", "failed", "cancelled")
        return next((state for state in ranked if state in self.counts), "done")


def submit(db: Database, action: Action, series: Sequence[int], now_s: int) -> int:
    """Queue an action and return its request's number: that of an equal request, if one is still open."""
    with transaction(db):
        for number in open_numbers(db):
            if _action(db, number) == action:
                asked = db.execute("SELECT series, state FROM request_items WHERE request = ?", (number,))
                states = dict(asked)
                if states.keys() == set(series) and "cancelled" not in states.values():
                    return number
        return add(db, action, series, now_s)


def add(db: Database, action: Action, series: Sequence[int], now_s: int) -> int:
    """Within a transaction."""
    number = db.execute("INSERT INTO requests VALUES (NULL, ?, ?, ?, ?)", (*action, now_s)).lastrowid or 0
    items = ((number, one) for one in set(series))
    db.executemany("INSERT INTO request_items (request, series) VALUES (?, ?)", items)
    return number


def cancel(db: Database, number: int, series: Collection[int] | None = None) -> None:
    """Give up what is not yet done, for some series or for all. The serving models stay."""
    query = f"UPDATE request_items SET state = 'cancelled', outcome = ? WHERE request = ? AND {_OPEN}"
    values = ("Cancelled; the serving model stays.", number)
    if series is None:
        db.execute(query, values)
    else:
        db.executemany(f"{query} AND series = ?", ((*values, one) for one in series))


def get(db: Database, number: int, limit: int | None = None, only: int | None = None) -> Request | None:
    """With up to `limit` of its items, or with that of `only` one series."""
    row = db.execute("SELECT created_s FROM requests WHERE id = ?", (number,)).fetchone()
    if row is None:
        return None
    query = f"SELECT state, count(*), sum({_SHARE}) FROM request_items WHERE request = ? GROUP BY state"
    totals = db.execute(query, (number,)).fetchall()
    counts = {state: count for state, count, _ in totals}
    progress = sum(share for *_, share in totals) / sum(counts.values()) if counts else 1.0
    query = f"""SELECT series_id, state, {_SHARE}, outcome FROM request_items JOIN series ON series.id = series
        WHERE request = ?1 {"" if only is None else f"AND series = {only:d}"}
        ORDER BY instr('failed running done cancelled queued', state), series_id LIMIT ?2"""
    items = [Item(*item) for item in db.execute(query, (number, -1 if limit is None else limit))]
    return Request(number, _action(db, number), row[0], counts, progress, items)


def open_numbers(db: Database, series: int | None = None) -> list[int]:
    """The requests not yet finished, of all series or of one, oldest first."""
    if series is not None:
        return [request.number for request in open_for(db, series)]
    # From each request straight to the next, however many series it has.
    query, found = f"SELECT min(request) FROM request_items WHERE {_OPEN} AND request > ?", [0]
    while following := db.execute(query, found[-1:]).fetchone()[0]:
        found.append(following)
    return found[1:]


def queued_series(db: Database) -> list[int]:
    query = "SELECT DISTINCT series FROM request_items WHERE state = 'queued'"
    return [number for (number,) in db.execute(query)]


def awaiting(db: Database, series: Sequence[int]) -> set[int]:
    """Those of the series that have an open request."""
    query = f"SELECT series FROM request_items INDEXED BY open_items WHERE series {among(series)} AND {_OPEN}"
    return {number for (number,) in db.execute(query, series)}


def start(db: Database, series: int) -> None:
    db.execute(f"UPDATE request_items SET state = 'running' WHERE series = ? AND {_OPEN}", (series,))


def requeue(db: Database) -> None:
    """Start again whatever an earlier process left running."""
    db.execute(f"UPDATE request_items SET state = 'queued', progress = 0 WHERE {_OPEN}")


def open_for(db: Database, series: int) -> list[OpenRequest]:
    """Oldest first."""
    query = f"SELECT request, state FROM request_items INDEXED BY open_items WHERE series = ? AND {_OPEN}"
    rows = sorted(db.execute(query, (series,)))
    return [OpenRequest(number, _action(db, number), state == "running") for number, state in rows]


def open_retrains(db: Database) -> list[tuple[int, int]]:
    """The numbers of request and series for all retraining that is not yet done, by request."""
    query = f"""SELECT request, series FROM request_items JOIN requests ON requests.id = request
        WHERE {_OPEN} AND kind = 'retrain' ORDER BY request"""
    return db.execute(query).fetchall()


def undelivered(db: Database, number: int) -> int:
    """How many forecasts of a request's series wait in the outbox."""
    # CROSS JOIN makes SQLite start from the outbox, which is nearly always empty.
    query = """SELECT count(*) FROM outbox CROSS JOIN issues ON issues.id = issue AND refused IS NULL
        CROSS JOIN request_items ON request = ? AND request_items.series = issues.series"""
    return int(db.execute(query, (number,)).fetchone()[0])


def report(db: Database, series: int, progress: float) -> bool:
    """Note how far the series' training is. Returns whether any request still waits for it."""
    if progress:
        db.execute(f"UPDATE request_items SET progress = ? WHERE series = ? AND {_OPEN}", (progress, series))
    return any(request.started for request in open_for(db, series))


def settle(db: Database, series: int, number: int, state: ItemState, outcome: str) -> None:
    query = "UPDATE request_items SET state = ?, outcome = ? WHERE request = ? AND series = ?"
    db.execute(query, (state, outcome, number, series))


def abandon(db: Database, series: int, outcome: str) -> None:
    query = f"UPDATE request_items SET state = 'failed', outcome = ? WHERE series = ? AND {_OPEN}"
    db.execute(query, (outcome, series))


def _action(db: Database, number: int) -> Action:
    query = "SELECT kind, force, version FROM requests WHERE id = ?"
    kind, force, version = db.execute(query, (number,)).fetchone()
    return Action(kind, bool(force), version)
