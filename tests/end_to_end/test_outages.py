"""InfluxDB fails in every way we know of, under the real process."""

import time
from datetime import timedelta

import pandas as pd
import pytest

from nilometerd.state import checkpoints
from tests.support.daemon import Site, daily, eventually, lines, today
from tests.support.faults import FaultyProxy
from tests.support.influx import ADMIN, PASSWORD, InfluxServer
from tests.support.running import QUICK, Daemon, forecasts

READINGS = daily("2024-05-12")
ZONES = QUICK | {"group_by": ["zone"]}

SAID = {
    "hang": "did not answer in time",
    "401": "HTTP 401",
    "429": "HTTP 429",
    "500": "HTTP 500",
    "503": "HTTP 503",
    "refuse": "Cannot reach",
    "lost reply": "Cannot reach",
    "truncated": "broke off",
    "truncated cleanly": "broke off",
    "error in 200": "query interrupted",
    "file limit": "file limit",
    "sign-in page": "not InfluxDB's",
    "partial write": "partial write",
}


@pytest.fixture
def site(tmp_path, database, proxy):
    database.write(lines(READINGS, "flow,zone=north") + lines(READINGS * 2, "flow,zone=south"))
    return Site(tmp_path, database.settings | {"url": proxy.url}, [ZONES])


@pytest.mark.parametrize("fault", SAID)
def test_a_fault_is_named_and_loses_nothing(site, database, proxy, fault):
    if fault == "hang":
        site.configure(influxdb=site.settings["influxdb"] | {"timeout": "1.5s"})
    with Daemon(site, "2024-05-10 01:00") as daemon:
        daemon.rest()
        proxy.fail(fault)
        daemon.set_clock("2024-05-11 03:00")
        daemon.says(SAID[fault])
        eventually(lambda: len(site.issues("demand/south")) == 2 and daemon.done(delivered=False))
        fleet = daemon.api.get("series")
        assert SAID[fault] in f"{fleet['series'][1]['detail']} {fleet['daemon']['output_failure']}"
        with site.stored("demand/south") as (db, row):
            assert len(checkpoints.load(db, row, 0).history.window.values) >= 197
        proxy.heal()
        daemon.go_to("2024-05-11 04:00")
        assert daemon.api.get("series")["counts"] == {"ok": 2}
    issued = {name: site.issues(name) for name in ("demand/north", "demand/south")}
    assert {key: point["forecast"] for key, point in forecasts(database).items()} == {
        (name, (issue.origin + lead) * 86_400, lead + 1, issue.revision): value
        for name, issues in issued.items()
        for issue in issues
        for lead, value in enumerate(issue.leads["forecast"])
    }
    assert [issues[-1].data_age for issues in issued.values()] == [0, 0]
    assert len(database.query("SELECT value FROM forecast_reading")) == 2 * 91


def test_a_long_outage_is_logged_once_and_the_status_holds_still(site, proxy):
    proxy.fail("503")
    with Daemon(site, "2024-05-10 01:00") as daemon:
        seen = set()
        for minutes in range(0, 200, 20):
            daemon.set_clock(pd.Timestamp("2024-05-10 01:00") + pd.Timedelta(minutes=minutes))
            daemon.rest(delivered=False)
            seen.add(site.series().status)
        asked = len(proxy.requests)
        time.sleep(0.5)
        assert len(proxy.requests) - asked <= 2
    assert seen == {"error"}
    assert daemon.log.count("Error:") == 2  # Of reading, and of writing.


def slow_refusals():
    from nilometerd.connectors.influx import Influx
    from nilometerd.connectors.influx.errors import TryLaterError

    def refuse(*_, **__):
        time.sleep(0.25)
        raise TryLaterError("HTTP 504")

    Influx.chunks = refuse


def test_slow_refusals_for_many_definitions_are_signs_of_life(site):
    entries = [QUICK | {"name": f"zone {number}"} for number in range(16)]
    site.configure(series=entries, influxdb=site.settings["influxdb"] | {"timeout": "1s"})
    with Daemon(site, "2024-05-10 01:00", slow_refusals, WATCHDOG_USEC="2500000") as daemon:
        daemon.says("Cycle of")
    assert "no longer fed" not in daemon.log


def test_influxd_killed_and_restarted_and_no_secret_gets_out(tmp_path):
    with InfluxServer(tmp_path / "influxd", auth=True) as server, FaultyProxy(server.url) as proxy:
        database = server.create_database("water")
        database.write(lines(READINGS))
        (tmp_path / "password").write_text("an 0utdated one")
        settings = {"url": proxy.url, "username": ADMIN, "password_file": str(tmp_path / "password")}
        site = Site(tmp_path / "site", database.settings | settings, [QUICK])
        with Daemon(site, "2024-05-10 01:00") as daemon:
            daemon.says("HTTP 401")
            (tmp_path / "password").write_text(PASSWORD)
            daemon.go_to("2024-05-10 02:00")
            server.stop()
            daemon.set_clock("2024-05-11 03:00")
            assert daemon.rest(delivered=False).undelivered
            proxy.fail("echo")
            daemon.set_clock("2024-05-11 04:00")
            daemon.says("HTTP 502")
            daemon.rest(delivered=False)
            seen = repr([daemon.api.get("series"), daemon.api.get("series/detail", id="demand")]).encode()
            seen += b"".join(path.read_bytes() for path in site.state_dir.glob("state.db*"))
            server.start()
            proxy.heal()
            daemon.go_to("2024-05-11 05:00")
        assert len(forecasts(database)) == 7 * len(site.issues()) >= 14
        seen += site.log.encode() + repr(database.query("SELECT * FROM forecast_status")).encode()
    assert b"Authorization" in seen
    token = (site.state_dir / "token").read_text().strip()
    for secret in (PASSWORD, "an 0utdated one", "YWRtaW46", token):  # The third begins any Basic header.
        assert secret.encode() not in seen


def test_a_single_run_fails_while_output_waits_and_the_next_completes_it(site, database, proxy):
    database.write(lines(daily(today() - timedelta(days=1), 30), "flow,zone=north"))
    site.configure(series=[QUICK | {"where": {"zone": "north"}}])
    proxy.fail("lost reply", only="/write")
    assert "Output waits" in site.command("run", "--once", expect=1).stderr
    proxy.heal()
    site.command("run", "--once")
    assert len(forecasts(database)) == 7
