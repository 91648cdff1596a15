"""The stored history follows the source, keeps what has expired, and survives edits and wrong clocks."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from nilometerd.connectors.influx.source import InfluxSource
from nilometerd.records import Action
from nilometerd.state import checkpoints, requests, versions
from tests.support.daemon import FLOW, Site, daily, lines, today
from tests.support.influx import InfluxServer
from tests.support.running import QUICK, Clock, forecasts, once, worker

START = pd.Timestamp("2024-05-10 03:00")
READINGS = daily("2024-06-30", 450)
PAST = READINGS[:"2024-05-09"]


@pytest.fixture
def by_sums(monkeypatch):
    """Daily readings are audited as frequent ones are."""
    monkeypatch.setattr("nilometerd.connectors.influx.source.SPARSE_A_DAY", 0)


@pytest.fixture
def site(tmp_path, database):
    return Site(tmp_path / "site", database.settings, [QUICK])


def on(day):
    return START + timedelta(days=day)


def live(site, days):
    clock = Clock(START)
    with worker(site, clock) as working:
        for day in days:
            clock.set(on(day))
            working.cycle()


def stored(site, series_id="demand"):
    with site.stored(series_id) as (db, row):
        return checkpoints.load(db, row, 0)


def values(site, series_id="demand"):
    return stored(site, series_id).history.window.values


def before(day, readings=READINGS):
    return readings[: on(day - 1)].to_numpy()


def ask(site, action):
    with site.stored() as (db, row):
        requests.submit(db, action, [row.id], 0)


def triggers(site):
    with site.stored() as (db, row):
        return [version.trigger for version in versions.of(db, row)][::-1]


def hold(site):
    once(site, START)
    ask(site, Action("rollback", version=1))
    once(site, START)
    assert site.series().summary.held


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_an_old_correction_leaves_the_series_as_a_clean_twin(site, database, tmp_path, influx_server, factor):
    wrong = READINGS["2023-12-01":"2024-03-09"]
    database.write(lines(READINGS) + lines(wrong * factor))
    site.configure(series=[FLOW])
    live(site, range(8))
    issued = forecasts(database)
    database.write(lines(wrong))
    live(site, range(8, 15))
    assert issued.items() <= forecasts(database).items()
    np.testing.assert_array_equal(values(site), before(14))
    assert triggers(site).count("history") == 1

    clean = influx_server.create_database(f"{database.name}_twin")
    clean.write(lines(READINGS))
    twin = Site(tmp_path / "twin", clean.settings)
    live(twin, range(15))
    clean.drop()
    assert site.issues()[-1].numbers(0) == pytest.approx(twin.issues()[-1].numbers(0), rel=0.015)
    assert site.series().status == "ok"


def test_forecasts_made_from_wrong_readings_stand_but_are_not_scored(site, database):
    wrong = READINGS["2024-05-15":"2024-05-30"]
    database.write(lines(READINGS) + lines(wrong * 1000))
    site.configure(series=[QUICK | {"screening": False}])
    live(site, range(30))
    of_record = [issue for issue in site.issues() if issue.of_record]
    database.write(lines(wrong))
    live(site, [30])
    assert [issue for issue in site.issues() if issue.of_record][:-1] == of_record
    summary = site.series().summary
    assert (summary.scored, summary.drift) == (6, None)
    assert summary.mae < 20


def test_a_small_correction_and_late_readings_bring_no_retune(site, database):
    database.write(lines(PAST))
    live(site, range(20))
    database.write(lines(READINGS) + lines(READINGS["2024-01-05":"2024-01-05"] * 2))
    live(site, range(20, 27))
    assert values(site).max() > 800
    assert triggers(site) == ["first"]


@pytest.mark.parametrize("seed", range(4))
def test_any_change_to_old_readings_arrives_within_a_week(site, database, seed, request):
    if seed % 2:
        request.getfixturevalue("by_sums")
    rng, source = np.random.default_rng(seed), {zone: READINGS[150:].copy() for zone in "abcdef"}
    site.configure(series=[QUICK | {"group_by": ["zone"]}])
    for zone, readings in source.items():
        database.write(lines(readings, f"flow,zone={zone}"))
    start = int(rng.integers(1, 14))
    live(site, range(start))
    at = int(rng.integers(1, 150))
    source["a"] = READINGS
    source["b"] = source["b"][at:]
    source["c"].iloc[at : at + 9] = np.nan
    source["d"].iloc[at] += 0.01
    source["e"].iloc[[at, at + 1]] = source["e"].iloc[[at + 1, at]].to_numpy()
    database.query("DROP MEASUREMENT flow")
    for zone, readings in source.items():
        database.write(lines(readings, f"flow,zone={zone}"))
    live(site, range(start, start + 7))
    for zone, readings in source.items():
        np.testing.assert_array_equal(values(site, f"demand/{zone}"), before(start + 6, readings))


def test_old_weather_and_the_parts_of_a_sum_are_followed_too(site, database):
    database.write(lines(READINGS) + lines(READINGS, "more") + lines(READINGS / 25, "weather", "temp"))
    parts, weather = [{"measurement": "flow"}, {"measurement": "more"}], {"temp": {"measurement": "weather"}}
    site.configure(series=[QUICK | {"parts": parts, "covariates": weather}])
    live(site, range(7))
    database.write(lines(READINGS[20:21] * 0 + 7, "weather", "temp"))
    live(site, range(7, 13))
    assert stored(site).history.window.covariates[20, 0] == 7
    database.write(lines(READINGS[30:31] + 5, "more"))
    live(site, range(13, 19))
    assert values(site)[30] == pytest.approx(2 * READINGS.iloc[30] + 5)


@pytest.mark.usefixtures("by_sums")
def test_without_sums_the_history_is_read_whole(tmp_path):
    with InfluxServer(tmp_path / "influxd", COORDINATOR_MAX_SELECT_BUCKETS=10) as server:
        (database := server.create_database("water")).write(lines(READINGS))
        site = Site(tmp_path, database.settings, [QUICK])
        live(site, range(7))
        database.write(lines(READINGS[30:31] + 5))
        live(site, range(7, 13))
    assert (values(site)[30], site.series().status) == (READINGS.iloc[30] + 5, "ok")


@pytest.mark.usefixtures("by_sums")
def test_an_unchanged_history_of_frequent_readings_is_not_read_again(site, database, monkeypatch):
    database.write(lines(READINGS))
    live(site, range(7))
    asked, fetch = [], InfluxSource.fetch
    monkeypatch.setattr(InfluxSource, "fetch", lambda *args: asked.append(args[1]) or fetch(*args))
    live(site, range(7, 21))
    assert min(asked) > on(-120).timestamp()


def test_periods_that_an_earlier_release_made_are_mended(site, database, monkeypatch):
    database.write(lines(READINGS))
    live(site, range(7))
    with site.stored() as (db, row):
        state = checkpoints.load(db, row, 0)
        state.history.window.values[50:60] = 0
        checkpoints.save(db, state, replace(state, history=replace(state.history)), 0)
    monkeypatch.setattr("nilometerd.cycle.audit.version", lambda _: "later")
    live(site, range(7, 14))
    np.testing.assert_array_equal(values(site), before(13))


def test_retrain_drops_deleted_readings_at_once(site, database):
    database.write(lines(PAST) + lines(PAST[:100] * 3))
    live(site, [0, 10, 10])
    database.query(f"DELETE FROM flow WHERE time < '{PAST.index[100]:%Y-%m-%d}'")
    ask(site, Action("retrain"))
    once(site, on(10))
    np.testing.assert_array_equal(values(site), PAST[100:])
    assert triggers(site) == ["first", "operator"]


def test_expired_history_stays_also_once_the_retention_is_raised(site, database):
    readings, now = daily(today() - timedelta(days=1)), pd.Timestamp(today()) + timedelta(hours=3)
    database.write(lines(readings))
    once(site, now)
    # InfluxDB enforces a retention only every half hour.
    database.query(f"DELETE FROM flow WHERE time < '{readings.index[-20]:%Y-%m-%d}'")
    for duration in ("20d SHARD DURATION 1d", "INF"):
        database.query(f'ALTER RETENTION POLICY autogen ON "{database.name}" DURATION {duration}')
        ask(site, Action("retrain"))
        once(site, now)
        np.testing.assert_array_equal(values(site), readings)


def test_a_source_that_was_lost_and_begun_again_erases_nothing(site, database):
    database.write(lines(PAST))
    once(site, START)
    database.query("DROP MEASUREMENT flow")
    database.write(lines(READINGS["2024-05-10":]))
    live(site, range(1, 9))
    np.testing.assert_array_equal(values(site), before(8))


@pytest.mark.parametrize(
    ("edit", "factor"),
    [
        ({"longest_gap": "3h"}, 1),
        ({"min_coverage": 0.5}, 1),
        ({"retention_policy": "autogen"}, 1),
        ({"measurement": "copy"}, 1),
        ({"name": "renamed"}, 1),
        ({"scale": 0.001}, 0.001),
        ({"unit": "m3", "output_unit": "ML"}, 0.001),
    ],
    ids=str,
)
def test_an_edit_keeps_expired_history_and_a_hold(site, database, edit, factor):
    database.write(lines(READINGS) + lines(READINGS["2024-04-20":], "copy"))
    hold(site)
    database.query("DELETE FROM flow WHERE time < '2024-04-20'")
    site.configure(series=[QUICK | edit])
    live(site, range(1, 9))
    name = edit.get("name", "demand")
    np.testing.assert_allclose(values(site, name), before(8) * factor)
    assert (site.series(name).status, site.series(name).summary.held) == ("ok", True)
    assert site.issues(name)[-1].numbers(0)[0] == pytest.approx(before(8)[-7] * factor)


@pytest.mark.parametrize("edit", [{"longest_gap": "3h"}, {"name": "renamed"}], ids=str)
def test_undoing_an_edit_keeps_what_expired_meanwhile(site, database, edit):
    database.write(lines(READINGS))
    once(site, START)
    site.configure(series=[QUICK | edit])
    live(site, [1, 40])
    database.query("DELETE FROM flow WHERE time < '2024-06-10'")
    site.configure(series=[QUICK])
    once(site, on(41))
    np.testing.assert_array_equal(values(site), before(41))


def test_another_meter_inherits_no_history(site, database):
    other = daily("2024-05-09", 60, seed=1)
    database.write(lines(PAST) + lines(other, "other"))
    once(site, START)
    site.configure(series=[QUICK | {"measurement": "other"}])
    once(site, START)
    np.testing.assert_array_equal(values(site), other)


@pytest.mark.parametrize("edit", [{"horizon": 3}, {"window": 300}, {"model": "naive"}], ids=str)
def test_a_hold_outlasts_another_recipe(site, database, edit):
    database.write(lines(READINGS))
    hold(site)
    site.configure(series=[QUICK | edit])
    assert once(site, on(1)) == []
    assert site.series().summary.held
    assert triggers(site) == ["first", "rollback", *(["first"] if "model" in edit else [])]


@pytest.mark.parametrize("ahead", [2, 30, 400, 4000])
def test_a_clock_that_ran_ahead_costs_no_hold_history_or_score(site, database, ahead):
    database.write(lines(READINGS[:"2024-05-14"]))
    hold(site)
    live(site, [1, 2, 3, 4, 5, 5 + ahead, 5])
    database.write(lines(READINGS[:"2024-05-15"]))
    live(site, [6])
    summary = site.series().summary
    assert (site.series().status, summary.held, summary.scored) == ("ok", True, 6)
    assert triggers(site) == ["first", "rollback"]
    np.testing.assert_array_equal(values(site), before(6))


def test_totals_that_stay_thinned_stay_gaps_from_run_to_run(site, database):
    times = pd.date_range("2024-03-01", on(40), freq="15min")
    totals = pd.Series(np.random.default_rng(0).normal(10, 0.3, len(times)), times)
    database.write(lines(totals[(times < "2024-05-10") | (np.arange(len(times)) % 2 == 0)]))
    for day in range(40):
        once(site, on(day))
    assert (len(values(site)), site.series().status) == (70, "meter fault")
