"""The rules of issue and reissue, through the real InfluxDB."""

import shutil

import pandas as pd
import pytest

from tests.support.daemon import FLOW, Site, daily, lines
from tests.support.running import once

READINGS = daily("2024-05-09")


@pytest.fixture
def site(tmp_path, database):
    database.write(lines(READINGS))
    return Site(tmp_path, database.settings | {"output_database": database.name})


def write(database, day, value):
    database.write(lines(pd.Series([value], pd.to_datetime([day]))))


def forecasts(database):
    """Each point by its time, lead and revision."""
    return {(p["time"], p["lead"], p["revision"]): p for p in database.query("SELECT * FROM forecast")}


def test_an_unchanged_cycle_writes_no_forecast_twice(site, database):
    assert site.cycle("2024-05-10 00:10") == []
    first = forecasts(database)
    assert sorted(lead for _, lead, _ in first) == list("1234567")
    assert min(time for time, _, _ in first) == pd.Timestamp("2024-05-10").timestamp()
    site.cycle("2024-05-10 09:00")
    assert forecasts(database) == first


def test_a_missing_reading_is_awaited_then_done_without_then_taken_in(site, database):
    site.cycle("2024-05-11 01:59")
    assert (site.issues(), site.series().status) == ([], "waiting")
    site.cycle("2024-05-11 02:00")
    assert site.series().status == "late"
    blind = forecasts(database)
    write(database, "2024-05-10", 505)
    site.cycle("2024-05-11 05:00")
    write(database, "2024-05-10", 515)
    site.cycle("2024-05-11 06:00")
    assert [(i.revision, i.data_age, i.of_record) for i in site.issues()] == [
        (0, 1, False),
        (1, 0, True),
        (2, 0, False),
    ]
    assert blind.items() <= forecasts(database).items()
    assert site.series().status == "ok"


def test_a_faulty_reading_does_not_keep_its_correction_off_the_record(site, database):
    site.cycle("2024-05-11 02:00")
    for hour, value in ((3, 9e6), (4, 505)):
        write(database, "2024-05-10", value)
        site.cycle(f"2024-05-11 {hour:02}:00")
    assert [(i.data_age, i.of_record) for i in site.issues()] == [(1, False), (0, True)]
    write(database, "2024-05-11", 450)
    site.cycle("2024-05-12 01:00")
    assert site.series().summary.mae == pytest.approx(abs(site.issues()[1].leads["forecast"][0] - 450))


def test_the_cap_outlives_the_state(site, database):
    for hour in range(1, 12):
        if hour == 7:
            shutil.rmtree(site.state_dir)
        else:
            write(database, "2024-05-09", 490 + hour)
        once(site, f"2024-05-10 {hour:02}:00")
    # The one beyond the cap is the new state's first, which replaces whatever the lost one had said.
    assert [i.reason for i in site.issues()] == ["recovered"] * 5 + ["operator"]


def test_a_forecast_read_back_after_a_lost_state_regains_its_total_and_parts(site, database):
    once(site, "2024-05-10 01:00")
    (before,), written = site.issues(), forecasts(database)
    shutil.rmtree(site.state_dir)
    once(site, "2024-05-10 02:00")
    (after,) = site.issues()
    assert (after.leads, after.overall, after.issued_s) == (before.leads, before.overall, before.issued_s)
    assert after.of_record and forecasts(database) == written


def test_tomorrow_is_known_while_the_days_first_issue_waits(site, database):
    site.cycle("2024-05-10 01:00")
    site.cycle("2024-05-11 00:30")
    (status,) = database.query("SELECT status, next_forecast FROM forecast_status ORDER BY time DESC LIMIT 1")
    assert (status["status"], status["next_forecast"]) == ("waiting", site.issues()[0].leads["forecast"][2])


