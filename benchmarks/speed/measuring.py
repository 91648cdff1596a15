"""Inputs, timing and the table's rows."""

import statistics
import time
from typing import NamedTuple

import numpy as np
import pandas as pd

LEAST_DAYS = 1095 + 365


class Row(NamedTuple):
    work: str
    ours_s: float
    peer: str = ""
    peer_s: float | None = None

    def __str__(self):
        beside = f"{duration(self.peer_s)} | {self.peer_s / self.ours_s:.2f}" if self.peer_s else " | "
        return f"| {self.work} | {duration(self.ours_s)} | {self.peer} | {beside} |"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def long_series(folder):
    """Each long daily series, longest first. Gaps are interpolated, since the peers take none."""
    found = []
    for path in sorted(folder.rglob("*.csv")):
        table = pd.read_csv(path)
        if {"date", "value"} <= set(table) and len(table) >= LEAST_DAYS:
            values = table["value"].interpolate(limit_direction="both").to_numpy(float)
            if pd.to_datetime(table["date"]).diff().median() == pd.Timedelta(days=1):
                found.append(values)
    if not found:
        raise SystemExit(f"{folder} has no CSV file with date, value and {LEAST_DAYS} days.")
    return sorted(found, key=len, reverse=True)


def slices(series, count, length):
    """Stretches of the series, in turn, from seeded places."""
    rng = np.random.default_rng(0)
    for number in range(count):
        values = series[number % len(series)]
        first = rng.integers(len(values) - length + 1)
        yield values[first : first + length].copy()


def timed(work, *arguments, clock=time.process_time, **options):
    began = clock()
    work(*arguments, **options)
    return clock() - began


def in_turns(works, repeats):
    """Each work's median wall time. They take turns, after one warm-up each."""
    times = [[timed(work, clock=time.perf_counter) for work in works] for _ in range(repeats + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]
