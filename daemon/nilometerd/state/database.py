"""Opening, copying and setting aside the state file."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from nilometerd.state.folder import StateError, create_shared

FORMAT = 1
FILE_NAME = "state.db"

Database = sqlite3.Connection


class NoStateError(StateError):
    """Nothing has run on this state folder yet."""


def connect(folder: Path, *, create: bool = False) -> Database:
    """Open the state. Only the holder of the folder's lock may `create` it."""
    path = folder / FILE_NAME
    if not path.exists():
        if not create:
            raise NoStateError(f"There is no state in {folder} yet. Start with `nilometer run`.")
        os.close(create_shared(path))
    db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StateError(
                f"The state in {folder} has format {found}, from a newer release; this one reads {FORMAT}. "
                "It was left untouched. Install the newer release again, or restore a backup made by this one."
            )
        if found == 0 and not create:
            raise NoStateError(f"The state in {folder} is still empty. Start with `nilometer run`.")
        if create:
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA journal_size_limit = 67108864")
        db.execute("PRAGMA foreign_keys = ON")
        if found == 0:
            schema = Path(__file__).with_name("schema.sql").read_text()
            db.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def recall(db: Database, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def remember(db: Database, key: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def explain(error: sqlite3.Error, folder: Path) -> str:
    if is_damage(error):
        remedy = "`nilometer run` sets it aside and starts afresh; or restore a backup"
    else:
        remedy = "Check that the disk has room and that this user may write there. Nothing stored is lost"
    return f"The state in {folder} cannot be used ({error}). {remedy}."


def set_aside(folder: Path) -> Path:
    """Move a damaged state out of the way, with its journal, and return its new name."""
    target = folder / f"{FILE_NAME}.damaged-{time.time_ns()}"
    for suffix in ("-wal", "-shm", ""):
        if (path := folder / f"{FILE_NAME}{suffix}").exists():
            path.rename(f"{target}{suffix}")
    return target


def back_up(folder: Path, target: Path) -> None:
    """Write a consistent copy of the state, whether or not a daemon is using it."""
    partial = target.with_name(f".{target.name}.partial")
    with closing(connect(folder)) as db:
        partial.unlink(missing_ok=True)
        partial.touch(0o640)
        try:
            db.execute("VACUUM INTO ?", (str(partial),))
            with partial.open("rb") as copy:
                os.fsync(copy.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