def test_corrections_cannot_use_up_the_revisions_for_a_late_reading_or_a_set_time(site, database):
    site.configure(series=[FLOW | {"reissue_at": ["15:00"]}])
    for hour in range(3, 9):
        write(database, "2024-05-09", 490 + hour)
        site.cycle(f"2024-05-11 {hour:02}:00")
    assert len(site.issues()) == 3
    write(database, "2024-05-10", 505)
    site.cycle("2024-05-11 10:00")
    write(database, "2024-05-10", 515)
    site.cycle("2024-05-11 11:00")
    site.cycle("2024-05-11 15:00")
    issued = site.issues()
    assert [i.reason for i in issued] == ["first", "readings", "readings", "readings", "timed"]
    assert [i.of_record for i in issued].index(True) == 3


def test_new_weather_reissues_only_at_the_set_time(site, database):
    heat = (daily("2024-05-20", 211, seed=1) - 400) / 5
    database.write(lines(heat, "weather", "temp") + lines(READINGS + 8 * heat))
    covariates = {"temp": {"measurement": "weather", "field": "temp"}}
    site.configure(series=[FLOW | {"reissue_at": ["15:00"], "covariates": covariates}])
    once(site, "2024-05-10 01:00")
    database.write(lines(heat["2024-05-10":] + 5, "weather", "temp"))
    once(site, "2024-05-10 14:59")
    assert len(site.issues()) == 1
    once(site, "2024-05-10 15:00")
    morning, afternoon = site.issues()
    assert afternoon.leads["forecast"][0] > morning.leads["forecast"][0] + 10


def test_a_dead_weather_feed_is_named_in_the_status(site, database):
    database.write(lines(daily("2024-05-01", seed=1), "weather", "temp"))
    site.configure(series=[FLOW | {"covariates": {"temp": {"measurement": "weather", "field": "temp"}}}])
    site.cycle("2024-05-10 01:00")
    assert site.series().status == "no weather"
    assert "without temp" in site.series().detail


def test_issued_at_rises_even_when_the_clock_does_not(site, database):
    site.cycle("2024-05-10 01:00")
    write(database, "2024-05-09", 480)
    site.cycle("2024-05-10 01:00")
    first, second = site.issues()
    assert second.issued_s > first.issued_s
    stored = database.query("SELECT value FROM forecast_reading WHERE time >= '2024-05-09'")
    assert [point["value"] for point in stored] == [READINGS.iloc[-1], 480]


def test_an_excluded_range_is_refitted_without_and_reissued(site):
    site.cycle("2024-05-10 01:00")
    site.configure(series=[FLOW | {"exclude": ["2024-05-08", "2024-05-09"]}])
    site.cycle("2024-05-10 02:00")
    assert [(i.reason, i.data_age) for i in site.issues()] == [("first", 0), ("operator", 2)]


def test_a_new_capacity_is_answered_at_once(site):
    site.cycle("2024-05-10 01:00")
    site.configure(series=[FLOW | {"capacity": 500}])
    site.cycle("2024-05-10 02:00")
    assert site.issues()[-1].overall["capacity_chance_ever"] > 0.5
    assert site.series().status == "at risk"


def test_a_reading_far_outside_its_interval_is_an_event(site, database):
    site.cycle("2024-05-10 01:00")
    write(database, "2024-05-10", 700)
    site.cycle("2024-05-11 01:00")
    site.cycle("2024-05-11 03:00")
    (event,) = database.query("SELECT text FROM forecast_event WHERE kind = 'unusual'")
    assert "10 May 2024, 700.0, is far above" in event["text"]
    assert site.series().status == "unusual"


def test_a_given_time_writes_nothing_beside_the_real_forecasts(site, database):
    site.configure(influxdb=database.settings)
    site.cycle("2024-05-10 01:00")
    assert len(site.issues()) == 1
    assert [row["name"] for row in database.query("SHOW MEASUREMENTS")] == ["flow"]


def test_an_earlier_time_sees_nothing_that_the_state_learned_later(site, database, tmp_path):
    site.cycle("2024-05-10 01:00")
    site.cycle("2024-04-01 01:00")
    assert len(site.issues()) == 1
    fresh = Site(tmp_path / "fresh", database.settings)
    fresh.cycle("2024-04-01 01:00")
    written = database.query("SELECT forecast FROM forecast WHERE time < '2024-05-01'")
    assert [point["forecast"] for point in written] == fresh.issues()[0].leads["forecast"]
