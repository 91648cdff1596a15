"""How operators' requests are getting on."""

from nilometerd.records import Series
from nilometerd.state import requests
from nilometerd.state.database import Database
from nilometerd.views.lookup import UnknownError
from nilometerd.views.shapes import Item, Request
from nilometerd.views.values import shaped

USUAL_ITEMS = 100
OPEN = ("queued", "running")


def request(
    db: Database, number: int, limit: int | None = USUAL_ITEMS, only: Series | None = None
) -> Request:
    stored = requests.get(db, number, limit, only.id if only else None)
    if stored is None:
        raise UnknownError(f"There is no request {number}.")
    shown, waiting = [shaped(Item, one) for one in stored.items], requests.undelivered(db, number)
    return shaped(Request, stored, **stored.action._asdict(), undelivered=waiting, items=shown)


def still_open(db: Database, only: Series | None = None) -> list[Request]:
    """Oldest first. For one series, each shows that series' item alone."""
    return [request(db, number, only=only) for number in requests.open_numbers(db, only.id if only else None)]
