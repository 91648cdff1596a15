"""How operators' requests are getting on."""

from collections import Counter

from nilometerd.records import Series
from nilometerd.state import requests
from nilometerd.state.database import Database
from nilometerd.views.lookup import UnknownError
from nilometerd.views.shapes import Item, Request

USUAL_ITEMS = 100
OPEN = ("queued", "running")

_ORDER = ("failed", "running", "done", "cancelled", "queued")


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
        kind=stored.action.kind,
        force=stored.action.force,
        version=stored.action.version,
        created_s=stored.created_s,
        state=stored.state,
        progress=stored.progress,
        counts=dict(Counter(item.state for item in stored.items)),
        undelivered=requests.undelivered(db, number),
        items=[_item(item) for item in items[:limit]],
    )


def still_open(db: Database, only: Series | None = None) -> list[Request]:
    """Oldest first. For one series, each shows that series' item alone."""
    return [request(db, number, only=only) for number in requests.open_numbers(db, only.id if only else None)]


def _item(item: requests.Item) -> Item:
    progress = item.progress if item.state in OPEN else 1.0
    return Item(series_id=item.series_id, state=item.state, progress=progress, outcome=item.outcome)
