"""From a series' state to its next. `take_in` comes before the engine's step, and `conclude` after it."""

from dataclasses import replace
from itertools import takewhile
from typing import Literal

from nilometer.engine import schedule
from nilometer.engine.advance import Advanced
from nilometer.engine.state import Job, TrainingResult
from nilometer.errors import TooFewReadingsError
from nilometer.so_far import SoFar
from nilometerd import statuses
from nilometerd.cycle import (
    adjusting,
    history,
    publishing,
    redefinition,
    retraining,
    revisions,
    stages,
    watching,
)
from nilometerd.cycle.batch import Arrival, Context, Ending, Records, Settlement, Transition
from nilometerd.records import Event
from nilometerd.state.checkpoints import LastStep, SeriesState
from nilometerd.training.tasks import FinishedTask


def take_in(context: Context, state: SeriesState, arrival: Arrival, records: Records) -> SeriesState:
    if arrival.fetched:
        state = redefinition.inherit(context.definition, state, arrival.fetched)
    state = _follow_clock(context, _follow_config(context, state))
    if arrival.fetched:
        state = _take_readings(context, state, arrival)
    if arrival.complete and (state.history.moved or not state.history.complete):
        moved = state.history.moved and not arrival.fetched
        state = replace(state, history=replace(state.history, complete=True, moved=moved))
    followed = watching.follow(context, state)
    state = _outdated(followed, "readings") if watching.is_news(state, followed) else followed
    if arrival.trained:
        state = _take_training(context, _settle_at_once(context, state, records), arrival.trained, records)
    state = _settle_at_once(context, state, records)
    if state.engine.job and stages.can_step(context, state):
        # The engine would bring in planned training itself, but its version must be recorded first.
        ready, state = state.engine.ready, replace(state, engine=schedule.roll(state.engine, context.origin))
        if ready and not state.engine.ready:
            state = _add_version(context, state, ready, retraining.verdict(context, state, ready), records)
    return state


def conclude(
    context: Context,
    state: SeriesState,
    advanced: Advanced | None,
    records: Records,
    today: SoFar | None = None,
) -> Transition:
    """`today` is what the step saw of the day in progress."""
    # Each of the two rises without fail, but neither follows the other into a future that never was.
    after_issue_s, after_write_s = state.latest_issued_s + 1, state.published.written_s + 1
    present_s = max(filter(context.is_present, (context.now_s, after_issue_s, after_write_s)))
    if advanced:
        state = _take_step(context, state, advanced, max(present_s, after_issue_s), today, records)
        state = _settle_at_once(context, state, records)
    state = watching.tell(context, state, records)
    if records.has_changes:
        state = replace(state, published=replace(state.published, written_s=max(present_s, after_write_s)))
    status, detail = statuses.worst(found := stages.conditions(context, state))
    series = state.series
    if series.summary and series.summary.conditions != found:
        series = series._replace(summary=replace(series.summary, conditions=found))
    if (status, detail) != (series.status, series.detail):
        series = series._replace(status=status, detail=detail)
    state = state if series is state.series else replace(state, series=series)
    return Transition(state, records, stages.wanted(context, state))


def unpublished(state: SeriesState) -> SeriesState:
    """Have the next step, which is then due, send the recent readings again."""
    told = replace(state.published.told, destination=None)
    return _outdated(
        replace(state, published=replace(state.published, destination=None, told=told)), "readings"
    )


def _follow_config(context: Context, state: SeriesState) -> SeriesState:
    old, new = state.keys, context.definition.keys
    if old == new or old == replace(new, rules=old.rules):
        return state
    state = redefinition.follow_config(context.definition, state)
    reissue = (old.recipe, old.limits) != (new.recipe, new.limits) and state.step.origin is not None
    return _outdated(state, "operator") if reissue else state


