"""pandas and NumPy data, checked and converted once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometer.periods import DAY, Period


@dataclass(frozen=True)
class Parsed:
    numbers: FloatArray
    """(rows, columns). NaN is a gap."""
    dates: pd.DatetimeIndex | None

    @cached_property
    def stamps(self) -> NDArray[np.datetime64]:
        """The dates on their own clock."""
        assert self.dates is not None, "only dated rows have stamps"
        return (self.dates if self.dates.tz is None else self.dates.tz_localize(None)).to_numpy()

    @cached_property
    def is_subdaily(self) -> bool:
        """Whether some day has rows at different times."""
        if self.dates is None:
            return False
        days = self.stamps.astype(DAY.dtype)
        return not (days[1:] > days[:-1]).all() and len(np.unique(days)) < self.dates.nunique()

    def holds_days(self, period: Period) -> bool:
        """Whether it has several dated rows in a period that is made of days."""
        if self.dates is None or not period.last_days:
            return False
        return len(np.unique(self.stamps.astype(period.dtype))) < len(self.stamps)


Data = pd.Series | pd.DataFrame | ArrayLike


def parsed(data: Data | Parsed, what: str) -> Parsed:
    if isinstance(data, Parsed):
        return data
    numbers = _numbers(data, what)
    if isinstance(data, pd.Series | pd.DataFrame) and not pd.api.types.is_numeric_dtype(data.index):
        return Parsed(numbers, _dates(data.index, what))
    return Parsed(numbers, None)


def _numbers(values: Any, what: str) -> FloatArray:
    try:
        table = values if isinstance(values, pd.Series | pd.DataFrame) else pd.DataFrame(values)
        rows = table.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"The {what} are not all numbers ({error}). Use NaN for a gap.") from None
    return np.where(np.isfinite(rows), rows, np.nan).reshape(len(rows), *rows.shape[1:] or (1,))


def _dates(index: "pd.Index[Any]", what: str) -> pd.DatetimeIndex:
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if not isinstance(index, pd.DatetimeIndex):
        try:
            index = pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601"))
        except (TypeError, ValueError):
            raise DataError("The index does not hold dates. Convert it with pandas.to_datetime.") from None
    if index.empty:
        raise DataError(f"The {what} have no rows. Give at least one value.")
    if index.hasnans:
        raise DataError("The index has missing dates. Drop those rows.")
    return index
