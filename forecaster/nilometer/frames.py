"""pandas and NumPy data as a `Window`."""

from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nilometer import day_frames, hour_frames
from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometer.parsed_frames import Data, Parsed, parsed
from nilometer.periods import DAY, DAY_S, HOUR, MONTH, PERIODS, Calendar, Period, period_named
from nilometer.readings import finer
from nilometer.readings.convert import into_periods
from nilometer.readings.metering import Cutoff, Metering, ReadingKind, Readings
from nilometer.window import Window, span

UNDATED_START = date(2000, 1, 1)
_UTC = ZoneInfo("UTC")
_KINDS = ("total", "rate", "counter")
_UNEVENNESS = 0.08
"""February is this much shorter than the mean month."""


def to_window(
    readings: Data | Parsed,
    name: str | None,
    start: date | str | None = None,
    reading: ReadingKind | None = None,
    timezone: str | None = None,
) -> Window:
    """One value per period, from dated rows in any order, or from consecutive ones that begin at `start`.

    `reading` says how the rows add up, if they are the days of a longer period or the parts of hours or days.
    """
    given = parsed(readings, "readings")
    values, index = given.numbers, given.dates
    if values.shape[1] != 1 or not len(values):
        raise DataError(f"The readings have shape {values.shape}. Give one column, with at least one value.")
    period = period_named(name) if name else None
    if reading not in (None, *_KINDS):
        raise DataError(f"There is no kind of reading {reading!r}. Choose {', '.join(_KINDS)}.")
    if period and period.subdaily and index is not None:
        return hour_frames.to_hours(index, values[:, 0], hour_frames.zone_of(index, timezone), reading)
    if reading and index is not None and given.is_subdaily:
        calendar = Calendar(period or DAY, hour_frames.zone_of(index, timezone))
        return day_frames.to_periods(index, values[:, 0], calendar, reading)
    if timezone and not (period and period.subdaily):
        raise DataError("`timezone` is for readings finer than a day. Others follow the index's own clock.")
    if reading and period and given.holds_days(period):
        return _from_days(given.stamps, values, Metering(reading), period)
    if reading == "counter":
        raise DataError(
            'A counter needs daily reads and period="month". Otherwise give its rise in each period.'
        )
    if index is not None:
        period = period or _period_of(given.stamps)
        hint = (
            ", or say how days add up with `reading`"
            if period.last_days
            else ', or say period="hour", or with `reading` how they add up'
        )
        first, values = _spread(given.stamps, values, period, hint)
    elif period is None:
        raise DataError(f"Readings without dates need {_choices()}.")
    elif period.subdaily:
        zone = hour_frames.zone_of(pd.DatetimeIndex([start := start or UNDATED_START]), timezone)
        return Window(HOUR, hour_frames.first_hour(start, zone), values[:, 0].copy(), zone=zone)
    else:
        first = period.index_of(pd.Timestamp(start or UNDATED_START).date())
    return Window(period, first, values[:, 0].copy())


def with_inputs(
    window: Window, covariates: Data | Parsed | None, predictors: Data | Parsed | None, *, dated: bool
) -> Window:
    """Rows without dates are aligned with the window's values. `dated` says that it knows its own."""

    def aligned(given: Parsed, what: str, *, at_end: bool) -> FloatArray:
        columns, begins = given.numbers, window.start
        if given.dates is not None:
            if not dated:
                raise DataError(f"The {what} have dates but the readings have none. Give `start`.")
            if window.period.subdaily:
                begins, columns = hour_frames.inputs_as_hours(given.dates, columns, window.calendar)
            elif given.is_subdaily:
                columns = day_frames.inputs_as_periods(given.dates, columns, window, at_end=at_end)
            elif given.holds_days(window.period):
                begins, columns = _inputs_from_days(given.stamps, columns, window.period, at_end=at_end)
            else:
                begins, columns = _spread(given.stamps, columns, window.period)
        return span(columns, begins, window.start, window.end if at_end else begins + len(columns))

    if covariates is not None:
        given = parsed(covariates, "covariates")
        window = replace(window, covariates=aligned(given, "covariates", at_end=False))
        if window.hours and given.dates is not None and given.is_subdaily:
            window = day_frames.with_hourly_covariates(window, given.dates, given.numbers)
    if predictors is not None:
        window = replace(
            window, predictors=aligned(parsed(predictors, "predictors"), "predictors", at_end=True)
        )
    return window


