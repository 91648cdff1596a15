"""Real readings, the real InfluxDB and the real daemon process."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from nilometer.columns import COLUMNS
from nilometerd.state import versions
from tests.support.daemon import FLOW, Site, eventually, lines, nilometer, today
from tests.support.own_server import also_on
from tests.support.running import once

DATA = files("nilometerd") / "demo" / "data"
DISTRICTS = pd.read_csv(DATA / "districts.csv", index_col="date", parse_dates=True)
RIVER = pd.read_csv(DATA / "delaware.csv", index_col="date", parse_dates=True)["value"]
DISTRICT = DISTRICTS.iloc[:, 4].rename("value")


def ending_now(readings, period):
    """The readings moved in time, so that the last is for the period that has just ended."""
    now = pd.Period(today(), period[0].upper())
    return pd.Series(readings.to_numpy(), pd.period_range(end=now - 1, periods=len(readings)).to_timestamp())


def revision(database, number):
    return database.query(f"SELECT * FROM forecast WHERE revision = '{number}'")


@also_on("2.7", "3.10")
@pytest.mark.parametrize(
    ("period", "readings", "horizon"), [("day", DISTRICT, 7), ("month", RIVER[-360:], 3)]
)
def test_a_new_reading_becomes_a_forecast_with_no_manual_step(tmp_path, database, period, readings, horizon):
    readings = ending_now(readings, period)
    database.write(lines(readings[:-1]))
    site = Site(tmp_path, database.settings, [FLOW | {"period": period}], poll_every="1s", settle="0s")
    with site.daemon():
        blind = eventually(lambda: revision(database, 0))
        database.write(lines(readings[-1:]))
        eventually(lambda: revision(database, 1))
        eventually(lambda: database.query("SELECT * FROM forecast_status WHERE status = 'ok'"))
    points = revision(database, 1)  # Only now, since a query can see part of a write that spans shards.
    assert [point["data_age"] for point in (blind[0], points[0])] == [1, 0]
    assert [point["lead"] for point in points] == [str(lead + 1) for lead in range(horizon)]
    assert points[0]["time"] == pd.Period(today(), period[0].upper()).start_time.timestamp()
    for point in points:
        assert (
            0
            <= point["lower_95"]
            < point["lower_80"]
            < point["forecast"]
            < point["upper_80"]
            < point["upper_95"]
        )
        assert readings.min() < point["forecast"] < readings.max()
        assert (point["series_id"], point["model"]) == ("demand", "auto")
    assert database.query("SELECT * FROM forecast_daemon")


@pytest.mark.parametrize("running", [True, False], ids=["through_the_daemon", "by_itself"])
def test_retrain_rereads_everything_and_reissues(tmp_path, database, running):
    readings = ending_now(DISTRICT, "day")
    database.write(lines(readings[-150:]))
    site = Site(tmp_path, database.settings)

    def retrain():
        eventually(lambda: revision(database, 0))
        database.write(lines(readings))
        site.command("retrain", "--wait")

    if running:
        with site.daemon():
            retrain()
    else:
        site.command("run", "--once")
        retrain()
    assert site.issues()[-1].reason == "operator"
    assert len(revision(database, site.issues()[-1].revision)) == 7
    with site.stored() as (db, row):
        second, first = versions.of(db, row)
    assert (first.trigger, second.trigger) == ("first", "operator")
    assert second.readings > 700 > 150 >= first.readings


def backtest(tmp_path, table, last, *options):
    table.to_csv(tmp_path / "series.csv", index_label="date")
    nilometer("backtest", tmp_path / "series.csv", "--last", last, "--out", tmp_path / "out.csv", *options)
    return pd.read_csv(tmp_path / "out.csv", parse_dates=["date"]).set_index(["date", "lead"])[list(COLUMNS)]


def written(database, zone):
    table = pd.DataFrame(database.query("SELECT * FROM forecast"))
    assert set(table["revision"]) == {"0"}
    table["date"] = pd.to_datetime(table["time"], unit="s", utc=True).dt.tz_convert(zone).dt.tz_localize(None)
    return table.astype({"lead": int}).set_index(["date", "lead"])[list(COLUMNS)].sort_index()


@pytest.mark.parametrize("days", [1, 60])
def test_the_daemon_issues_what_the_backtest_says(tmp_path, database, days):
    table = pd.concat([DISTRICT, DISTRICTS[["temp_c", "rain_mm"]]], axis=1)
    table.iloc[-20, 0] = np.nan
    database.write(lines(table["value"][:-days]))
    for name in ("temp_c", "rain_mm"):
        database.write(lines(table[name], "weather", name))
    covariates = {name: {"measurement": "weather"} for name in ("temp_c", "rain_mm")}
    settings = database.settings | {"output_database": database.name}
    site = Site(tmp_path, settings, [FLOW | {"covariates": covariates}], timezone="Europe/Rome", country="IT")
    for day in table.index[-days:]:
        # No rehearsal, which would not see the coming days' weather as the backtest does.
        assert once(site, f"{day:%F} 04:00") == []
        database.write(lines(table["value"][day:day]))
    options = ("--horizon", 7, "--country", "IT", "--covariates", "temp_c,rain_mm")
    expected, issued = (
        backtest(tmp_path, table, days, *options).sort_index(),
        written(database, "Europe/Rome"),
    )
    assert issued.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(issued, expected, rtol=1e-9)
    with site.stored() as (db, row):
        assert len(versions.of(db, row)) >= (2 if days == 60 else 1)


def test_the_daemon_issues_what_a_monthly_backtest_says(tmp_path, database):
    readings = RIVER[-240:]
    database.write(lines(readings))
    site = Site(
        tmp_path, database.settings | {"output_database": database.name}, [FLOW | {"period": "month"}]
    )
    for month in readings.index[-27:]:
        assert site.cycle(f"{month:%F} 00:30") == []
    expected = backtest(tmp_path, readings, 27, "--horizon", 3).sort_index()
    np.testing.assert_allclose(written(database, "UTC"), expected, rtol=1e-9)


def test_a_restart_neither_retunes_nor_reissues(tmp_path, database):
    database.write(lines(ending_now(DISTRICT, "day")))
    site = Site(tmp_path, database.settings)
    assert "issued 1, retuned 1" in site.command("run", "--once").stderr
    before = database.query("SELECT * FROM forecast")
    assert "nothing was due" in site.command("run", "--once").stderr
    assert database.query("SELECT * FROM forecast") == before


def test_a_file_needs_no_influxdb(tmp_path):
    ending_now(RIVER, "month").to_csv(tmp_path / "inflow.csv", header=["value"], index_label="date")
    site = Site(tmp_path, series=[{"name": "inflow", "file": "inflow.csv", "period": "month"}])
    site.command("run", "--once")
    printed = nilometer("forecast", tmp_path / "inflow.csv").stdout.splitlines()
    assert printed[0] == "date,lead,forecast,lower_80,upper_80,lower_95,upper_95"
    assert [float(row.split(",")[2]) for row in printed[1:]] == site.issues("inflow")[0].leads["forecast"]
