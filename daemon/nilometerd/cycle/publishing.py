"""What follows a step: the screened readings, unusual ones, and the series' summary."""

import math

import numpy as np

from nilometer import risk
from nilometer.engine import adjusting, notices, units
from nilometer.engine.covariate_effect import missed_covariates, stopped_predictors
from nilometer.engine.spec import Screened
from nilometer.engine.step import Outlook
from nilometer.formatting import amount, counted, quantity
from nilometer.readings.flags import METER_FAULTS, Flag
from nilometer.screening import Cause
from nilometer.window import differing, span
from nilometerd.adjustments import described
from nilometerd.cycle.adjusting import changes, in_force
from nilometerd.cycle.batch import Context
from nilometerd.records import SUMMARISED_LEADS, Event, Issue, PeriodReading, Summary
from nilometerd.state.checkpoints import History, Published, SeriesState


def summary(context: Context, state: SeriesState, outlook: Outlook, standing: Issue) -> Summary:
    screened, origin, names = outlook.screened, context.origin, list(context.definition.entry.covariates)
    engine, window = units.for_scoring(state.engine, screened), screened.sound
    newest = next((index for index in (origin - 1, origin - 2) if state.history.window.has(index)), None)
    recent = window.covariates[max(len(window.values) - 1, 0) : len(window.values) + 1]
    stopped = [name for name, column in zip(names, recent.T, strict=False) if np.isnan(column).all()]
    stopped += [list(context.definition.entry.predictors)[at] for at in stopped_predictors(screened.raw)]
    missed = missed_covariates(context.definition.spec, engine, outlook) if names else ()
    composition = state.history.composition
    return Summary(
        origin=origin,
        model=standing.model,
        data_age=standing.data_age,
        numbers=standing.numbers(0),
        ahead=[standing.numbers(ahead) for ahead in range(1, min(standing.horizon, SUMMARISED_LEADS))],
        version=state.model.version,
        held=engine.held,
        fallback=outlook.choice.fallback,
        **engine.track.scorecard(window, window.period.spans.scored).headline(),
        drift=engine.track.drift(window),
        unusual=None if newest is None else _unusual(context, state, newest),
        capacity_chance=standing.overall.get("capacity_chance_ever"),
        minimum_chance=standing.overall.get("minimum_chance_ever"),
        missing_covariates=stopped,
        unforecast_covariates=[names[at] for at in missed if names[at] not in stopped],
        meter_fault=notices.meter_fault(screened) or _voided_by_meter(state.history, outlook),
        adjustments=[described(state.series.calendar, one) for one in in_force(state, origin)],
        events=[one.words for one in outlook.events],
        unvaried=notices.unvaried(window, engine.fitted_at, names) if names else None,
        unit_changed=notices.unit_changed(screened, window.period.spans.scored),
        estimated=composition.in_words(origin - 1, window.period) if composition else None,
        estimated_share=_known(composition.estimated_at(origin - 1)) if composition else None,
    )


def _known(share: float) -> float:
    """A sum whose zones all lack the reading rests on estimates alone."""
    return 1.0 if math.isnan(share) else share


def _voided_by_meter(history: History, outlook: Outlook) -> str | None:
    """The faults that the raw readings have shown since the newest sound period."""
    if not outlook.data_age:
        return None
    periods, flags = history.flagged.T
    faults = flags[periods >= outlook.origin - outlook.data_age] & METER_FAULTS.value
    if not faults.any():
        return None
    left_out = counted(int(np.count_nonzero(faults)), history.window.period)
    return f"Left out for {left_out}: {Flag(int(np.bitwise_or.reduce(faults))).words}."


def changed_readings(
    context: Context, state: SeriesState, screened: Screened
) -> tuple[Published, list[PeriodReading], list[Event]]:
    """Each recent period whose value or screening verdict is not as last written, and the unusual ones."""
    raw, causes, last = screened.raw, screened.causes, state.published
    first = max(context.origin - raw.period.spans.scored, raw.start)
    rows = np.empty((raw.end - first, 2))
    rows[:, 0], rows[:, 1] = raw.values[first - raw.start :], causes[first - raw.start :]
    before = span(last.rows, last.start, first, context.origin)
    revalued = differing(rows[:, 0], before[:, 0])
    resent = (rows[:, 1] != before[:, 1]) | (last.destination != context.destination)
    (changed,) = (revalued | (resent & ~np.isnan(rows[:, 0]))).nonzero()
    # A forecast in one unit has no error against a reading in another.
    scales = screened.issue_scales(first + changed).tolist()
    readings, unusual = [], []
    for row, (value, cause), scale in zip(changed.tolist(), rows[changed].tolist(), scales, strict=True):
        readings.append(_reading(state, first + row, value, cause, not math.isnan(scale)))
        if revalued[row] and (text := _unusual(context, state, first + row)):
            unusual.append(Event(readings[-1].start_s, "unusual", text))
    return Published(first, rows, context.destination, last.written_s, last.told), readings, unusual


def _reading(state: SeriesState, index: int, raw: float, cause: float, comparable: bool) -> PeriodReading:
    value, flag = (math.nan, Cause(int(cause)).words) if cause else (raw, "")
    *numbers, naive = state.engine.track.issued_for(index) or [math.nan]
    scored = value if numbers and comparable and not state.engine.track.is_void(index) else math.nan
    error = numbers[0] - scored if numbers else math.nan
    start_s = state.series.calendar.start_s(index)
    estimated = state.history.composition.estimated_at(index) if state.history.composition else math.nan
    return PeriodReading(start_s, raw, value, flag, numbers, error, naive - scored, estimated)


def _unusual(context: Context, state: SeriesState, index: int) -> str | None:
    series, window, issued = state.series, state.history.window, state.engine.track.issued_for(index)
    if issued is None or not window.has(index):
        return None
    reading, (forecast, _, _, lower, upper, _) = window.at(index), issued
    if not (side := risk.unusual(reading, forecast, lower, upper, window.period)):
        return None
    excluded = any(first <= index <= last for first, last in context.definition.spec.rules.excluded)
    if excluded or state.engine.track.is_void(index):
        return None
    of_zones = state.history.composition.shift_at(index) if state.history.composition else 0.0
    planned = np.array([[forecast, lower, upper]]) + of_zones
    planned = adjusting.changed(planned, index, changes(state, index), -math.inf)
    if not risk.unusual(reading, planned[0, 0], planned[0, 1], planned[0, 2], window.period):
        return None  # The operator saw it coming.
    return (
        f"The reading for {series.calendar.named(index)}, {quantity(reading, series.unit)}, "
        f"is far {'above' if side == 'high' else 'below'} the expected {amount(lower)} to {amount(upper)}."
    )
