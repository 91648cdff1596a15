"""Which series a report or export is of."""

from collections.abc import Sequence

from nilometerd.state import series as series_table
from nilometerd.state.database import Database
from nilometerd.state.series import Series
from nilometerd.views import lookup


def chosen(db: Database, names: Sequence[str]) -> list[Series]:
    """By ids, definition names or patterns; all if none is given. An id also finds one that left the config."""
    served = {text for one in series_table.active(db) for text in (one.series_id, one.name)}
    retired = {name: one for name in names if name not in served and (one := series_table.named(db, name))}
    others = [name for name in names if name not in retired]
    numbers = lookup.matching(db, others) if others or not names else []
    found = [*retired.values(), *(series_table.numbered(db, number) for number in numbers)]
    return sorted(found, key=lambda one: one.series_id)
