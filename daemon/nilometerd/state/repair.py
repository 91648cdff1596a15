"""After a failure that nothing explains: is the state damaged, and how much of it can stay?

SQLite checks its own structure, but not what the rows hold.
"""

import json
import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from nilometer.formatting import counted
from nilometerd.records import Version
from nilometerd.state import database, health, issues, outbox
from nilometerd.state import series as series_table
from nilometerd.state.database import Database, transaction
from nilometerd.state.folder import StateError

log = logging.getLogger(__name__)

Beat = Callable[[], None]

_STEPS_PER_BEAT = 1_000_000
_LAYOUT = "SELECT type, name FROM sqlite_master ORDER BY 1, 2"


class _BeyondRepairError(Exception):
    pass


def repair(folder: Path, error: Exception, beat: Beat = lambda: None) -> bool:
    """Returns whether damage was found and dealt with. The caller holds the lock, and has closed the state."""
    if database.is_circumstance(error) or isinstance(error, StateError | OSError | MemoryError):
        return False
    if database.is_damage(error):
        _abandon(folder, error)
        return True
    return examine(folder, beat)


def examine(folder: Path, beat: Beat = lambda: None) -> bool:
    """Like `repair`, with no failure to go by. This reads the whole state."""
    try:
        with closing(database.connect(folder, create=True)) as db:
            _check_structure(db, beat)
            return _mend_rows(db, folder, beat)
    except (sqlite3.Error, UnicodeError, _BeyondRepairError) as damage:
        if database.is_circumstance(damage):
            return False
        _abandon(folder, damage)
        return True


def _abandon(folder: Path, damage: Exception) -> None:
    log.error(
        "The state is damaged (%s). It was set aside as %s, and the series are read and tuned afresh. "
        "To get model versions and expired history back, restore a backup.",
        damage,
        database.set_aside(folder),
    )


def _check_structure(db: Database, beat: Beat) -> None:
    def progress() -> None:
        # An exception here would pass for SQLite's own, and so for damage.
        with suppress(BaseException):
            beat()

    db.set_progress_handler(progress, _STEPS_PER_BEAT)
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise _BeyondRepairError(verdict)
    keys = db.execute("SELECT readings_key FROM definitions").fetchall()
    if not all(_readable(series_table.definition, db, key) for (key,) in keys):
        raise _BeyondRepairError("a series' calendar cannot be read")
    with closing(sqlite3.connect(":memory:")) as sound:
        sound.executescript(database.SCHEMA.read_text())
        if _layout(db) != _layout(sound):
            raise _BeyondRepairError("its tables are not those of its format")


def _layout(db: Database) -> list[object]:
    names = db.execute(_LAYOUT).fetchall()
    return [*names, *(db.execute("SELECT * FROM pragma_table_info(?)", (n,)).fetchall() for _, n in names)]


def _mend_rows(db: Database, folder: Path, beat: Beat) -> bool:
    """Drop the rows that cannot be read, once the file has been copied as it is."""
    orphans = db.execute("PRAGMA foreign_key_check").fetchall()
    repairs = [(f"DELETE FROM {table} WHERE rowid = ?", number) for table, number, *_ in orphans]
    for keys, read, statement in _ROWS:
        for (key,) in db.execute(keys):
            beat()
            if not _readable(read, db, key):
                repairs.append((statement, key))
    if not repairs:
        return False
    kept = database.damaged_name(folder)
    database.back_up(folder, kept)
    with transaction(db):
        for statement, key in repairs:
            db.execute(statement, (key,))
        # A series that is still unreadable is found again at the next poll.
        for (key,) in db.execute("SELECT id FROM series").fetchall():
            if not _readable(series_table.numbered, db, key):
                db.execute("DELETE FROM series WHERE id = ?", (key,))
    message = "%s of the state could not be read. The rest stays in use, and the file as it was is in %s."
    log.error(message, counted(len(repairs), "row"), kept)
    return True


def _readable(read: Callable[[Database, Any], object], db: Database, key: Any) -> bool:
    try:
        read(db, key)
    except Exception as error:  # Rubbish can raise anything.
        if database.is_circumstance(error) or isinstance(error, MemoryError):
            raise
        return False
    return True


def _note(db: Database, key: str) -> object:
    return health.load(db) if key == "health" else database.recall(db, key)


def _version(db: Database, number: int) -> object:
    (facts,) = db.execute("SELECT facts FROM versions WHERE rowid = ?", (number,)).fetchone()
    return Version(**json.loads(facts))


_ROWS: tuple[tuple[str, Callable[[Database, Any], object], str], ...] = (
    ("SELECT key FROM meta", _note, "DELETE FROM meta WHERE key = ?"),
    (
        "SELECT id FROM series",
        series_table.numbered,
        "UPDATE series SET status = 'waiting', detail = '', summary = NULL WHERE id = ?",
    ),
    ("SELECT id FROM issues", issues.numbered, "DELETE FROM issues WHERE id = ?"),
    ("SELECT rowid FROM versions", _version, "DELETE FROM versions WHERE rowid = ?"),
    ("SELECT id FROM outbox WHERE issue IS NULL", outbox.record, "DELETE FROM outbox WHERE id = ?"),
)
"""Which rows to try, how to read one, and what to do if that fails."""
