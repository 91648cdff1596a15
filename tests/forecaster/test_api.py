import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import nilometer
from nilometer.blas_threads import one_thread
from tests.support import daemon
from tests.support.daemon import daily
from tests.support.waters import snow_river

READINGS = daily("2024-05-09", 300)


def test_the_documented_example_runs(capsys):
    page = Path(__file__).parents[2].joinpath("docs", "python.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert 5 < float(re.search(r"Mean error: (\S+)", capsys.readouterr().out)[1]) < 9


def test_it_gives_the_numbers_of_the_command(tmp_path):
    table = pd.DataFrame({"value": READINGS, "heat": daily("2024-05-16", 307, seed=1)})
    table.to_csv(tmp_path / "demand.csv", index_label="date")
    printed = daemon.nilometer(
        "forecast", tmp_path / "demand.csv", "--country", "IT", "--covariates", "heat"
    ).stdout
    expected = pd.read_csv(io.StringIO(printed), index_col="date")
    outlook = nilometer.forecast(READINGS, country="it", covariates=table[["heat"]])
    assert outlook.index.strftime("%F").tolist() == expected.index.tolist()
    np.testing.assert_allclose(outlook[expected.columns], expected, rtol=1e-9)


@pytest.mark.parametrize(
    "respell",
    [
        lambda s: s[::-1],
        lambda s: s.to_frame(),
        lambda s: s.to_period(),
        lambda s: s.tz_localize("America/Toronto"),
        lambda s: s.set_axis(s.index.strftime("%F")),
        lambda s: s.set_axis(s.index.date),
        lambda s: s.astype("Float64"),
    ],
)
def test_any_spelling_of_a_dated_series_gives_the_same(respell):
    pd.testing.assert_frame_equal(nilometer.forecast(respell(READINGS)), nilometer.forecast(READINGS))


def test_month_starts_and_ends_and_an_array_give_the_same():
    values = READINGS.to_numpy()[:100]
    starts, ends = (pd.Series(values, pd.date_range("2010-01-01", periods=100, freq=f)) for f in ("MS", "ME"))
    expected = nilometer.forecast(starts)
    assert expected.index[0] == pd.Timestamp("2018-05-01")
    pd.testing.assert_frame_equal(nilometer.forecast(ends), expected)
    pd.testing.assert_frame_equal(nilometer.forecast(values, period="month", start="2010-01"), expected)
    assert nilometer.forecast(values, period="month").index.tolist() == [100, 101, 102]


@pytest.mark.parametrize("reading", ["total", "rate", "counter"])
def test_months_from_days_are_those_of_the_command(tmp_path, reading):
    table = snow_river("2015-10-12", "2024-03-20").assign(heat=daily("2024-03-20", 4000))
    table["value"] = table["value"].cumsum() if reading == "counter" else table["value"]
    table.to_csv(tmp_path / "river.csv", index_label="date")
    options = "--period", "month", "--reading", reading, "--predictors", "snow", "--covariates", "heat"
    printed = daemon.nilometer("forecast", tmp_path / "river.csv", *options).stdout
    expected = pd.read_csv(io.StringIO(printed), index_col="date")
    inputs = {"predictors": table["snow"], "covariates": table["heat"]}
    outlook = nilometer.forecast(table["value"], period="month", reading=reading, **inputs)
    assert outlook.index[0] == pd.Timestamp("2024-03-01")
    np.testing.assert_allclose(outlook[expected.columns], expected, rtol=1e-8)


def test_a_backtest_sets_each_forecast_beside_its_reading():
    past = nilometer.backtest(READINGS, 3, horizon=2, model="naive")
    assert past["lead"].tolist() == [1, 2] * 3
    np.testing.assert_array_equal(past["reading"], READINGS.reindex(past.index))
    np.testing.assert_array_equal(past["forecast"], READINGS[-4:-1].repeat(2))


@pytest.mark.parametrize(
    ("readings", "options", "words"),
    [
        ([1.0, 2.0], {}, "need period"),
        ([], {"period": "day"}, "at least one value"),
        (["a", "b"], {"period": "day"}, "not all numbers"),
        ([np.nan, np.nan], {"period": "day"}, "no sound reading"),
        ([1.0, 2.0], {"period": "day", "country": "IT"}, "Holidays need dates"),
        (READINGS[::7], {}, "neither a day nor a month apart"),
        (READINGS, {"period": "month"}, "Resample to one value a month"),
        (READINGS, {"period": "month", "reading": "sum"}, "Choose total, rate, counter"),
        (READINGS, {"reading": "counter"}, "A counter needs daily reads"),
        (READINGS[-20:], {"period": "month", "reading": "rate"}, "no whole month"),
        (READINGS, {"period": "month", "reading": "rate", "predictors": [1, 2]}, "need dates"),
        (READINGS, {"predictors": ["a"]}, "predictors are not all numbers"),
        (READINGS, {"country": "XX"}, "No public holidays"),
        (READINGS, {"model": "arima"}, "no model 'arima'"),
        (READINGS, {"horizon": 99}, "1 to 14 days"),
        (READINGS, {"window": -5}, "at least 1"),
    ],
)
def test_unusable_input_is_explained(readings, options, words):
    with pytest.raises(nilometer.NilometerError, match=words):
        nilometer.forecast(readings, **options)


def test_a_call_uses_one_blas_thread_and_leaves_the_setting_as_it_was():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = threads()
        with one_thread:
            nilometer.forecast(np.arange(30.0), period="day", model="naive")
            assert threads() == {1}
        assert threads() == before
