"""A batch's way out of the state and back into it."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nilometerd.cycle.batch import Arrival, Context, Transition
from nilometerd.cycle.fleet import Fleet
from nilometerd.cycle.reconcile import Reconciler
from nilometerd.records import Changes, Series
from nilometerd.state import (
    abridging,
    adjustments,
    checkpoints,
    events,
    issue_packing,
    issues,
    outbox,
    requests,
    versions,
)
from nilometerd.state.checkpoints import SeriesState
from nilometerd.state.database import Database, savepoint, transaction
from nilometerd.state.issue_packing import Packed

log = logging.getLogger(__name__)


class Store:
    """Each call is one transaction. A failure of the state itself is raised; any other stops one series alone."""

    def __init__(self, db: Database, fleet: Fleet, reconciler: Reconciler | None) -> None:
        self._db, self._fleet, self._reconciler = db, fleet, reconciler
        self.totals: Counter[str] = Counter()

    def load(self, context: Context, arrivals: Sequence[Arrival]) -> list[SeriesState | Exception]:
        db, origin, horizon = self._db, context.origin, context.definition.spec.horizon
        with transaction(db):
            batch = [self._series(context, arrival) for arrival in arrivals]
            states = checkpoints.load_batch(db, batch, origin, repair=True)
            ahead = issues.issued_since(db, [series.id for series in batch], context.now_s)
            for at, (series, arrival, state) in enumerate(zip(batch, arrivals, states, strict=True)):
                if isinstance(state, Exception):
                    continue
                try:
                    if series.id in ahead:
                        latest_s = issues.latest_issued_s(db, series, origin, horizon)
                        states[at] = state = replace(state, latest_issued_s=latest_s)
                    if arrival.fetched and arrival.complete:
                        earlier = checkpoints.predecessors(
                            db, series, self._fleet.retired(series.tags), origin
                        )
                        states[at] = replace(state, predecessors=earlier)
                except sqlite3.Error:
                    raise
                except Exception as error:
                    states[at] = error
        return states

    def commit(
        self,
        context: Context,
        arrivals: Sequence[Arrival],
        loaded: Sequence[SeriesState | Exception],
        outcomes: Sequence[Transition | Exception],
    ) -> dict[str, Transition | Exception]:
        """What became of each series. One with a request that was cancelled since it was loaded is left out."""
        db, committed = self._db, {}
        packed = _packed_issues(outcomes)
        with transaction(db):
            for arrival, before, outcome, issue in zip(arrivals, loaded, outcomes, packed, strict=True):
                if isinstance(before, SeriesState) and isinstance(outcome, Transition):
                    still_open = requests.open_for(db, before.series.id) if before.requests else []
                    if any(one not in still_open for one in before.requests):
                        continue
                    outcome = self._save(context, before, outcome, issue)
                if isinstance(outcome, Exception):
                    self._fail(self._series(context, arrival), outcome)
                committed[arrival.series_id] = outcome
            if context.definition.spec.period.subdaily:
                done = (one for one in committed.values() if isinstance(one, Transition))
                self._abridge([one.state.series for one in done if one.records.issue], context.origin)
        return committed

    def _series(self, context: Context, arrival: Arrival) -> Series:
        """One that has just been found is enrolled."""
        if number := self._fleet.members[context.definition.entry.name].get(arrival.series_id):
            return self._fleet.series[number]
        assert arrival.fetched or context.definition.entry.is_sum
        tags = arrival.fetched.tags if arrival.fetched else {}
        series = self._fleet.enrol(context.definition, arrival.series_id, tags)
        if self._reconciler:
            self._reconciler.claim(series, context.origin, context.now_s)
        return series

    def _save(
        self, context: Context, before: SeriesState, outcome: Transition, issue: Packed | None
    ) -> Transition | Exception:
        state, records, _ = outcome
        try:
            with savepoint(self._db):
                checkpoints.save(self._db, before, state, context.now_s)
                _add_records(self._db, context, outcome, issue)
                self._fleet.save(state.series)
        except sqlite3.Error:
            raise
        except Exception as error:
            return error
        if records.issue:
            self.totals["reissued" if before.issues else "issued"] += 1
        if records.trained:
            self.totals[records.trained] += 1
        if records.training_fault:
            log.error("%s: training failed", state.series.series_id, exc_info=records.training_fault)
        return outcome

    def _abridge(self, batch: list[Series], origin: int) -> None:
        try:
            abridging.abridge(self._db, batch, origin)
        except sqlite3.Error:
            raise
        except Exception:
            if len(batch) == 1:
                log.exception("%s: its earlier issues cannot be cut down", batch[0].series_id)
            for series in batch if len(batch) > 1 else ():
                self._abridge([series], origin)

    def _fail(self, series: Series, error: Exception) -> None:
        detail = f"It cannot be forecast ({error!r}). Please report this, with the log."
        if detail != series.detail:
            log.error("%s: cannot be forecast", series.series_id, exc_info=error)
        self._fleet.save(series._replace(status="error", detail=detail))
        requests.abandon(self._db, series.id, detail)


def _packed_issues(outcomes: Sequence[Transition | Exception]) -> list[Packed | None]:
    fresh = [one.records.issue if isinstance(one, Transition) else None for one in outcomes]
    try:
        packed = iter(issue_packing.packed([issue for issue in fresh if issue]))
    except Exception:  # Each is then packed as it is added, so that only the one at fault fails.
        return [None] * len(fresh)
    return [next(packed) if issue else None for issue in fresh]


def _add_records(db: Database, context: Context, outcome: Transition, issue: Packed | None) -> None:
    series, records = outcome.state.series, outcome.records
    for version in records.versions:
        versions.add(db, series, version)
    for event in records.events:
        events.add(db, series, event)
    for adjustment in records.adjustments:
        adjustments.settle(db, series, adjustment)
    for settlement in records.settlements:
        requests.settle(db, series.id, *settlement)
    if records.completed and not outbox.holds(db, records.completed.id):
        issues.remove(db, records.completed)
        issues.add(db, series, records.completed)
    if records.issue:
        issue_id = issues.add(db, series, records.issue, issue)
        if context.destination:
            outbox.add_issue(db, issue_id, context.now_s)
    if context.destination and records.has_changes:
        written_s = outcome.state.published.written_s
        importance, period = records.importance, series.calendar.period.name
        if importance and not context.is_present(written_s):  # It is stamped when it is written.
            apart = Changes(series.series_id, context.now_s, [], [], importance, period=period)
            outbox.add_changes(db, apart, context.now_s)
            importance = []
        rest = (records.readings, records.events, importance, records.episodes, records.night_flows, period)
        outbox.add_changes(db, Changes(series.series_id, written_s, *rest), context.now_s)
