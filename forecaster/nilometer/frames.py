"""pandas and NumPy data as a `Window`."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometer.periods import PERIODS, Period, period_named
from nilometer.window import Window, span

Data = pd.Series | pd.DataFrame | ArrayLike

UNDATED_START = date(2000, 1, 1)
_UNEVENNESS = 0.08
"""February is this much shorter than the mean month."""


def is_dated(data: Data) -> bool:
    return isinstance(data, pd.Series | pd.DataFrame) and not pd.api.types.is_numeric_dtype(data.index)


def to_window(readings: Data, covariates: Data | None, name: str | None, start: date | str | None) -> Window:
    """One value per period, from dated rows in any order, or from consecutive ones that begin at `start`."""
    values = _numbers(readings, "readings")
    if values.shape[1] != 1 or not len(values):
        raise DataError(f"The readings have shape {values.shape}. Give one column, with at least one value.")
    period = period_named(name) if name else None
    if is_dated(readings):
        stamps = _stamps(readings)
        period = period or _period_of(stamps)
        first, values = _spread(stamps, values, period)
    elif period is None:
        raise DataError(f"Readings without dates need {_choices()}.")
    else:
        first = period.index_of(pd.Timestamp(start or UNDATED_START).date())
    if covariates is None:
        return Window(period, first, values[:, 0].copy())
    columns, begins = _numbers(covariates, "covariates"), first
    if is_dated(covariates):
        if not (is_dated(readings) or start):
            raise DataError("The covariates have dates but the readings have none. Give `start`.")
        begins, columns = _spread(_stamps(covariates), columns, period)
    return Window(period, first, values[:, 0].copy(), span(columns, begins, first, begins + len(columns)))


def _numbers(data: Data, what: str) -> FloatArray:
    try:
        rows = pd.DataFrame(data).to_numpy(dtype=np.float64, na_value=np.nan)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise DataError(f"The {what} are not all numbers ({error}). Use NaN for a gap.") from None
    return np.where(np.isfinite(rows), rows, np.nan)


def _stamps(data: Data) -> NDArray[np.datetime64]:
    assert isinstance(data, pd.Series | pd.DataFrame)
    index = data.index.to_timestamp() if isinstance(data.index, pd.PeriodIndex) else data.index
    try:
        stamps = pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
    except (TypeError, ValueError):
        raise DataError("The index does not hold dates. Convert it with pandas.to_datetime.") from None
    if stamps.hasnans or stamps.empty:
        raise DataError("The index has missing dates. Drop those rows.")
    return stamps.tz_localize(None).to_numpy()


def _choices() -> str:
    return " or ".join(f'period="{name}"' for name in PERIODS)


def _period_of(stamps: NDArray[np.datetime64]) -> Period:
    """The period that the two nearest rows are apart. Rows nearer than the shortest are for `_spread` to refuse."""
    periods = sorted(PERIODS.values(), key=lambda period: period.length)
    steps = np.diff(np.sort(stamps).astype(periods[0].dtype)).astype("timedelta64[s]").tolist()
    for period in periods if steps else ():
        if abs(max(min(steps), periods[0].length) / period.length - 1) <= _UNEVENNESS:
            return period
    names = " nor ".join(f"a {name}" for name in PERIODS)
    raise DataError(f"The dates are neither {names} apart. Resample them, or say {_choices()}.")


def _spread(stamps: NDArray[np.datetime64], rows: FloatArray, period: Period) -> tuple[int, FloatArray]:
    numbers = stamps.astype(period.dtype).astype(np.int64)
    distinct, counts = np.unique(numbers, return_counts=True)
    if (most := counts.max()) > 1:
        repeated = period.date_of(int(distinct[counts.argmax()]))
        raise DataError(f"The {period} of {repeated} has {most} rows. Resample to one value a {period}.")
    spread = np.full((distinct[-1] - distinct[0] + 1, rows.shape[1]), np.nan)
    spread[numbers - distinct[0]] = rows
    return int(distinct[0]), spread
