"""`--now`, and what it leaves for a run on the real clock."""

from datetime import UTC, datetime, timedelta

import pytest

from nilometerd.config import load
from nilometerd.cycle.standalone import standalone_worker
from nilometerd.cycle.worker import Worker
from nilometerd.state import database as state
from nilometerd.state import health
from tests.support.daemon import Site, daily, lines, today
from tests.support.running import QUICK, forecasts


@pytest.fixture
def site(tmp_path, database):
    database.write(lines(daily(today() - timedelta(days=1))))
    return Site(tmp_path, database.settings, [QUICK])


def really(site):
    with standalone_worker(load(site.path)) as worker:
        return worker.undone()


def days_on(days):
    return datetime.now(UTC) + timedelta(days=days)


@pytest.mark.parametrize("days", [-20, -1, 0, 1, 20])
@pytest.mark.parametrize("output", [False, True], ids=["unwritten", "written"])
def test_a_real_run_issues_todays_forecast_after_any_rehearsal(site, database, days, output):
    if output:
        site.configure(influxdb=database.settings | {"output_database": database.name})
    site.configure(settle="0s")
    site.cycle(days_on(days))
    before = forecasts(database)
    assert bool(before) == output
    assert really(site) == []
    assert site.series().status == "ok"
    after = forecasts(database)
    assert before.items() <= after.items()
    assert len(after) == (14 if output and days else 7)
    (point,) = database.query(f"SELECT * FROM forecast WHERE time = '{today()}' AND lead = '1'")
    assert abs(point["issued_at"] - datetime.now(UTC).timestamp()) < 120


def test_a_rehearsal_leaves_a_state_in_real_use_alone(site, database):
    really(site)
    before = site.issues()
    site.cycle(days_on(3))
    assert site.issues() == before


def test_that_holds_when_the_real_run_was_killed_in_its_first_cycle(site):
    really(site)
    with site.stored() as (db, _):
        state.remember(db, "health", None)
    site.cycle(days_on(3))
    assert len(site.issues()) == 1


def test_an_interrupted_rehearsal_is_still_known_for_one(site, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Worker, "_deliver", interrupt)
    with pytest.raises(KeyboardInterrupt):
        site.cycle(days_on(-3))
    with site.stored() as (db, _):
        assert health.load(db).rehearsal
