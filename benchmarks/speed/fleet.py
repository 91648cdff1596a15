"""Fleets through the real InfluxDB and the state, in wall time. InfluxDB runs on the same cores.

    python -m benchmarks.speed.fleet DATA [--sizes N ...] [--history DAYS] [--days DAYS] [--model NAME] [--restart]

runs the real daemon on fleets of those sizes. DATA is as for `python -m benchmarks.speed`.
"""

import argparse
import gc
import json
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from benchmarks.speed.measuring import Row, duration, in_turns, long_series, slices, timed

from nilometerd.cli import OBJECTS_PER_COLLECTION
from nilometerd.config import load
from nilometerd.cycle.worker import Worker
from nilometerd.records import Action
from nilometerd.state import database, requests
from nilometerd.watchdog import Watchdog
from nilometerd.web.client import listening
from tests.support.daemon import FLOW, Site, eventually
from tests.support.influx import InfluxServer

DAY_S = 86_400
FIRST_DAY = 19_000
HISTORY = 1095
LATER_DAYS = 12
"""Enough to hold one refit, which that history has every 11 days."""
SIZES = (100, 1000, 10_000)
POINTS_PER_WRITE = 20_000
NO_SERIES_LIMITS = {"DATA_MAX_SERIES_PER_DATABASE": 0, "DATA_MAX_VALUES_PER_TAG": 0}
"""What the daemon's warning asks for."""
PROBE_EVERY_S, PROBING_SHARE = 0.5, 0.05
"""The API is asked this often, unless that would take more than this share of the daemon's time."""