def _from_days(
    stamps: NDArray[np.datetime64], rows: FloatArray, metering: Metering, period: Period
) -> Window:
    """Up to the last period that has ended with the readings."""
    calendar = Calendar(period, _UTC)
    (readings,) = _daily(stamps, rows)
    if len(readings.times_s) == 0:
        raise DataError("The readings are all gaps. Give a value for each day.")
    now_s = int(readings.times_s[-1]) + (1 if metering.kind == "counter" else DAY_S)
    first, stop = calendar.index_at(int(readings.times_s[0])), calendar.index_at(now_s)
    read = readings, metering, calendar, first, stop, Cutoff.at(calendar, now_s, 0)
    periods = into_periods(*read)
    if periods.delays is not None:
        raise DataError(
            "The register's reads are months apart. Give it to the command line, which allows for that."
        )
    shares = finer.as_shares(finer.last_days(*read), periods.values)
    window = Window(period, first, periods.values, finer=shares).before(stop, stop - first)
    if not len(window.values):
        raise DataError(f"The readings cover no whole {period}. Give a value for each day.")
    return window


def _inputs_from_days(
    stamps: NDArray[np.datetime64], rows: FloatArray, period: Period, *, at_end: bool
) -> tuple[int, FloatArray]:
    """Daily rows give a longer period their mean or, with `at_end`, their newest value."""
    numbers = stamps.astype(period.dtype).astype(np.int64)
    calendar, metering = Calendar(period, _UTC), Metering("rate", weather=True)
    periods = range(int(numbers.min()), int(numbers.max()) + 1)
    return periods.start, hour_frames.means(_daily(stamps, rows), metering, calendar, periods, at_end=at_end)


def _daily(stamps: NDArray[np.datetime64], rows: FloatArray) -> list[Readings]:
    """Each column's readings, stamped at the midnights that name their dates."""
    first, spread = _spread(stamps, rows, DAY)
    times_s = (first + np.arange(len(spread))) * DAY_S
    return [Readings(times_s[~np.isnan(column)], column[~np.isnan(column)]) for column in spread.T]


def _choices() -> str:
    return " or ".join(f'period="{name}"' for name in PERIODS)


def _period_of(stamps: NDArray[np.datetime64]) -> Period:
    """The period that the two nearest rows are apart. Rows nearer than the shortest are for `_spread` to refuse."""
    periods = DAY, MONTH
    steps = np.diff(np.sort(stamps.astype(periods[0].dtype)))
    for period in periods if len(steps) else ():
        if abs(max(steps.min().item(), periods[0].length) / period.length - 1) <= _UNEVENNESS:
            return period
    names = " nor ".join(f"a {period}" for period in periods)
    raise DataError(f"The dates are neither {names} apart. Resample them, or say {_choices()}.")


def _spread(
    stamps: NDArray[np.datetime64], rows: FloatArray, period: Period, hint: str = ""
) -> tuple[int, FloatArray]:
    numbers = stamps.astype(period.dtype).astype(np.int64)
    first = int(numbers.min())
    counts = np.bincount(numbers - first)
    if (most := counts.max()) > 1:
        repeated = period.date_of(first + int(counts.argmax()))
        raise DataError(
            f"The {period} of {repeated} has {most} rows. Resample to one value a {period}{hint}."
        )
    spread = np.full((len(counts), rows.shape[1]), np.nan)
    spread[numbers - first] = rows
    return first, spread
