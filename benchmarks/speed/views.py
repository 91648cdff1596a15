"""What reads the state, in wall time: `status` as a whole process, and the API.

A few zones are really forecast, and the rest of a fleet are rows that repeat their summaries.
"""

import statistics
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from benchmarks.speed import hourly
from benchmarks.speed.commands import process, save
from benchmarks.speed.measuring import Row, in_turns, timed

from nilometerd.state import database
from nilometerd.state import series as series_table
from tests.support.daemon import COMMAND, Site
from tests.support.web import served

TROUBLED_ONE_IN = 10


@contextmanager
def forecast_site(series):
    """Three zones of three years, up to yesterday."""
    with TemporaryDirectory() as folder:
        files = [save(values[-1095 - n :], folder).name for n, values in enumerate(series[:3])]
        entries = [{"name": f"real{n}", "file": name, "period": "day"} for n, name in enumerate(files)]
        site = Site(Path(folder), series=entries)
        site.command("run", "--once")
        yield site


def fill(site, count):
    """With rows up to `count`, which a daemon that starts later would retire."""
    with closing(database.connect(site.state_dir)) as db, database.transaction(db):
        real = series_table.several(db, [1, 2, 3])
        for n in range(len(real), count):
            row = real[n % len(real)]._replace(series_id=f"demand/z{n:06}", tags={"zone": f"z{n:06}"}, id=0)
            series_table.save(db, row._replace(name="demand", status="ok" if n % TROUBLED_ONE_IN else "late"))


def status_of_fleet(series, count=10_000):
    with forecast_site(series) as site:
        status = process(*COMMAND, "status", "--json", "--config", site.path)
        numpy = process(sys.executable, "-c", "import numpy")
        with site.daemon():
            fill(site, count)
            running = in_turns([status, numpy], 9)
        for state, (status_s, numpy_s) in {
            "running": running,
            "stopped": in_turns([status, numpy], 9),
        }.items():
            yield Row(
                f"`status --json` of {count:,} series, daemon {state}", status_s, "`import numpy`", numpy_s
            )


def api(series, count=100_000):
    asked = {
        "the fleet's first page": "/api/series?limit=50",
        "its last page": f"/api/series?limit=50&offset={count - 50}",
        "a search": "/api/series?limit=50&search=z0777",
        "one series": "/api/series/detail?id=real0",
        "one series' plan": "/api/plan?series=real0",
        "open bursts and leaks": "/api/episodes",
        "`/metrics`": "/metrics",
        "`/healthz`": "/healthz",
    }
    with forecast_site(series) as site:
        fill(site, count)
        with served(site) as client:
            yield from _timed(client, f"{count:,} series", asked)


def planning(folder, counts=(10, 200)):
    """Hourly zones with their sum, and the issues of two months."""
    percent, zone = {"percent": 10}, "demand/m0"
    span = {"from": f"{hourly.START:%F}", "to": f"{hourly.START + pd.Timedelta(days=1):%F}"}
    asked = {
        "a zone": f"/api/series/detail?id={zone}",
        "the sum": "/api/series/detail?id=network",
        "a zone's forecasts and days": f"/api/forecasts?id={zone}",
        "a zone's accuracy": f"/api/accuracy?id={zone}",
        "open bursts and leaks": "/api/episodes",
        "the plan": "/api/plan",
        "the plan as a workbook": "/api/plan?format=xlsx&wide=true",
        "a zone's preview, with the sum's": ("/api/what-if", {"series": zone, "forecast": percent, **span}),
        "the sum's preview": ("/api/what-if", {"series": "network", "forecast": percent, **span}),
    }
    for count in counts:
        with (
            hourly.fleet_of(hourly.districts(folder)[:4], count, period="hour", sum_as="network") as fleet,
            served(fleet.site, now_s=hourly.START_S + 3720) as client,
        ):
            fleet.next_hour()
            yield from _timed(client, f"{count:,} hourly zones", asked)
            adjust = {"series": zone, "reason": "A fair", **percent, **span}
            adjust_s = _seconds(client, ("/api/adjust", adjust)) + timed(
                fleet.worker.cycle, clock=time.perf_counter
            )
            yield Row(
                f"The API with {count:,} hourly zones: an adjustment, until zone and sum are reissued",
                adjust_s,
            )


def _timed(client, fleet, asked):
    for name, request in asked.items():
        times_s = [_seconds(client, request) for _ in range(4)]
        yield Row(f"The API with {fleet}: {name}", statistics.median(times_s[1:]))


def _seconds(client, request):
    """Of a path to get, or a path and what to post to it."""
    began_s = time.perf_counter()
    if isinstance(request, str):
        reply = client.get(request)
    else:
        reply = client.post(request[0], json=request[1], headers=client.signed)
    assert reply.is_success, reply.text
    return time.perf_counter() - began_s
