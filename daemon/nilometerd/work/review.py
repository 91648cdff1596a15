"""Bring one series up to date with whatever has happened, and say what it wants next."""

from enum import IntEnum
from typing import NamedTuple

from nilometer.engine.state import Job
from nilometerd import statuses
from nilometerd.state import issues
from nilometerd.work import issuing, retraining
from nilometerd.work.visit import Visit


class Urgency(IntEnum):
    """Lower goes first."""

    FORECAST_WAITS = 0
    OPERATOR_WAITS = 1
    PLANNED = 2


class Want(NamedTuple):
    urgency: Urgency
    job: Job


def review(visit: Visit) -> Want | None:
    """Issue a forecast if one is due and can be made."""
    order = retraining.ordered(visit)
    earlier = issues.between(visit.db, visit.series, visit.origin, visit.origin)
    reason = issuing.due(visit, earlier)
    if order and reason == "readings" and earlier and earlier[-1].data_age == 0:
        reason = None  # The operator's own reissue is about to bring in the corrections.
    if job := retraining.required(visit, reason is not None):
        # With no model yet, the operator's retrain is the first training.
        return Want(Urgency.FORECAST_WAITS, order if order and job.trigger == "first" else job)
    if reason:
        retraining.roll(visit)
        issuing.issue(visit, reason, earlier)
        order = retraining.ordered(visit) if order else None
    if order:
        return Want(Urgency.OPERATOR_WAITS, order)
    job = retraining.planned(visit)
    return Want(Urgency.PLANNED, job) if job else None


def judge(visit: Visit) -> None:
    """Set the series' status."""
    series, ledger = visit.series, visit.ledger
    found = statuses.conditions(series.summary, visit.spec.period) if series.summary else {}
    if ledger.failure:
        found["no data"] = ledger.failure
    elif series.summary is None or series.summary.origin != visit.origin:
        found["waiting"] = _awaited(visit)
    if ledger.problem:
        status = next((status for status in ("no data", "stale") if status in found), "late")
        found[status] = f"{ledger.problem} {found.get(status, '')}".strip()
    if ledger.covariate_problem:
        found["no weather"] = f"{found.get('no weather', '')} {ledger.covariate_problem}".strip()
    if trouble := " ".join(filter(None, [visit.source_failure, ledger.training_failure])):
        found["error"] = trouble
    series.status, series.detail = statuses.worst(found)


def _awaited(visit: Visit) -> str:
    if not visit.ledger.whole:
        return "Its history has yet to be read."
    if visit.ledger.origin is not None and visit.ledger.origin > visit.origin:
        return "The clock has gone back to an earlier period."
    if visit.phase.settled or visit.ledger.history.has(visit.origin - 1):
        return "Its model is being trained."
    return f"The last {visit.spec.period}'s reading has yet to arrive."
