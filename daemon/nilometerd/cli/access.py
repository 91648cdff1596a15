"""Commands' access to the state folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nilometerd.state import database
from nilometerd.state.folder import StateError


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Give trouble with the folder or the state in it a remedy."""
    try:
        yield
    except PermissionError as error:
        raise StateError(
            f"This user may not use {error.filename}. Join the group that owns {folder}, "
            "then log in again; or run the command as the service's user."
        ) from None
    except sqlite3.Error as error:
        raise StateError(database.explain(error, folder)) from None
