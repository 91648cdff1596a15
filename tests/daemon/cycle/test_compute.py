"""The pure middle of the cycle, and the commit behind it."""

import pickle
from dataclasses import replace

import pandas as pd
import pytest

from nilometerd.config import load
from nilometerd.cycle import commit, pipeline, publishing
from nilometerd.cycle.batch import Arrival, Context
from nilometerd.cycle.compute import compute, step
from nilometerd.cycle.stages import Stage, stage
from nilometerd.definition import Definition
from nilometerd.ingest import SeriesReader
from nilometerd.records import Action
from nilometerd.state import checkpoints, requests, series, versions
from tests.support.daemon import FLOW, Site, daily, lines
from tests.support.running import Clock, forecasts, once, worker

ZONES = FLOW | {"group_by": ["zone"], "reissue_at": ["15:00"]}
TODAY, TOMORROW = "2024-05-09 01:00", "2024-05-10 01:00"


@pytest.fixture
def site(tmp_path, database):
    for zone in range(3):
        database.write(lines(daily("2024-05-09", seed=zone), f"flow,zone={zone}"))
    site = Site(tmp_path, database.settings, [ZONES])
    once(site, TODAY)
    return site


def batch_at(site, database, now):
    config, now_s = load(site.path), int(pd.Timestamp(now).timestamp())
    definition = Definition(config, config.series[0])
    context = Context(definition, definition.phase(now_s), now_s, "output", None)
    with site.stored() as (db, _), database.client() as influx:
        states = [checkpoints.load(db, row, context.origin) for row in series.active(db)]
        found = SeriesReader(config, definition.entry, influx).read(now_s, context.origin - 3)
        return context, states, [Arrival(one.series_id, one) for one in found]


def essence(outcome):
    state, records, wanted = outcome
    return checkpoints._PACKER.pack([state.checkpoint, state.engine]), state.series, repr(records), wanted


def test_a_batch_can_be_computed_anywhere_and_in_any_pieces(site, database):
    context, states, arrivals = batch_at(site, database, TOMORROW)
    before = pickle.dumps(states)
    together = compute(context, states, arrivals)
    assert pickle.dumps(states) == before
    assert [outcome.records.issue.origin for outcome in together] == [context.origin] * 3
    elsewhere = pickle.loads(pickle.dumps(compute(*pickle.loads(pickle.dumps((context, states, arrivals))))))
    alone = [compute(context, [state], [arrival])[0] for state, arrival in zip(states, arrivals, strict=True)]
    assert list(map(essence, together)) == list(map(essence, elsewhere)) == list(map(essence, alone))


def test_the_stages_of_a_day(site, database):
    def at(now, **step):
        context, (state, *_), _ = batch_at(site, database, now)
        return stage(context, replace(state, step=replace(state.step, **step)))

    assert at(TODAY) is Stage.UP_TO_DATE
    assert at(TODAY, outdated_by="readings") is Stage.CORRECTED
    assert at(TODAY, outdated_by="operator") is Stage.CHANGED_BY_OPERATOR
    assert at("2024-05-09 15:00") is Stage.REISSUE_TIME
    assert at(TOMORROW) is Stage.AWAITING_READING
    assert at("2024-05-10 02:00") is Stage.FIRST_DUE
    assert at("2024-05-08 23:00") is Stage.AHEAD_OF_CLOCK


@pytest.mark.parametrize(
    ("module", "function"),
    [(checkpoints, "_parts"), (publishing, "summary"), (commit, "_add_records")],
    ids=["loading", "computing", "committing"],
)
def test_a_fault_in_one_series_stops_no_other_and_stores_nothing_of_it(
    site, database, monkeypatch, module, function
):
    real = getattr(module, function)

    def faulty(*arguments, **options):
        done = real(*arguments, **options)
        if "series_id='demand/1'" in repr(arguments):
            raise ZeroDivisionError
        return done

    with worker(site, clock := Clock(TOMORROW)) as working:
        with monkeypatch.context() as patch:
            patch.setattr(module, function, faulty)
            working.cycle()
        (undone,) = working.undone()
        assert undone.startswith("demand/1: It cannot be forecast (ZeroDivisionError())")
        assert [len(site.issues(f"demand/{zone}")) for zone in range(3)] == [2, 1, 2]
        clock.set("2024-05-10 01:20")
        working.cycle()
        assert working.undone() == []
    assert len(forecasts(database)) == 3 * 2 * 7


def test_a_request_that_is_cancelled_between_compute_and_commit_changes_nothing(site, monkeypatch):
    with site.stored("demand/0") as (db, row):
        number = requests.submit(db, Action("retrain", force=True), [row.id], 0)

        def cancelling(context, due):
            outcomes = step(context, due)
            if any(outcome.records.settlements for outcome in outcomes.values()):
                requests.cancel(db, number)
            return outcomes

        monkeypatch.setattr(pipeline, "step", cancelling)
        assert once(site, "2024-05-09 01:30") == []
        assert requests.get(db, number).state == "cancelled"
        assert [version.trigger for version in versions.of(db, row)] == ["first"]
