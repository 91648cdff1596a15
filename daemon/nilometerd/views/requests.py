"""How operators' requests are getting on."""

from collections import Counter

from nilometerd.records import Series
from nilometerd.state import requests
from nilometerd.state.database import Database
from nilometerd.views.lookup import UnknownError
from nilometerd.views.shapes import Item, Request
from nilometerd.views.values import shaped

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
    counts = dict(Counter(item.state for item in stored.items))
    shown = [shaped(Item, one, progress=one.progress if one.state in OPEN else 1.0) for one in items[:limit]]
    waiting = requests.undelivered(db, number)
    return shaped(Request, stored, **stored.action._asdict(), counts=counts, undelivered=waiting, items=shown)


def still_open(db: Database, only: Series | None = None) -> list[Request]:
    """Oldest first. For one series, each shows that series' item alone."""
    return [request(db, number, only=only) for number in requests.open_numbers(db, only.id if only else None)]
