"""How operators' requests are getting on."""

from collections import Counter

from nilometerd.state import requests
from nilometerd.state.database import Database
from nilometerd.state.series import Series
from nilometerd.views.lookup import UnknownError
from nilometerd.views.shapes import Item, Request

USUAL_ITEMS = 100
OPEN = ("queued", "running")

_ORDER = ("failed", "running", "done", "cancelled", "queued")
# CROSS JOIN makes SQLite start from the outbox, which is nearly always empty.
_UNDELIVERED = """SELECT count(*) FROM outbox CROSS JOIN issues ON issues.id = issue
    CROSS JOIN request_items ON request = ? AND request_items.series = issues.series"""


def request(
    db: Database, number: int, limit: int | None = USUAL_ITEMS, only: Series | None = None
) -> Request:
    stored = requests.get(db, number)
    if stored is None:
        raise UnknownError(f"There is no request {number}.")
    items = [item for item in stored.items if only is None or item.series_id == only.series_id]
    items.sort(key=lambda item: _ORDER.index(item.state))
    return Request(
        id=stored.id,
        kind=stored.order.kind,
        force=stored.order.force,
        version=stored.order.version,
        created_s=stored.created_s,
        state=stored.state,
        progress=stored.progress,
        counts=dict(Counter(item.state for item in stored.items)),
        undelivered=db.execute(_UNDELIVERED, (number,)).fetchone()[0],
        items=[_item(item) for item in items[:limit]],
    )


def still_open(db: Database, only: Series | None = None) -> list[Request]:
    """Oldest first. For one series, each shows that series' item alone."""
    return [request(db, number, only=only) for number in requests.open_numbers(db, only.id if only else None)]


def open_retrains(db: Database) -> list[tuple[int, int]]:
    """The numbers of request and series for all retraining that is not yet done, by request."""
    query = """SELECT request, series FROM request_items JOIN requests ON requests.id = request
        WHERE state IN ('queued', 'running') AND kind = 'retrain' ORDER BY request"""
    return db.execute(query).fetchall()


def _item(item: requests.Item) -> Item:
    progress = item.progress if item.state in OPEN else 1.0
    return Item(series_id=item.series_id, state=item.state, progress=progress, outcome=item.outcome)
