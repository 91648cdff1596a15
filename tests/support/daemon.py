"""A utility's installation in a scratch folder: its config, its commands and its daemon process."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import yaml

from nilometerd.config import load
from nilometerd.cycle.standalone import standalone_worker
from nilometerd.state import database, issues, series

COMMAND = [sys.executable, "-m", "nilometerd"]
FLOW = {"name": "demand", "measurement": "flow", "field": "m3", "period": "day", "reading": "total"}


def nilometer(*arguments, expect=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect is None or done.returncode == expect, done.stderr
    return done


def eventually(condition, timeout_s=90):
    """Wait until `condition` gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def today():
    """The UTC date, after waiting out midnight if a test on the real clock might straddle it."""
    while (datetime.now(UTC) + timedelta(minutes=3)).date() != datetime.now(UTC).date():
        time.sleep(1)
    return datetime.now(UTC).date()


def daily(last, days=200, seed=0, level=500.0):
    """Made-up demand with a weekly pattern, up to and including the date `last`."""
    dates = pd.date_range(end=last, periods=days)
    noise = np.random.default_rng(seed).normal(0, 0.015, days)
    return pd.Series(level * (1 - 0.1 * (dates.day_of_week >= 5) + noise), dates, name="value").round(2)


def lines(readings, series_key="flow", field="m3"):
    """Dated values as line protocol, stamped at UTC midnight."""
    return [
        f"{series_key} {field}={float(v)!r} {int(day.timestamp())}" for day, v in readings.dropna().items()
    ]


class Site:
    def __init__(self, folder, influxdb=None, series=(FLOW,), **settings):
        self.folder, self.path, self.log_path = folder, folder / "nilometer.yaml", folder / "daemon.log"
        self.state_dir = folder / "state"
        self.settings = {"timezone": "UTC", "state_dir": "state", "listen": "127.0.0.1:0", "workers": 1}
        self.configure(series=list(series), **({"influxdb": influxdb} if influxdb else {}), **settings)

    def configure(self, **settings):
        self.settings |= settings
        self.folder.mkdir(parents=True, exist_ok=True)
        self.path.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def command(self, name, *arguments, **options):
        return nilometer(name, "--config", self.path, *arguments, **options)

    def status(self):
        return json.loads(self.command("status", "--json", expect=None).stdout)

    def cycle(self, now):
        """`run --once --now`, within this process. A time without a zone is UTC. Returns the work left."""
        with standalone_worker(load(self.path), pd.Timestamp(now).timestamp()) as worker:
            return worker.undone()

    @contextmanager
    def stored(self, series_id="demand"):
        """The state and one series' row in it."""
        with closing(database.connect(self.state_dir)) as db:
            yield db, series.named(db, series_id)

    def series(self, series_id="demand"):
        with self.stored(series_id) as (_, row):
            return row

    def issues(self, series_id="demand"):
        with self.stored(series_id) as (db, row):
            return issues.between(db, row, -(10**6), 10**6)

    @property
    def log(self):
        return self.log_path.read_text()

    def start(self, **environment):
        with self.log_path.open("a") as log:
            command = [*COMMAND, "run", "--config", self.path]
            return subprocess.Popen(command, stderr=log, env=os.environ | environment)

    @contextmanager
    def daemon(self, **environment):
        """The real daemon process, from the end of its first cycle. It must stop cleanly on SIGTERM."""
        self.log_path.write_text("")
        process = self.start(**environment)
        try:
            eventually(lambda: process.poll() is not None or "Cycle of" in self.log)
            assert process.poll() is None, self.log
            yield process
            process.send_signal(signal.SIGTERM)
            assert process.wait(10) == 0, self.log
        finally:
            process.kill()
            process.wait()
