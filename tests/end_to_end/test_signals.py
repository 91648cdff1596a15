"""Reloading, stopping and the watchdog, on the real process."""

import signal
import time
from datetime import datetime
from functools import partial
from pathlib import Path

import pytest

from tests.support.daemon import Site, daily, eventually, lines
from tests.support.faults import FaultyProxy
from tests.support.running import QUICK, Daemon, forecasts, gated_training, notifications

NOW = "2024-05-10 01:00"
READINGS = daily("2024-05-09")
WATCHED = {"WATCHDOG_USEC": "3000000"}


@pytest.fixture
def site(tmp_path, database):
    database.write(lines(READINGS))
    return Site(tmp_path, database.settings, [QUICK])


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


def held_retrain(daemon, gate):
    daemon.rest()
    gate.touch()
    number = daemon.api.post("retrain", series=[])["id"]
    eventually(gate.with_suffix(".reached").exists)
    return lambda: daemon.api.get(f"requests/{number}")["state"]


def test_a_good_config_is_taken_and_a_bad_one_refused(site, database):
    with notifications() as (address, heard), Daemon(site, NOW, NOTIFY_SOCKET=address) as daemon:
        daemon.rest()
        site.configure(series=[QUICK | {"horizon": "soon"}])
        daemon.signal(signal.SIGHUP)
        daemon.says("the old one stays")
        site.configure(series=[QUICK], state_dir="elsewhere")
        daemon.signal(signal.SIGHUP)
        daemon.says("Restart to change state_dir")
        daemon.go_to("2024-05-11 03:00")
        assert len(site.issues()) == 2
        daemon.reload(series=[QUICK, QUICK | {"name": "second"}], state_dir="state")
        eventually(lambda: {key[0] for key in forecasts(database)} == {"demand", "second"})
    states = [message.partition("=")[0] for message in heard if not message.startswith("STATUS")]
    assert states == ["READY", *["RELOADING", "READY"] * 3, "STOPPING"]


def test_a_retrain_goes_on_after_a_reload(site, gate):
    with Daemon(site, NOW, partial(gated_training, gate, True)) as daemon:
        state = held_retrain(daemon, gate)
        daemon.signal(signal.SIGHUP)
        daemon.says("The config was reloaded")
        assert state() in ("queued", "running")
        gate.unlink()
        eventually(lambda: state() == "done")


def test_the_later_of_two_reloads_wins_while_training_is_slow_to_stop(site, gate):
    with notifications() as (address, heard):
        daemon = Daemon(site, NOW, partial(gated_training, gate, False), NOTIFY_SOCKET=address)
        with daemon:
            held_retrain(daemon, gate)
            for count, name in enumerate(("first", "second"), 2):
                site.configure(series=[QUICK | {"name": name}])
                daemon.signal(signal.SIGHUP)
                eventually(lambda count=count: sum("READY" in message for message in heard) == count)
                time.sleep(0.5)
            gate.unlink()
            eventually(lambda: site.series("second"), 20)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_request_outlives_the_process(site, gate, end):
    with Daemon(site, NOW, partial(gated_training, gate, True)) as daemon:
        state = held_retrain(daemon, gate)
        getattr(daemon, end)()
        gate.unlink()
        daemon.start()
        daemon.rest()
        assert state() == "done"


def test_forecasts_go_on_during_a_retrain_and_hung_training_does_not_hold_up_a_stop(site, gate, database):
    with Daemon(site, NOW, partial(gated_training, gate, False)) as daemon:
        held_retrain(daemon, gate)
        daemon.set_clock("2024-05-11 03:00")
        eventually(lambda: len(forecasts(database)) == 14)


@pytest.mark.parametrize("path", ["/query", "/write"])
def test_a_hanging_influxdb_does_not_hold_up_a_stop(site, database, path):
    with FaultyProxy(database.url) as proxy:
        proxy.fail("hang", only=path)
        site.configure(influxdb=database.settings | {"url": proxy.url, "timeout": "10min"})
        with Daemon(site, NOW):
            eventually(lambda: (path, "hang") in proxy.requests)


