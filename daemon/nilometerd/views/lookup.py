"""Finding the series that an operator means."""

import re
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
    if not wanted:
        return sorted(number for number, _, _ in series_table.identities(db))
    known = {text: series_table.numbers_of(db, text) for text in wanted}
    patterns = [text for text, numbers in known.items() if not numbers]
    if len(patterns) > MOST_PATTERNS:
        raise RefusedError(f"More than {MOST_PATTERNS} of these are patterns or unknown names. Give fewer.")
    every = series_table.identities(db) if patterns else []
    for text in patterns:
        fits = re.compile(translate(text)).match
        known[text] = [number for number, series_id, name in every if fits(series_id) or fits(name)]
        if not known[text]:
            raise _unknown(db, text)
    return sorted(set().union(*known.values()))


def chosen(db: Database, names: Sequence[str]) -> list[Series]:
    """As `matching`, in order of id. An id also finds a series that has left the config."""
    unserved = [name for name in names if not series_table.numbers_of(db, name)]
    retired = {name: one for name in unserved if (one := series_table.named(db, name))}
    others = [name for name in names if name not in retired]
    found = series_table.several(db, matching(db, others)) if others or not names else []
    return sorted([*retired.values(), *found], key=lambda series: series.series_id)


def _unknown(db: Database, text: str) -> UnknownError:
    hint = did_you_mean(text, series_table.names_near(db, text))  # Comparing with all would be slow.
    return UnknownError(f"No series matches {text!r}.{hint or ' `nilometer status` lists them.'}")
