"""Which training a series wants, and what becomes of the result."""

import logging
from dataclasses import replace

from nilometer.engine import schedule
from nilometer.engine.state import Choice, Job, Training
from nilometer.errors import TooFewReadingsError
from nilometer.periods import date_of
from nilometerd.output import points
from nilometerd.state import requests, versions
from nilometerd.state.events import Event
from nilometerd.state.requests import Order
from nilometerd.state.versions import Version
from nilometerd.work import issuing
from nilometerd.work.tasks import Result, Task
from nilometerd.work.visit import Visit

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """An order that cannot be carried out."""


def task_for(visit: Visit, job: Job) -> Task:
    history = visit.history.before(job.cutoff, visit.spec.window)
    return Task(visit.series.id, visit.spec, history, job, visit.ledger.edition, visit.definition.rules_key)


def required(visit: Visit, stepping: bool) -> Job | None:
    """The job that must be done before the series may be forecast."""
    if visit.engine.serving and visit.ledger.rules_key != visit.definition.rules_key:
        return Job("rules", visit.origin, visit.engine.serving, retune=False)
    return schedule.needed(visit.engine, visit.origin) if stepping else None


def planned(visit: Visit) -> Job | None:
    job = visit.engine.job
    return job if job and job.cutoff == visit.origin and visit.engine.ready is None else None


def require_history(visit: Visit) -> None:
    if not visit.ledger.whole:
        requests.abandon(visit.db, visit.series.id, f"Its history cannot be read. {visit.source_failure}")


def ordered(visit: Visit) -> Job | None:
    """The job for the operator's oldest open order. Orders that need no training are settled here."""
    while order := requests.current(visit.db, visit.series.id):
        try:
            if order.kind != "release":
                return _job_for(visit, order)
            was_held, visit.engine = visit.engine.held, replace(visit.engine, held=False)
            if summary := visit.series.summary:
                visit.series.summary = replace(summary, held=False)
            outcome = "Released; scheduled retunes resume." if was_held else "It was not held."
            requests.settle(visit.db, visit.series.id, order, "done", outcome)
        except RefusedError as refusal:
            requests.settle(visit.db, visit.series.id, order, "failed", str(refusal))
    return None


def _job_for(visit: Visit, order: Order) -> Job:
    engine = visit.engine
    if order.kind == "retrain":
        return Job("operator", visit.origin, engine.serving, order.force or not engine.held, order.force)
    version = _restorable(visit, order)
    return Job(
        "rollback", visit.origin, Choice(version.model, version.settings, version.fallback), retune=False
    )


def _restorable(visit: Visit, order: Order) -> Version:
    known, serving = versions.of(visit.db, visit.series), visit.engine.serving
    if order.version is None:
        known = [v for v in known if v.recipe_key == visit.definition.recipe_key and v.trigger != "rollback"]
        held_on = (
            next((v.number for v in reversed(known) if _same(v, serving)), None)
            if visit.engine.held
            else None
        )
        earlier = [v for v in known if v.number < (held_on or visit.ledger.version)]
        # Prefer other settings, since a retune that kept the serving ones makes a version too.
        if found := next((v for v in earlier if not _same(v, serving)), earlier[0] if earlier else None):
            return found
        raise RefusedError("There is no earlier version to go back to.")
    found = next((v for v in known if v.number == order.version), None)
    if found is None:
        raise RefusedError(f"There is no version {order.version}. `nilometer models` lists them.")
    if found.recipe_key != visit.definition.recipe_key:
        raise RefusedError(f"Version {found.number} was made for another definition of this series.")
    return found


def _same(version: Version, choice: Choice | None) -> bool:
    return choice is not None and (version.model, version.settings) == (choice.model, choice.settings)


