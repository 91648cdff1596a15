"""A snow-fed river that is read daily and forecast by month."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nilometer
from nilometer.columns import COLUMNS
from nilometerd.state import checkpoints, versions
from tests.support import daemon
from tests.support.daemon import FLOW, Site, lines
from tests.support.waters import snow_river

RIVER = snow_river("2008-10-01", "2024-09-30")
PLAIN = FLOW | {"period": "month", "reading": "rate"}
SERIES = PLAIN | {"predictors": {"snow": {"measurement": "snow"}}}
OPTIONS = ["--value", "value", "--period", "month", "--reading", "rate", "--predictors", "snow"]


def write(database, table):
    database.write(lines(table["value"]) + lines(table["snow"], "snow", "snow"))


def site_with(folder, database, table, series=SERIES):
    write(database, table)
    return Site(folder, database.settings, [series])


def stored(site):
    with site.stored() as (db, row):
        return checkpoints.load(db, row, 0)


def command(name, table, folder, *more):
    table.to_csv(folder / "river.csv", index_label="date")
    out = folder / "out.csv"
    done = daemon.nilometer(
        name, folder / "river.csv", *OPTIONS, *more, *["--out", out] * (name == "backtest")
    )
    return pd.read_csv(out if name == "backtest" else io.StringIO(done.stdout))[list(COLUMNS)].to_numpy()


def test_the_daemon_fed_month_by_month_equals_the_backtest_and_python(tmp_path, database):
    site = site_with(tmp_path, database, RIVER[:"2023-09"])
    for month in pd.period_range("2023-10", "2024-09", freq="M"):
        assert site.cycle(month.start_time + pd.Timedelta(hours=3)) == []
        assert site.series().status in ("ok", "unusual"), site.series().detail
        write(database, RIVER.loc[str(month)])
    live = [issue.numbers(lead) for issue in site.issues() for lead in range(3)]
    np.testing.assert_allclose(
        live, command("backtest", RIVER, tmp_path, "--last", 12, "--horizon", 3), rtol=1e-8
    )
    past = nilometer.backtest(
        RIVER["value"], 12, 3, period="month", reading="rate", predictors=RIVER[["snow"]]
    )
    np.testing.assert_allclose(live, past[list(COLUMNS)], rtol=1e-8)


def test_a_rehearsed_forecast_sees_nothing_later(tmp_path):
    known = command("forecast", RIVER[:"2024-02"], tmp_path)
    np.testing.assert_array_equal(command("forecast", RIVER, tmp_path, "--now", "2024-03-20"), known)
    snow_goes_on = RIVER.assign(value=RIVER["value"][:"2024-02"])
    np.testing.assert_array_equal(command("forecast", snow_goes_on, tmp_path), known)


def test_days_and_predictors_outlive_the_source(tmp_path, database):
    site = site_with(tmp_path, database, RIVER[:"2024-02"])
    site.cycle("2024-03-01 03:00")
    before = stored(site).history.window
    for measurement in ("flow", "snow"):
        database.query(f"DROP MEASUREMENT {measurement}")
    write(database, RIVER["2024-02-25":"2024-03"])
    database.query(f"ALTER RETENTION POLICY autogen ON {database.name} DURATION 5w SHARD DURATION 1w")
    site.cycle("2024-04-01 03:00")
    after = stored(site).history.window
    assert not np.isnan(after.finer).any()
    np.testing.assert_array_equal(after.finer[:-1], before.finer)
    np.testing.assert_array_equal(after.predictors[:-1], before.predictors)
    assert after.predictors[-1, 0] == RIVER["snow"]["2024-03-31"]


@pytest.mark.parametrize("column", ["value", "snow"])
def test_a_correction_that_leaves_the_months_value_alone_is_followed(tmp_path, database, column):
    site = site_with(tmp_path, database, RIVER[:"2024-03"], SERIES | {"reading": "total"})
    site.cycle("2024-04-01 03:00")
    before, swapped = stored(site).history.window, RIVER.loc["2024-03"].copy()
    swapped[column] = swapped[column].to_numpy()[::-1]
    write(database, swapped)
    for hour in (4, 5):
        site.cycle(f"2024-04-01 {hour}:00")
    np.testing.assert_array_equal(stored(site).history.window.values, before.values)
    first, second = site.issues()
    assert second.reason == "readings"
    assert second.leads["forecast"] != first.leads["forecast"]


def test_a_window_stored_without_days_gets_them_all(tmp_path, database):
    site = site_with(tmp_path, database, RIVER[:"2024-03"], PLAIN)
    site.cycle("2024-03-01 03:00")
    state = stored(site)
    bare = replace(state.history, window=replace(state.history.window, finer=np.empty((0, 0))))
    with site.stored() as (db, _), db:
        checkpoints.save(db, state, replace(state, history=bare), 0)
    assert stored(site).history.window.finer.size == 0
    assert site.cycle("2024-04-01 03:00") == []
    np.testing.assert_array_equal(stored(site).history.window.finer[:-1], state.history.window.finer)
    assert site.series().summary.origin == state.step.origin + 1


def test_each_edit_of_the_predictors_retunes_and_keeps_the_history(tmp_path, database):
    site = site_with(tmp_path, database, RIVER[:"2024-03"], PLAIN)
    averaged = PLAIN | {"predictors": {"snow": {"measurement": "snow", "aggregate": "mean"}}}
    newest = []
    for hour, series in enumerate([PLAIN, SERIES, SERIES, averaged, PLAIN], 3):
        site.configure(series=[series])
        assert site.cycle(f"2024-04-01 {hour}:00") == []
        newest.append(stored(site).history.window.predictors[-1:].ravel().tolist())
    march = RIVER["snow"].loc["2024-03"]
    assert newest == [[], [march.iloc[-1]], [march.iloc[-1]], [pytest.approx(march.mean())], []]
    with site.stored() as (db, row):
        assert len(versions.of(db, row)) == 4
    assert ["from_predictors" in issue.leads for issue in site.issues()] == [False, True, True, False]


@pytest.mark.parametrize(
    ("snow_until", "now", "dead"),
    [("2024", "2024-09-01", False), ("2024-01-20", "2024-02-01", True), ("2022", "2024-09-01", True)],
)
def test_a_dead_feed_is_named_but_summer_is_not(tmp_path, database, snow_until, now, dead):
    site = site_with(tmp_path, database, RIVER.assign(snow=RIVER["snow"][:snow_until]))
    site.cycle(f"{now} 03:00")
    assert site.series().summary.model == "auto"
    assert ("Forecast without snow" in site.series().detail) == dead
    assert (site.series().status == "ok") != dead
    assert ("snow has no value for the last month" in site.command("check", "--now", now).stdout) == dead


def test_daily_zones_that_share_an_hourly_gauge_equal_their_backtests(tmp_path, database):
    hours = pd.date_range("2023-06-01", "2024-05-10", freq="h")
    gauge = pd.Series(50 * np.exp(np.random.default_rng(0).normal(0, 0.02, len(hours)).cumsum()), hours)
    downstream = gauge.resample("D").mean().shift(1)[:"2024-05-09"]
    database.write(lines(gauge, "gauge", "level"))
    database.write(lines(downstream, "flow,zone=a") + lines(2 * downstream, "flow,zone=b"))
    series = FLOW | {"group_by": "zone", "horizon": 1, "predictors": {"level": {"measurement": "gauge"}}}
    site = Site(tmp_path, database.settings, [series])
    for now in pd.date_range("2024-05-05 15:00", periods=5):
        assert site.cycle(now) == []
    out = tmp_path / "out.csv"
    site.command("backtest", "demand/b", "--now", "2024-05-10", "--last", 5, "--out", out)
    issues = site.issues("demand/b")
    np.testing.assert_allclose([one.numbers(0) for one in issues], pd.read_csv(out)[list(COLUMNS)], rtol=1e-8)
    assert all(one.leads["from_predictors"] != [0] for one in issues)
