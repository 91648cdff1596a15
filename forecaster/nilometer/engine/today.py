"""What a series of days learns from its hours.

An hourly model forecasts the hours to come, and each day is their sum or mean with those measured so far. That
distribution and the daily model's are averaged quantile by quantile, and the narrower counts for more. So as today's
hours come in they take over, and the intervals are those of the time of issue.
"""

from dataclasses import replace

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.days import ANALOGUE_DAYS, Days
from nilometer.engine.batching import Steps
from nilometer.engine.prediction import floor_of, moved, predict
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.periods import DAYS, HOUR
from nilometer.predictions import Prediction
from nilometer.uncertainty.bootstrap import Distribution, bootstrap
from nilometer.uncertainty.past import PastForecasts
from nilometer.window import Window, span

SHARPNESS = 3.0
"""A distribution's weight falls with this power of its width. The two share most of their error, so a little less
width is worth much weight."""
AGREEMENT = 0.25
"""Hours that miss their day's value by more than this share are in another unit, or of another meter."""
CHECKED_DAYS = 7
HANDOVER_HOURS = 12
"""Once so many of today's hours have passed, the daily model has no say in today."""
_TINY = 1e-30


def informed(
    spec: Spec,
    state: EngineState,
    past: PastForecasts,
    history: Window,
    days: Window,
    prediction: Prediction,
    daily: Distribution,
) -> Steps[tuple[Prediction, Distribution]]:
    """The daily model's forecast from the sound `days`, with what `history.hours` add. It raises as a model does."""
    found = (yield from _from_hours(spec, state, history.hours, days)) if history.hours else None
    if not (found and history.hours and state.serving):
        return prediction, daily
    (totals, hourly_errors), floor = found, floor_of(days)
    forecast, count = prediction.forecast.copy(), len(totals)
    # Each path keeps its rank on each day, and so the days' errors still move together.
    ranks, errors = daily.paths.argsort(axis=0).argsort(axis=0), np.sort(daily.paths, axis=0) - forecast
    widths, hourly_widths = np.abs(errors).mean(axis=0) + _TINY, np.abs(hourly_errors).mean(axis=0)
    seen = history.hours.end - days.first_hour(days.end)
    if seen > 0 and (leads := spec.horizon - 1):
        # The daily model takes today's estimate for a reading, so each later day is nearly a lead nearer.
        later = replace(days, values=np.append(days.values, totals[0]), hours=None)
        later = later.before(later.end, spec.window, leads)
        nearer = yield from predict(spec, later, state.serving, state.coefficients, floor, leads)
        paths = bootstrap(past.shortened(leads), days, nearer, floor).paths
        unknown = min(hourly_widths[0] / widths[0], 1) ** 2
        # Errors grow no faster than the lead. More is the day's own scale, such as Monday's after an idle Sunday.
        growth = np.clip(widths[1:] / widths[:-1], 1, 1 + 1 / np.arange(1, spec.horizon))
        widening = np.sqrt(1 + unknown * (growth**2 - 1))
        forecast[1:], errors[:, 1:] = nearer.forecast, (np.sort(paths, axis=0) - nearer.forecast) * widening
        widths = np.abs(errors).mean(axis=0) + _TINY
    overlooked = _overlooked(prediction, days, history.hours)[:count]
    overlooked[0] *= max(1 - seen / HOUR.count(DAYS), 0)
    # Later days' hours take it over. Today's have begun to show it by themselves.
    totals[1:] = np.maximum(totals[1:] + overlooked[1:], floor)
    own = 1 - 1 / (1 + (np.hypot(hourly_widths, overlooked) / widths[:count]) ** SHARPNESS)
    own[0] *= max(1 - seen / HANDOVER_HOURS, 0)
    forecast[:count] = totals + own * (forecast[:count] - totals)
    errors[:, :count] = own * errors[:, :count] + (1 - own) * np.sort(hourly_errors, axis=0)
    paths = np.maximum(forecast + np.take_along_axis(errors, ranks, axis=0), floor)
    return moved(prediction, forecast), Distribution.around(forecast, paths)


def _overlooked(prediction: Prediction, days: Window, hours: Window) -> FloatArray:
    """What each day's forecast owes to weather that the hours lack.

    It counts as an error of the hourly model, which would otherwise win by its narrow intervals when rain is coming.
    """
    daily, hourly = ((~np.isnan(each.covariates)).any(axis=0).sum() for each in (days, hours))
    nothing = np.zeros(len(prediction.forecast))
    return prediction.parts.get("weather", nothing).copy() if hourly < daily else nothing


def _from_hours(
    spec: Spec, state: EngineState, raw: Window, days: Window
) -> Steps[tuple[FloatArray, FloatArray] | None]:
    """The hourly model's forecasts of the days that it reaches, and their (paths, days) errors."""
    model = state.hourly
    if not (model and model.past):
        return None
    leads = min(days.first_hour(days.end + spec.horizon) + 1 - raw.end, model.past.forecast.shape[1])
    screened = spec.screened_hours(raw, leads)
    hours = screened.sound
    recent = span(hours.values, hours.start, days.first_hour(days.end - 1), hours.end)
    if np.isnan(recent).all() or len(screened.unit_changes) != model.unit_changes or not _add_up(hours, days):
        return None
    floor = floor_of(hours)
    by_hour = yield from predict(spec.hourly, hours, model.choice, model.coefficients, floor, leads)
    paths = bootstrap(model.past.shortened(leads), hours, by_hour, floor).paths
    # The sum of the hours' forecasts is steadier than the median of the paths' sums. Its copies get today's gaps
    # filled in each way.
    paths = np.concatenate([np.broadcast_to(by_hour.forecast, (ANALOGUE_DAYS, leads)), paths])
    sums = Days(hours, by_hour.forecast, paths, averaged=not days.summed).paths[:, : spec.horizon]
    totals = np.median(sums[:ANALOGUE_DAYS], axis=0)
    return (totals, sums[ANALOGUE_DAYS:] - totals) if len(totals) else None


def _add_up(hours: Window, days: Window) -> bool:
    """Whether the last days that have both are about the sum or mean of their hours."""
    first = days.end - CHECKED_DAYS
    values = span(days.values, days.start, first, days.end)
    stop = days.first_hour(days.end)
    by_hour: FloatArray = span(hours.values, hours.start, stop - 24 * CHECKED_DAYS, stop).reshape(-1, 24)
    totals = by_hour.sum(axis=1) if days.summed else by_hour.mean(axis=1)
    both = ~np.isnan(values + totals)
    return bool(np.abs(totals - values)[both].sum() <= AGREEMENT * np.abs(values[both]).sum())
