"""Which series exist, and what their windows hold."""

import pandas as pd
import pytest

from nilometerd.state import checkpoints, series, versions
from tests.support.daemon import FLOW, Site, daily, lines

READINGS = daily("2024-05-09")
ZONES = FLOW | {"group_by": ["zone"]}


@pytest.fixture
def site(tmp_path, database):
    return Site(tmp_path, database.settings | {"output_database": database.name})


def window_of(site, series_id="demand"):
    with site.stored(series_id) as (db, row):
        return checkpoints.load(db, row, 0).history.window


def statuses(site):
    with site.stored() as (db, _):
        return {row.series_id: row.status for row in series.active(db)}


def test_no_data_says_what_exists_and_ends_when_zones_appear(site, database):
    database.write(lines(READINGS, "flows,zone=north"))
    site.configure(series=[ZONES])
    (undone,) = site.cycle("2024-05-10 01:00")
    assert "flows" in undone
    assert statuses(site) == {"demand": "no data"}
    database.write(lines(READINGS, "flow,zone=north"))
    assert site.cycle("2024-05-10 02:00") == []
    database.write(lines(READINGS, "flow,zone=south"))
    site.cycle("2024-05-10 03:00")
    assert statuses(site) == {"demand/north": "ok", "demand/south": "ok"}
    assert len(window_of(site, "demand/south").values) == 200
    assert {p["zone"] for p in database.query("SELECT * FROM forecast")} == {"north", "south"}


def test_one_bad_series_stops_no_other(site, database, tmp_path):
    database.write(lines(READINGS, "flow,zone=sound") + lines(READINGS[-4:], "flow,zone=new"))
    database.write(lines(READINGS[:100], "flow,zone=dead"))
    (tmp_path / "bad.csv").write_text("nothing to see\n")
    site.configure(series=[{"name": "bad", "file": "bad.csv", "period": "day"}, ZONES | {"max_age": 30}])
    assert len(site.cycle("2024-05-10 03:00")) == 2
    assert statuses(site) == {
        "bad": "error",
        "demand/dead": "no data",
        "demand/new": "fallback",
        "demand/sound": "ok",
    }
    models = {p["zone"]: p["model"] for p in database.query("SELECT * FROM forecast")}
    assert models == {"sound": "auto", "new": "naive (fallback)"}


def test_history_loaded_after_the_start_is_found(site, database):
    database.write(lines(READINGS[-4:]))
    site.cycle("2024-05-09 03:00")
    database.write(lines(READINGS))
    site.cycle("2024-05-10 03:00")
    assert len(window_of(site).values) == 200


def test_expired_history_stays_and_an_old_correction_comes_through(site, database):
    database.write(lines(READINGS))
    site.cycle("2024-05-10 01:00")
    database.query("DELETE FROM flow WHERE time < '2024-04-01'")
    database.write(lines(pd.Series([432.1], pd.to_datetime(["2024-04-09"]))))
    site.cycle("2024-05-10 02:00")
    assert window_of(site).values.tolist() == [*READINGS[:-31], 432.1, *READINGS[-30:]]


def test_a_changed_definition_starts_afresh_and_undoing_it_loses_nothing(site, database):
    database.write(lines(READINGS) + lines(READINGS[-90:] * 1000, field="litres"))
    site.cycle("2024-05-10 01:00")
    site.configure(series=[FLOW | {"field": "litres"}])
    site.cycle("2024-05-10 02:00")
    assert window_of(site).values.tolist() == (READINGS[-90:] * 1000).tolist()
    database.query("DELETE FROM flow WHERE time < '2024-04-01'")
    site.configure(series=[FLOW])
    site.cycle("2024-05-10 03:00")
    assert window_of(site).values.tolist() == READINGS.tolist()
    assert [round(i.leads["forecast"][0] / 500, -1) for i in site.issues()] == [0, 1000, 0]


def test_another_model_is_tuned_afresh_on_the_same_window(site, database):
    database.write(lines(READINGS))
    site.cycle("2024-05-10 01:00")
    database.query("DELETE FROM flow WHERE time < '2024-04-01'")
    site.configure(series=[FLOW | {"model": "elm"}])
    site.cycle("2024-05-10 02:00")
    assert [issue.model for issue in site.issues()] == ["auto", "elm"]
    with site.stored() as (db, row):
        assert [(v.model, v.readings) for v in versions.of(db, row)] == [("elm", 200), ("auto", 200)]


def test_a_series_taken_out_of_the_config_keeps_its_history(site, database):
    database.write(lines(READINGS))
    site.cycle("2024-05-10 01:00")
    site.configure(series=[FLOW | {"name": "other"}])
    site.cycle("2024-05-10 02:00")
    assert statuses(site) == {"other": "ok"}
    assert len(site.issues("demand")) == 1
