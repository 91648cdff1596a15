"""What follows a step: the cleaned readings, unusual ones, and the series' summary."""

import math

import numpy as np

from nilometer import risk
from nilometer.engine.step import Outlook
from nilometer.engine.track import KEPT
from nilometer.periods import date_of
from nilometer.screening import Cause
from nilometer.window import differing, span
from nilometer.words import amount
from nilometerd.influx.lines import Value
from nilometerd.output import points
from nilometerd.state.events import Event
from nilometerd.state.issues import CORE, Issue
from nilometerd.state.series import Summary
from nilometerd.work.visit import Visit


def publish(visit: Visit, outlook: Outlook, standing: Issue) -> None:
    """`standing` is the newest issue, which is not this outlook's if the revisions were used up."""
    _publish_readings(visit)
    engine, window = visit.engine, outlook.window
    accuracy = engine.track.accuracy(window, KEPT[window.period])
    newest = next((i for i in (visit.origin - 1, visit.origin - 2) if visit.ledger.history.has(i)), None)
    # A covariate that has no forecast is not missed for lead 1, only once its readings stop too.
    recent = window.covariates[max(len(window.values) - 1, 0) : len(window.values) + 1]
    absent = zip(visit.definition.series.covariates, np.isnan(recent).T.tolist(), strict=False)
    visit.series.summary = Summary(
        origin=visit.origin,
        model=standing.model,
        data_age=standing.data_age,
        numbers=[standing.leads[name][0] for name in CORE],
        ahead=[[standing.leads[name][i] for name in CORE] for i in range(1, min(standing.horizon, 3))],
        version=visit.ledger.version,
        held=engine.held,
        fallback=outlook.choice.fallback,
        scored=accuracy.periods if accuracy else 0,
        mae=accuracy.mae if accuracy else None,
        naive_mae=accuracy.naive_mae if accuracy else None,
        skill=accuracy.skill if accuracy else None,
        coverage_80=accuracy.coverage_80 if accuracy else None,
        coverage_95=accuracy.coverage_95 if accuracy else None,
        drift=engine.track.drift(window),
        unusual=None if newest is None else _unusual(visit, newest),
        capacity_chance=standing.overall.get("capacity_chance_ever"),
        minimum_chance=standing.overall.get("minimum_chance_ever"),
        missing_covariates=[name for name, missing in absent if all(missing)],
    )


def _publish_readings(visit: Visit) -> None:
    """Write each recent period whose value or screening verdict is not as last written."""
    ledger, origin = visit.ledger, visit.origin
    first = origin - KEPT[visit.spec.period]
    raw, causes = visit.spec.screened(ledger.history, origin)
    first = max(first, raw.start)
    current = np.column_stack([raw.values[first - raw.start :], causes[first - raw.start :]])
    before = span(ledger.published, ledger.published_start, first, origin)
    revalued = differing(current[:, 0], before[:, 0])
    everything = ledger.published_to != visit.shared.destination
    changed = revalued | (~np.isnan(current[:, 0]) & ((current[:, 1] != before[:, 1]) | everything))
    ledger.published_start, ledger.published, ledger.published_to = first, current, visit.shared.destination
    if periods := {
        first + i: _fields(visit, first + i, *current[i]) for i in np.flatnonzero(changed).tolist()
    }:
        visit.send(points.readings(visit.series, periods, visit.stamp()))
    for index in (first + np.flatnonzero(revalued)).tolist():
        if words := _unusual(visit, index):
            visit.note(Event(visit.series.calendar.start_s(index), "unusual", words))


def _fields(visit: Visit, index: int, raw: float, cause: float) -> dict[str, Value]:
    value = math.nan if cause else raw
    fields: dict[str, Value] = {"value": value, "raw": raw, "flag": Cause(int(cause)).words if cause else ""}
    if issued := visit.engine.track.issued_for(index):
        fields |= dict(zip(CORE, issued, strict=False))
        fields |= {"error": issued[0] - value, "naive_error": issued[-1] - value}
    return fields


def _unusual(visit: Visit, index: int) -> str | None:
    history, issued = visit.ledger.history, visit.engine.track.issued_for(index)
    excluded = any(first <= index <= last for first, last in visit.spec.rules.excluded)
    if issued is None or excluded or not history.has(index):
        return None
    reading, (forecast, _, _, lower, upper, _) = float(history.values[index - history.start]), issued
    if not (side := risk.unusual(reading, forecast, lower, upper, history.period)):
        return None
    unit = f" {visit.series.unit}" if visit.series.unit else ""
    day = date_of(index, history.period)
    return (
        f"The reading for {day if history.period == 'day' else f'{day:%Y-%m}'}, {amount(reading)}{unit}, is far "
        f"{'above' if side == 'high' else 'below'} the expected {amount(lower)} to {amount(upper)}."
    )
