"""Many series, awkward names and lost training processes, under the real process."""

import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from nilometerd.connectors.influx.lines import original, prefix
from nilometerd.ids import series_id_of
from tests.support.daemon import Site, daily, eventually, lines
from tests.support.running import QUICK, Daemon, forecasts

NOW = "2024-05-10 01:00"
READINGS = daily("2024-05-09", 40)
ZONES = QUICK | {"group_by": ["zone"]}
NAMES = ["St. John's (N/2)", 'a "b", c=d', "a/b", "a%2Fb", "x' OR '1'='1", "back\\slash", "Zürich *", "#1"]


def test_awkward_names_stay_text_from_reading_to_retrain_and_recovery(tmp_path, database):
    name = 'two\nlines, "quoted" a/b\\'
    for number, zone in enumerate(NAMES, 1):
        database.write(lines(READINGS * number, prefix("flow", {"zone": zone})))
    site = Site(tmp_path, database.settings, [ZONES | {"name": name}])
    wanted = {series_id_of(name, [zone]): zone for zone in NAMES}
    with Daemon(site, NOW) as daemon:
        daemon.rest()
        for series_id in wanted:
            request = daemon.api.post("retrain", series=[series_id])
            assert [item["series_id"] for item in request["items"]] == [series_id]
        daemon.rest()
        assert daemon.api.get(f"requests/{request['id']}")["state"] == "done"
        before = forecasts(database)
        daemon.stop()
        shutil.rmtree(site.state_dir)
        daemon.start()
        daemon.rest()
    assert forecasts(database) == before
    heads = {original(key[0]): (p["zone"], p["forecast"]) for key, p in before.items() if key[2] == 1}
    assert heads == {
        series_id: (zone, READINGS.iloc[-7] * number)
        for number, (series_id, zone) in enumerate(wanted.items(), 1)
    }
    assert all(row["name"].startswith(("flow", "forecast")) for row in database.query("SHOW MEASUREMENTS"))
    assert all(line[:4].isdigit() for line in site.log.splitlines())


def trainers(daemon):
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{daemon.process.pid}/task").glob("*/children"):
            found += [int(n) for n in children.read_text().split() if b"spawn_main" in command_line(n)]
    return found


def command_line(number):
    """Empty once the process has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{number}/cmdline").read_bytes()
    return b""


def fleet(tmp_path, database):
    database.write(line for zone in range(99) for line in lines(READINGS, f"flow,zone={zone}"))
    database.write(lines(READINGS[-4:], "flow,zone=new"))
    return Site(tmp_path, database.settings, [ZONES], workers=2)


def test_a_training_process_that_is_killed_costs_no_forecast(tmp_path, database):
    with Daemon(fleet(tmp_path, database), NOW) as daemon:
        os.kill(eventually(lambda: trainers(daemon))[0], signal.SIGKILL)
        daemon.rest()
        assert trainers(daemon) == []
    assert len(forecasts(database)) == 100 * 7
    assert daemon.log.count("A training process") == 1
    assert "Traceback" not in daemon.log


def test_training_processes_end_with_a_killed_daemon(tmp_path, database):
    with Daemon(fleet(tmp_path, database), NOW) as daemon:
        first = eventually(lambda: trainers(daemon))[0]
        daemon.kill()
        eventually(lambda: not command_line(first))
