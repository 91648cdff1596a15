"""Fleets of hourly meters through the real InfluxDB and the state, in wall time. InfluxDB runs on the same cores.

Each district is read and trained on two years by the daemon. The other meters are copies of those in the state, which
saves a quarter of an hour of training, and InfluxDB holds only the weeks that their polls reach. Every meter has the
62 days of issues that a long run leaves.
"""

import math
import statistics
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from benchmarks.speed.measuring import Row, timed

from nilometer.periods import HOUR, HOUR_S
from nilometerd.config import load
from nilometerd.config.series import MOST_REISSUES
from nilometerd.cycle.worker import Worker
from nilometerd.ids import series_id_of
from nilometerd.state import abridging, checkpoints, database, issues
from nilometerd.state import series as series_table
from nilometerd.watchdog import Watchdog
from tests.support.daemon import FLOW, Site
from tests.support.influx import InfluxServer

METERS = 1000
ZONE = "Europe/Rome"
START = pd.Timestamp("2023-02-14 13:00", tz=ZONE)
"""The timed hours have neither midnight nor noon, when the daemon reads older readings again."""
START_S = int(START.timestamp())
HISTORY, LATER, POLLED = HOUR.spans.window, 8, HOUR.spans.reread + 48
HORIZON, CONTEXT = 48, 4096
SAMPLE = 8


def districts(folder):
    """Of each CSV file of hours (`time,value`): two years up to the weekday and hour of `START`, and a little more."""
    found = []
    for path in sorted(Path(folder).glob("*.csv")):
        table = pd.read_csv(path)
        local = pd.to_datetime(table["time"].str[:19]).dt
        (ends,) = np.nonzero((local.dayofweek == START.dayofweek) & (local.hour == START.hour))
        values = table["value"].to_numpy(float)
        # Each meter must report in each hour that is timed.
        ends = [end for end in ends if HISTORY <= end <= len(values) - LATER]
        if ends := [end for end in ends if np.isfinite(values[end - 1 : end + LATER]).all()]:
            found.append(values[ends[-1] - HISTORY : ends[-1] + LATER])
    if not found:
        raise SystemExit(f"{folder} has no CSV file with time, value and over {HISTORY:,} hours.")
    return found


class HourlyFleet:
    def __init__(self, folder, influxdb, values, count, entry):
        self.influxdb, self.values, self.count, self.hour = influxdb, values[:count], count, HISTORY
        entry = FLOW | {"group_by": ["meter"]} | entry
        self.site = Site(folder, influxdb.settings, [entry], country="IT", timezone=ZONE)
        self.site.state_dir.mkdir()
        self._report(range(len(self.values)), 0, HISTORY)
        with self.working():
            self._copy(self.worker.db)
        self._report(range(len(self.values), count), HISTORY - POLLED, HISTORY)

    def _time_s(self, hour):
        return START_S + (hour - HISTORY) * HOUR_S

    def _report(self, meters, first, stop):
        self.influxdb.write(
            f"flow,meter=m{n} m3={value:.6g} {self._time_s(hour)}"
            for n in meters
            for hour, value in enumerate(self.values[n % len(self.values)][first:stop].tolist(), first)
            if not math.isnan(value)
        )

    def _copy(self, db):
        def name(meter):
            return series_id_of("demand", [f"m{meter}"])

        trained = [series_table.named(db, name(meter)) for meter in range(len(self.values))]
        with database.transaction(db):
            db.execute("CREATE TEMP TABLE copies (original, copy)")
            for series in trained if trained[0].calendar.period.subdaily else ():
                _age(db, series)
            for meter in range(len(trained), self.count):
                original = trained[meter % len(trained)]
                series = original._replace(series_id=name(meter), tags={"meter": f"m{meter}"}, id=0)
                series = series_table.save(db, series)
                state = replace(checkpoints.load(db, original, 0), series=series)
                checkpoints.save(db, checkpoints.load(db, series, 0), state, self._time_s(self.hour))
                db.execute("INSERT INTO copies VALUES (?, ?)", (original.id, series.id))
            columns = ", ".join(row[1] for row in db.execute("PRAGMA table_info(issues)").fetchall()[2:])
            db.execute(
                f"""INSERT INTO issues SELECT NULL, copy, {columns} FROM issues JOIN copies ON series = original
                ORDER BY origin, copy"""
            )

    @contextmanager
    def working(self):
        with (
            closing(database.connect(self.site.state_dir, create=True)) as db,
            Worker(
                load(self.site.path), db, lambda: self._time_s(self.hour) + 120, Watchdog()
            ) as self.worker,
        ):
            self.worker.cycle()
            yield self

    def next_hour(self):
        """The seconds that its cycle takes, and how many forecasts it issues."""
        self._report(range(self.count), self.hour, self.hour + 1)
        self.hour, before = self.hour + 1, self._issued()
        seconds = timed(self.worker.cycle, clock=time.perf_counter)
        assert not self.worker.undone(), self.worker.undone()[:3]
        assert not self.worker.health.totals.keys() & {"retuned", "refitted"}, "a copy has lost its history"
        return seconds, self._issued() - before

    def _issued(self):
        return sum(self.worker.health.totals.get(kind, 0) for kind in ("issued", "reissued"))


