"""Batches on their way from the state, through `compute`, and back. With a Dask cluster several are under way."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from nilometer.watch.crowd import Lift
from nilometerd.cycle import stages, watching
from nilometerd.cycle.batch import Arrival, Context, Transition
from nilometerd.cycle.commit import Store
from nilometerd.cycle.compute import Begun, Due, Outcomes, begin, compute, step
from nilometerd.cycle.fleet import Fleet
from nilometerd.state.checkpoints import SeriesState
from nilometerd.training.link import ClusterLink

MOST_UNDER_WAY = 4
"""Loading and committing take the daemon about as long as a worker's step, so more would only hold memory."""

Committed = dict[str, Transition | Exception]
"""What became of each series, by its id."""


class _Batch(NamedTuple):
    context: Context
    arrivals: list[Arrival]
    loaded: list[SeriesState | Exception]
    begun: Begun
    stepped: Callable[[], Outcomes]


class Pipeline:
    """Batches are committed in the order given. No series may be in two that are under way."""

    def __init__(self, store: Store, fleet: Fleet, link: ClusterLink, beat: Callable[[], None]) -> None:
        self._store, self._link, self._beat = store, link, beat
        self._batches: deque[_Batch] = deque()
        self.lifts: dict[int, Lift] = {
            number: lift for number, one in fleet.series.items() if (lift := watching.stored_lift(one))
        }
        """Noted before a batch's step, so that the next batch sees the same wherever that runs."""

    def put(self, context: Context, arrivals: list[Arrival]) -> Iterator[tuple[Context, Committed]]:
        """Start on a batch, and commit those that may wait no longer. An empty one commits all."""
        if arrivals:
            self._batches.append(self._start(context, arrivals))
        cluster = self._link.cluster
        room = min(cluster.slots, MOST_UNDER_WAY) if cluster and arrivals else 0
        while len(self._batches) > room:
            batch = self._batches.popleft()
            yield batch.context, self._commit(batch)

    def _start(self, context: Context, arrivals: list[Arrival]) -> _Batch:
        self._beat()
        loaded = self._store.load(context, arrivals)
        begun = begin(context, loaded, arrivals)
        for one in (*begun.done.values(), *begun.due.values()):
            if isinstance(one, Exception):
                continue
            if lift := watching.lift_of(one.state):
                self.lifts[one.state.series.id] = lift
            else:
                self.lifts.pop(one.state.series.id, None)
        return _Batch(context, arrivals, loaded, begun, self._stepping(context, begun.due))

    def _stepping(self, context: Context, due: Mapping[int, Due]) -> Callable[[], Outcomes]:
        if not (due and self._link.open()):
            return partial(step, context, due)
        changes = self._link.run_first(partial(_changes, context._replace(lifts={}), due), self._beat)
        return lambda: _part_by_part(changes(), due, lambda new, old: old if new is ... else new)

    def _commit(self, batch: _Batch) -> Committed:
        """A series whose request was cancelled meanwhile goes round again, as does one that owes a reissue."""
        context, arrivals, loaded, begun, stepped = batch
        committed = self._store.commit(context, arrivals, loaded, begun.ended(stepped()))
        while arrivals := [arrival for arrival in arrivals if arrival.series_id not in committed]:
            committed |= self._again(context, arrivals)
        done = {name: one.state for name, one in committed.items() if isinstance(one, Transition)}
        if owing := [Arrival(name) for name, state in done.items() if stages.owes_reissue(context, state)]:
            committed |= self._again(context, owing)
        return committed

    def _again(self, context: Context, arrivals: list[Arrival]) -> Committed:
        self._beat()
        loaded = self._store.load(context, arrivals)
        return self._store.commit(context, arrivals, loaded, compute(context, loaded, arrivals))


def _changes(context: Context, due: Mapping[int, Due]) -> Outcomes:
    """`step`, with `...` for each part that is as it came. A copy would be sent back, and then stored as new."""
    return _part_by_part(step(context, due), due, lambda new, old: ... if new is old else new)


def _part_by_part(outcomes: Outcomes, due: Mapping[int, Due], pick: Callable[[Any, Any], Any]) -> Outcomes:
    """With each part of a state and of its engine picked from the outcome's and the one that was due."""

    def picked(new: Any, old: Any) -> dict[str, Any]:
        return {name: pick(getattr(new, name), getattr(old, name)) for name in new.__match_args__}

    found = dict(outcomes)
    for at, outcome in outcomes.items():
        if isinstance(outcome, Transition):
            new, old = outcome.state, due[at].state
            parts = picked(new, old)
            parts["engine"] = replace(new.engine, **picked(new.engine, old.engine))
            found[at] = outcome._replace(state=replace(new, **parts))
    return found
