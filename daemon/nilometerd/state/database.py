"""Opening, copying and setting aside the state file."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sized
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from nilometerd.atomic import replacing
from nilometerd.state.folder import StateError, create_shared

FORMAT = 4
OLDEST_SQLITE = (3, 32)
FILE_NAME = "state.db"
SCHEMA = Path(__file__).with_name("schema.sql")

PER_QUERY = 500
"""The most values to ask for in one statement."""

_CACHE_KIB = 32_768
"""Enough for a batch of daily series, from its loading to its commit."""
_BACKUP_MARK = int.from_bytes(b"NILb")

Database = sqlite3.Connection


class NoStateError(StateError):
    """Nothing has run on this state folder yet."""


def connect(folder: Path, *, create: bool = False) -> Database:
    """Open the state. Only the holder of the folder's lock may `create` it, which also migrates an older one.

    Commands that look at the state, or queue a request, work on every format as it is.
    """
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StateError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and the state needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. "
            "Install Nilometer on a Python with a newer one, such as conda-forge's."
        )
    path = folder / FILE_NAME
    if not path.exists():
        if not create:
            raise NoStateError(f"There is no state in {folder} yet. Start with `nilometer run`.")
        os.close(create_shared(path))
    _part_from_foreign_journal(path)
    db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        found = format_of(db)
        if found > FORMAT:
            raise StateError(
                f"The state in {folder} has format {found}, from a newer release; this one reads {FORMAT}. "
                "It was left untouched. Install the newer release again, or restore a backup made by this one."
            )
        if found == 0 and not create:
            raise NoStateError(f"The state in {folder} is still empty. Start with `nilometer run`.")
        if create:
            if _is_backup(db):
                db.execute("PRAGMA application_id = 0")
            db.execute("PRAGMA journal_mode = WAL")
            db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        db.execute("PRAGMA journal_size_limit = 67108864")
        db.execute("PRAGMA foreign_keys = ON")
        if found == 0:
            db.executescript(f"BEGIN; {SCHEMA.read_text()}; PRAGMA user_version = {FORMAT}; COMMIT")
        elif create and found < FORMAT:
            _migrate(db, found)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: Database, found: int) -> None:
    from nilometerd.state.migrations import MIGRATIONS

    with transaction(db):
        for older in range(found, FORMAT):
            MIGRATIONS[older](db)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def require_writable(folder: Path) -> None:
    with closing(connect(folder, create=True)) as db, transaction(db):
        db.execute("DELETE FROM meta WHERE 0")


def forgo_durability(db: Database) -> None:
    """For a state that is thrown away afterwards. Waiting for the disk would take half the time."""
    db.execute("PRAGMA synchronous = OFF")


@contextmanager
def snapshot(folder: Path) -> Iterator[Database]:
    """The state as of one moment. SQLite refuses any write through it, and the daemon's work goes on."""
    with closing(connect(folder)) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        yield db


def identity(folder: Path) -> int | None:
    """Changes when the file is deleted or another takes its name, which an open connection never notices."""
    try:
        return (folder / FILE_NAME).stat().st_ino
    except FileNotFoundError:
        return None


def _is_backup(db: Database) -> bool:
    return bool(db.execute("PRAGMA application_id").fetchone()[0] == _BACKUP_MARK)


def _part_from_foreign_journal(path: Path) -> None:
    """A backup copied over a killed daemon's file lies beside that file's journal, which would ruin it."""
    if not Path(f"{path}-wal").exists():
        return
    # Through SQLite, as closing a descriptor of our own would drop this process's locks on the file.
    alone = f"{path.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error, FileNotFoundError), closing(sqlite3.connect(alone, uri=True)) as db:
        if _is_backup(db):
            _move(path, f"{path}.replaced-{time.time_ns()}", ("-wal", "-shm"))


def _move(path: Path, target: str, suffixes: tuple[str, ...]) -> None:
    for suffix in suffixes:
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(target + suffix)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def savepoint(db: Database) -> Iterator[None]:
    """Within a transaction: an error undoes this block alone, unless SQLite has already undone it all."""
    db.execute("SAVEPOINT block")
    try:
        yield
    except BaseException:
        if db.in_transaction:
            db.execute("ROLLBACK TO block")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE block")


def format_of(db: Database) -> int:
    """Older than `FORMAT` until the holder of the folder's lock has opened it."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def among(values: Sized) -> str:
    """A test for any of the values, which are given as parameters."""
    return f"IN ({','.join('?' * len(values))})"


def recall(db: Database, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def remember(db: Database, key: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))


def is_damage(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_forbidden(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM)


def is_circumstance(error: BaseException) -> bool:
    """Whether the fault lies with the disk, permissions or another process, and so not in the file."""
    passing = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)
    return is_forbidden(error) or _code(error) in passing


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def explain(error: sqlite3.Error, folder: Path) -> str:
    if is_forbidden(error):
        remedy = f"Let this user read and write the folder and its {FILE_NAME} files. Nothing stored is lost"
    elif is_circumstance(error):
        remedy = (
            "Check that the disk has room and that no other program holds the file. Nothing stored is lost"
        )
    else:
        remedy = "If it is damaged, `nilometer run` sets it aside and goes on; or restore a backup"
    return f"The state in {folder} cannot be used ({error}). {remedy}."


def damaged_name(folder: Path) -> Path:
    return folder / f"{FILE_NAME}.damaged-{time.time_ns()}"


def set_aside(folder: Path) -> Path:
    """Move a damaged state out of the way, with its journal, and return its new name."""
    target = damaged_name(folder)
    _move(folder / FILE_NAME, str(target), ("-wal", "-shm", ""))
    return target


def back_up(folder: Path, target: Path) -> None:
    """Write a consistent copy of the state, whether or not a daemon is using it."""
    with closing(connect(folder)) as db, replacing(target) as partial:
        db.execute("VACUUM INTO ?", (str(partial),))
        with closing(sqlite3.connect(partial, isolation_level=None)) as copy:
            copy.execute(f"PRAGMA application_id = {_BACKUP_MARK}")
