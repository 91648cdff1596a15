"""Time and memory of turning readings into periods, through a real InfluxDB.

    python -m benchmarks.readings [--series 10000]

Times are the reader's CPU seconds, unless marked as waited for. Polls are the best of three. Linux only.
"""

import argparse
import re
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from nilometerd.connectors.influx import Influx
from nilometerd.ingest import SeriesReader
from tests.support.influx import InfluxServer
from tests.support.readings import DAY, HOUR, MINUTE, at, config_for, day, lines, source_for, usage

NOW_S, TODAY = at("2024-01-01T03:00"), day("2024-01-01")


def timed(work, repeats=3):
    """CPU and elapsed seconds to exhaust what `work` yields."""
    runs = []
    for _ in range(repeats):
        began = time.process_time(), time.perf_counter()
        deque(work(), 0)
        runs.append((time.process_time() - began[0], time.perf_counter() - began[1]))
    return np.min(runs, axis=0)


def load(server, name, series, step_s, days, counter=False):
    database = server.create_database(name)
    times_s = np.arange(NOW_S - 3 * HOUR - days * DAY, NOW_S - 2 * HOUR, step_s)
    values = np.cumsum(usage(times_s)) % 2**32 if counter else usage(times_s)
    rows = "\n".join(lines("flow,host=gateway,zone=ZONE", times_s, values))
    for first in range(0, series, 100):
        database.write(
            "\n".join(rows.replace("ZONE", f"z{zone}") for zone in range(first, min(first + 100, series)))
        )
    return database


def poll(database, series, label, reading="total"):
    source = source_for(database, group_by="zone", reading=reading)
    known = {found.series_id: found.digest for found in source.read(NOW_S, TODAY - 3)}
    bare = timed(
        lambda: source.influx.chunks(f"SELECT m3 FROM flow WHERE time >= {(TODAY - 3) * DAY}s GROUP BY zone")
    )
    idle = timed(lambda: source.read(NOW_S, TODAY - 3, known=known))
    changed = timed(lambda: source.read(NOW_S, TODAY - 3))
    print(
        f"{series:,} {label}: bare query {bare[1]:.2f} s and idle poll {idle[1]:.2f} s waited for "
        f"({idle[1] / bare[1]:.2f} times); a changed series adds {1000 * (changed[0] - idle[0]) / series:.3f} ms"
    )


def read_all(config):
    source = SeriesReader(config, config.series[0], Influx(config.influxdb))
    deque(source.read(NOW_S - 9000 * DAY, None), 0)  # Connect, which imports the client.
    cpu_s, _ = timed(lambda: source.read(NOW_S, None), 1)
    return cpu_s, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def whole(database, label, **keys):
    """In a process of its own, whose peak memory is then this read's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        cpu_s, peak_mb = pool.submit(
            read_all, config_for(database, "Europe/Rome", group_by="zone", **keys)
        ).result()
    print(f"{label}: {cpu_s:.1f} s, {peak_mb:.0f} MB at the peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    series = parser.parse_args().series
    with tempfile.TemporaryDirectory() as folder, InfluxServer(Path(folder)) as server:
        for count in (series // 10, series):
            fleet = load(server, f"daily{count}", count, DAY, 1095)
            whole(fleet, f"{count:,} series of 1,095 daily values")
        poll(fleet, series, "daily series")
        for reading in ("total", "counter"):
            hourly = load(server, reading, series // 10, HOUR, 20, reading == "counter")
            poll(hourly, series // 10, f"hourly series, {reading}", reading)
        for years in (1, 10):
            minutes = load(server, f"minutes{years}", 1, MINUTE, 365 * years, counter=True)
            for reading in ("rate", "counter"):
                whole(minutes, f"{years} years of minutes, {reading}", reading=reading)


if __name__ == "__main__":
    main()
