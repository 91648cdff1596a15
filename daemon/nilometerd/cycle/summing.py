"""A sum's turn in the cycle. It is pure: its zones' stored states in, its own new state and records out."""

from dataclasses import replace

import numpy as np

from nilometer import so_far
from nilometer.columns import COLUMNS
from nilometer.engine import excess
from nilometer.engine.advance import Advanced
from nilometer.engine.sums import Issued, Sum, Zone
from nilometer.errors import TooFewReadingsError
from nilometer.window import Window
from nilometerd.cycle import lifecycle, stages
from nilometerd.cycle.batch import Arrival, Context, Records, Transition
from nilometerd.definition import Definition
from nilometerd.records import Issue
from nilometerd.state.checkpoints import SeriesState
from nilometerd.training.tasks import Urgency

_PART = "from_"


def holds_up(context: Context, zone: Transition) -> bool:
    """Whether a zone's forecast is on its way. One that had none in the last period is not waited for."""
    state, stage = zone.state, stages.stage(context, zone.state)
    if (last := context.definition.last_summed(state.series.tags)) is not None and last < context.origin:
        return False
    if zone.wanted and zone.wanted[0] is Urgency.FORECAST_WAITS:
        return True
    if stage is stages.Stage.UNREAD:
        return not context.source_failure
    return stage is stages.Stage.AWAITING_READING and not state.step.failure


def zone_of(definition: Definition, state: SeriesState, origin: int, *, of_record: bool = False) -> Zone:
    """With its newest issue or, where that has seen some of today's hours, on request the one of record."""
    series, window = state.series, definition.with_holidays(state.history.window, origin)
    sound = excess.as_measured(definition.spec, state.engine.watch, replace(window, hours=None), origin).sound
    issues = [one for one in state.issues if one.readings_key == series.readings_key]
    issues = [one for one in issues if of_record and one.of_record] or issues
    issued = as_issued(issues[-1]) if issues else None
    return Zone(series.series_id, sound, state.engine, issued, definition.last_summed(series.tags))


def as_issued(issue: Issue) -> Issued:
    numbers = np.column_stack([issue.leads[name] for name in COLUMNS])
    parts = {
        name.removeprefix(_PART): np.array(row) for name, row in issue.leads.items() if name.startswith(_PART)
    }
    unadjusted = np.array([issue.unadjusted(ahead) for ahead in range(issue.horizon)])
    return Issued(numbers, unadjusted, parts, [one.numbers[0] for one in issue.days], issue.notes)


def empty_sum(definition: Definition, origin: int) -> Sum:
    clock = definition.with_holidays(Window(definition.spec.period, origin, np.empty(0)), origin)
    return Sum(definition.spec, clock, origin)


def compute(context: Context, state: SeriesState, total: Sum | None, *, by_operator: bool) -> Transition:
    """Without a `total`, its zones are awaited: only its requests and its status are seen to."""
    records = Records()
    state = lifecycle.take_in(context, state, Arrival(state.series.series_id, complete=True), records)
    if total is None:
        return lifecycle.conclude(context, state, None, records)
    cause = "operator" if by_operator else state.step.outdated_by or "readings"
    due = replace(state, step=replace(state.step, outdated_by=cause))
    if stages.stage(context, due) not in stages.REASONS:
        return lifecycle.conclude(context, state, None, records)
    try:
        window, composition, engine, outlook = total.forecast(state.engine, state.history.composition)
    except TooFewReadingsError as error:
        return lifecycle.conclude(context, due, Advanced(state.engine, error), records)
    due = replace(due, history=replace(due.history, window=window, composition=composition))
    today = so_far.measured(stages.seen(context, due), context.origin)
    return lifecycle.conclude(context, due, Advanced(engine, outlook), records, today)
