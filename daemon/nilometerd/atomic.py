"""Replacing a file so that a crash leaves either the old one or the new."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial"
"""Ends the name of a file that is being written. Only a crash leaves one behind."""


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """An empty file, which takes the place of `target` only once it is whole and on the disk."""
    descriptor, name = tempfile.mkstemp(PARTIAL, f".{target.name}.", target.absolute().parent)
    try:
        yield Path(name)
        os.fchmod(descriptor, 0o660)
        os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)
