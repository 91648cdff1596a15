"""Whole processes, in wall time."""

import compileall
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from benchmarks.speed.measuring import Row, in_turns

import nilometer
import nilometerd
from tests.support.daemon import COMMAND, Site, today

ETS_SCRIPT = """
import sys
import pandas as pd
from statsforecast.models import AutoETS
values = pd.read_csv(sys.argv[1])["value"].to_numpy()[-1095:]
print(AutoETS(season_length=7).forecast(values, h=7, level=[80, 95]))
"""


# pip gives an installed package its bytecode, as it gave the peers theirs. A checkout may have none.
for package in (nilometer, nilometerd):
    compileall.compile_dir(Path(package.__file__).parent, quiet=2)


def process(*command, **environment):
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def save(values, folder):
    dates = pd.date_range(end=pd.Timestamp(today()) - pd.Timedelta(days=1), periods=len(values), name="date")
    pd.Series(values, dates, name="value").to_csv(path := Path(folder, f"{len(values)}.csv"))
    return path


def startup(series):
    with TemporaryDirectory() as folder:
        path = save(series[0][-1095:], folder)
        site = Site(
            Path(folder),
            series=[{"name": f"zone {n}", "file": path.name, "period": "day"} for n in range(10)],
        )
        site.command("run", "--once")
        numpy, status = (
            process(sys.executable, "-c", "import numpy"),
            process(*COMMAND, "status", "--config", site.path),
        )
        help_s, status_s, numpy_s = in_turns([process(*COMMAND, "--help"), status, numpy], 9)
        yield Row("`nilometer --help`", help_s, "`import numpy`", numpy_s)
        yield Row("`status`, daemon stopped", status_s, "`import numpy`", numpy_s)
        with site.daemon():
            status_s, numpy_s = in_turns([status, numpy], 9)
        yield Row("`status`, daemon running", status_s, "`import numpy`", numpy_s)


def forecast_file(series):
    with TemporaryDirectory() as folder:
        for values in (series[0][-1095:], series[0]):
            path = save(values, folder)
            ours, theirs = in_turns(
                [process(*COMMAND, "forecast", path), process(sys.executable, "-c", ETS_SCRIPT, path)], 5
            )
            yield Row(
                f"`forecast FILE`, {len(values):,} days", ours, "An AutoETS script on the last 1,095", theirs
            )


def first_run(series):
    with TemporaryDirectory() as folder:
        path, caches = save(series[0][-1095:], folder), (f"{folder}/cache{n}" for n in range(9))
        (cold_s,) = in_turns([lambda: process(*COMMAND, "forecast", path, NUMBA_CACHE_DIR=next(caches))()], 1)
        yield Row("The first `forecast` after an install, compiling included", cold_s)
