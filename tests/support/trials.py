"""Long trials of the real process, which the benchmarks run in full and the tests in brief."""

import random
import time
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files

import pandas as pd

from nilometerd.records import Action
from nilometerd.state import database as state
from nilometerd.state import requests, series, versions
from tests.support.daemon import FLOW, Site, eventually, lines
from tests.support.running import Daemon, forecasts

DISTRICTS = pd.read_csv(files("nilometerd") / "demo/data/districts.csv", index_col="date", parse_dates=True)
ZONES = DISTRICTS.columns[:4]
RETUNE_EVERY = 10
LATE_EVERY, RETRAIN_EVERY = 4, 7
FAULTS = (
    "points missing",
    "points added",
    "points that differ",
    "points rewritten",
    "model histories that differ",
)


def utility(folder, database, window=None, **settings):
    """Four real districts on the default model."""
    entry = FLOW | {"group_by": ["zone"], "retune_every": RETUNE_EVERY, "window": window}
    return Site(folder, database.settings, [entry], timezone="Europe/Rome", country="IT", **settings)


def write(database, table):
    database.write(line for zone in table for line in lines(table[zone], f"flow,zone={zone}"))


@dataclass(frozen=True)
class Step:
    """What arrives, or is asked, just before the clock moves on to `now`."""

    now: pd.Timestamp
    readings: pd.DataFrame
    retrain: bool = False


def story(count):
    """Days that follow each other, with now and then a late reading or an operator's retrain."""
    days = DISTRICTS.index[-count:]
    steps = [Step(days[0] + pd.Timedelta(hours=4), DISTRICTS[ZONES][: days[0]][:-1])]
    for number, day in enumerate(days[1:], 1):
        arrived = DISTRICTS.loc[[days[number - 1]], ZONES]
        late = number % LATE_EVERY == 1
        steps.append(Step(day + pd.Timedelta(hours=4), arrived[ZONES[1:]] if late else arrived))
        if late:
            steps.append(Step(day + pd.Timedelta(hours=6), arrived))
        if number % RETRAIN_EVERY == 1:
            steps.append(Step(day + pd.Timedelta(hours=9), arrived, retrain=True))
    return steps[:count]


def take(step, daemon, database):
    write(database, step.readings)
    daemon.set_clock(step.now)
    if step.retrain:
        with closing(state.connect(daemon.site.state_dir)) as db:
            numbers = [row.id for row in series.active(db)]
            requests.submit(db, Action("retrain", force=True), numbers, int(step.now.timestamp()))


def model_history(site):
    with closing(state.connect(site.state_dir)) as db:
        return {
            row.series_id: [(v.number, v.trigger, v.last, v.settings) for v in versions.of(db, row)]
            for row in series.active(db)
        }


def crash(folder, calm_database, database, kills, seed=0):
    """Live one story undisturbed, then again with two kills a step. Returns counts of what came of it."""
    steps, chance = story(kills // 2), random.Random(seed)
    calm_site, site = utility(folder / "calm", calm_database), utility(folder / "killed", database)
    lengths_s = []
    write(calm_database, steps[0].readings)
    with Daemon(calm_site, steps[0].now) as daemon:
        for step in steps:
            take(step, daemon, calm_database)
            began_s = time.monotonic()
            daemon.rest()
            lengths_s.append(time.monotonic() - began_s)

    seen, rewritten, unfinished = {}, set(), 0
    write(database, steps[0].readings)
    with Daemon(site, steps[0].now) as daemon:
        for step, length_s in zip(steps, lengths_s, strict=True):
            take(step, daemon, database)
            for _ in range(2):
                if chance.random() < 0.9:  # Otherwise the kill may come while it is still starting.
                    daemon.says("The page and API")
                time.sleep(chance.uniform(0, 0.7 * length_s))
                daemon.kill()
                unfinished += not daemon.done()
                stored = forecasts(database)
                rewritten |= {key for key, point in seen.items() if stored.get(key) != point}
                seen = stored
                daemon.start()
            daemon.rest()
    rewritten |= seen.keys() - {key for key, point in forecasts(database).items() if seen.get(key) == point}
    expected, found = (forecasts(one, without=["issued_at"]) for one in (calm_database, database))
    return {
        "kills": 2 * len(steps),
        "kills with work unfinished": unfinished,
        "points of the undisturbed run": len(expected),
        "of which reissued": sum(revision > 0 for *_, revision in expected),
        "points missing": len(expected.keys() - found.keys()),
        "points added": len(found.keys() - expected.keys()),
        "points that differ": sum(found.get(key, point) != point for key, point in expected.items()),
        "points rewritten": len(rewritten),
        "model histories that differ": sum(
            history != model_history(site).get(name) for name, history in model_history(calm_site).items()
        ),
    }


def soak(folder, database, cycles, samples=10):
    """Four cycles a day, with requests to the API, retrains and reloads. Yields (cycle, MB, threads, files)."""
    write(database, DISTRICTS[ZONES])
    # A window that is full from the start, since memory rightly grows with it.
    site = utility(folder, database, window=200, keep_days=60)
    times = pd.date_range(end=DISTRICTS.index[-1], periods=cycles, freq="6h")
    with Daemon(site, times[0]) as daemon:
        for number, now in enumerate(times, 1):
            daemon.go_to(now)
            if number % 5 == 0:
                daemon.api.get("series/detail", id=f"demand/{ZONES[0]}")
            if number % 50 == 5:
                daemon.reload()
            if number % 50 == 10:
                daemon.api.post("retrain", series=[])
                eventually(daemon.done)
            if number % (cycles // samples) == 0:
                time.sleep(0.2)  # For the last request's connection to close.
                yield number, *daemon.usage()
    assert "Error" not in site.log, site.log


def is_flat(samples):
    """From the second sample to the last, allowing for the allocator and for a pooled thread or connection."""
    (_, memory, threads, files), last = samples[1], samples[-1]
    return last[1] < memory + 15 and last[2] <= threads + 1 and last[3] <= files + 1
