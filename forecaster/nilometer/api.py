"""The Python interface. It drives the same engine as the daemon, and gives the same numbers."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, time
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np
import pandas as pd

from nilometer.arrays import IntArray
from nilometer.batch import Batch
from nilometer.blas_threads import one_thread
from nilometer.engine.advance import replay
from nilometer.engine.excess import as_measured
from nilometer.engine.fresh import first_outlooks
from nilometer.engine.notices import notices
from nilometer.engine.spec import Screened, Spec
from nilometer.errors import ConfigError, DataError, ReadingsWarning
from nilometer.event_frames import events_of
from nilometer.frames import to_window, with_inputs
from nilometer.holidays import public_holidays
from nilometer.hour_frames import starts
from nilometer.many_frames import Limit
from nilometer.parsed_frames import Data, parsed
from nilometer.periods import DAY
from nilometer.screening import Rules
from nilometer.window import Window, span

if TYPE_CHECKING:
    from nilometer.analysis import Analysis


class Keywords(TypedDict, total=False):
    period: str
    """Needed for hours, and for readings without dates."""
    timezone: str
    """Whose clock readings finer than a day follow, if not that of the index."""
    reading: Literal["total", "rate", "counter"]
    """How finer readings add up to hours, days or months."""
    start: date | str
    """The first period of readings without dates."""
    covariates: Data
    """Columns such as weather. Rows past the last reading serve as their forecast."""
    predictors: Data
    """Columns such as snow, which are never seen ahead."""
    country: str
    region: str
    holidays: Iterable[date | str]
    events: Mapping[str, Any]
    """By name, dates and (first, last) pairs; or those as `dates`, with the `percent` that is expected."""
    model: str
    model_options: Mapping[str, Any]
    window: int
    retune_every: int
    screening: bool
    watch: bool | None


@one_thread
def forecast(
    readings: Data,
    horizon: int | None = None,
    *,
    capacity: Limit | None = None,
    minimum: Limit | None = None,
    **options: Unpack[Keywords],
) -> pd.DataFrame:
    """Forecast the periods after the last of the readings: 48 hours, 7 days or 3 months by default.

    One row per period, indexed by its start, with `lead`, `forecast`, the four bounds, `model`, the total so far
    and the chances of crossing any limits. For a table of many series, rows have a `unique_id` and `ds` instead.
    """
    batch = Batch(readings, options, capacity=capacity, minimum=minimum)

    def prepared() -> Iterator[tuple[tuple[Hashable, _Series], Spec, Window]]:
        for name in batch.readings:
            with batch.trying(name):
                series = _prepare(batch.readings[name], horizon, batch.options(name))
                yield (name, series), series.spec, series.history

    for (name, series), (_, outlook) in first_outlooks(prepared()):
        with batch.trying(name):
            if isinstance(outlook, Exception):
                raise outlook
            issued = batch.issued(name, [outlook], series.spec.horizon)
            batch.add(name, series.index_of(issued.periods), issued, outlook.screened)
    return batch.result()


@one_thread
def backtest(
    readings: Data,
    last: int,
    horizon: int = 1,
    *,
    at: time | str | None = None,
    capacity: Limit | None = None,
    minimum: Limit | None = None,
    **options: Unpack[Keywords],
) -> pd.DataFrame:
    """What the daemon would have issued in each of the `last` periods: as `forecast`, plus each `reading`.

    With `at`, such as "15:00", it is each day's reissue at that local time.
    """
    batch = Batch(readings, options, capacity=capacity, minimum=minimum)
    for name in batch.readings:
        with batch.trying(name):
            spec, history, *_ = series = _prepare(batch.readings[name], horizon, batch.options(name))
            issued = batch.issued(name, replay(spec, history, last, at=_time_of_issue(at, spec)), horizon)
            if batch.is_many and not issued.models:
                raise DataError(
                    f"None of the last {last} {spec.period}s had sound readings to forecast from."
                )
            first = history.end - last
            read = span(history.values, history.start, first, history.end + horizon)[issued.periods - first]
            screened = as_measured(spec, None, history, history.end)
            batch.add(name, series.index_of(issued.periods), issued, screened, read)
    return batch.result()


@one_thread
def analyze(
    readings: Data,
    *,
    period: str | None = None,
    screening: bool = True,
    model_options: Mapping[str, Mapping[str, Any]] | None = None,
) -> "Analysis":
    """Embeddings, the test for chaos, the studies' models and lag importance. `to_dict()` gives plain values.

    `model_options` maps paper-lssvm, lcm-elm or er-elm to that model's options.
    """
    from nilometer import analysis

    history = to_window(readings, period)
    spec = Spec.of(history.period, model="naive", window=analysis.LONGEST, rules=Rules(automatic=screening))
    _warn(screened := spec.screened(history, history.end))
    return analysis.analyze(screened.sound, options=model_options)


def _time_of_issue(at: time | str | None, spec: Spec) -> time | None:
    if at is not None and not spec.period.keeps_hours:
        raise ConfigError(
            f'`at` is for days, and these are {spec.period}s. Say period="day", or leave it out.'
        )
    try:
        return time.fromisoformat(at.zfill(5)) if isinstance(at, str) else at
    except ValueError:
        raise ConfigError(
            f'{at!r} is not a time of day. Write it on the 24-hour clock, as in "15:00".'
        ) from None


def _warn(screened: Screened) -> None:
    for notice in notices(screened):
        warnings.warn(notice, ReadingsWarning, stacklevel=4)


class _Series(NamedTuple):
    spec: Spec
    history: Window
    dated: bool
    naive: bool
    """Whether hours were given without a zone, and are to be returned so."""

    def index_of(self, periods: IntArray) -> "pd.Index[Any]":
        """Dates or, for readings without dates, positions counted from the first reading."""
        if not self.dated:
            return pd.Index(periods - self.history.start, name="position")
        if self.spec.period.subdaily:
            return starts(periods, self.history.calendar, naive=self.naive).rename("date")
        return pd.DatetimeIndex(periods.astype(self.spec.period.dtype).astype("datetime64[s]"), name="date")


def _prepare(readings: Data, horizon: int | None, options: Keywords) -> _Series:
    if unknown := options.keys() - Keywords.__optional_keys__:
        known = ", ".join(Keywords.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. There are: {known}.")
    given = parsed(readings, "readings")
    history = to_window(
        given, options.get("period"), options.get("start"), options.get("reading"), options.get("timezone")
    )
    covariates, predictors = (
        None if data is None else parsed(data, what)
        for what, data in (
            ("covariates", options.get("covariates")),
            ("predictors", options.get("predictors")),
        )
    )
    undated = any(one and one.dates is None for one in (covariates, predictors))
    if undated and given.holds_days(history.period):
        raise DataError(
            "Beside daily readings, covariates and predictors need dates. Give them a DatetimeIndex."
        )
    if (
        undated
        and (history.period.subdaily or given.is_subdaily)
        and len(given.numbers) != len(history.values)
    ):
        raise DataError(
            f"The readings are not one per {history.period}, so covariates and predictors need a DatetimeIndex."
        )
    dated, zoned = given.dates is not None or "start" in options, given.dates is not None and given.dates.tz
    history = with_inputs(history, covariates, predictors, dated=dated)
    spec = Spec.of(
        history.period,
        model=options.get("model", "auto"),
        options=options.get("model_options"),
        horizon=horizon,
        window=options.get("window"),
        retune_every=options.get("retune_every"),
        rules=Rules(automatic=options.get("screening", True)),
    )
    days = [DAY.index_of(pd.Timestamp(day).date()) for day in options.get("holidays", ())]
    if country := options.get("country"):
        first, last = (spec.period.date_of(index).year for index in (history.start, history.end))
        days += public_holidays(country.upper(), options.get("region"), first, last)
    spec = replace(spec, events=events_of(options.get("events", {})))
    if (days or spec.events) and not dated:
        what = "Holidays" if days else "Events"
        raise DataError(f"{what} need dates. Give the readings a DatetimeIndex, or say when they `start`.")
    history = replace(history, holidays=np.unique(np.array(days, np.int64)))
    naive = not ("timezone" in options or zoned or pd.Timestamp(options.get("start", 0)).tz)
    return _Series(replace(spec, watch=options.get("watch")), history, dated, naive)
