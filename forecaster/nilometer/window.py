"""The run of periods that a model sees, and a panel of many."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import time
from typing import Any, TypeVar, cast
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import HOUR, Calendar, Period

Number = TypeVar("Number", np.float32, np.float64)

DAYS_OF_HOURS = 365
"""How many earlier days' hours an issue sees. Training sees one fewer, since it may be done a day later."""


def span(rows: FloatArray, start: int, first: int, stop: int) -> FloatArray:
    """Copy periods `first` to `stop - 1` out of rows that begin at period `start`; NaN where none exist."""
    return spanned(rows, start, first, stop, np.float64)


def spanned(rows: NDArray[Any], start: int, first: int, stop: int, kind: type[Number]) -> NDArray[Number]:
    """`span`, in any precision."""
    low, high, count = first - start, stop - start, len(rows)
    if 0 <= low < high <= count:
        return rows[low:high].astype(kind, order="C")
    out = np.empty((max(high - low, 0), *rows.shape[1:]), kind)
    if out.size:
        out.fill(np.nan)
        if (begins := max(low, 0)) < (ends := min(high, count)):
            out[begins - low : ends - low] = rows[begins:ends]
    return out


def last_reading(values: FloatArray) -> int:
    """The position of the newest value that is no gap; or else -1."""
    if len(values) and not math.isnan(values[-1]):
        return len(values) - 1
    return int(np.flatnonzero(~np.isnan(values)).max(initial=-1))


def coarsened(inputs: FloatArray, period: Period) -> FloatArray:
    """Covariates or predictors in the precision in which they are both stored and used. Read them with `span`.

    Those of hours are many, so they keep seven digits, which halves their share of the state.
    """
    if not period.subdaily:
        return inputs
    with np.errstate(over="ignore"):
        return cast(FloatArray, inputs.astype(np.float32, copy=False))


def differing(these: FloatArray, those: FloatArray) -> BoolArray:
    """Where two runs of values are not the same. Two gaps are."""
    found: BoolArray = (these != those) & ~(np.isnan(these) & np.isnan(those))
    return found


def beside(values: FloatArray, finer: FloatArray) -> FloatArray:
    """The finer readings of the periods that have a value. No columns if that leaves none."""
    if not finer.size:
        return finer[:, :0]
    kept = np.where(np.isnan(values)[:, None], np.nan, finer)
    return kept[:, :0] if np.isnan(kept).all() else kept


