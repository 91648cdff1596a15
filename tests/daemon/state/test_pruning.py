import pandas as pd

from nilometerd.records import Action
from nilometerd.state import requests, series, versions
from tests.support.daemon import daily, lines
from tests.support.faults import FaultyProxy
from tests.support.running import QUICK, Clock, forecasts, once, worker


def live(site, first, last):
    clock = Clock(first)
    with worker(site, clock) as working:
        for day in pd.date_range(first, last):
            clock.set(day + pd.Timedelta(hours=3))
            working.cycle()


def test_the_state_keeps_keep_days_and_influxdb_keeps_all(site, database):
    site.configure(keep_days=5, series=[QUICK | {"retune_every": 1}])
    live(site, "2024-03-01", "2024-03-01")
    with site.stored() as (db, row):
        number = requests.submit(db, Action("retrain"), [row.id], site.issues()[0].issued_s)
    live(site, "2024-03-02", "2024-04-09")
    assert len(site.issues()) == 6
    assert len(forecasts(database)) == 40 * 7
    with site.stored() as (db, row):
        assert len(versions.of(db, row)) == 12
        assert requests.get(db, number) is None


def test_what_is_undelivered_is_never_pruned(site, database):
    with FaultyProxy(database.url) as proxy:
        proxy.fail("503", only="/write")
        site.configure(keep_days=2, influxdb=database.settings | {"url": proxy.url})
        live(site, "2024-05-01", "2024-05-10")
        proxy.heal()
        assert once(site, "2024-05-10 04:00") == []
    assert len(forecasts(database)) == 10 * 7


def test_a_removed_series_goes_in_the_end_but_a_silent_one_stays(site, database):
    database.write(lines(daily("2024-05-09"), field="other"))
    site.configure(keep_days=2, series=[QUICK | {"max_age": 1}, QUICK | {"name": "old", "field": "other"}])
    live(site, "2024-05-09", "2024-05-10")
    site.configure(series=[QUICK | {"max_age": 1}])
    live(site, "2024-05-11", "2024-05-20")
    with site.stored() as (db, _):
        assert [(row.series_id, row.status) for row in series.every(db)] == [("demand", "no data")]
        assert db.execute("SELECT count(*) FROM windows").fetchone() == (1,)


def test_a_clock_that_is_years_ahead_for_a_while_prunes_nothing(site):
    live(site, "2024-05-01", "2024-05-09")
    for now in ("2031-01-01 03:00", "2031-01-01 09:00", "2024-05-10 03:00"):
        once(site, now)
    assert len(site.issues()) == 10
