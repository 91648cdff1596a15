"""Finding the series that an operator means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import translate

from nilometer.errors import NilometerError
from nilometer.formatting import counted
from nilometerd.config.section import did_you_mean
from nilometerd.records import Series
from nilometerd.state import series as series_table
from nilometerd.state.database import Database

MOST_PATTERNS = 100


class UnknownError(NilometerError):
    """No such series, version or request."""


class RefusedError(NilometerError):
    """It cannot be done as asked."""


def one(db: Database, name: str) -> Series:
    """A series by its id, or by the name of a definition that has only one."""
    found = series_table.named(db, name)
    if found and found.active:
        return found
    members = series_table.members(db, name)
    if found and not members:
        return found
    if not members:
        raise _unknown(db, name)
    first = series_table.numbered(db, members[0])
    if len(members) > 1:
        raise RefusedError(
            f"{name!r} stands for {counted(len(members), 'series')}. Name one, such as {first.series_id!r}."
        )
    return first


def matching(db: Database, wanted: Sequence[str]) -> list[int]:
    """The numbers of the active series with these ids, definition names or glob patterns; all if none is given.

    An id or name that exists is never taken for a pattern, whatever characters it holds.
    """
    rows = series_table.listing(db)
    if not wanted:
        return [row.id for row in rows]
    known: dict[str, set[int]] = defaultdict(set)
    for number, series_id, name, *_ in rows:
        known[series_id].add(number)
        known[name].add(number)
    if sum(text not in known for text in set(wanted)) > MOST_PATTERNS:
        raise RefusedError(f"More than {MOST_PATTERNS} of these are patterns or unknown names. Give fewer.")
    found: set[int] = set()
    for text in dict.fromkeys(wanted):
        names = [text] if text in known else list(filter(re.compile(translate(text)).match, known))
        if not names:
            raise _unknown(db, text)
        found.update(*(known[name] for name in names))
    return sorted(found)


def chosen(db: Database, names: Sequence[str]) -> list[Series]:
    """As `matching`, in order of id. An id also finds a series that has left the config."""
    served = {text for row in series_table.listing(db) for text in (row.series_id, row.name)}
    retired = {name: one for name in names if name not in served and (one := series_table.named(db, name))}
    others = [name for name in names if name not in retired]
    found = series_table.several(db, matching(db, others)) if others or not names else []
    return sorted([*retired.values(), *found], key=lambda series: series.series_id)


def _unknown(db: Database, text: str) -> UnknownError:
    hint = did_you_mean(text, series_table.names_near(db, text))  # Comparing with all would be slow.
    return UnknownError(f"No series matches {text!r}.{hint or ' `nilometer status` lists them.'}")
