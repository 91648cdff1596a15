"""Previews: the present forecast worked out again from a snapshot of the state, with one thing changed.

Nothing is trained, locked or written, so the cycle goes on as if nobody had asked.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nilometer.engine.adjusting import Change, adjusted, changed
from nilometer.engine.step import Outlook, step
from nilometer.errors import NilometerError
from nilometer.formatting import amount, listed
from nilometer.window import Window, span
from nilometerd import adjustments
from nilometerd.adjustments import KINDS, AdjustmentError
from nilometerd.config import Config
from nilometerd.cycle import adjusting, revisions, stages, summing
from nilometerd.cycle.batch import Context
from nilometerd.definition import Definition
from nilometerd.ids import series_id_of
from nilometerd.records import Issue, Series
from nilometerd.state import checkpoints
from nilometerd.state import series as series_table
from nilometerd.state.checkpoints import SeriesState
from nilometerd.state.database import Database
from nilometerd.views import forecasts, lookup
from nilometerd.views.history import covariates_of, entry_for, zones_entry
from nilometerd.views.lookup import RefusedError
from nilometerd.views.shapes import Comparison, Preview

MOST_ZONES, MOST_ADDED = 200, 2000
"""A page waits for no more than a few seconds. A zone takes some 20 ms to forecast again, and 1 ms to add."""

NEWER = "Both start from newer weather or readings than the forecast that was issued, and differ from it."


class Question(NamedTuple):
    """Each change is a mapping with one of `KINDS`. Without `first` and `last` it is for the whole horizon."""

    first: str | None
    last: str | None
    forecast: Mapping[str, Any] | None
    covariates: Mapping[str, Mapping[str, Any]]


class _Compared(NamedTuple):
    context: Context
    state: SeriesState
    present: Outlook
    other: Outlook
    remarks: list[str]

    def issues(self) -> tuple[Issue, Issue]:
        context, state = self.context, replace(self.state, issues=())
        present, other = (
            revisions.revise(context, state, one, "operator", context.now_s).standing
            for one in (self.present, self.other)
        )
        return present, other

    def shown(self, db: Database) -> Comparison:
        series = self.state.series
        present, other = (
            forecasts.issue(db, series, one._replace(of_record=False, readings_key=series.readings_key))
            for one in self.issues()
        )
        return Comparison(series_id=series.series_id, present=present, preview=other)


def preview(db: Database, config: Config, series: Series, question: Question) -> Preview:
    context, state = _present(db, config, series)
    origin, calendar = context.origin, series.calendar
    stop = origin + context.definition.spec.horizon
    first = question.first or calendar.isoformat(origin)
    ends = {"from": first, "to": question.last or question.first or calendar.isoformat(stop - 1)}

    def change(asked: Mapping[str, Any]) -> Change:
        one = adjustments.drafted(series, context.now_s, ends | {kind: asked.get(kind) for kind in KINDS})
        return Change(one.first, one.last, one.kind, one.amount)

    names = covariates_of(config, series)
    if unknown := [name for name in question.covariates if name not in names]:
        remedy = f"It has {listed(names)}." if names else "Give it `weather` or `covariates` in the config."
        if unknown[0] in (zones_entry(config, series) or context.definition.entry).predictors:
            remedy = "That is a predictor, which is never seen ahead. Preview an adjustment instead."
        raise AdjustmentError(f"{series.series_id!r} has no covariate {unknown[0][:100]!r}. {remedy}")
    of_forecast = [change(question.forecast)] if question.forecast else []
    of_covariates = {name: change(asked) for name, asked in question.covariates.items()}
    if not (every := [*of_forecast, *of_covariates.values()]):
        raise AdjustmentError("Say what is to be otherwise: a covariate, or the forecast itself.")

    remarks = [] if every[0].first < stop else [f"The forecast reaches only to {calendar.named(stop - 1)}."]
    near = {
        name: one._replace(last=min(one.last, stop - 1))
        for name, one in of_covariates.items()
        if one.first < stop
    }
    entry = context.definition.entry
    if entry.is_sum:
        most = MOST_ZONES if near else MOST_ADDED
        found = _of_sum(db, config, series, most, lambda zone: _of_zone(db, config, zone, near))
    else:
        found = _outlooks(context, state, near)
    found = found._replace(other=adjusted(found.other, of_forecast))
    remarks, whole = remarks + found.remarks, None
    if entry.sum_as and not entry.is_sum:
        own = {series.id: found._replace(remarks=[])}
        try:
            total = lookup.one(db, series_id_of(entry.sum_as.name))
            whole = _of_sum(db, config, total, MOST_ADDED, lambda zone: own.get(zone.id)).shown(db)
        except NilometerError as error:
            remarks.append(f"Its sum is left out. {error}")
    return Preview(**found.shown(db), sum=whole, remarks=remarks)


def _outlooks(context: Context, state: SeriesState, changes: Mapping[str, Change]) -> _Compared:
    """The covariates are changed one after another, to tell which of them matter."""
    definition, covariates = context.definition, context.definition.entry.covariates

    def outlook_of(window: Window) -> Outlook:
        return adjusting.applied(state, step(definition.spec, state.engine, window, context.origin)[1])

    window = supposed = stages.seen(context, state)
    present = other = outlook_of(window)
    remarks = [NEWER] if state.issues and not _is_as_issued(present, state.issues[-1]) else []
    if changes:  # A model may use none of its covariates where one is missing.
        supposed, filled = _filled(window, context.origin, definition.spec.horizon)
        other = outlook_of(supposed) if filled else present
        remarks += [
            f"Where {list(covariates)[at]} has no forecast, the preview starts from its recent mean. "
            "That makes some of the difference."
            for at in filled
        ]
    for name, one in changes.items():
        column, before, window = list(covariates).index(name), other, supposed
        if column >= window.covariates.shape[1]:
            remarks.append(f"There are no readings of {name}, so it changes nothing.")
            continue
        supposed = _supposing(window, column, one, covariates[name].aggregate == "sum")
        other = outlook_of(supposed)
        moved = not np.array_equal(other.numbers[:, 0], before.numbers[:, 0])
        remarks += _remarks(window, supposed, name, column, one, moved)
    return _Compared(context, state, present, other, remarks)


def _is_as_issued(outlook: Outlook, issue: Issue) -> bool:
    issued, forecast = issue.leads["forecast"], outlook.numbers[:, 0]
    return len(issued) == len(forecast) and np.allclose(issued, forecast, rtol=0, atol=10.0**-issue.decimals)


def _of_zone(db: Database, config: Config, zone: Series, changes: Mapping[str, Change]) -> _Compared | None:
    return _outlooks(*_present(db, config, zone), changes) if changes else None


def _of_sum(
    db: Database, config: Config, total: Series, most: int, again: Callable[[Series], _Compared | None]
) -> _Compared:
    """A zone that is worked out `again` is so on both sides, so that they differ only by what was asked."""
    (context, state), entry = _present(db, config, total), zones_entry(config, total)
    assert entry
    origin, definition = context.origin, Definition(config, entry)
    if len(members := series_table.members(db, entry.name)) > most:
        raise RefusedError(
            f"{total.series_id!r} has {len(members):,} zones, and this preview takes at most {most:,}."
        )
    sums = [summing.empty_sum(context.definition, origin) for _ in range(2)]
    said: dict[str, list[str]] = defaultdict(list)
    for series in series_table.several(db, members):
        if series.summary and series.summary.origin > origin:
            raise RefusedError(
                f"{total.series_id!r} still awaits some of its zones. Try again once it is issued."
            )
        zone = summing.zone_of(definition, checkpoints.load(db, series, origin), origin)
        sides = [zone, zone]
        if zone.issued and series.summary and (found := again(series)):
            sides = [zone._replace(issued=summing.as_issued(one)) for one in found.issues()]
            for remark in found.remarks:
                said[remark].append(series.series_id)
        for one, side in zip(sums, sides, strict=True):
            one.add(side)
    present, other = (
        adjusting.applied(state, one.forecast(state.engine, state.history.composition).outlook)
        for one in sums
    )
    remarks = [
        text if len(names) == len(members) else f"{listed(names)}: {text}" for text, names in said.items()
    ]
    return _Compared(context, state, present, other, remarks)


def _present(db: Database, config: Config, series: Series) -> tuple[Context, SeriesState]:
    """As they were at the series' last step."""
    entry, summary = entry_for(config, series), series.summary
    if entry is None or summary is None:
        raise RefusedError(f"{series.series_id!r} has no forecast to compare with. {series.detail}".rstrip())
    definition, state = Definition(config, entry), checkpoints.load(db, series, summary.origin)
    keys, wanted = state.keys, definition.keys
    if not (
        entry.is_sum or (state.engine.serving and (keys.recipe, keys.rules) == (wanted.recipe, wanted.rules))
    ):
        raise RefusedError(
            f"The model of {series.series_id!r} has yet to follow the config. Let `nilometer run` do a cycle first."
        )
    now_s = max(state.step.time_s, series.calendar.start_s(summary.origin))
    return Context(definition, definition.phase(now_s), now_s, None, None), state


