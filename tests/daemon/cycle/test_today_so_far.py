"""A daily series with hourly readings: what each issue sees of them, in the daemon and in a backtest."""

from dataclasses import replace
from datetime import time

import numpy as np
import pandas as pd
import pytest

from nilometer.columns import COLUMNS
from nilometer.engine import advance
from nilometerd.cli.target import open_target
from nilometerd.config import load
from nilometerd.connectors.influx.points import render
from nilometerd.records import IssuedForecast
from nilometerd.state import checkpoints
from nilometerd.views import fleet, series
from tests.support.daemon import FLOW, Site
from tests.support.readings import HOUR, at, every, lines, usage

ZONE = "Europe/Rome"
TIMES = every(HOUR, "2024-08-01", "2024-10-30", ZONE)
USE = (
    usage(TIMES) * np.repeat(np.random.default_rng(1).normal(1, 0.05, len(TIMES) // 24 + 1), 24)[: len(TIMES)]
)
SERIES = FLOW | {"reissue_at": "15:00", "horizon": 2}


@pytest.fixture
def steps(monkeypatch):
    """The hours that each of the engine's steps was given."""
    seen, step = [], advance._prepared

    def noting(spec, state, history, *rest, **options):
        seen.append(history.hours)
        return step(spec, state, history, *rest, **options)

    monkeypatch.setattr(advance, "_prepared", noting)
    return seen


def site_with(folder, database, values=USE, **keys):
    database.write(lines("flow", TIMES[: len(values)], values))
    return Site(folder, database.settings, [SERIES | keys], timezone=ZONE)


def cycle(site, now):
    assert site.cycle(pd.Timestamp(now, tz=ZONE)) == []


def replayed(site, last, clock=None):
    target = open_target("demand", site.path, {}, "2024-10-29T12:00")
    return list(advance.replay(target.definition.spec, target.window, last, at=clock))


def numbers(issue):
    return np.transpose([issue.leads[name] for name in COLUMNS])


def hour(text):
    return at(text, ZONE) // HOUR


@pytest.mark.parametrize("day_start", ["00:00", "06:00"])
def test_the_daemon_equals_the_backtest_across_a_clock_change(tmp_path, database, steps, day_start):
    database.write(lines("heat", TIMES, usage(TIMES, 2) / 5))
    heat = {"measurement": "heat", "field": "m3"}
    site = site_with(tmp_path, database, day_start=day_start, covariates={"heat": heat | {"forecast": heat}})
    days = "2024-10-26", "2024-10-27", "2024-10-28"
    for date in days:
        for clock in ("09:20", "12:00", "15:00", "18:00"):
            cycle(site, f"{date}T{clock}")
    live, steps[:] = list(steps), []
    assert [one.end for one in live] == [hour(f"{d}T{clock}") for d in days for clock in (day_start, "15:00")]

    reissues = replayed(site, 3, time(15))
    for ours, theirs in zip(live, steps, strict=True):
        assert (ours.start, ours.zone, ours.day_start) == (theirs.start, theirs.zone, theirs.day_start)
        np.testing.assert_array_equal(ours.values, theirs.values)
        np.testing.assert_array_equal(ours.covariates, theirs.covariates)
    for first, reissue in zip(replayed(site, 3), reissues, strict=True):
        issues = [one for one in site.issues() if one.origin == first.origin]
        assert [one.of_record for one in issues] == [True, False][: len(issues)]
        np.testing.assert_allclose(numbers(issues[0]), first.numbers, rtol=1e-9)
        np.testing.assert_allclose(numbers(issues[-1]), reissue.numbers, rtol=1e-9)


def test_readings_from_the_time_of_issue_on_change_nothing(tmp_path, database, steps):
    site = site_with(tmp_path, database)
    (honest,) = replayed(site, 1, time(15, 30))
    later = at("2024-10-28T15:00", ZONE) <= TIMES
    database.write(lines("flow", TIMES[later], 1.5 * USE[later]))
    (altered,) = replayed(site, 1, time(15, 30))
    np.testing.assert_array_equal(altered.numbers, honest.numbers)
    np.testing.assert_array_equal(steps[3].values, USE[~later])


def test_a_late_start_issues_for_the_record_and_then_with_the_hours(tmp_path, database, steps):
    site = site_with(tmp_path, database)
    cycle(site, "2024-10-20T17:30")
    cycle(site, "2024-10-20T18:30")
    assert [one.end for one in steps] == [hour("2024-10-20T00:00"), hour("2024-10-20T15:00")]


@pytest.mark.parametrize(("arrives", "known"), [(True, 1), (False, 0)])
def test_a_reissue_waits_a_while_for_its_last_hour(tmp_path, database, steps, arrives, known):
    last = int(TIMES.searchsorted(at("2024-10-20T14:00", ZONE)))
    site = site_with(tmp_path, database, USE[:last])
    for clock in ("03:00", "15:00"):
        cycle(site, f"2024-10-20T{clock}")
    assert len(steps) == 1
    if arrives:
        database.write(lines("flow", TIMES[last : last + 1], USE[last : last + 1]))
    cycle(site, "2024-10-20T15:05" if arrives else "2024-10-20T15:15")
    assert (steps[1].end, steps[1].has(steps[1].end - 1)) == (hour("2024-10-20T15:00"), known)


def test_a_revision_says_what_it_has_seen_of_today(tmp_path, database):
    site = site_with(tmp_path, database)
    cycle(site, "2024-10-20T03:00")
    first = int(TIMES.searchsorted(at("2024-10-20T00:00", ZONE)))
    database.write(lines("flow", TIMES[first - 1 : first], [500]))
    cycle(site, "2024-10-20T17:10")
    with site.stored() as (db, row):
        about = fleet.daemon(db, ZONE, at("2024-10-20T17:10", ZONE))
        found = series.detail(db, load(site.path), row, about, 10)

    def so_far(hours):
        until_s = at(f"2024-10-20T{hours}:00", ZONE)
        return {"value": USE[first : first + hours].sum(), "hours": hours, "until_s": until_s}

    assert (found["so_far"], found["outlook"]["so_far"]) == (so_far(17), so_far(15))
    before, revised = (b"".join(render(IssuedForecast(row, issue))) for issue in site.issues())
    assert (b"so_far" in before, revised.count(b"so_far_hours=15")) == (False, 1)


def test_a_stored_series_without_hours_gains_them_all_and_follows_corrections(tmp_path, database):
    site = site_with(tmp_path, database)
    cycle(site, "2024-10-20T03:00")

    def stored_hours():
        with site.stored() as (db, row):
            return checkpoints.load(db, row, 0).history.window.hours

    with site.stored() as (db, row):
        state = checkpoints.load(db, row, 0)
        history = replace(state.history, window=replace(state.history.window, hours=None))
        checkpoints.save(db, state, replace(state, history=history), 0)
    assert stored_hours() is None
    for clock in ("04:00", "04:05"):
        cycle(site, f"2024-10-20T{clock}")
    seen = hour("2024-10-20T04:00") - TIMES[0] // HOUR
    np.testing.assert_array_equal(stored_hours().values, USE[:seen])

    database.write(lines("flow", TIMES[seen - 500 : seen - 499], [77]))
    cycle(site, "2024-10-20T05:00")
    assert stored_hours().values[seen - 500] == 77
