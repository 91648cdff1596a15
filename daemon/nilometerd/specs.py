"""A series' config in the engine's terms."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from nilometer.arrays import IntArray
from nilometer.engine.spec import Spec
from nilometer.holidays import public_holidays
from nilometer.periods import date_of, index_of
from nilometer.screening import Rules
from nilometer.window import Window
from nilometerd.config import Config, Holidays, SeriesConfig


def spec_for(series: SeriesConfig) -> Spec:
    period = series.period
    excluded = tuple((index_of(first, period), index_of(last, period)) for first, last in series.exclude)
    return Spec.of(
        period,
        model=series.model,
        options=series.model_options,
        horizon=series.horizon,
        window=series.window,
        retune_every=series.retune_every,
        max_age=series.max_age,
        rules=Rules(series.limits.lowest, series.limits.highest, excluded, series.screening),
    )


def with_holidays(window: Window, config: Config, series: SeriesConfig, origin: int) -> Window:
    """The window with the holidays that forecasts up to `origin` can need."""
    years = (date_of(index, series.period).year for index in (min(window.start, origin), origin))
    return replace(window, holidays=_days(config.holidays_of(series), *years))


@lru_cache(maxsize=256)
def _days(holidays: Holidays, first_year: int, last_year: int) -> IntArray:
    days = [
        day
        for first, last in holidays.dates
        for day in range(index_of(first, "day"), index_of(last, "day") + 1)
    ]
    if holidays.country:
        days += public_holidays(holidays.country, holidays.region, first_year, last_year)
    return np.unique(np.array(days, np.int64))
