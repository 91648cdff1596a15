"""Delivery, when InfluxDB takes only some of what it is sent."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from tests.support.daemon import Site, daily, lines, today
from tests.support.influx import InfluxServer
from tests.support.running import QUICK, Clock, forecasts, once, worker

NOW = "2024-05-10 01:00"


def count(database, measurement):
    return len(database.query(f"SELECT * FROM {measurement}"))


def test_a_partial_write_that_blames_retention_is_checked(site, database, proxy):
    proxy.fail("partial write", only="/write", times=1)
    assert once(site, NOW) == []
    assert (count(database, "forecast"), count(database, "forecast_reading")) == (7, 90)


def test_points_are_not_given_up_while_every_write_is_partial(site, database, proxy):
    proxy.fail("partial write", only="/write")
    assert "retention" in once(site, NOW)[0]
    proxy.heal()
    assert once(site, NOW) == []
    assert (count(database, "forecast"), count(database, "forecast_reading")) == (7, 90)


def test_points_beyond_retention_are_given_up_in_few_requests(site, database, proxy, influx_server):
    output = influx_server.create_database(f"{database.name}_short", "30d")
    database.write(lines(daily(today() - timedelta(days=1))))
    site.configure(influxdb=site.settings["influxdb"] | {"output_database": output.name})
    assert once(site, datetime.now(UTC)) == []
    assert count(output, "forecast") == 7
    assert 29 <= count(output, "forecast_reading") < 90
    assert sum("/write" in str(request) for request in proxy.requests) < 13
    output.drop()


def test_a_point_that_is_refused_blocks_no_other_and_is_sent_once_it_can_be(site, database):
    database.write(f'forecast_reading value="text" {int(pd.Timestamp("2024-05-01").timestamp())}')
    clock = Clock(NOW)
    with worker(site, clock) as working:
        working.cycle()
        assert (working.health.refused, working.health.undelivered) == (1, 0)
        assert len(forecasts(database)) == 7
        database.query("DROP MEASUREMENT forecast_reading")
        clock.set("2024-05-10 01:20")
        working.cycle()
        assert working.undone() == []
    assert count(database, "forecast_reading") == 90


def test_a_refused_status_is_logged_once(site, database, caplog):
    database.write(f'forecast_daemon alive="yes" {int(pd.Timestamp(NOW).timestamp())}')
    clock = Clock(NOW)
    with worker(site, clock) as working:
        for _ in range(4):
            working.cycle()
            clock.now_s += 1000
    assert caplog.text.count("refused") == 1


def test_a_batch_that_is_too_large_goes_in_pieces(tmp_path):
    with InfluxServer(tmp_path / "influxd", HTTP_MAX_BODY_SIZE=4000) as server:
        database = server.create_database("water")
        for line in lines(daily("2024-05-09", 40)):
            database.write(line)
        assert once(Site(tmp_path, database.settings, [QUICK]), NOW) == []
        assert (count(database, "forecast"), count(database, "forecast_reading")) == (7, 40)


def test_a_bound_of_zero_and_a_later_fraction_are_both_stored(site, database):
    database.write(lines(daily("2024-05-09") * 0 + [0, 3, 9, 1] * 50))
    once(site, NOW)
    database.write(lines(daily("2024-05-09") * 0 + 0.4)[-60:])
    site.configure(series=[QUICK | {"window": 50, "screening": False}])
    assert once(site, NOW) == []
    bounds = [point["lower_95"] for point in forecasts(database).values()]
    assert 0 in bounds
    assert any(0 < bound < 1 for bound in bounds)


def test_a_forecast_that_waits_while_its_series_is_redefined_is_written_as_it_was_made(site, database, proxy):
    proxy.fail("503", only="/write")
    once(site, NOW)
    (made,) = site.issues()
    site.configure(series=[QUICK | {"period": "month", "unit": "L"}])
    once(site, "2024-05-10 02:00")
    proxy.heal()
    assert once(site, "2024-05-10 03:00") == []
    daily_points = database.query("SELECT * FROM forecast WHERE unit = 'm3'")
    assert [point["forecast"] for point in daily_points] == made.leads["forecast"]
    assert daily_points[0]["time"] == pd.Timestamp("2024-05-10").timestamp()
    assert len(forecasts(database)) == 7 + 3


@pytest.mark.parametrize(
    ("server_settings", "retention"), [({"HTTP_MAX_BODY_SIZE": 4000}, "INF"), ({}, "30d")]
)
def test_refused_points_follow_though_their_record_is_too_large_or_partly_expired(
    tmp_path, server_settings, retention
):
    with InfluxServer(tmp_path / "influxd", **server_settings) as server:
        database, output = server.create_database("water"), server.create_database("output", retention)
        for line in lines(daily(today() - timedelta(days=1), 90)):
            database.write(line)
        clock = Clock(datetime.now(UTC))
        output.write(f"forecast_event kind=1 {int(clock.now_s)}")
        site = Site(tmp_path, database.settings | {"output_database": "output"}, [QUICK])
        with worker(site, clock) as working:
            working.cycle()
            assert working.health.refused == 1
            output.query("DROP MEASUREMENT forecast_event")
            clock.now_s += 1000
            working.cycle()
            assert working.undone() == []
        assert count(output, "forecast_event") == 1


def test_a_refusal_that_stands_costs_one_request_a_poll(site, database, proxy):
    database.write(f'forecast_reading value="text" {int(pd.Timestamp("2024-05-01").timestamp())}')
    clock = Clock(NOW)
    with worker(site, clock) as working:
        working.cycle()
        proxy.requests.clear()
        clock.now_s += 1000
        working.cycle()
        assert working.health.refused == 1
    assert sum("/write" in str(request) for request in proxy.requests) == 2  # The other is the heartbeat.
