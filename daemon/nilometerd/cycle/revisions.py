"""Whether an outlook becomes a period's next revision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nilometer import risk
from nilometer.columns import COLUMNS, MODEL_COLUMNS, SO_FAR_COLUMNS, TOTAL_COLUMNS
from nilometer.composition import Composition
from nilometer.engine.daily_totals import daily_totals
from nilometer.engine.step import Outlook
from nilometer.precision import to_issued_digits
from nilometer.so_far import SoFar
from nilometerd.config.series import MOST_REVISIONS
from nilometerd.cycle import adjusting
from nilometerd.cycle.batch import Context
from nilometerd.records import LEADS_WRITTEN, Issue, Note, Reason
from nilometerd.state.checkpoints import SeriesState

NEAR_HOURS, FAR_EVERY = 48, 6
"""Every hourly issue is written this far. Later leads change little in an hour, and are written this often."""


class Revised(NamedTuple):
    standing: Issue
    """What the series shows from now on. It is not the outlook if the revisions are used up."""
    issued: Issue | None = None
    completed: Issue | None = None


def revise(
    context: Context,
    state: SeriesState,
    outlook: Outlook,
    reason: Reason,
    issued_s: int,
    today: SoFar | None = None,
) -> Revised:
    earlier, revision = state.issues, state.next_revision
    # The earlier issues decide, since after a lost state the engine has not seen them.
    of_record = not earlier or (outlook.data_age == 0 and all(issue.data_age for issue in earlier))
    model, numbers = outlook.choice.label, _numbers(context, state, outlook)
    fresh = Issue(outlook.origin, revision, issued_s, "first", model, outlook.data_age, of_record, *numbers)
    if today:
        fresh.overall.update(zip(SO_FAR_COLUMNS, map(float, today), strict=True))
    fresh = fresh._replace(seasons=outlook.due_seasons, days=daily_totals(context.definition.spec, outlook))
    fresh = fresh._replace(notes=adjusting.notes(state, outlook))
    if composition := state.history.composition:
        fresh = _of_sum(fresh, composition)
    if context.definition.spec.period.subdaily and not _writes_far(context, state, reason):
        fresh = fresh._replace(overall=fresh.overall | {LEADS_WRITTEN: NEAR_HOURS})
    if not earlier:
        return Revised(fresh, fresh)
    last = earlier[-1]
    fresh = fresh._replace(reason=reason)
    limits_moved = any(fresh.overall.get(name) != last.overall.get(name) for name in ("capacity", "minimum"))
    same = fresh.same_forecast(last)
    if (limits_moved or not same) and _allowed(context, fresh, earlier):
        return Revised(fresh, fresh)
    if same and not limits_moved and last.reason == "recovered" and "total" not in last.overall:
        written = {LEADS_WRITTEN: float(last.horizon)} if LEADS_WRITTEN in last.overall else {}
        return Revised(
            fresh,
            completed=last._replace(
                leads=fresh.leads, overall=fresh.overall | written, days=fresh.days, notes=fresh.notes
            ),
        )
    return Revised(fresh if same else last)


def _of_sum(issue: Issue, composition: Composition) -> Issue:
    """With how much of it is estimated, and why its zones were adjusted."""
    notes = (*map(Note._make, composition.notes), *issue.notes)
    counts = {"zones": float(composition.zones), "zones_estimated": float(len(composition.unmeasured))}
    leads = issue.leads | {"estimated_share": composition.estimated_ahead}
    return issue._replace(leads=leads, overall=issue.overall | counts, notes=notes)


def _writes_far(context: Context, state: SeriesState, reason: Reason) -> bool:
    if reason == "operator" or state.step.origin is None or state.step.failure:
        return True
    if state.issues:
        return state.issues[-1].leads_written > NEAR_HOURS
    return state.step.origin // FAR_EVERY != context.origin // FAR_EVERY


def _allowed(context: Context, fresh: Issue, earlier: Sequence[Issue]) -> bool:
    """Corrections may not use up the revisions that a late reading and the `reissue_at` times will need.

    A sum has no limit but its zones', since it must follow each of their revisions.
    """
    if fresh.reason == "operator" or fresh.of_record or context.definition.entry.is_sum:
        return True
    # The sink does not say why a revision was issued, so those read back from it count.
    used = sum(issue.reason != "operator" for issue in earlier[1:])
    used += all(issue.data_age for issue in earlier)
    if fresh.reason == "readings":
        used += context.phase.reissues_left
    return used < MOST_REVISIONS


def _numbers(
    context: Context, state: SeriesState, outlook: Outlook
) -> tuple[dict[str, list[float]], dict[str, float]]:
    """An issue's `leads` and `overall`."""
    own = outlook.numbers if outlook.unadjusted is None else outlook.unadjusted
    first = own.item(0, 0)
    leads = dict(zip(COLUMNS, outlook.numbers.T.tolist(), strict=True))
    parts = to_issued_digits(np.array([*outlook.parts.values()], float), first).tolist()
    leads |= {f"from_{name}": part for name, part in zip(outlook.parts, parts, strict=True)}
    if outlook.unadjusted is not None:
        leads |= zip(MODEL_COLUMNS, own.T.tolist(), strict=True)
    total = to_issued_digits(np.array(risk.total(outlook.paths)), first)
    overall = dict(zip(TOTAL_COLUMNS, total.tolist(), strict=True))
    entry = context.definition.entry.own(state.series.tags)
    for name, limit, chance_of in (
        ("capacity", entry.capacity, risk.chance_above),
        ("minimum", entry.minimum, risk.chance_below),
    ):
        if limit is not None:
            chance = chance_of(outlook.paths, limit)
            leads[f"{name}_chance"] = chance.each
            overall |= {name: limit, f"{name}_chance_ever": chance.ever}
    return leads, overall
