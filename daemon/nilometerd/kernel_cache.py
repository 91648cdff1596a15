"""Where compiled kernels are kept: a private folder, named by a hash of their source."""

import os
import shutil
import stat
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import nilometer

ROOM_BYTES = 20_000_000  # All the kernels, several times over.
KEEP_UNUSED_S = 30 * 86_400
RECHECK_S = 60


@cache
def prepare(*, quiet: bool = False) -> Path | None:
    """Call in each process before it imports Numba. Returns the folder, if any. Workers pass `quiet`."""
    if folder := _choose_folder():
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        _watch(folder, quiet)
    elif not quiet:
        _say("No folder can keep compiled code, so every run compiles. Point NUMBA_CACHE_DIR at one.")
    from nilometer import compiled

    compiled.cache_on_disk = folder is not None
    return folder


def _choose_folder() -> Path | None:
    # Numba watches a kernel's own file alone, yet builds in the constants and kernels that it imports.
    sources = sorted(Path(nilometer.__file__).parent.rglob("[!.]*.py"))
    digest = sha256(b"".join([version("numba").encode(), *map(Path.read_bytes, sources)])).hexdigest()[:16]
    name, env = f"nilometer-{os.getuid()}", os.environ.get
    # A worker inherits the folder that its parent settled on.
    chosen = env("NUMBA_CACHE_DIR", "").partition(f"/{name}/")[0]
    for place in filter(None, (chosen, env("XDG_CACHE_HOME") or "~/.cache", env("TMPDIR") or "/tmp")):
        with suppress(OSError, RuntimeError):  # The latter if the user has no home.
            root = Path(place, name).expanduser()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = root.lstat()
            # What it holds gets executed, so nobody else may write to it.
            private = (
                stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077
            )
            if private and shutil.disk_usage(root).free > ROOM_BYTES:
                (root / digest).mkdir(exist_ok=True)
                with tempfile.TemporaryFile(dir=root / digest) as probe:
                    probe.write(b"?")
                os.utime(root / digest)
                for other in root.iterdir():
                    if time.time() - other.stat().st_mtime > KEEP_UNUSED_S:
                        shutil.rmtree(other, ignore_errors=True)
                return root / digest
    return None


def _watch(folder: Path, quiet: bool) -> None:
    """Numba runs damaged code unchecked, so each file that it saves gets a seal, to be checked before a load."""
    from numba.core import event

    class Watcher(event.Listener):  # type: ignore[misc]
        """Numba holds its compiler lock while it loads a kernel, or else compiles and saves it."""

        due_s, unsealed = 0.0, False

        def on_start(self, happening: event.Event) -> None:
            if happening.kind == "numba:compile" and not quiet:
                _say("Compiling for this machine, which takes some seconds. Later runs skip this.")
            if time.monotonic() >= self.due_s:
                self.due_s = time.monotonic() + RECHECK_S
                with suppress(OSError):
                    # All go together: a new index could otherwise point at the code that an old one left.
                    if not all(_seal(path).exists() for path in folder.rglob("*.nb[ic]")):
                        for path in folder.rglob("*.nb[ic]"):
                            path.unlink(missing_ok=True)

        def on_end(self, happening: event.Event) -> None:
            if happening.kind == "numba:compile":
                self.unsealed = True
            elif self.unsealed:
                self.unsealed = False
                with suppress(OSError):
                    for path in folder.rglob("*.nb[ic]"):
                        _seal(path).touch()

    watcher = Watcher()
    event.register("numba:compile", watcher)
    event.register("numba:compiler_lock", watcher)


def _seal(path: Path) -> Path:
    """An empty file whose name holds the checksum, so that two processes never overwrite each other's."""
    return Path(f"{path}.{zlib.crc32(path.read_bytes()):08x}")


@cache
def _say(words: str) -> None:
    """Once in a process, and never fatally: stderr may be on the same full disk."""
    with suppress(OSError):
        print(f"nilometer: {words}", file=sys.stderr, flush=True)
