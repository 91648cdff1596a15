"""Downtime, clock changes and wrong clocks."""

from collections import Counter
from datetime import datetime, time
from itertools import pairwise
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from nilometerd.records import Action
from nilometerd.state import issues, requests, versions
from tests.support.daemon import Site, daily, lines
from tests.support.running import QUICK, Clock, forecasts, once, worker


@pytest.fixture
def site(tmp_path, database):
    return Site(tmp_path, database.settings, [QUICK])


def test_after_thirty_days_down_only_the_present_is_issued(site, database):
    database.write(lines(daily("2024-06-09", 230)))
    once(site, "2024-05-10 01:00")
    assert once(site, "2024-06-10 13:00") == []
    heads = [point for (_, _, lead, _), point in forecasts(database).items() if lead == 1]
    assert [(point["issued_at"] - point["time"], point["data_age"]) for point in heads] == [
        (3600, 0),
        (13 * 3600, 0),
    ]
    assert site.series().summary.scored == 1
    assert len(database.query("SELECT forecast FROM forecast_reading")) == 1


@pytest.mark.parametrize(("zone", "day_start"), [("Europe/Rome", "02:30"), ("America/Santiago", "00:00")])
def test_a_year_has_one_first_revision_a_day(site, database, zone, day_start):
    days = pd.date_range("2023-01-01", "2023-12-31")
    database.write(lines(daily("2023-12-31", 420)))
    entry = QUICK | {"day_start": day_start, "reissue_at": ["02:30"], "horizon": 2}
    site.configure(timezone=zone, series=[entry])
    starts = [
        datetime.combine(day, time.fromisoformat(day_start), ZoneInfo(zone)).timestamp() for day in days
    ]
    times_s = {start_s + 60 for start_s in starts}
    for earlier_s, later_s in pairwise(starts):
        if later_s - earlier_s != 86_400:
            times_s.update(range(int(earlier_s) - 7200, int(later_s) + 7200, 1800))
    assert len(times_s) > 365 + 100
    clock = Clock(days[0])
    with worker(site, clock) as working:
        for clock.now_s in sorted(times_s):
            working.cycle()
    points = forecasts(database)
    assert Counter(revision for *_, revision in points) == {0: 2 * 365}
    assert [start_s for _, start_s, lead, _ in sorted(points) if lead == 1] == starts


def test_the_times_written_do_not_depend_on_when_the_run_began(tmp_path, database, influx_server):
    database.write(lines(daily("2024-05-09")))
    written = []
    for number, now in enumerate(["2024-05-10 00:00:01", "2024-05-10 23:59:59"]):
        output = influx_server.create_database(f"{database.name}_{number}")
        once(Site(tmp_path / str(number), database.settings | {"output_database": output.name}, [QUICK]), now)
        written.append(forecasts(output, ["issued_at"]))
        output.drop()
    assert written[0] == written[1] != {}


@pytest.mark.parametrize("wrong", ["1970-01-01 00:05", "2024-04-20 03:00", "2024-05-07 23:00"])
def test_a_clock_that_falls_behind_for_a_while_costs_nothing(site, database, wrong):
    database.write(lines(daily("2024-05-09")))
    for day in range(1, 9):
        once(site, f"2024-05-{day:02} 03:00")
    with site.stored() as (db, row):
        requests.submit(db, Action("rollback", version=1), [row.id], 0)
    once(site, "2024-05-09 03:00")
    before = forecasts(database)
    once(site, wrong)
    assert forecasts(database) == before
    assert once(site, "2024-05-10 03:00") == []
    summary = site.series().summary
    assert (site.series().status, summary.held, summary.scored) == ("ok", True, 9)


@pytest.mark.parametrize("wrong", ["2024-05-10 03:00", "2024-07-01 03:00", "2034-05-09 03:00"])
def test_forecasts_resume_after_a_clock_that_ran_ahead(site, database, wrong):
    database.write(lines(daily("2024-05-08")))
    clock = Clock("2024-05-09 03:00")
    with worker(site, clock) as working:
        working.cycle()
        clock.set(wrong)
        working.cycle()
        before = forecasts(database)
        clock.set("2024-05-09 04:00")
        working.cycle()
        database.write(lines(daily("2024-05-09")[-1:]))
        clock.set("2024-05-10 00:10")
        working.cycle()
    assert before.items() < forecasts(database).items()
    assert site.series().status == "ok"
    with site.stored() as (db, row):
        newest = issues.newest(db, row)
    assert (newest.origin * 86_400, newest.data_age) == (
        pd.Timestamp("2024-05-10").timestamp(),
        0,
    )


def test_drift_brings_one_retune(site, database):
    readings = daily("2024-07-31", 283)
    after = readings["2024-05-11":]
    readings["2024-05-11":] = after + 6.0 * pd.Series(range(len(after)), after.index)
    database.write(lines(readings))
    site.configure(series=[QUICK | {"retune_every": 365, "screening": False}])
    clock, seen = Clock("2024-05-01"), set()
    with worker(site, clock) as working:
        for day in pd.date_range("2024-05-01 03:00", "2024-06-30 03:00"):
            clock.set(day)
            working.cycle()
            seen.add(site.series().status)
    with site.stored() as (db, row):
        assert [version.trigger for version in versions.of(db, row)].count("drift") == 1
    assert "skill lost" in seen
