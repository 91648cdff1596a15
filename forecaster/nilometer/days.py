"""Each local day's total and peak, from the hours measured so far and the sample paths of the rest."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.day_outlook import DayOutlook
from nilometer.periods import Calendar
from nilometer.readings.edges import days_of, edges_s
from nilometer.risk import quantiles
from nilometer.wall_clock import wall_hours
from nilometer.window import Window, span

ANALOGUE_DAYS = 14
"""Two of each weekday lend their shape to the hours that today's readings lack."""
_LEVELS = np.array([0.5, 0.1, 0.9, 0.025, 0.975])
"""Those of `COLUMNS`."""


class _Frame(NamedTuple):
    """The days that end within a horizon, on the hours from `first` on."""

    today: int
    first: int
    weights: FloatArray
    bounds: list[int]
    """The place among those hours at which each day begins, and the last ends."""


class Days:
    """Today and the following days, as far as they end within the horizon.

    `hours` holds the sound readings, and ends where `forecast` (leads,) and `paths` (paths, leads) begin.
    A day has the 23, 24 or 25 hours that its clock gives it. An hour in which a day begins is shared between the two.
    """

    def __init__(self, hours: Window, forecast: FloatArray, paths: FloatArray, *, averaged: bool) -> None:
        self._frame = frame = _frame(hours.calendar, hours.end, hours.end + len(forecast), averaged)
        self._forecast, self._averaged = forecast, averaged
        self._so_far = span(hours.values, hours.start, frame.first, hours.end)
        self._past = past = _completed(hours, self._so_far, float(forecast[0]))
        self._whole = np.concatenate([past.take(np.arange(len(paths)), axis=0, mode="wrap"), paths], axis=1)
        self.paths: FloatArray = self._whole @ frame.weights
        """(paths, days): each path's sum or mean for each day."""

    @property
    def outlooks(self) -> tuple[DayOutlook, ...]:
        frame, past, whole, outlooks = self._frame, self._past, self._whole, []
        likeliest = np.concatenate([np.median(past, axis=0) if len(past) > 1 else past[0], self._forecast])
        gaps = np.isnan(self._so_far).tolist()
        for at, (low, high) in enumerate(pairwise(frame.bounds)):
            peaks, top = whole[:, low:high].max(axis=1), low + int(likeliest[low:high].argmax())
            missing = gaps[low:high]
            outlooks.append(
                DayOutlook(
                    day=frame.today + at,
                    averaged=self._averaged,
                    hours=high - low,
                    measured=len(missing) - sum(missing),
                    estimated=sum(missing),
                    peak_hour=frame.first + top,
                    peak_chance=int(np.count_nonzero(whole[:, top] == peaks)) / len(peaks),
                    numbers=quantiles(self.paths[:, at], _LEVELS),
                    peak=quantiles(peaks, _LEVELS),
                )
            )
        return tuple(outlooks)


@lru_cache(maxsize=64)
def _frame(calendar: Calendar, origin: int, stop: int, averaged: bool) -> _Frame:
    """A fleet shares it."""
    days = days_of(calendar)
    today, unfinished = (days.index_at(calendar.start_s(index)) for index in (origin, stop))
    if unfinished == today:
        return _Frame(today, origin, np.empty((stop - origin, 0)), [])
    day_edges = edges_s(days, today, unfinished)
    first = calendar.index_at(int(day_edges[0]))
    edges = edges_s(calendar, first, stop)
    return _Frame(today, first, _weights(edges, day_edges, averaged), edges.searchsorted(day_edges).tolist())


def measured_day(hours: Window, day: int, *, averaged: bool) -> float:
    """NaN unless all its hours have a value."""
    day_edges = edges_s(days_of(hours.calendar), day, day + 1)
    first, last = (hours.calendar.index_at(int(instant_s)) for instant_s in day_edges - (0, 1))
    weights = _weights(edges_s(hours.calendar, first, last + 1), day_edges, averaged)
    return float(span(hours.values, hours.start, first, last + 1) @ weights[:, 0])


def _weights(hour_edges: IntArray, day_edges: IntArray, averaged: bool) -> FloatArray:
    """(hours, days): what each hour counts for in each day."""
    overlap_s = np.diff(np.clip(hour_edges[:, None], day_edges[:-1], day_edges[1:]), axis=0)
    return np.asarray(overlap_s / (np.diff(day_edges) if averaged else np.diff(hour_edges)[:, None]))


def _completed(hours: Window, so_far: FloatArray, following: float) -> FloatArray:
    """(versions, hours so far): today's readings, with their gaps filled in each of several plausible ways.

    A version follows the same hours of one recent day, shifted to meet the readings on either side of the gap.
    `following`, the forecast of the hour in progress, closes a gap that is still open.
    """
    if not np.isnan(so_far).any():
        return so_far[None, :]
    first = hours.end - len(so_far) - 24 * (ANALOGUE_DAYS + 1)
    values = np.append(span(hours.values, hours.start, first, hours.end), following)
    walls, places = wall_hours(hours.zone, first, hours.end + 1), np.arange(len(values))
    known, today = np.flatnonzero(~np.isnan(values)), places[-1 - len(so_far) : -1]
    bridged = np.interp(places, known, values[known])
    versions = []
    for days_ago in range(1, ANALOGUE_DAYS + 1):
        earlier = walls.searchsorted(walls - 24 * days_ago)
        if np.isnan(values[earlier[today]][np.isnan(so_far)]).mean() <= 0.5:  # Or it has no shape to lend.
            analogue = bridged[earlier]
            versions.append(analogue[today] + np.interp(today, known, (values - analogue)[known]))
    filled = np.maximum(versions or [bridged[today]], min(values[known].min(), 0.0))
    return np.where(np.isnan(so_far), filled, so_far)
