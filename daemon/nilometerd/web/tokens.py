"""The token that every change needs, and the sessions that stand in for it in a browser."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from nilometerd.state.folder import StateError, create_shared

FILE_NAME = "token"
SESSION_S = 12 * 3600


def ensure(folder: Path) -> str:
    """The folder's token, which is made if there is none."""
    path = folder / FILE_NAME
    if not path.exists() or not path.stat().st_size:
        with os.fdopen(create_shared(path, 0o640), "w") as file:
            file.write(secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
    if (mode := path.stat().st_mode) & 0o007:
        with suppress(PermissionError):  # Another owner's choice stands.
            path.chmod(mode & 0o660)
    return read(folder)


def read(folder: Path) -> str:
    path = folder / FILE_NAME
    token = path.read_bytes().strip()
    if not re.fullmatch(rb"[!-~]{32,512}", token):
        raise StateError(
            f"{path} does not hold a token of 32 to 512 plain characters. Delete it and restart the daemon."
        )
    return token.decode()


def is_token(offered: str, token: str) -> bool:
    return hmac.compare_digest(offered.encode(), token.encode())


def session(token: str, expires_s: int) -> str:
    """It is signed rather than stored, so it outlives a restart, and a new token ends every session."""
    return f"{expires_s}.{hmac.new(token.encode(), b'session %d' % expires_s, 'sha256').hexdigest()}"


def is_session(offered: str, token: str, now_s: float) -> bool:
    found = re.match(r"[0-9]{1,12}(?=\.)", offered)
    return found is not None and int(found[0]) > now_s and is_token(offered, session(token, int(found[0])))
