"""Where compiled kernels are kept. The cache only saves time, so no fault in it may cost a forecast."""

import hashlib
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import nilometer


@cache
def prepare(*, quiet: bool = False) -> Path | None:
    """Call in each process before it imports a module with kernels. Returns the folder, if one would do.

    This imports Numba, so commands that compute nothing leave it out. Workers pass `quiet`.
    """
    from numba.core import config, dispatcher

    folder = next(filter(_claim, _candidates()), None)
    if folder is None:
        dispatcher.Dispatcher.enable_caching = lambda self: None  # type: ignore[method-assign]
        if not quiet:
            _say("No folder can keep compiled code, so every run compiles. Point NUMBA_CACHE_DIR at one.")
        return None
    os.environ["NUMBA_CACHE_DIR"] = config.CACHE_DIR = str(folder)
    _forgive_faults(quiet)
    return folder


def _candidates() -> Iterator[Path]:
    name = f"nilometer-{version('nilometer')}-{os.getuid()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        # A worker inherits the folder that its parent settled on.
        yield Path(chosen) if Path(chosen).name == name else Path(chosen, name)
    with suppress(RuntimeError):
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", name)
    with suppress(OSError):
        yield Path(tempfile.gettempdir(), name)


def _claim(folder: Path) -> bool:
    """Make the folder, and say whether this user alone can write to it: what it holds gets executed."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
            return False
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _forgive_faults(quiet: bool) -> None:
    """Numba raises from inside a kernel's first call when its cache is damaged or the disk is full.

    That would pass for a failed fit. It has no setting for this, so two of its classes are replaced.
    """
    from numba.core import caching, dispatcher

    if caching.IndexDataCacheFile.__module__ == __name__:
        return  # Replacing them twice would stamp files otherwise than other processes do.

    class CheckedFile(caching.IndexDataCacheFile):  # type: ignore[misc]
        """Damaged machine code may still unpickle. Pickle ignores a checksum that follows its end."""

        def __init__(self, cache_path: str, filename_base: str, source_stamp: object) -> None:
            super().__init__(cache_path, filename_base, (source_stamp, _sources_digest()))

        def _dump(self, content: Any) -> bytes:
            data: bytes = super()._dump(content)
            return data + _checksum(data)

        def _load_data(self, name: str) -> Any:
            data = Path(self._data_path(name)).read_bytes()
            return super()._load_data(name) if data[-4:] == _checksum(data[:-4]) else None

    class ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            try:
                compiled = super().load_overload(signature, context)
            except Exception:  # Unpickling rubbish can raise anything.
                compiled = None
                with suppress(OSError):
                    self.flush()
            if compiled is None and not quiet:
                _say("Compiling for this machine, which takes some seconds. Later runs skip this.")
            return compiled

        def save_overload(self, signature: Any, compiled: Any) -> None:
            try:
                super().save_overload(signature, compiled)
            except Exception as error:
                if not quiet:
                    reason = getattr(error, "strerror", None) or "its files are damaged"
                    folder = os.environ["NUMBA_CACHE_DIR"]
                    _say(f"Cannot keep compiled code in {folder} ({reason}), so the next run compiles again.")

    caching.IndexDataCacheFile = CheckedFile
    dispatcher.FunctionCache = ForgivingCache  # type: ignore[attr-defined]


@cache
def _sources_digest() -> bytes:
    """Numba watches a kernel's own file alone, yet builds in the constants and kernels that it imports."""
    digest = hashlib.blake2b()
    for path in sorted(Path(nilometer.__file__).parent.rglob("[!.]*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


@cache
def _say(words: str) -> None:
    """Once in a process, and never fatally: stderr may be on the same full disk."""
    with suppress(OSError):
        print(f"nilometer: {words}", file=sys.stderr, flush=True)
