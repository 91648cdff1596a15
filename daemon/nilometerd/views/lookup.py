"""Opening the state to look at it, and finding the series that an operator means."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from fnmatch import translate
from pathlib import Path

from nilometer.errors import NilometerError
from nilometer.words import counted
from nilometerd.config.values import did_you_mean
from nilometerd.state import database
from nilometerd.state import series as series_table
from nilometerd.state.database import Database
from nilometerd.state.series import Series

MOST_PATTERNS = 100


class UnknownError(NilometerError):
    """No such series, version or request."""


class RefusedError(NilometerError):
    """It cannot be done as asked."""


@contextmanager
def snapshot(folder: Path) -> Iterator[Database]:
    """The state as of one moment. SQLite refuses any write through it, and the daemon's work goes on."""
    with closing(database.connect(folder)) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        yield db


def one(db: Database, name: str) -> Series:
    """A series by its id, or by the name of a definition that has only one."""
    found = series_table.named(db, name)
    if found and found.active:
        return found
    members = _members(db, name)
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
    rows = db.execute("SELECT id, series_id, name FROM series WHERE active").fetchall()
    if not wanted:
        return [number for number, _, _ in rows]
    known: dict[str, set[int]] = defaultdict(set)
    for number, series_id, name in rows:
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


def _members(db: Database, name: str) -> list[int]:
    query = "SELECT id FROM series WHERE active AND name = ? ORDER BY series_id"
    return [number for (number,) in db.execute(query, (name,))]


def _unknown(db: Database, text: str) -> UnknownError:
    # Comparing is slow, so only the neighbours in the alphabet and the definitions' names are offered.
    query = """SELECT * FROM (SELECT series_id FROM series WHERE active AND series_id < ?1 ORDER BY 1 DESC LIMIT 200)
        UNION SELECT * FROM (SELECT series_id FROM series WHERE active AND series_id > ?1 ORDER BY 1 LIMIT 200)
        UNION SELECT * FROM (SELECT DISTINCT name FROM series WHERE active LIMIT 200)"""
    hint = did_you_mean(text, [name for (name,) in db.execute(query, (text,))])
    return UnknownError(f"No series matches {text!r}.{hint or ' `nilometer status` lists them.'}")