def _follow_clock(context: Context, state: SeriesState) -> SeriesState:
    """Once a clock that ran far ahead has been put right, take back what was dated by it.

    Had it fallen behind instead, there would be readings from its future.
    """
    step, origin = state.step, context.origin
    if step.origin is None or step.origin <= origin or context.is_present(step.time_s):
        return state
    # A dated value of the period in progress can have been read by a clock that was ahead of it.
    if state.history.window.end > min(origin + 1, step.origin - 1):
        return state
    return replace(
        state,
        engine=schedule.rewound(state.engine, context.origin),
        history=replace(state.history, complete=False),
        step=replace(state.step, origin=None, time_s=0),
    )


def _outdated(state: SeriesState, by: Literal["readings", "operator"]) -> SeriesState:
    if state.step.outdated_by == "operator":
        return state
    return replace(state, step=replace(state.step, outdated_by=by))


def _take_readings(context: Context, state: SeriesState, arrival: Arrival) -> SeriesState:
    kept, engine = context.definition.kept, state.engine
    merged, correction = history.updated(state.history, arrival, kept, context.origin)
    if state.history.covariate_problem and not merged.covariate_problem:
        state = _feed_returned(state)
        engine = state.engine
    if correction is None:
        return replace(state, history=merged)
    if correction.material:
        track = engine.track.voided(correction.far_wrong, merged.window.period)
        engine = schedule.history_changed(replace(engine, track=track))
    elif engine.ready and correction.first < engine.ready.job.cutoff:
        engine = replace(engine, ready=None)
    return _outdated(replace(state, history=merged, engine=engine), "readings")


def _feed_returned(state: SeriesState) -> SeriesState:
    """Redo what went without it: the forecast, and a model that was trained before the feed had any history."""
    if history.lacks_covariate(state.history.window):
        state = replace(state, engine=schedule.history_changed(state.engine))
    summary = state.series.summary
    return _outdated(state, "readings") if summary and summary.missing_covariates else state


def _settle_at_once(context: Context, state: SeriesState, records: Records) -> SeriesState:
    """Close the oldest requests for as long as they need no training: releases, and what cannot be done."""
    while action := retraining.action_of(state):
        if not state.history.complete:
            if not context.source_failure:
                break
            state = _settle(state, "failed", f"Its history cannot be read. {context.source_failure}", records)
        elif context.definition.entry.is_sum and action.kind in ("retrain", "rollback"):
            end: Ending = "done" if action.kind == "retrain" else "failed"
            state = _settle(state, end, "A sum has no model of its own. It follows its zones.", records)
        elif action.kind == "release":
            outcome = "Released; scheduled retunes resume." if state.engine.held else "It was not held."
            if state.engine.held:
                records.events.append(Event(context.now_s, "release", outcome))
            summary = state.series.summary and replace(state.series.summary, held=False)
            series, engine = state.series._replace(summary=summary), replace(state.engine, held=False)
            state = _settle(replace(state, series=series, engine=engine), "done", outcome, records)
        elif action.kind in ("acknowledge", "accept"):
            decided, end, outcome = watching.decide(state, action)
            decided = _outdated(decided, "operator") if watching.is_news(state, decided) else decided
            state = _settle(decided, end, outcome, records)
        elif action.kind in ("adjust", "undo"):
            decided, end, outcome = adjusting.decide(context, state, action, records)
            state = _settle(
                state if decided is state else _outdated(decided, "operator"), end, outcome, records
            )
        elif action.kind == "rollback" and isinstance(refusal := retraining.restorable(context, state), str):
            state = _settle(state, "failed", refusal, records)
        else:
            break
    return state


def _settle(state: SeriesState, end: Ending, outcome: str, records: Records) -> SeriesState:
    """Close the oldest request, and those after it that ask for the same: repeats are done once."""
    same = list(takewhile(lambda request: request.action == state.requests[0].action, state.requests))
    records.settlements += (Settlement(request.number, end, outcome) for request in same)
    return replace(state, requests=state.requests[len(same) :])


