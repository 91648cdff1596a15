"""Tell systemd how the daemon is doing. Outside a `Type=notify` service, nothing is sent."""

import os
import socket
import time
from contextlib import suppress

_LONGEST_STATUS = 200


def ready(words: str = "Running") -> None:
    """Starting or reloading is over. Say so before waiting on InfluxDB or tuning, or the start times out."""
    _notify(READY=1, STATUS=words)


def status(words: str) -> None:
    """The line that `systemctl status` shows."""
    _notify(STATUS=words)


def reloading() -> None:
    """`ready` must follow, also when the new config is refused."""
    _notify(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000)


def stopping() -> None:
    _notify(STOPPING=1)


def feed_watchdog() -> None:
    _notify(WATCHDOG=1)


def watchdog_s() -> float | None:
    """How long systemd waits for `feed_watchdog` before it kills this process; None if it does not watch."""
    period_us = os.environ.get("WATCHDOG_USEC", "")
    # Worker processes inherit the variables, and the watch is not theirs.
    watched = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return (int(period_us) / 1e6 or None) if watched and period_us.isdecimal() else None


def _notify(**fields: object) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    # A status may hold a series' name, and a newline in that would begin another field.
    lines = (f"{key}={' '.join(str(value).split())[:_LONGEST_STATUS]}" for key, value in fields.items())
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.settimeout(1)
        abstract = address.startswith("@")
        sender.sendto("\n".join(lines).encode(errors="replace"), "\0" + address[1:] if abstract else address)