def _filled(window: Window, origin: int, horizon: int) -> tuple[Window, list[int]]:
    """With each covariate at its recent mean where it has no forecast, and the columns in which that was so."""
    covariates, filled = span(window.covariates, window.start, window.start, origin + horizon), []
    for at, column in enumerate(covariates.T):
        ahead, recent = column[-horizon:], column[~np.isnan(column)][-window.period.spans.season :]
        if len(recent) and np.isnan(ahead).any():
            ahead[np.isnan(ahead)] = recent.mean()
            filled.append(at)
    return replace(window, covariates=covariates), filled


def _supposing(window: Window, column: int, change: Change, summed: bool) -> Window:
    """A day's hours follow the day."""
    covariates = window.covariates.copy()
    values, rows = covariates[:, column], np.arange(change.first, change.last + 1) - window.start
    before = np.nan_to_num(values[rows])
    floor = 0.0 if summed and not (values < 0).any() else -math.inf
    values[rows] = changed(before[:, None], change.first, [change], floor)[:, 0]
    hours = window.hours
    if hours and hours.covariates.size:
        hours = replace(hours, covariates=hours.covariates.copy())
        for day, (was, now) in enumerate(zip(before, values[rows], strict=True), change.first):
            low, high = (max(window.first_hour(one) - hours.start, 0) for one in (day, day + 1))
            some = hours.covariates[low:high, column]
            some[:] = some + now - was if not summed else some * (now / was) if was else now / 24
    return replace(window, covariates=covariates, hours=hours)


def _remarks(
    window: Window, supposed: Window, name: str, column: int, change: Change, moved: bool
) -> Sequence[str]:
    was, now = (
        span(one.covariates, one.start, change.first, change.last + 1)[:, column]
        for one in (window, supposed)
    )
    seen = window.covariates[: max(change.first - window.start, 0), column][: len(window.values)]
    seen, found = seen[~np.isnan(seen)], []
    if np.array_equal(was, now):
        found.append(f"That is what {name} is forecast to be already.")
    elif not moved:
        found.append(f"The model has learnt no effect of {name} here, so it changes nothing.")
    elif len(seen) and (now.min() < seen.min() or now.max() > seen.max()):
        found.append(
            f"The model has seen {name} only from {amount(seen.min())} to {amount(seen.max())}. Beyond that it guesses."
        )
    return found
