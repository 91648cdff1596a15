"""An hourly series lives through the real daemon and InfluxDB, and gives what its backtest gives."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

from nilometer.columns import COLUMNS
from nilometer.day_outlook import PEAK_COLUMNS
from tests.support.daemon import Site, lines
from tests.support.hours import HOURLY, flows, written
from tests.support.running import Clock, Daemon, once, worker

HOUR, MINUTE = pd.Timedelta("1h"), pd.Timedelta("1min")
QUICK = HOURLY | {"model": "seasonal-naive"}
NOON = pd.Timestamp("2024-06-05T12:00+02:00")


def seconds(column):
    return [int(pd.Timestamp(text).timestamp()) for text in column]


def test_the_daemon_issues_the_backtests_forecasts_across_a_clock_change_and_a_burst(tmp_path, database):
    hours = pd.date_range("2024-10-26T22:00", "2024-10-27T07:00", freq="h", tz="Europe/Rome")
    readings, end = flows(hours[-1] + HOUR - 15 * MINUTE), (hours[-1] + HOUR).isoformat()
    readings[(hours[1] <= readings.index) & (readings.index < hours[6])] += 11
    site = Site(
        tmp_path,
        database.settings,
        [HOURLY | {"model": "auto", "capacity": 36}],
        timezone="Europe/Rome",
        country="IT",
    )
    database.write(lines(readings[readings.index < hours[0]]))
    with Daemon(site, hours[0] + MINUTE) as daemon:
        for hour in hours:
            daemon.go_to(hour + MINUTE)
            database.write(lines(readings[(hour <= readings.index) & (readings.index < hour + HOUR)]))
        (row,) = daemon.api.get("series")["series"]
    assert (len(hours), row["next"]["date"], row["data_age"]) == (11, hours[-1].isoformat(), 0)

    replay = ["demand", "--now", end, "--last", len(hours), "--horizon", 48, "--out"]
    site.command("backtest", *replay, tmp_path / "hours.csv", "--events", tmp_path / "events.csv")
    (event,) = pd.read_csv(tmp_path / "events.csv").itertuples()
    opened, closed = database.query("SELECT * FROM forecast_episode")
    assert (event.kind, event.started, event.ended) == ("burst", hours[1].isoformat(), hours[6].isoformat())
    assert [opened["written_at"] // 3600 * 3600, opened["started_at"], closed["ended_at"]] == seconds(
        [event.time, event.started, event.ended]
    )
    assert (opened["size"], closed["lost"]) == pytest.approx((event.size, 3.6 * event.lost))
    expected, points = pd.read_csv(tmp_path / "hours.csv"), written(database)
    assert [key[:2] for key in sorted(points)] == sorted(
        zip(seconds(expected["date"]), expected["lead"], strict=True)
    )
    live = {key[:2]: [point[name] for name in COLUMNS] for key, point in points.items()}
    found = [live[key] for key in zip(seconds(expected["date"]), expected["lead"], strict=True)]
    np.testing.assert_allclose(found, expected[list(COLUMNS)], rtol=1e-9)
    assert {"2024-10-27T02:00:00+02:00", "2024-10-27T02:00:00+01:00"} <= set(expected["date"])
    assert all(0 <= point["capacity_chance"] <= 1 for point in points.values())

    site.command("backtest", *replay, tmp_path / "days.csv", "--days")
    expected, names = pd.read_csv(tmp_path / "days.csv"), [*COLUMNS, *PEAK_COLUMNS]
    days = pd.DataFrame(written(database, "forecast_day").values()).sort_values(["issued_at", "date"])
    np.testing.assert_allclose(days[names], expected[names], rtol=1e-9)
    assert days["peak_at"].tolist() == seconds(expected["peak_at"])
    sunday = days[days["date"] == "2024-10-27"].iloc[-1]
    assert (sunday["hours"], sunday["measured"], sunday["statistic"], sunday["peak_time"]) == (
        25,
        8,
        "mean",
        "19:00",
    )
    exported = pd.read_csv(io.StringIO(site.command("export", "--days").stdout))
    np.testing.assert_allclose(
        exported.sort_values(["issued", "date"], key=lambda c: pd.to_datetime(c, utc=True))[names],
        expected[names],
        rtol=1e-9,
    )


def test_a_late_hour_is_awaited_briefly_and_then_revises_the_forecast(tmp_path, database):
    readings = flows(NOON - 15 * MINUTE)
    site = Site(tmp_path, database.settings, [QUICK], timezone="Europe/Rome")
    database.write(lines(readings[:-4]))
    with worker(site, clock := Clock(NOON)) as working:

        def at(minutes):
            clock.set(NOON + minutes * MINUTE)
            working.cycle()
            return site.series().status, [(one.revision, one.data_age) for one in site.issues()[-2:]]

        assert at(1) == at(19) == ("waiting", [])
        assert at(20) == ("late", [(0, 1)])
        database.write(lines(readings[-4:]))
        assert at(25) == ("ok", [(0, 1), (1, 0)])
        assert at(6 * 60 + 20)[0] == "stale"
        # A logger that uploads once a day.
        database.write(lines(flows(NOON + 24 * HOUR - 15 * MINUTE, days=1)))
        assert at(24 * 60 - 30)[0] == "ok"
    assert site.issues()[-1].days[0].estimated == 0


@pytest.mark.parametrize("horizon", [48, 168])
def test_a_lost_state_rewrites_no_point(tmp_path, database, horizon):
    readings = flows(NOON + HOUR - 15 * MINUTE)
    site = Site(tmp_path, database.settings, [QUICK | {"horizon": horizon}], timezone="Europe/Rome")
    database.write(lines(readings))
    for now in (NOON, NOON + HOUR):
        once(site, now + MINUTE)
    before = written(database), written(database, "forecast_day")
    shutil.rmtree(site.state_dir)
    database.write(lines(readings[-2:] + 5))
    once(site, NOON + HOUR + MINUTE)
    for earlier, later in zip(before, (written(database), written(database, "forecast_day")), strict=True):
        assert earlier.items() < later.items()
        assert {later[key]["revision"] for key in later.keys() - earlier.keys()} == {1}


def test_a_meter_makes_few_series_and_points(tmp_path, database):
    zone, first = "Asia/Kolkata", pd.Timestamp("2024-06-05T00:00+05:30")
    site = Site(tmp_path, database.settings, [QUICK | {"horizon": 168}], timezone=zone)
    database.write(lines(flows(first + 25 * HOUR, zone=zone)))
    with worker(site, clock := Clock(first)) as working:
        for hour in range(25):
            clock.set(first + hour * HOUR + MINUTE)
            working.cycle()
    keys = [row["key"] for row in database.query("SHOW SERIES") if "series_id" in row["key"]]
    assert len(keys) <= 8
    hours, days = (
        [key for key in written(database, name) if key[2] > first.timestamp() + 3600]
        for name in ("forecast_hour", "forecast_day")
    )
    assert len(hours) == 24 * 48 + 4 * 120 and len(days) <= 24 * 2 + 4 * 5
    assert {start_s % 3600 for start_s, *_ in hours} == {1800}
