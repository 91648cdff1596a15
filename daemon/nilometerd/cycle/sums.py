"""When a definition's zones are added up: after their commits, and before delivery."""

import logging
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import replace

from nilometer.engine.sums import Sum
from nilometer.formatting import listed
from nilometerd.cycle import summing
from nilometerd.cycle.batch import Arrival, Context, Transition, batches
from nilometerd.cycle.commit import Store
from nilometerd.cycle.fleet import Fleet
from nilometerd.definition import Definition
from nilometerd.ids import series_id_of
from nilometerd.state import checkpoints
from nilometerd.state.checkpoints import SeriesState
from nilometerd.state.database import Database

log = logging.getLogger(__name__)

RETRAINING_S = 300
"""While zones are retrained one after another, their sum follows only this often."""


class Summer:
    """Keeps one sum in step with its zones. A new one hears of every zone at the first poll, so nothing is stored."""

    def __init__(
        self,
        zones: Definition,
        total: Definition,
        db: Database,
        fleet: Fleet,
        store: Store,
        beat: Callable[[], None],
    ) -> None:
        self._zones, self.definition = zones, total
        self._db, self._fleet, self._store, self._beat = db, fleet, store, beat
        self._members, self._series_id = fleet.members[zones.entry.name], series_id_of(total.entry.name)
        self._context: Context | None = None
        self._seen: dict[str, object] = {}
        self._awaited: set[str] = set()
        self._reissued: set[str] = set()
        """Zones whose newest issue has seen some of today's hours."""
        self._stale = self._unvisited = self._by_operator = False
        self._retrained_s: int | None = None
        """When a retrained zone first moved away from the sum."""
        self._issued_s = 0
        """Of the zones' newest issue, which the sum must not seem to come before."""

    def note(self, context: Context, committed: Mapping[str, Transition | Exception]) -> None:
        """Hear what has become of a batch of zones."""
        last, self._context = self._context, context
        if last is None or (last.phase, last.source_failure) != (context.phase, context.source_failure):
            self.visit()
        for series_id, outcome in committed.items():
            mark: object = None
            self._awaited.discard(series_id)
            self._reissued.discard(series_id)
            if isinstance(outcome, Transition):
                state, issue = outcome.state, outcome.records.issue
                mark = state.step, state.history.edition, len(state.issues)
                self._by_operator |= issue is not None and issue.reason == "operator"
                self._issued_s = max(self._issued_s, issue.issued_s if issue else 0)
                if summing.holds_up(context, outcome):
                    self._awaited.add(series_id)
                if state.issues and not state.issues[-1].of_record:
                    self._reissued.add(series_id)
            if isinstance(outcome, Transition) and outcome.records.trained and outcome.records.issue:
                self._retrained_s = self._retrained_s or context.now_s
            else:
                self._stale |= series_id not in self._seen or self._seen[series_id] != mark
            self._seen[series_id] = mark

    def visit(self) -> None:
        """Have the next `run` look at the sum, whether or not a zone has changed."""
        self._stale = self._unvisited = True

    def run(self, now_s: int, *, training: bool) -> None:
        if self._retrained_s is not None:
            self._stale |= not (training and 0 <= now_s - self._retrained_s < RETRAINING_S)
        if self._context is None or not (self._unvisited or (self._stale and not self._awaited)):
            return
        phase = self._context.phase._replace(settled=not self._awaited)
        context = self._context._replace(definition=self.definition, phase=phase, now_s=now_s)
        if context.is_present(self._issued_s):
            context = context._replace(now_s=max(now_s, self._issued_s))
        # A first issue that comes late must not have today's hours, since it is the one that is scored.
        while not self._step(context):
            self._beat()
        self._unvisited = False
        if not self._awaited:
            self._stale, self._by_operator, self._retrained_s = False, False, None

    def _step(self, context: Context) -> bool:
        """False if another must follow: after the issue of record, or a request that was cancelled meanwhile."""
        arrivals = [Arrival(self._series_id)]
        (outcome,) = loaded = self._store.load(context, arrivals)
        first = False
        result: Transition | Exception
        try:
            if isinstance(outcome, Exception):
                raise outcome
            first = bool(self._reissued) and not outcome.issues
            total, failed = (None, []) if self._awaited else self._added(context.origin, of_record=first)
            state = _noted(outcome, failed) if total else outcome
            result = summing.compute(context, state, total, by_operator=self._by_operator)
        except sqlite3.Error:
            raise
        except Exception as error:
            result = error
        if not (committed := self._store.commit(context, arrivals, loaded, [result])):
            return False
        result = committed[self._series_id]
        return not (first and isinstance(result, Transition) and result.records.issue)

    def _added(self, origin: int, *, of_record: bool) -> tuple[Sum, list[str]]:
        """The sum, and the zones that had to be left out of it."""
        total, failed = summing.empty_sum(self.definition, origin), []
        for batch in batches(sorted(self._members.items())):
            self._beat()
            states = checkpoints.load_batch(
                self._db, [self._fleet.series[number] for _, number in batch], origin
            )
            for (series_id, _), state in zip(batch, states, strict=True):
                try:
                    if isinstance(state, Exception):
                        raise state
                    total.add(summing.zone_of(self._zones, state, origin, of_record=of_record))
                except Exception:
                    log.exception("%s: cannot be added to %s", series_id, self._series_id)
                    failed.append(series_id)
        return total, failed


def _noted(state: SeriesState, failed: list[str]) -> SeriesState:
    failure = f"It is too low, as {listed(failed)} cannot be added. Please report this, with the log."
    return replace(state, model=replace(state.model, failure=failure if failed else None))
