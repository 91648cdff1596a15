"""The pure middle of the cycle: stored states and what has arrived in, new states and records out."""

from collections.abc import Sequence

from nilometer.engine.advance import advance
from nilometerd.cycle import lifecycle, stages
from nilometerd.cycle.batch import Arrival, Context, Outcome, Records
from nilometerd.state.checkpoints import SeriesState


def compute(
    context: Context, loaded: Sequence[SeriesState | Exception], arrivals: Sequence[Arrival]
) -> list[Outcome | Exception]:
    """An exception stands in for the outcome of a series that failed. It affects no other."""
    records = [Records() for _ in arrivals]
    states: dict[int, SeriesState] = {}
    results: dict[int, Outcome | Exception] = {}
    for at, (state, arrival) in enumerate(zip(loaded, arrivals, strict=True)):
        try:
            if isinstance(state, Exception):
                raise state
            states[at] = lifecycle.take_in(context, state, arrival, records[at])
        except Exception as error:
            results[at] = error

    due = {at: state for at, state in states.items() if stages.can_step(context, state)}
    panel = [context.definition.with_holidays(state.history.window, context.origin) for state in due.values()]
    engines = [state.engine for state in due.values()]
    advanced = dict(zip(due, advance(context.definition.spec, engines, panel, context.origin), strict=True))

    for at, state in states.items():
        try:
            results[at] = lifecycle.conclude(context, state, advanced.get(at), records[at])
        except Exception as error:
            results[at] = error
    return [results[at] for at in range(len(arrivals))]