def _age(db, series):
    """Give it the earlier issues of a daemon that has run for months."""
    newest = issues.newest(db, series)
    for back in range(abridging.KEPT, 0, -1):
        earlier = newest._replace(origin=newest.origin - back, issued_s=newest.issued_s - back * HOUR_S)
        issues.add(db, series, earlier)
    abridging.abridge(db, [series], newest.origin)


@contextmanager
def fleet_of(values, count, **entry):
    with TemporaryDirectory() as folder, InfluxServer(Path(folder, "influxdb")) as server:
        fleet = HourlyFleet(Path(folder), server.create_database("water"), values, count, entry)
        with fleet.working():
            yield fleet


def chronos_s(values):
    """Seconds a forecast, at the better of two sizes of batch."""
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    chronos = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    contexts = [
        torch.tensor(values[n % len(values)][HISTORY - CONTEXT : HISTORY]).float() for n in range(SAMPLE)
    ]
    asked = {"prediction_length": HORIZON, "quantile_levels": [0.025, 0.1, 0.5, 0.9, 0.975]}
    chronos.predict_quantiles(contexts[:1], **asked)
    return (
        min(timed(chronos.predict_quantiles, contexts, batch_size=n, **asked) for n in (1, SAMPLE)) / SAMPLE
    )


def hourly_cycle(folder, count=METERS):
    values = districts(folder)
    with fleet_of(values, count, period="hour", horizon=HORIZON) as fleet:
        times_s, issued = zip(*(fleet.next_hour() for _ in range(LATER)), strict=True)
        assert min(issued) >= count, issued
        assert all(series.summary.lift for series in fleet.worker.fleet.series.values()), "all are watched"
    work = f"An hourly cycle of {count:,} meters, {HORIZON} hours ahead, with the burst watch"
    peer = f"Chronos-2's forecasts alone, context {CONTEXT:,}, from a sample of {SAMPLE}"
    yield Row(work, statistics.median(times_s), peer, chronos_s(values) * count)


def days_with_hours(folder, count=METERS):
    """Each hour is watched, and every other one is a `reissue_at` time."""
    times = [f"{START.hour + later}:00" for later in range(2, 2 * MOST_REISSUES + 1, 2)]
    with fleet_of(districts(folder), count, period="day", reissue_at=times) as fleet:
        times_s, issued = zip(*(fleet.next_hour() for _ in range(2 * len(times))), strict=True)
        assert min(issued[1::2]) >= count, issued
    yield Row(f"{count:,} daily series with hours: an hour's watch", statistics.median(times_s[::2]))
    yield Row(f"{count:,} daily series with hours: a reissue", statistics.median(times_s[1::2]))
