"""Stored values as the views give them."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

from nilometer.columns import COLUMNS
from nilometer.periods import Calendar
from nilometerd.records import Series
from nilometerd.views.shapes import Forecast, Numbers


def finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None


def numbers(values: Iterable[float | None]) -> Numbers:
    return cast(Numbers, dict(zip(COLUMNS, map(finite, values), strict=True)))


def dated(series: Series, index: int, values: Iterable[float | None]) -> Forecast:
    return {"date": iso_date(series, index), **numbers(values)}


def iso_date(series: Series, index: int) -> str:
    return _isoformat(series.calendar, index)


_isoformat = lru_cache(maxsize=64)(Calendar.isoformat)
