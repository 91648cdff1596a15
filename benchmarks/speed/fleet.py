"""Fleets through the real InfluxDB and the state, in wall time. InfluxDB runs on the same cores."""

import multiprocessing
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from benchmarks.speed.measuring import Row, in_turns, slices, timed

from nilometerd import kernel_cache
from nilometerd.config import load
from nilometerd.cycle.worker import Worker
from nilometerd.records import Action
from nilometerd.state import database, requests
from nilometerd.watchdog import Watchdog
from tests.support.daemon import FLOW, Site
from tests.support.influx import InfluxServer

DAY_S = 86_400
FIRST_DAY = 19_000
HISTORY = 1095
LATER_DAYS = 9
SIZES = (100, 1000, 10_000)


class Fleet:
    """A daemon's worker with a clock of its own, on meters that report once a day."""

    def __init__(self, folder, influxdb, series, count):
        self.influxdb, self.day, self.now_s = influxdb, HISTORY, 0.0
        self.values = np.array(list(slices(series, count, HISTORY + LATER_DAYS)), np.float32)
        for day in range(HISTORY):
            self.report(day)
        self.site = Site(folder, influxdb.settings, [FLOW | {"group_by": ["meter"]}], country="IT")

    def report(self, day):
        time_s = (FIRST_DAY + day) * DAY_S
        self.influxdb.write(
            f"flow,meter=m{n} m3={v:.6g} {time_s}" for n, v in enumerate(self.values[:, day].tolist())
        )

    @contextmanager
    def working(self, workers):
        self.site.configure(workers=workers)
        self.site.state_dir.mkdir(exist_ok=True)
        self.now_s = (FIRST_DAY + self.day) * DAY_S + 600
        with (
            closing(database.connect(self.site.state_dir, create=True)) as db,
            Worker(load(self.site.path), db, lambda: self.now_s, Watchdog()) as self.worker,
        ):
            yield self.cycle()

    def cycle(self):
        seconds = timed(self.worker.cycle, clock=time.perf_counter)
        assert not self.worker.undone(), self.worker.undone()[:3]
        return seconds

    def next_day(self):
        self.report(self.day)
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
def fleet_of(series, count):
    with TemporaryDirectory() as folder, InfluxServer(Path(folder, "influxdb")) as server:
        yield Fleet(Path(folder), server.create_database("water"), series, count)


def daily_cycle(series):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    with fleet_of(series, 1000) as fleet, fleet.working(2):
        days_s = [fleet.next_day() for _ in range(7)]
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
    yield Row("The same, averaged over a week with its refit", statistics.mean(days_s), peer, theirs)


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


def scale(series):
    """Each size runs in a process of its own, so that its memory is its own."""
    for count in SIZES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), kernel_cache.prepare) as fresh:
            yield from fresh.submit(_one_size, series, count).result()


def _one_size(series, count):
    with fleet_of(series, count) as fleet, _peak_memory() as peak, fleet.working(2) as first_s:
        days_s = [fleet.next_day() for _ in range(7)]
        poll_s, query_s = fleet.idle_poll()
        sizes = dict(fleet.worker.db.execute("SELECT name, sum(pgsize) FROM dbstat GROUP BY name"))
    # The issues are the only part of the state that grows from day to day.
    issues_size = sum(size for name, size in sizes.items() if "issues" in name)
    state_mb = (sum(sizes.values()) + issues_size * (90 / 8 - 1)) / 1e6
    memory = f"peak {peak[0] / 1e6:.0f} MB with training processes, {state_mb:.0f} MB of state at 90 days"
    return [
        Row(f"{count:,} series: first start ({memory})", first_s),
        Row(f"{count:,} series: daily cycle", statistics.median(days_s)),
        Row(f"{count:,} series: daily cycle with the weekly refit", max(days_s)),
        Row(f"{count:,} series: idle poll", poll_s, "The bare query", query_s),
    ]


@contextmanager
def _peak_memory():
    """The resident memory of this process and its trainers, added up, sampled twice a second."""
    peak, done = [0], threading.Event()

    def sample():
        while not done.wait(0.5):
            try:
                ours = [psutil.Process(), *(p for p in psutil.Process().children() if p.name() != "influxd")]
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in ours))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=sample, daemon=True).start()
    yield peak
    done.set()