def accept(visit: Visit, result: Result) -> None:
    """Take in a finished task, unless what it was asked to do is no longer wanted."""
    task, ledger = result.task, visit.ledger
    job, by_order = task.job, task.job.trigger in ("operator", "rollback")
    if (task.edition, task.rules_key) != (ledger.edition, visit.definition.rules_key):
        return
    if job not in ((ordered(visit),) if by_order else (required(visit, True), planned(visit))):
        return
    order = requests.current(visit.db, visit.series.id) if by_order else None
    if isinstance(result.outcome, Exception):
        _fail(visit, job, order, result.outcome)
        return
    training, importance = result.outcome
    visit.shared.tally["retuned" if training.review else "refitted"] += 1
    ledger.training_failure = None
    if importance:
        ledger.importance = importance
        visit.send(points.importance(visit.series, importance, visit.stamp()))
    outcome = _outcome(visit, training, order)
    visit.engine = schedule.finish(visit.engine, training)
    if visit.engine.ready:
        return
    ledger.rules_key, ledger.ordered = task.rules_key, ledger.ordered or job.trigger != "first"
    _record_version(visit, training, outcome)
    if order:
        if visit.source_failure:
            outcome += (
                f" It used the stored readings, as they could not be read again: {visit.source_failure}"
            )
        requests.settle(visit.db, visit.series.id, order, "done", f"Version {ledger.version}. {outcome}")


def roll(visit: Visit) -> None:
    """Bring in planned training whose period has come, and record its version."""
    ready, visit.engine = visit.engine.ready, schedule.roll(visit.engine, visit.origin)
    if ready and not visit.engine.ready:
        _record_version(visit, ready, _outcome(visit, ready, None))


def _outcome(visit: Visit, training: Training, order: Order | None) -> str:
    if training.review:
        return training.review.verdict
    if order and order.kind == "rollback":
        return f"Restored the settings of version {_restorable(visit, order).number}, held until released."
    return "Refitted only, as a rollback holds the settings. Release it, or force the retrain."


def _fail(visit: Visit, job: Job, order: Order | None, error: Exception) -> None:
    expected = isinstance(error, TooFewReadingsError)
    words = f"as {error}" if expected else f"as training failed ({error!r}). Please report this"
    if not expected:
        log.error("%s: training failed", visit.series.series_id, exc_info=error)
    if order:
        requests.settle(visit.db, visit.series.id, order, "failed", f"Nothing changed, {words}.")
    elif visit.engine.serving is None:
        issuing.give_up(visit, f"No forecast, {words}.")
    else:
        # The next period plans it again.
        visit.engine = replace(visit.engine, job=None, ready=None)
        visit.ledger.rules_key = visit.definition.rules_key
        visit.ledger.ordered |= job.trigger == "rules"
        visit.ledger.training_failure = None if expected else f"The last model goes on serving, {words}."


def _record_version(visit: Visit, training: Training, verdict: str) -> None:
    job, review, choice, period = training.job, training.review, training.choice, visit.spec.period
    if review is None and job.trigger != "rollback":
        return
    version = Version(
        number=versions.next_number(visit.db, visit.series),
        created_s=visit.now_s,
        trigger=job.trigger,
        first=date_of(training.first, period).isoformat(),
        last=date_of(job.cutoff - 1, period).isoformat(),
        readings=training.readings,
        model=choice.model,
        settings=choice.settings,
        fallback=choice.fallback,
        description=visit.spec.model_for(choice.model).describe(choice.settings),
        promoted=review is None or review.promoted,
        verdict=verdict,
        recipe_key=visit.definition.recipe_key,
        candidate_settings=review.candidate.settings if review and not review.promoted else None,
        candidate_mae=review.candidate_mae if review else None,
        champion_mae=review.champion_mae if review else None,
        naive_mae=review.naive_mae if review else None,
    )
    versions.add(visit.db, visit.series, version)
    visit.ledger.version = version.number
    visit.note(Event(visit.now_s, "retune" if review else "rollback", f"Version {version.number}. {verdict}"))
