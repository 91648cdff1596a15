"""An hourly series' days in the Python interface."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from nilometer.api import Keywords, _prepare, _warn
from nilometer.blas_threads import one_thread
from nilometer.columns import COLUMNS
from nilometer.day_outlook import PEAK_COLUMNS
from nilometer.engine.advance import advance_one
from nilometer.engine.daily_totals import daily_totals, require_days
from nilometer.engine.state import EngineState
from nilometer.errors import ConfigError, DataError
from nilometer.hour_frames import starts
from nilometer.parsed_frames import Data
from nilometer.periods import DAY


@one_thread
def forecast_days(readings: Data, horizon: int | None = None, **options: Unpack[Keywords]) -> pd.DataFrame:
    """Each day's sum, or with reading="rate" its mean, and its peak hour, from a forecast of `horizon` hours.

    One row for each day that ends within the horizon. The first includes the hours that have been `measured`.
    """
    if (reading := options.get("reading")) is None:
        raise ConfigError(
            'Say what the readings are: reading="total" or "counter" to add up, or "rate" to average.'
        )
    options.setdefault("period", "hour")
    spec, history, dated, naive = _prepare(readings, horizon, options)
    require_days(spec, "Leave out `period`.")
    if not dated:
        raise DataError("Days need dates. Give the readings a DatetimeIndex, or say when they `start`.")
    _, outlook = advance_one(spec, EngineState(), history, history.end)
    _warn(outlook.screened)
    days = daily_totals(replace(spec, averaged=reading == "rate"), outlook)
    index = pd.DatetimeIndex([DAY.date_of(one.day) for one in days], name="date")
    table = pd.DataFrame([[*one.numbers, *one.peak] for one in days], index, [*COLUMNS, *PEAK_COLUMNS])
    peaks = starts(np.array([one.peak_hour for one in days]), history.calendar, naive=naive)
    counts = {name: [getattr(one, name) for one in days] for name in ("peak_chance", "measured", "estimated")}
    return table.assign(peak_at=peaks, **counts)
