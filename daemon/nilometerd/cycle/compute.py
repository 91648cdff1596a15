"""The pure middle of the cycle: stored states and what has arrived in, new states and records out.

It has two halves. `begin` consults the other zones' watches, so it needs the daemon's fleet. `step` can run anywhere.
An exception stands in for the outcome of a series that failed, and affects no other.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nilometer import so_far
from nilometer.engine.advance import Advanced, advance
from nilometer.window import Window
from nilometerd.cycle import lifecycle, stages, watching
from nilometerd.cycle.batch import Arrival, Context, Records, Transition
from nilometerd.state.checkpoints import SeriesState

Outcomes = dict[int, Transition | Exception]
"""By position in the batch."""


class Due(NamedTuple):
    """A series that is ready for its step."""

    state: SeriesState
    records: Records


class Begun(NamedTuple):
    done: Outcomes
    due: dict[int, Due]

    def ended(self, stepped: Outcomes) -> list[Transition | Exception]:
        """The outcomes of the whole batch, in its order."""
        every = self.done | stepped
        return [every[at] for at in range(len(every))]


def compute(
    context: Context, loaded: Sequence[SeriesState | Exception], arrivals: Sequence[Arrival]
) -> list[Transition | Exception]:
    begun = begin(context, loaded, arrivals)
    return begun.ended(step(context, begun.due))


def begin(context: Context, loaded: Sequence[SeriesState | Exception], arrivals: Sequence[Arrival]) -> Begun:
    """Take in what has arrived, and conclude the series that need no step."""
    records = [Records() for _ in arrivals]
    states: dict[int, SeriesState] = {}
    stepping: set[int] = set()
    begun = Begun({}, {})
    for at, (state, arrival) in enumerate(zip(loaded, arrivals, strict=True)):
        try:
            if isinstance(state, Exception):
                raise state
            state = lifecycle.take_in(context, state, arrival, records[at])
            if stages.can_step(context, state):
                stepping.add(at)
            states[at] = state
        except Exception as error:
            begun.done[at] = error

    for at, state in (states | watching.excuse(context, states)).items():
        if at in stepping:
            begun.due[at] = Due(state, records[at])
        else:
            begun.done[at] = _conclude(context, state, records[at])
    return begun


def step(context: Context, due: Mapping[int, Due]) -> Outcomes:
    if not due:
        return {}
    outcomes: Outcomes = {}
    panel: dict[int, Window] = {}
    for at, (state, _) in due.items():
        try:
            panel[at] = stages.seen(context, state)
        except Exception as error:
            outcomes[at] = error
    engines = [due[at].state.engine for at in panel]
    advanced = advance(context.definition.spec, engines, list(panel.values()), context.origin)
    for (at, seen), one in zip(panel.items(), advanced, strict=True):
        outcomes[at] = _conclude(context, *due[at], one, seen)
    return outcomes


def _conclude(
    context: Context,
    state: SeriesState,
    records: Records,
    advanced: Advanced | None = None,
    seen: Window | None = None,
) -> Transition | Exception:
    try:
        today = so_far.measured(seen, context.origin) if seen else None
        return lifecycle.conclude(context, state, advanced, records, today)
    except Exception as error:
        return error