def _take_training(
    context: Context, state: SeriesState, finished: FinishedTask, records: Records
) -> SeriesState:
    """A task counts only if it is still wanted, on the same readings and rules."""
    task, job = finished.task, finished.task.job
    if task.requested:
        wanted: tuple[Job | None, ...] = (retraining.requested_job(context, state),)
    else:
        wanted = (stages.required_job(context, state, stepping=True), stages.planned_job(context, state))
    current = task.edition == state.history.edition and task.rules_key == context.definition.rules_key
    if job not in wanted or not current:
        return state
    if isinstance(finished.result, Exception):
        return _take_failure(context, state, finished, finished.result, records)
    training, records.importance = finished.result
    records.trained = "retuned" if training.trial else "refitted"
    verdict = retraining.verdict(context, state, training)
    model = replace(state.model, failure=None, importance=records.importance or state.model.importance)
    state = replace(state, model=model, engine=schedule.finish(state.engine, training))
    if state.engine.ready:
        return state
    state = replace(state, keys=replace(state.keys, rules=task.rules_key))
    state = _add_version(context, state, training, verdict, records)
    if task.requested:
        if failure := context.source_failure:
            verdict += f" It used the stored readings, as they could not be read again: {failure}"
        state = _settle(state, "done", f"Version {state.model.version}. {verdict}", records)
    return state if job.trigger == "first" else _outdated(state, "operator")


def _take_failure(
    context: Context, state: SeriesState, finished: FinishedTask, error: Exception, records: Records
) -> SeriesState:
    expected = isinstance(error, TooFewReadingsError)
    cause = f"as {error}" if expected else f"as training failed ({error!r}). Please report this"
    records.training_fault = None if expected else error
    if finished.task.requested:
        return _settle(state, "failed", f"Nothing changed, {cause}.", records)
    if state.engine.serving is None:
        return _without_forecast(context, state, cause)
    state = replace(
        state,
        engine=replace(state.engine, job=None, ready=None, outdated=None),  # The next period plans again.
        keys=replace(state.keys, rules=context.definition.rules_key),
        model=replace(state.model, failure=None if expected else f"The last model goes on serving, {cause}."),
    )
    return _outdated(state, "operator") if finished.task.job.trigger == "rules" else state


def _add_version(
    context: Context, state: SeriesState, training: TrainingResult, verdict: str, records: Records
) -> SeriesState:
    if training.trial is None and training.job.trigger != "rollback":
        return state
    version = retraining.version_of(context, training, state.last_version + 1, verdict)
    records.versions.append(version)
    text = f"Version {version.number}. {verdict}"
    records.events.append(Event(context.now_s, "retune" if training.trial else "rollback", text))
    model = replace(state.model, version=version.number)
    return replace(state, model=model, versions=(version, *state.versions), last_version=version.number)


def _without_forecast(context: Context, state: SeriesState, cause: str) -> SeriesState:
    """Until the readings, the period or the config change."""
    step = LastStep(context.origin, context.now_s, f"No forecast, {cause}.")
    return replace(state, step=step, series=state.series._replace(summary=None))


def _take_step(
    context: Context,
    state: SeriesState,
    advanced: Advanced,
    issued_s: int,
    today: SoFar | None,
    records: Records,
) -> SeriesState:
    engine, outlook = advanced
    if isinstance(outlook, TooFewReadingsError):
        return _without_forecast(context, state, f"as {outlook}")
    if isinstance(outlook, Exception):
        raise outlook
    reason = stages.REASONS[stages.stage(context, state)]
    revised = revisions.revise(context, state, adjusting.applied(state, outlook), reason, issued_s, today)
    standing, records.issue, records.completed = revised
    issues = (*state.issues, records.issue) if records.issue else state.issues
    owed = bool(state.history.window.hours and context.phase.reissue_s) and stages.may_be_of_record(
        context, state
    )
    step = LastStep(context.origin, context.now_s, reissue_owed=owed)
    state = replace(state, engine=engine, issues=issues, step=step)
    published, records.readings, unusual = publishing.changed_readings(context, state, outlook.screened)
    records.events += unusual
    summary = publishing.summary(context, state, outlook, standing)
    return replace(state, published=published, series=state.series._replace(summary=summary))
