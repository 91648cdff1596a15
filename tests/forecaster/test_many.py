"""The Python functions on many series and on finer readings, with totals and chances."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import nilometer
from nilometer.engine import fresh
from nilometerd.cli import group
from tests.support.daemon import Site, daily

WIDE = pd.DataFrame({name: daily("2024-05-09", 90, seed=seed) for seed, name in enumerate("nse")})
LONG = WIDE.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")


def of(table, name):
    return table[table["unique_id"] == name].drop(columns="unique_id").set_index("ds").rename_axis("date")


@pytest.mark.parametrize("function", [nilometer.forecast, nilometer.backtest])
def test_each_of_many_gets_what_it_would_alone(function):
    ragged = LONG[:-5].sample(frac=1, random_state=0)
    for table, east in ((WIDE, WIDE["e"]), (ragged, WIDE["e"][:-5])):
        found = function(table, 3, capacity={"n": 500})
        pd.testing.assert_frame_equal(of(found, "n"), function(WIDE["n"], 3, capacity=500))
        np.testing.assert_array_equal(of(found, "e")["forecast"], function(east, 3)["forecast"])
        assert of(found, "e")["capacity_chance"].isna().all()


@pytest.mark.parametrize("function", [nilometer.forecast, nilometer.backtest])
def test_one_bad_series_does_not_stop_the_rest(function):
    with pytest.warns(nilometer.ReadingsWarning, match="dead|text") as caught:
        found = function(WIDE.assign(dead=np.nan, text="off"), 3, model="naive")
    assert list(found["unique_id"].unique()) == list("nse")
    assert set(found.attrs["failed"]) == {"dead", "text"}
    assert {one.filename for one in caught} == {__file__}


def test_covariates_are_shared_or_each_series_own():
    heat = daily("2024-05-16", 97, seed=9)
    own = pd.concat(
        pd.DataFrame({"unique_id": name, "ds": heat.index, "heat": heat.to_numpy()}) for name in WIDE
    )
    alone = nilometer.forecast(WIDE["s"], covariates=heat)
    for covariates in (heat, own):
        pd.testing.assert_frame_equal(of(nilometer.forecast(LONG, covariates=covariates), "s"), alone)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (LONG.drop(columns="y"), {}, "Add y"),
        (WIDE.reset_index(), {}, "Make it the index"),
        (WIDE.set_axis(list("aab"), axis=1), {}, "called 'a'"),
        (WIDE * np.nan, {}, "no sound reading"),
        (WIDE, {"model": "arima"}, "no model"),
        (WIDE, {"capacity": {"north": 1}}, "no series 'north'"),
        (LONG, {"covariates": LONG}, "to be forecast"),
    ],
)
def test_a_table_that_cannot_be_used_is_explained(table, options, words):
    with pytest.raises(nilometer.NilometerError, match=words):
        nilometer.forecast(table, **options)


def test_totals_and_chances_are_the_daemons(tmp_path):
    WIDE["n"].to_csv(tmp_path / "n.csv", index_label="date")
    limits = {"capacity": float(WIDE["n"].quantile(0.9)), "minimum": float(WIDE["n"].quantile(0.05))}
    site = Site(
        tmp_path,
        series=[{"name": "n", "file": "n.csv", "period": "day"} | limits],
    )
    site.cycle("2024-05-10 03:00")
    issue, found = site.issues("n")[-1], nilometer.forecast(WIDE["n"], **limits)
    for name in ("total", "total_upper_95", "capacity_chance_ever", "minimum_chance_ever"):
        assert found[name].iloc[-1] == pytest.approx(issue.overall[name])
    assert found["capacity_chance"].tolist() == issue.leads["capacity_chance"]
    assert 0 < issue.overall["capacity_chance_ever"] < 1


@pytest.mark.parametrize(("reading", "period"), [("total", "month"), ("counter", "month"), ("rate", "day")])
def test_finer_readings_give_the_numbers_of_the_command(tmp_path, reading, period):
    hours = pd.date_range("2024-01-01", "2024-04-20 14:00", freq="h", tz="Europe/Rome")
    rng = np.random.default_rng(3)
    flow = 50 + 20 * np.sin(hours.hour / 4) + rng.normal(0, 0.3, len(hours)).cumsum()
    table = pd.DataFrame({"value": flow, "heat": rng.normal(20, 3, len(hours))}, hours)
    table["value"] = table["value"].cumsum() if reading == "counter" else table["value"]
    table.to_csv(tmp_path / "flow.csv", index_label="time")
    options = ["--reading", reading, "--period", period, "--timezone", "Europe/Rome", "--covariates", "heat"]
    printed = CliRunner().invoke(group, ["forecast", str(tmp_path / "flow.csv"), *options]).stdout
    expected = pd.read_csv(io.StringIO(printed), index_col="date")
    found = nilometer.forecast(table["value"], reading=reading, period=period, covariates=table["heat"])
    assert found.index.strftime("%F").tolist() == expected.index.tolist()
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-8)


@pytest.mark.parametrize("kind", [str, "category", object, "string"])
def test_a_long_table_gives_the_same_in_any_order_and_in_batches_of_any_size(kind, monkeypatch):
    expected = nilometer.forecast(WIDE, model="naive")
    monkeypatch.setattr(fresh, "SERIES_AT_ONCE", 2)
    for table in (LONG, LONG.sort_values("ds", kind="stable"), LONG.astype({"ds": str})):
        found = nilometer.forecast(table.astype({"unique_id": kind}), model="naive")
        pd.testing.assert_frame_equal(found, expected)


def test_holidays_from_an_iterator_reach_every_series():
    holidays = pd.date_range("2024-02-15", "2024-05-12", freq="17D")
    found = nilometer.forecast(WIDE, holidays=iter(holidays))
    pd.testing.assert_frame_equal(found, nilometer.forecast(WIDE, holidays=holidays))


def test_totals_have_the_digits_of_the_forecasts():
    readings = pd.Series(
        np.random.default_rng(0).uniform(500, 600, 60), pd.date_range("2024-01-01", periods=60)
    )
    amounts = nilometer.forecast(readings).filter(regex="^(forecast|total)")
    assert amounts.shape[1] == 6
    assert amounts.equals(amounts.round(5)) and not amounts.equals(amounts.round(4))
