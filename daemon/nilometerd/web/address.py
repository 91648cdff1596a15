"""The file that tells commands where the daemon listens."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from nilometerd.state.folder import create_shared

FILE_NAME = "address"


class Endpoint(NamedTuple):
    host: str
    port: int
    fingerprint: str | None
    """With TLS, the SHA-256 of the certificate being served."""


@contextmanager
def announced(folder: Path, endpoint: Endpoint) -> Iterator[None]:
    """The file counts only while it is locked, so a killed daemon's port is never sent the token."""
    descriptor = create_shared(folder / FILE_NAME)
    try:
        # Written over the old one, which also works on a full disk.
        os.ftruncate(descriptor, os.write(descriptor, json.dumps(endpoint._asdict()).encode() + b"\n"))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def find(folder: Path) -> Endpoint | None:
    """Where a daemon on this state is listening now."""
    try:
        file = (folder / FILE_NAME).open("rb")
    except FileNotFoundError:
        return None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Endpoint(**json.load(file))
    return None
