"""What it costs to check a fleet's old readings for changes, beside reading them again.

python -m benchmarks.audit [SERIES DAYS READINGS_A_DAY]
"""

import sys
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nilometer.periods import DAY_S
from nilometerd.config import load
from nilometerd.connectors.influx import Influx
from nilometerd.ingest import SeriesReader
from nilometerd.ingest.summaries import fingerprints
from tests.support.daemon import FLOW, Site
from tests.support.influx import InfluxServer

NOW = pd.Timestamp("2024-05-10")


def main(series: int = 20, days: int = 1825, readings_a_day: int = 96) -> None:
    first_s, now_s = int((NOW - timedelta(days)).timestamp()), int(NOW.timestamp())
    times_s = range(first_s, now_s, DAY_S // readings_a_day)
    values = np.random.default_rng(0).normal(10, 1, len(times_s)).round(2).tolist()
    with TemporaryDirectory() as folder, InfluxServer(Path(folder) / "influxd") as server:
        database = server.create_database("water")
        for zone in range(series):
            database.write(f"flow,zone={zone} m3={v} {t}" for v, t in zip(values, times_s, strict=True))
        config = load(Site(Path(folder), database.settings, [FLOW | {"group_by": ["zone"]}]).path)
        with Influx(config.influxdb) as influx:
            reader = SeriesReader(config, config.series[0], influx)
            ids = [f"demand/{zone}" for zone in range(series)]
            for name, work in {
                "Reading whole": lambda: list(reader.read(now_s, first_s // DAY_S)),
                "Taking fingerprints": lambda: fingerprints(reader, ids, [(first_s, now_s)] * 2),
            }.items():
                work()
                wall_s, cpu_s = time.perf_counter(), time.process_time()
                assert len(work()) == series
                wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
                print(
                    f"{name}: {1000 * wall_s / series:.1f} ms a series, {1000 * cpu_s / series:.1f} in the daemon"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
