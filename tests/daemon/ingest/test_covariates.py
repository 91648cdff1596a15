import numpy as np
import pytest

from tests.support.readings import DAY, HOUR, at, dated, day, every, lines, source_for

DAYS = every(DAY, "2024-01-01", "2024-04-01")
SPLIT = {"measurement": "weather", "field": "rain", "aggregate": "sum", "where": {"kind": "observed"}}
SPLIT["forecast"] = {"where": {"kind": "forecast"}}


def weather(database, kind, start, stop, value, step_s=HOUR):
    times = every(step_s, start, stop)
    database.write(lines(f"weather,kind={kind}", times, np.full(len(times), value), "rain"))


def column(found, number=0):
    return dated(found.window.start, found.window.covariates[:, number], found.window.period)


def read_one(database, now, covariate, first=None, **keys):
    database.write(lines("flow", DAYS, np.ones(len(DAYS))))
    (found,) = source_for(database, covariates={"rain": covariate}, **keys).read(at(now), first)
    return found


def test_observations_serve_ended_days_and_forecasts_the_others(database):
    weather(database, "observed", "2024-01-01", "2024-03-01", 1)
    weather(database, "forecast", "2024-01-01", "2024-02-13T12", 2)
    found = read_one(database, "2024-02-10T15:00", SPLIT, day("2024-02-08"))
    assert column(found) == {
        "2024-02-08": 24,
        "2024-02-09": 24,
        "2024-02-10": 48,
        "2024-02-11": 48,
        "2024-02-12": 48,
    }
    assert found.window.covariates.shape == (2 + 1 + 7, 1)


def test_a_daily_observation_of_the_day_in_progress_is_unseen(database):
    weather(database, "observed", "2024-01-01", "2024-03-01", 1, DAY)
    assert list(column(read_one(database, "2024-02-10T15:00", SPLIT)))[-1] == "2024-02-09"


def test_the_forecast_stands_in_for_an_observation_that_is_late(database):
    weather(database, "observed", "2024-01-01", "2024-02-09T12", 1)
    weather(database, "forecast", "2024-02-01", "2024-02-11", 2)
    found = column(read_one(database, "2024-02-10T03:00", SPLIT, day("2024-02-08")))
    assert list(found.values()) == [24, 48, 48]


def test_one_source_may_hold_the_past_and_the_future(database):
    weather(database, "any", "2024-01-01", "2024-03-01", 3)
    found = read_one(database, "2024-02-10T03:00", {"measurement": "weather", "aggregate": "max"}, horizon=2)
    assert list(column(found).items())[-1] == ("2024-02-12", 3)


def test_observed_and_forecast_under_one_name_are_not_added(database):
    weather(database, "observed", "2024-01-01", "2024-03-01", 1)
    weather(database, "forecast", "2024-01-01", "2024-03-01", 2)
    found = read_one(database, "2024-02-10", {"measurement": "weather", "aggregate": "sum"})
    assert column(found) == {}
    assert "'kind=forecast', 'kind=observed'" in found.notes[0]
    assert found.problem is None


@pytest.mark.parametrize("until", ["2024-03-06", "2024-03-30"])
def test_some_days_of_rain_are_not_a_months(database, until):
    weather(database, "observed", "2024-01-01", "2024-03-01", 1, DAY)
    weather(database, "forecast", "2024-03-01", until, 1, DAY)
    assert column(read_one(database, "2024-03-01T06:00", SPLIT, period="month")) == {
        "2024-01-01": 31,
        "2024-02-01": 29,
    }


@pytest.mark.parametrize(
    "covariate", [SPLIT, {"file": "gone.csv"}, {"measurement": "sky", "database": "absent"}]
)
def test_a_dead_feed_stops_nothing(database, covariate):
    found = read_one(database, "2024-02-10", covariate)
    assert (column(found), len(found.window.values)) == ({}, 40)


def test_new_weather_changes_the_digest(database):
    before = read_one(database, "2024-02-10", SPLIT).digest
    weather(database, "forecast", "2024-02-10", "2024-02-11", 2)
    assert read_one(database, "2024-02-10", SPLIT).digest != before


def test_each_zone_may_have_its_own_weather(database):
    for zone in (1, 2):
        database.write(
            lines(f"flow,zone={zone}", DAYS, np.ones(91))
            + lines(f"flow,zone={zone}", DAYS, np.full(91, zone), "temp")
        )
        database.write(lines(f"sky,zone={zone}", DAYS, np.full(91, 10 * zone), "rain"))
    covariates = {"temp": {}, "rain": {"measurement": "sky", "group_by": "zone"}}
    found = source_for(database, group_by="zone", covariates=covariates).read(
        at("2024-02-10"), day("2024-02-09")
    )
    assert [one.window.covariates[-1].tolist() for one in found] == [[1, 10], [2, 20]]


def test_observations_outlive_a_forecast_that_cannot_be_read(database):
    weather(database, "observed", "2024-01-01", "2024-03-01", 1)
    found = read_one(database, "2024-02-10", SPLIT | {"forecast": {"database": "absent"}}, day("2024-02-09"))
    assert column(found) == {"2024-02-09": 24}
    assert "absent" in found.notes[0]
