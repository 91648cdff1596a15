"""Stored values as the views give them."""

import math
from collections.abc import Iterable
from functools import lru_cache

from nilometer.periods import Period, date_of
from nilometerd.state.series import Series
from nilometerd.views.shapes import Forecast, Numbers


def finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None


def numbers(values: Iterable[float | None]) -> Numbers:
    forecast, lower_80, upper_80, lower_95, upper_95 = map(finite, values)
    return Numbers(
        forecast=forecast, lower_80=lower_80, upper_80=upper_80, lower_95=lower_95, upper_95=upper_95
    )


def dated(series: Series, index: int, values: Iterable[float | None]) -> Forecast:
    return {"date": iso_date(series, index), **numbers(values)}


def iso_date(series: Series, index: int) -> str:
    return _iso_date(index, series.calendar.period)


@lru_cache(maxsize=64)
def _iso_date(index: int, period: Period) -> str:
    return date_of(index, period).isoformat()
