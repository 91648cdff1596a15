"""Each feature on a small and a large made-up input: as a whole process in wall time, and as a call in CPU time.

It prints a table of its own.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from benchmarks.speed.commands import process
from benchmarks.speed.measuring import duration, timed

import nilometer
from tests.support.daemon import COMMAND, FLOW, Site, daily, lines, today
from tests.support.hours import flows
from tests.support.influx import InfluxServer
from tests.support.waters import gardens, snow_river

ZONE, END = "Europe/Rome", "2024-06-30"
SIZES = {
    "small": {"hourly_days": 60, "years": 5, "zones": 3},
    "large": {"hourly_days": 730, "years": 30, "zones": 100},
}


def on_files(folder, hourly_days, years, zones):
    """What is timed: its name, the command's arguments and the call, if there is one."""
    quarters = flows(f"{END}T21:45Z", hourly_days, ZONE).rename("value")
    river = snow_river(f"{2024 - years}-01-01", "2024-02-29")
    demand = daily(END, 365 * years)
    wide = pd.DataFrame({f"zone {seed}": daily(END, 1095, seed) for seed in range(zones)})
    for name, table in {"quarters": quarters, "river": river, "demand": demand, "wide": wide}.items():
        table.to_csv(folder / f"{name}.csv", index_label="date")
    fairs = [f"{year}-07-02" for year in range(2025 - years, 2025)]
    fine = f"{folder}/quarters.csv --reading rate --timezone {ZONE}"
    months, monthly = f"{folder}/river.csv --value value --reading rate --period month", {"period": "month"}
    forecast, backtest = (partial(one, reading="rate") for one in (nilometer.forecast, nilometer.backtest))
    out = folder / "out"
    return [
        (
            "Hours from quarter-hours",
            f"forecast {fine} --period hour",
            partial(forecast, quarters, period="hour"),
        ),
        (
            "A backtest of 672 hours, `--every 24`",
            f"backtest {fine} --period hour --last 672 --horizon 48 --every 24 --out {out}.csv",
            partial(backtest, quarters, 672, 48, period="hour"),
        ),
        (
            "A backtest of 28 days, `--at 15:00`",
            f"backtest {fine} --last 28 --at 15:00",
            partial(backtest, quarters, 28, at="15:00"),
        ),
        (
            "`backtest --events` of half of the hours",
            f"backtest {fine} --period hour --last {hourly_days * 12} --events {out}.csv",
            None,
        ),
        (
            "Months with a predictor, from days",
            f"forecast {months} --predictors snow",
            partial(forecast, river["value"], predictors=river["snow"], **monthly),
        ),
        (
            "A season's backtest of 24 months",
            f"backtest {months} --season 4-7 --last 24",
            partial(nilometer.season_outlook, river["value"], "4-7", 24, reading="rate", **monthly),
        ),
        (
            "A year's backtest with a named event",
            f"backtest {folder}/demand.csv --event fair={','.join(fairs)}",
            partial(nilometer.backtest, demand, 365, events={"fair": fairs}),
        ),
        ("A table of zones", f"forecast {folder}/wide.csv", partial(nilometer.forecast, wide)),
    ]


def on_a_site(folder, server, zones):
    """Zones with weather and their sum, after a first cycle."""
    database, day = server.create_database(f"zones{zones}"), pd.Timestamp(today())
    dates = pd.date_range(end=day + pd.Timedelta(days=7), periods=1095 + 8)
    values, weather = gardens(len(dates))
    for zone in range(zones):
        database.write(
            lines(
                pd.Series(values * daily(day, len(dates), zone, 1).to_numpy(), dates)[:-8],
                f"flow,zone=z{zone}",
            )
        )
    database.write(lines(pd.Series(weather[:, 0], dates), "weather", "heat"))
    heat = {"heat": {"measurement": "weather", "field": "heat"}}
    site = Site(
        folder, database.settings, [FLOW | {"group_by": "zone", "sum_as": "network", "covariates": heat}]
    )
    site.command("run", "--once")
    config = f"--config {site.path}"
    return [
        ("`forecast` of the zones' sum", f"forecast {config} network", None),
        ("`backtest` of that sum's last 28 days", f"backtest {config} network --last 28", None),
        ("`what-if`", f"what-if {config} demand/z0 --add heat=5", None),
        ("`adjust`", f"adjust {config} demand/z0 --from {day:%F} --percent 5 --reason fair", None),
        ("`export` to a workbook", f"export {config} --out {folder}/plan.xlsx", None),
        ("`report`", f"report {config} --month {day:%Y-%m} --out {folder}/report.html", None),
        (
            "`init`",
            f"init --url {database.url} --database {database.name} --timezone UTC --yes --out {folder}/new.yaml",
            None,
        ),
    ]


def times_s(size):
    """By the work's name, those of the command and of the call."""
    with TemporaryDirectory() as name, InfluxServer(Path(name, "influxdb")) as server:
        works = on_files(Path(name), **size) + on_a_site(Path(name), server, size["zones"])
        return {
            work: [
                timed(process(*COMMAND, *arguments.split()), clock=time.perf_counter),
                call and timed(call),
            ]
            for work, arguments, call in works
        }


def features(_):
    times_s(SIZES["small"])  # It compiles what is needed.
    small, large = map(times_s, SIZES.values())
    yield f"\nSizes: {SIZES}\n\n| Work | Small: command | Call | Large: command | Call |\n|---|---|---|---|---|"
    for work in small:
        yield f"| {work} | {' | '.join(duration(one) if one else '' for one in small[work] + large[work])} |"