class Fleet:
    """A daemon's worker with a clock of its own, on meters that report once a day."""

    def __init__(self, folder, influxdb, series, count, history=HISTORY, days=LATER_DAYS, **entry):
        self.influxdb, self.day, self.now_s = influxdb, history, 0.0
        self.values = np.empty((count, history + days), np.float32)
        for row, values in zip(self.values, slices(series, count, history + days), strict=True):
            row[:] = values
        self.report(0, history)
        self.site = Site(folder, influxdb.settings, [FLOW | {"group_by": ["meter"]} | entry], country="IT")

    def report(self, first, stop):
        """The readings of those days. Two threads let InfluxDB store one request while the next is made."""
        times_s = [f" {(FIRST_DAY + day) * DAY_S}" for day in range(first, stop)]
        meters = max(POINTS_PER_WRITE // len(times_s), 1)

        def write(lowest):
            rows = enumerate(self.values[lowest : lowest + meters, first:stop].tolist(), lowest)
            self.influxdb.write(
                f"flow,meter=m{n} m3={v:.6g}{at}"
                for n, row in rows
                for v, at in zip(row, times_s, strict=True)
            )

        with ThreadPoolExecutor(2) as threads:
            list(threads.map(write, range(0, len(self.values), meters)))

    @contextmanager
    def working(self, workers, dask_scheduler=None):
        gc.set_threshold(OBJECTS_PER_COLLECTION)  # As `nilometer run` does.
        self.site.configure(workers=workers, dask_scheduler=dask_scheduler)
        self.site.state_dir.mkdir(exist_ok=True)
        self.now_s = (FIRST_DAY + self.day) * DAY_S + 600
        with (
            closing(database.connect(self.site.state_dir, create=True)) as db,
            Worker(load(self.site.path), db, lambda: self.now_s, Watchdog()) as self.worker,
        ):
            yield self.cycle()

    def cycle(self):
        began_s = time.process_time()
        seconds = timed(self.worker.cycle, clock=time.perf_counter)
        self.cpu_s = time.process_time() - began_s
        assert not self.worker.undone(), self.worker.undone()[:3]
        return seconds

    def next_day(self):
        self.report(self.day, self.day + 1)
        self.day, self.now_s = self.day + 1, self.now_s + DAY_S
        issued = self.worker.health.totals["issued"]
        seconds = self.cycle()
        assert self.worker.health.totals["issued"] == issued + len(self.values)
        return seconds

    def retrain(self):
        requests.submit(self.worker.db, Action("retrain"), list(self.worker.fleet.series), int(self.now_s))
        return self.cycle()

    def idle_poll(self):
        """The poll, and the bare query for the same readings, parsed as JSON."""
        self.now_s += 3 * 3600
        self.cycle()
        since_s = (FIRST_DAY + self.day - 3) * DAY_S
        statement = (
            f"SELECT m3 FROM flow WHERE time >= {since_s}s AND time < {int(self.now_s)}s GROUP BY meter"
        )

        def poll():
            self.now_s += 900
            self.cycle()

        with self.influxdb.client() as client:
            return in_turns([poll, lambda: list(client.query(statement))], 9)


@contextmanager
def fleet_of(series, count, **options):
    with TemporaryDirectory() as folder, InfluxServer(Path(folder, "influxdb"), **NO_SERIES_LIMITS) as server:
        yield Fleet(Path(folder), server.create_database("water"), series, count, **options)


def daily_cycle(series):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    with fleet_of(series, 1000) as fleet, fleet.working(2):
        days_s = [fleet.next_day() for _ in range(LATER_DAYS)]
        assert fleet.worker.health.totals["refitted"] == len(fleet.values)
        poll_s, query_s = fleet.idle_poll()
        sample = fleet.values[:40, :HISTORY]
    table = pd.DataFrame(
        {
            "unique_id": np.repeat(np.arange(len(sample)), HISTORY),
            "ds": np.tile(pd.date_range("2020-01-01", periods=HISTORY), len(sample)),
            "y": sample.ravel().astype(float),
        }
    )
    nightly = StatsForecast([AutoETS(season_length=7)], freq="D")
    nightly.forecast(df=table[:HISTORY], h=7, level=[80, 95])
    theirs = (
        timed(nightly.forecast, df=table, h=7, level=[80, 95], clock=time.perf_counter) * 1000 / len(sample)
    )
    peer = "`StatsForecast([AutoETS])`, from a sample of 40"
    yield Row("A daily cycle of 1,000 series", statistics.median(days_s), peer, theirs)
    yield Row(
        f"The same, averaged over {LATER_DAYS} days with a refit", statistics.mean(days_s), peer, theirs
    )
    yield Row("An idle poll of 1,000 series", poll_s, "The bare query", query_s)


def on_dask(series):
    """The cluster shares the daemon's cores, so this shows its cost in wall time and its gain in the daemon's CPU."""
    from tests.support.clusters import start_cluster

    here = _days_with(series, None)  # First: Dask sets malloc's environment, which slows later processes.
    with start_cluster(2) as cluster:
        there = _days_with(series, cluster.scheduler_address)
    works = (
        "A first start of 1,000 series",
        "A daily cycle of 1,000 series",
        "The daemon's CPU time in that cycle",
    )
    for work, with_s, without_s in zip(works, there, here, strict=True):
        yield Row(f"{work}, with 2 Dask workers", with_s, "Without Dask", without_s)


def _days_with(series, dask_scheduler):
    with fleet_of(series, 1000) as fleet, fleet.working(2, dask_scheduler) as first_s:
        days = [(fleet.next_day(), fleet.cpu_s) for _ in range(3)]
    return first_s, *map(statistics.median, zip(*days, strict=True))


def two_cores(series):
    for count in (600, 2000):
        yield _two_cores(series, count)


def _two_cores(series, count):
    with fleet_of(series, count) as fleet:
        times = []
        for workers in (2, 1):
            with fleet.working(workers):
                cores = psutil.Process().cpu_affinity()
                for process in (everyone := [psutil.Process(), *psutil.Process().children()]):
                    _pin(process, cores[:workers])
                times.append(fleet.retrain())
                for process in everyone:
                    _pin(process, cores)
    return Row(f"`retrain` of {count:,} series on 2 cores", times[0], "The same on 1", times[1])


def _pin(process, cores):
    for thread in process.threads():
        psutil.Process(thread.id).cpu_affinity(cores)


def scale(series, sizes=SIZES, history=HISTORY, days=LATER_DAYS, model="auto", restart=False):
    """The daemon's own process, with default settings, while its page is in use."""
    for count in sizes:
        with fleet_of(series, count, history=history, days=days, model=model) as fleet:
            del fleet.site.settings["workers"]
            fleet.site.configure()
            yield from _at_scale(fleet, count, days, restart)


def _at_scale(fleet, count, days, restart):
    name, now_s = f"{count:,} series", (FIRST_DAY + fleet.day) * DAY_S + 600
    with TimedDaemon(fleet.site) as daemon:
        seconds = daemon.go_to(now_s)
        yield Row(f"{name}: first start ({daemon.used()})", seconds)
        first_sizes, days_s = _state_sizes(fleet.site), []
        for day in range(fleet.day, fleet.day + days):
            fleet.report(day, day + 1)
            now_s += DAY_S + 60  # A little over a day, so that each cycle has the daily reread.
            days_s.append(daemon.go_to(now_s))
        yield Row(f"{name}: daily cycle ({daemon.used(days)})", statistics.median(days_s))
        yield Row(f"{name}: the longest of {days} daily cycles, with any training", max(days_s))
        now_s += days_s[-1] + 960
        yield Row(f"{name}: idle poll", daemon.go_to(now_s))
    yield f"| {name}: forecasts issued | {daemon.issued:,} of {count * (days + 1):,} | {daemon.undone} | | |"
    sizes = _state_sizes(fleet.site)
    whole, issues = (
        (after - before) / count / days for before, after in zip(first_sizes, sizes, strict=True)
    )
    for path, latencies_s in daemon.latencies_s.items():
        usual = f"median {duration(statistics.median(latencies_s))} of {len(latencies_s)}"
        yield Row(f"{name}: slowest answer of `/api/{path}` ({usual})", max(latencies_s))
    yield Row(f"{name}: longest silence of the watchdog", daemon.silence_s)
    yield f"| {name}: peak memory, with training processes | {daemon.peak_bytes / 1e6:,.0f} MB | | | |"
    growth = f"{whole:,.0f} bytes a series and day, {issues:,.0f} of them for issued forecasts"
    yield f"| {name}: state | {sizes[0] / 1e6:,.0f} MB, growing by {growth} | | | |"
    if restart:
        with TimedDaemon(fleet.site) as daemon:
            seconds = daemon.go_to(now_s + 60)
            used = f"{daemon.used()}, peak {daemon.peak_bytes / 1e6:,.0f} MB, silent for {duration(daemon.silence_s)}"
        yield Row(f"{name}: restart ({used})", seconds)


def _state_sizes(site):
    """The bytes in use, and those of them that hold issued forecasts."""
    with database.snapshot(site.state_dir) as db:
        sizes = dict(db.execute("SELECT name, pgsize FROM dbstat WHERE aggregate = TRUE"))
    return sum(sizes.values()), sum(
        size for name, size in sizes.items() if "issues" in name and "latest" not in name
    )


class TimedDaemon:
    """Threads sample its memory, and ask its API for the fleet's first page and for one series."""

    def __init__(self, site):
        self.site, self.peak_bytes, self.silence_s = site, 0, 0.0
        self.latencies_s = {"series": [], "series/detail": []}
        self.issued, self.undone, self._cpu_s, self._done = 0, "", 0.0, threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._weigh, self._probe)]

    def __enter__(self):
        command = [sys.executable, "-m", "benchmarks.speed.timed_daemon", self.site.path]
        with self.site.log_path.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(command, text=True, **pipes)
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()
        self._process.terminate()
        self._process.communicate()

    def go_to(self, now_s):
        """The seconds that the work then due takes, until its output is in InfluxDB."""
        print(now_s, file=self._process.stdin, flush=True)
        for thread in self._threads:
            if thread.ident is None:
                thread.start()
        line = self._process.stdout.readline()
        assert line, self.site.log
        report = json.loads(line)
        self.issued, self.undone = report["issued"], " ".join(report["undone"])
        self.silence_s = max(self.silence_s, report["silence_s"])
        return report["seconds"]

    def used(self, cycles=1):
        """The CPU time of each cycle since this was last asked, with the training processes'."""
        before_s, self._cpu_s = self._cpu_s, sum(psutil.Process(self._process.pid).cpu_times()[:4])
        return f"{duration((self._cpu_s - before_s) / cycles)} of CPU"

    def _weigh(self):
        daemon = psutil.Process(self._process.pid)
        while not self._done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                resident = sum(one.memory_info().rss for one in (daemon, *daemon.children()))
                self.peak_bytes = max(self.peak_bytes, resident)

    def _probe(self):
        api, wait_s = eventually(lambda: listening(self.site.state_dir)), PROBE_EVERY_S
        while not self._done.wait(wait_s):
            began_s = time.perf_counter()
            listed = api.get("series")["series"]
            self.latencies_s["series"].append(time.perf_counter() - began_s)
            if listed:
                seconds = timed(api.get, "series/detail", id=listed[0]["series_id"], clock=time.perf_counter)
                self.latencies_s["series/detail"].append(seconds)
            wait_s = max(PROBE_EVERY_S, (time.perf_counter() - began_s) / PROBING_SHARE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument(
        "--history", type=int, default=HISTORY, help="days of readings before the first start"
    )
    parser.add_argument("--days", type=int, default=LATER_DAYS, help="daily cycles after it")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--restart", action="store_true", help="also time a restart")
    options = vars(parser.parse_args())
    for row in scale(long_series(options.pop("data") / "demand_daily"), **options):
        print(row, flush=True)
