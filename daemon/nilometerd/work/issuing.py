"""When a forecast is issued, and when it is issued again."""

from dataclasses import replace

from nilometer import risk
from nilometer.engine.step import Outlook, step
from nilometer.errors import TooFewReadingsError
from nilometerd.state import issues, outbox
from nilometerd.state.issues import CORE, Issue, Reason
from nilometerd.work import publishing
from nilometerd.work.visit import Visit

MOST_AUTOMATIC = 4
"""Revisions a period that no operator asked for. Each adds series to InfluxDB."""


def due(visit: Visit, earlier: list[Issue]) -> Reason | None:
    """Why the series should be stepped now, given this period's earlier issues."""
    ledger, phase = visit.ledger, visit.phase
    if ledger.origin is not None and ledger.origin > visit.origin:
        return None  # The clock has been set back across midnight.
    # Issues without a summary were made under another definition, or by a state that has been lost.
    if ledger.ordered or (earlier and not (visit.series.summary or ledger.failure)):
        return "operator"
    if ledger.origin != visit.origin or not (earlier or ledger.failure):
        return "readings" if phase.settled or ledger.history.has(visit.origin - 1) else None
    if ledger.stepped_s < phase.reissue_s:
        return "timed"
    return "readings" if ledger.corrected else None


def give_up(visit: Visit, failure: str) -> None:
    """Go without a forecast until the readings, the period or the config change."""
    _mark_stepped(visit, failure)
    visit.series.summary = None


def issue(visit: Visit, reason: Reason, earlier: list[Issue]) -> None:
    try:
        engine, outlook = step(visit.spec, visit.engine, visit.history, visit.origin)
    except TooFewReadingsError as error:
        give_up(visit, f"No forecast, as {error}.")
        return
    _mark_stepped(visit, None)
    visit.engine = engine
    # The earlier issues decide, since after a lost state the engine has not seen them.
    informing = outlook.data_age == 0 and all(issue.data_age for issue in earlier)
    fresh = _draft(visit, outlook, reason if earlier else "first", not earlier or informing)
    if not earlier or (_differs(fresh, earlier[-1]) and _allowed(visit, fresh, earlier)):
        fresh.revision = earlier[-1].revision + 1 if earlier else 0
        fresh.issued_s = visit.stamp(after_s=earlier[-1].issued_s if earlier else 0)
        issues.add(visit.db, visit.series, fresh)
        if visit.shared.destination:
            outbox.add_issue(visit.db, fresh, visit.now_s)
        visit.shared.tally["reissued" if earlier else "issued"] += 1
    elif not fresh.same_forecast(earlier[-1]):
        fresh = earlier[-1]
    elif earlier[-1].reason == "recovered" and not _differs(fresh, earlier[-1]):
        _complete(visit, earlier[-1], fresh)
    publishing.publish(visit, outlook, fresh)


def _complete(visit: Visit, recovered: Issue, twin: Issue) -> None:
    """An issue read back from InfluxDB has only its forecasts and bounds. Its twin has the rest."""
    if "total" not in recovered.overall and not outbox.holds(visit.db, recovered):
        issues.remove(visit.db, recovered)
        issues.add(visit.db, visit.series, replace(recovered, leads=twin.leads, overall=twin.overall))


def _mark_stepped(visit: Visit, failure: str | None) -> None:
    ledger = visit.ledger
    ledger.origin, ledger.stepped_s, ledger.failure = visit.origin, visit.now_s, failure
    ledger.corrected = ledger.ordered = False


def _differs(fresh: Issue, last: Issue) -> bool:
    limits_moved = any(fresh.overall.get(name) != last.overall.get(name) for name in ("capacity", "minimum"))
    return limits_moved or not fresh.same_forecast(last)


def _allowed(visit: Visit, fresh: Issue, earlier: list[Issue]) -> bool:
    """Corrections may not use up the revisions that a late reading and the `reissue_at` times will need."""
    if fresh.reason == "operator" or fresh.of_record:
        return True
    # InfluxDB does not say why a revision was issued, so those read back from it count.
    used = sum(issue.reason != "operator" for issue in earlier[1:])
    used += all(issue.data_age for issue in earlier)
    if fresh.reason == "readings":
        used += visit.phase.reissues_left
    return used < MOST_AUTOMATIC


def _draft(visit: Visit, outlook: Outlook, reason: Reason, of_record: bool) -> Issue:
    leads = dict(zip(CORE, outlook.numbers.T.tolist(), strict=True))
    leads |= {f"from_{name}": part.tolist() for name, part in outlook.parts.items()}
    names = ("total", *(f"total_{bound}" for bound in CORE[1:]))
    overall = dict(zip(names, risk.total(outlook.numbers[:, 0], outlook.paths), strict=True))
    config = visit.definition.series
    for name, limit, chance_of in (
        ("capacity", config.capacity, risk.chance_above),
        ("minimum", config.minimum, risk.chance_below),
    ):
        if limit is not None:
            chance = chance_of(outlook.paths, limit)
            leads[f"{name}_chance"] = chance.each
            overall |= {name: limit, f"{name}_chance_ever": chance.ever}
    return Issue(
        visit.origin, 0, 0, reason, outlook.choice.label, outlook.data_age, of_record, leads, overall
    )
