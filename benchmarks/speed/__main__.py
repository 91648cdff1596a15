"""Time Nilometer and its peers side by side, and print the ratios as a Markdown table.

    python -m benchmarks.speed DATA [--only NAME ...]

DATA has the folders demand_daily (`date,value`, some of four years or more), runoff_daily (with `temp_c,rain_mm` too)
and fine/demand_hourly (`time,value`).
"""

import argparse
import os
from pathlib import Path

for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from nilometerd import kernel_cache  # noqa: E402

kernel_cache.prepare()

from benchmarks.speed import commands, features, fleet, hourly, models, python, views  # noqa: E402
from benchmarks.speed.measuring import long_series  # noqa: E402

ROWS = {
    "retune": models.retune,
    "river": models.river_retune,
    "backtest": models.backtest,
    "river-backtest": models.river_backtest,
    "step": models.one_step,
    "window": models.long_window,
    "table": python.many_series,
    "startup": commands.startup,
    "forecast": commands.forecast_file,
    "compile": commands.first_run,
    "cycle": fleet.daily_cycle,
    "cores": fleet.two_cores,
    "dask": fleet.on_dask,
    "scale": fleet.scale,
    "features": features.features,
    "hourly": hourly.hourly_cycle,
    "today": hourly.days_with_hours,
    "status": views.status_of_fleet,
    "api": views.api,
    "planning": views.planning,
}
FOLDERS = {"river-backtest": "runoff_daily"} | dict.fromkeys(
    ("hourly", "today", "planning"), "fine/demand_hourly"
)
"""These rows are given a folder. The others are given the long series of daily demand."""

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))

if __name__ == "__main__":
    arguments = parser.parse_args()
    series = long_series(arguments.data / "demand_daily")
    print("| Work | Nilometer | Beside | That | Its time / ours |\n|---|---|---|---|---|")
    for name in arguments.only:
        for row in ROWS[name](arguments.data / FOLDERS[name] if name in FOLDERS else series):
            print(row, flush=True)