def fed_throughout(heard, length_s):
    time.sleep(length_s)
    heard.clear()
    return eventually(lambda: "WATCHDOG=1" in heard, 10)


def test_hung_training_starves_the_watchdog(site, gate):
    with notifications() as (address, heard):
        prepare = partial(gated_training, gate, False)
        site.configure(influxdb=site.settings["influxdb"] | {"timeout": "1.5s"})
        with Daemon(site, NOW, prepare, NOTIFY_SOCKET=address, **WATCHED) as daemon:
            held_retrain(daemon, gate)
            daemon.says("the watchdog is no longer fed")
            time.sleep(0.2)
            heard.clear()
            time.sleep(1.5)
            assert "WATCHDOG=1" not in heard
            gate.unlink()
            eventually(lambda: "WATCHDOG=1" in heard)


def hang_the_cycle():
    from nilometerd.cycle.worker import Worker

    Worker.cycle = lambda *_, **__: time.sleep(600)


def test_a_hung_cycle_starves_the_watchdog(tmp_path):
    READINGS.to_csv(tmp_path / "demand.csv", index_label="date")
    site = Site(tmp_path, series=[{"name": "demand", "file": "demand.csv", "period": "day"}])
    with Daemon(site, NOW, hang_the_cycle, WATCHDOG_USEC="500000") as daemon:
        daemon.says("the watchdog is no longer fed")


def test_a_long_retune_that_makes_progress_feeds_the_watchdog(site, gate):
    site.configure(influxdb=site.settings["influxdb"] | {"timeout": "1.5s"})
    prepare = partial(gated_training, gate, True)
    with (
        notifications() as (address, heard),
        Daemon(site, NOW, prepare, NOTIFY_SOCKET=address, **WATCHED) as daemon,
    ):
        held_retrain(daemon, gate)
        assert fed_throughout(heard, 4)


def test_an_influxdb_that_hangs_feeds_the_watchdog(site, database):
    with FaultyProxy(database.url) as proxy, notifications() as (address, heard):
        proxy.fail("hang")
        site.configure(influxdb=database.settings | {"url": proxy.url, "timeout": "1s"})
        with Daemon(site, NOW, NOTIFY_SOCKET=address, **WATCHED) as daemon:
            daemon.says("did not answer in time")
            assert fed_throughout(heard, 4)
            assert "no longer fed" not in daemon.log


def shift_the_system_clock(shift_file):
    """The scheduler reads the machine's clock, which a test may not set."""
    import apscheduler.schedulers.base

    from nilometerd import service

    real = time.time

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    time.time = lambda: real() + float(Path(shift_file).readlink().name)
    apscheduler.schedulers.base.datetime = service.datetime = Shifted


@pytest.mark.parametrize("years", [10, -10])
def test_cycles_go_on_when_the_machines_clock_jumps(site, tmp_path, years):
    shift, following = tmp_path / "shift", tmp_path / "following"
    shift.symlink_to("0")
    with Daemon(site, NOW, partial(shift_the_system_clock, shift)) as daemon:
        daemon.rest()
        following.symlink_to(str(years * 365 * 86_400))
        following.replace(shift)
        time.sleep(0.3)
        daemon.set_clock("2024-05-11 03:00")
        eventually(daemon.done, 10)


def test_a_second_daemon_is_refused(site):
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        assert "Another nilometer is running" in site.command("run", expect=1).stderr
        assert daemon.api.get("series")["total"] == 1


def test_each_cycle_is_one_line_and_rest_is_silent(site):
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        daemon.go_to("2024-05-10 01:20")
        daemon.says("Cycle of", 2)
        time.sleep(0.5)
    _, first, second, last = daemon.log.splitlines()
    assert "issued 1, retuned 1" in first
    assert second.endswith("nothing was due. Series: 1 ok.")
    assert last.endswith("Stopped.")
