import os
import socket

import pytest

from nilometerd import systemd


@pytest.fixture(params=["path", "abstract"])
def heard(request, tmp_path_factory, monkeypatch):
    name = str(tmp_path_factory.mktemp("notify") / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name if request.param == "path" else "\0" + name)
        listener.settimeout(5)
        monkeypatch.setenv("NOTIFY_SOCKET", name if request.param == "path" else "@" + name)
        yield lambda: listener.recv(4096).decode()


def test_a_life_in_messages(heard):
    systemd.ready("2 series")
    assert heard() == "READY=1\nSTATUS=2 series"
    systemd.feed_watchdog()
    assert heard() == "WATCHDOG=1"
    systemd.reloading()
    assert heard().startswith("RELOADING=1\nMONOTONIC_USEC=")
    systemd.stopping()
    assert heard() == "STOPPING=1"


def test_a_status_stays_one_field(heard):
    systemd.status("Tuning north\nSTOPPING=1")
    assert heard() == "STATUS=Tuning north STOPPING=1"


def test_a_socket_that_has_gone_does_not_stop_later_messages(heard, monkeypatch, tmp_path):
    with monkeypatch.context() as briefly:
        briefly.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
        systemd.ready()
    systemd.stopping()
    assert heard() == "STOPPING=1"


@pytest.mark.parametrize(
    ("period", "own", "expected"),
    [("2500000", True, 2.5), ("2500000", False, None), ("0", True, None), ("", True, None)],
)
def test_the_watchdog_period(monkeypatch, period, own, expected):
    monkeypatch.setenv("WATCHDOG_USEC", period)
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid() if own else os.getppid()))
    assert systemd.watchdog_s() == expected
