"""pandas and NumPy data as a `Window`."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import DataError
from nilometer.periods import Period, date_of, index_of
from nilometer.window import Window, span

Data = pd.Series | pd.DataFrame | ArrayLike

UNDATED_START = date(2000, 1, 1)


def is_dated(data: Data) -> bool:
    if not isinstance(data, pd.Series | pd.DataFrame):
        return False
    return not pd.api.types.is_numeric_dtype(data.index)


def to_window(
    readings: Data, covariates: Data | None, period: Period | None, start: date | str | None
) -> Window:
    """One value per period, from dated rows in any order, or from consecutive ones that begin at `start`."""
    values = _numbers(readings, "readings")
    if values.shape[1] != 1 or not len(values):
        raise DataError(f"The readings have shape {values.shape}. Give one column, with at least one value.")
    if is_dated(readings):
        days = _days(readings)
        period = period or _period_of(days)
        first, values = _spread(days, values, period)
    elif period is None:
        raise DataError('Readings without dates need period="day" or period="month".')
    else:
        first = index_of(pd.Timestamp(start or UNDATED_START).date(), period)
    if covariates is None:
        return Window(period, first, values[:, 0].copy())
    columns, begins = _numbers(covariates, "covariates"), first
    if is_dated(covariates):
        if not (is_dated(readings) or start):
            raise DataError("The covariates have dates but the readings have none. Give `start`.")
        begins, columns = _spread(_days(covariates), columns, period)
    return Window(period, first, values[:, 0].copy(), span(columns, begins, first, begins + len(columns)))


def _numbers(data: Data, what: str) -> FloatArray:
    try:
        rows = pd.DataFrame(data).to_numpy(dtype=np.float64, na_value=np.nan)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise DataError(f"The {what} are not all numbers ({error}). Use NaN for a gap.") from None
    return np.where(np.isfinite(rows), rows, np.nan)


def _days(data: Data) -> IntArray:
    assert isinstance(data, pd.Series | pd.DataFrame)
    index = data.index.to_timestamp() if isinstance(data.index, pd.PeriodIndex) else data.index
    try:
        stamps = pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except (TypeError, ValueError):
        raise DataError("The index does not hold dates. Convert it with pandas.to_datetime.") from None
    if stamps.hasnans or stamps.empty:
        raise DataError("The index has missing dates. Drop those rows.")
    return stamps.tz_localize(None).to_numpy().astype("datetime64[D]").astype(np.int64)


def _period_of(days: IntArray) -> Period:
    steps = np.diff(np.sort(days))
    if len(steps) and steps.min() <= 1:
        return "day"
    if len(steps) and 28 <= steps.min() <= 31:
        return "month"
    raise DataError('The dates are neither daily nor monthly. Resample them, or say period="day" or "month".')


def _spread(days: IntArray, rows: FloatArray, period: Period) -> tuple[int, FloatArray]:
    numbers = (
        days if period == "day" else days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    )
    distinct, counts = np.unique(numbers, return_counts=True)
    if counts.max() > 1:
        repeated = date_of(int(distinct[counts.argmax()]), period)
        raise DataError(
            f"The {period} of {repeated} has {counts.max()} rows. Resample to one value a {period}."
        )
    spread = np.full((distinct[-1] - distinct[0] + 1, rows.shape[1]), np.nan)
    spread[numbers - distinct[0]] = rows
    return int(distinct[0]), spread