@dataclass(frozen=True, slots=True)
class Window:
    """Consecutive periods from `start` on. NaN is a gap.

    `values` has shape (n,). `covariates` has shape (m, k) and also begins at `start`; it may run past the
    values, as a weather forecast does. `holidays` holds sorted day numbers, future ones included.

    `predictors` (n, k) holds each measured input as it stood at the end of each period. `finer` (n, w) holds each
    period's last w finer periods (a month's last days), as shares of their mean over the whole period. Both begin
    at `start` too, are never known ahead of the values, and have no columns where the series has none.

    `hours` holds the hours of a series of days, where its source has them: raw, in the series' unit, and with the
    same columns of covariates or none. A day is their sum if `summed`, and otherwise their mean. They may run into
    the day in progress. The engine takes their end for the time of issue, so its callers cut them with `until`.

    `zone` and `day_start` tell the local time of hours. They come from the definition, and being keyword-only
    keeps them out of the stored form.
    """

    period: Period
    start: int
    values: FloatArray
    covariates: FloatArray = field(default_factory=lambda: np.empty((0, 0)))
    holidays: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    predictors: FloatArray = field(default_factory=lambda: np.empty((0, 0)))
    finer: FloatArray = field(default_factory=lambda: np.empty((0, 0)))
    hours: "Window | None" = None
    summed: bool = False
    zone: ZoneInfo = field(default=ZoneInfo("UTC"), kw_only=True)
    day_start: time = field(default=time(0), kw_only=True)

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.period, self.zone, self.day_start)

    @property
    def end(self) -> int:
        """The period after the last value: lead 1 of a forecast from this window."""
        return self.start + len(self.values)

    @property
    def in_hours(self) -> "Window | None":
        """The series hour by hour: this window, or its `hours`."""
        return self if self.period.length == HOUR.length else self.hours

    def has(self, index: int) -> bool:
        """Whether that period has a value."""
        return not math.isnan(self.at(index))

    def before(self, origin: int, length: int, ahead: int = 0) -> "Window":
        """What may be known as `origin` begins: at most `length` values, and covariates `ahead` further.

        The result ends exactly at `origin`, in gaps if the newest readings are missing, and begins with a
        reading if it has any, so that it does not depend on how much emptiness came before.
        """
        first = min(max(self.start, origin - length), origin)
        values = span(self.values, self.start, first, origin)
        if len(values) and math.isnan(values[0]):
            present = np.flatnonzero(~np.isnan(values))
            skipped = int(present[0]) if len(present) else len(values)
            first, values = first + skipped, values[skipped:]
        covariates = _inputs(self.covariates, self, first, origin + ahead)
        predictors, finer = _inputs(self.predictors, self, first, origin), _no_columns(len(values))
        if self.finer.size:
            finer = beside(values, span(self.finer, self.start, first, origin))
        return Window(
            self.period,
            first,
            values,
            covariates,
            self.holidays,
            predictors,
            finer,
            self.hours and self._hours(self.first_hour(origin), origin - DAYS_OF_HOURS + 1, origin + ahead),
            self.summed,
            zone=self.zone,
            day_start=self.day_start,
        )

    def with_values(self, values: FloatArray) -> "Window":
        """A window from `before`, with as many other values. It again begins with a reading."""
        inputs = self.covariates, self.holidays, self.predictors, beside(values, self.finer), self.hours
        other = Window(
            self.period, self.start, values, *inputs, self.summed, zone=self.zone, day_start=self.day_start
        )
        ahead = len(self.covariates) - len(values)
        return other.before(self.end, len(values), ahead) if len(values) and math.isnan(values[0]) else other

    def first_hour(self, index: int) -> int:
        """The number of the hour in which a period begins."""
        return self.hour_at(self.calendar.start_s(index))

    def hour_at(self, instant_s: float) -> int:
        """The number of the hour in progress."""
        return Calendar(HOUR, self.zone).index_at(instant_s)

    def until(self, origin: int, ahead: int = 0, hour: int | None = None) -> "Window":
        """With the `hours` that an issue for day `origin` may see, and their covariates for `ahead` days.

        They end exactly at `hour`, or for the day's first issue where the day begins. The days stay as they are.
        """
        if self.hours is None:
            return self
        stop = self.first_hour(origin) if hour is None else hour
        return replace(self, hours=self._hours(stop, origin - DAYS_OF_HOURS, origin + ahead))

    def so_far(self, ahead: int = 0) -> "Window":
        """`until` the last whole hour that has a reading in the day after the values, if any has."""
        if self.hours is None:
            return self
        read = self.hours.start + last_reading(self.hours.values) + 1
        return self.until(self.end, ahead, max(read, self.first_hour(self.end)))

    def _hours(self, stop: int, first_day: int, covariates_until_day: int) -> "Window | None":
        """They take the clock and the holidays of the days. None if no reading is left."""
        assert self.hours
        clock = replace(self.hours, holidays=self.holidays, zone=self.zone, day_start=self.day_start)
        ahead = max(self.first_hour(covariates_until_day) - stop, 0)
        return trimmed(clock.before(stop, stop - self.first_hour(first_day), ahead))

    def at(self, index: int) -> float:
        """That period's value; NaN outside the window."""
        return float(self.values[index - self.start]) if self.start <= index < self.end else math.nan


def _inputs(columns: FloatArray, window: Window, first: int, stop: int) -> FloatArray:
    if not columns.shape[1]:
        return _no_columns(stop - first)
    return span(coarsened(columns, window.period), window.start, first, stop)


def _no_columns(count: int) -> FloatArray:
    return np.empty((count, 0))


def trimmed(hours: Window) -> Window | None:
    """None for hours without a value, and no columns for covariates that are only daily."""
    if np.isnan(hours.values[:1]).all() and np.isnan(hours.values).all():
        return None
    if hours.covariates.size and np.isnan(hours.covariates[0]).all() and np.isnan(hours.covariates).all():
        return replace(hours, covariates=hours.covariates[:, :0])
    return hours


Panel = Sequence[Window]
"""The windows of series that share a period. They need not begin or end together."""
