"""When to train, and when training takes effect.

A job planned as period c begins sees the periods before c and serves from c + 1. That leaves a whole period
to do it in, and the forecasts do not depend on when in that period it was done.
"""

from dataclasses import replace

from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState, Job, TrainingResult, Trigger
from nilometer.engine.training import count_readings
from nilometer.periods import WEEKS
from nilometer.uncertainty.past import PastForecasts
from nilometer.window import Window

GROWTH = 1.25
"""A young series is retuned whenever its readings have grown by this factor."""
REFIT_SHARE, RETUNE_SHARE = 0.01, 0.025
"""A week adds little to a long history, so training also waits for this share of its length."""
HOURS_REFIT = 4 * WEEKS
"""How often a series of days makes its hourly model anew, which costs many daily fits."""


def plan(spec: Spec, state: EngineState, window: Window) -> Job | None:
    """The training that falls due at the end of this screened window."""
    trigger = None if state.held else _retune_trigger(spec, state, window)
    hours = _hours_due(spec, state, window)
    if trigger:
        return Job(trigger, window.end, state.serving, hours=hours)
    if hours or window.end >= next_refit(spec, state, len(window.values)):
        return Job("refit", window.end, state.serving, retune=False, hours=hours)
    return None


def next_refit(spec: Spec, state: EngineState, length: int) -> int:
    """The period at which it is planned for a window of that length, unless a retune comes first."""
    return state.fitted_at + max(spec.period.spans.refit_every, int(REFIT_SHARE * length))


def _hours_due(spec: Spec, state: EngineState, window: Window) -> bool:
    if not (window.hours and spec.uses_hours):
        return False
    model, readings = state.hourly, count_readings(window.hours)
    if model is None:
        return readings >= window.hours.period.spans.least_history
    age = window.end - model.cutoff
    return age >= spec.period.count(HOURS_REFIT) or (age > 0 and readings >= GROWTH * max(model.readings, 1))


def _retune_trigger(spec: Spec, state: EngineState, window: Window) -> Trigger | None:
    age, span = window.end - state.tuned_at, spec.period.spans.drift
    usual = max(spec.period.spans.retune_every, int(RETUNE_SHARE * len(window.values)))
    if age >= (spec.retune_every or usual):
        return "schedule"
    if (
        age > 0
        and len(window.values) >= (grown := GROWTH * state.tuned_readings)
        and count_readings(window) >= grown
    ):
        return "growth"
    # Waiting two spans means that no period is evidence for two retunes, so they cannot flap.
    rested = age >= span // 4 and (state.drifted_at is None or window.end - state.drifted_at >= 2 * span)
    return "drift" if rested and state.track.drift(window) else None


def history_changed(state: EngineState, *, retune: bool = True) -> EngineState:
    """Have the model refitted and its intervals reseeded before the next forecast.

    With `retune` the settings are chosen afresh too, unless they are held. There is no trial, since the
    serving ones were chosen on readings that no longer stand.
    """
    if state.serving is None:
        return state
    afresh = retune or state.outdated == "settings"
    return replace(state, outdated="settings" if afresh else "fit", job=None, ready=None)


def rewound(state: EngineState, origin: int) -> EngineState:
    """As of `origin`, after steps at later periods that had not come. The settings and any hold stay."""
    drifted_at = None if state.drifted_at is None else min(state.drifted_at, origin)
    track, tuned_at = state.track.until(origin), min(state.tuned_at, origin)
    return history_changed(
        replace(state, track=track, tuned_at=tuned_at, drifted_at=drifted_at), retune=False
    )


def needed(state: EngineState, origin: int) -> Job | None:
    """The job that must be done before `origin` can be forecast.

    A job left over from before downtime is not worth waiting for: a fresh one follows the forecast.
    """
    if state.serving is None:
        return Job("first", origin)
    if state.outdated == "settings" and not state.held:
        return Job("history", origin)
    if state.outdated:
        return Job("history", origin, state.serving, retune=False)
    if state.job and state.ready is None and state.job.cutoff == origin - 1:
        return state.job
    return None


def finish(state: EngineState, training: TrainingResult) -> EngineState:
    """Take in a finished job. A planned one waits for its period; any other serves at once."""
    if training.job == state.job:
        return replace(state, ready=training)
    return _install(state, training)


def roll(state: EngineState, origin: int) -> EngineState:
    """Bring in the planned training whose time has come."""
    if state.job is None or state.job.cutoff >= origin:
        return state
    return _install(state, state.ready) if state.ready else replace(state, job=None)


def _install(state: EngineState, training: TrainingResult) -> EngineState:
    job = training.job
    state = replace(
        state,
        serving=training.choice,
        coefficients=training.coefficients,
        fitted_at=job.cutoff,
        held=job.trigger == "rollback" or (state.held and not job.force),
        job=None,
        ready=None,
        hourly=training.hourly if job.hours else state.hourly,
    )
    if training.trial:
        state = replace(state, tuned_at=job.cutoff, tuned_readings=training.readings)
    if job.trigger == "drift":
        state = replace(state, drifted_at=job.cutoff)
    if training.hindcast:
        past = PastForecasts.seeded(job.cutoff, training.hindcast)
        state = replace(state, past=past, standing=None, outdated=None)
    return state
