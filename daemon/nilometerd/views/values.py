"""Stored values as the views give them."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import TypeVar, cast

from nilometer.columns import COLUMNS
from nilometer.periods import Calendar
from nilometerd.records import Series
from nilometerd.views.shapes import Forecast, Numbers

Shape = TypeVar("Shape")


def finite(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return value if value is not None and math.isfinite(value) else None


def shaped(shape: type[Shape], record: object, **given: object) -> Shape:
    """The keys of `shape` that are not `given` come from the record's fields of the same names."""
    values = {key: given[key] if key in given else getattr(record, key) for key in shape.__annotations__}
    return cast(Shape, {key: finite(one) if isinstance(one, float) else one for key, one in values.items()})


def numbers(values: Iterable[float | None]) -> Numbers:
    return cast(Numbers, dict(zip(COLUMNS, map(finite, values), strict=True)))


def dated(series: Series, index: int, values: Sequence[float]) -> Forecast:
    return forecast_on(iso_date(series, index), values)


def forecast_on(iso: str, values: Sequence[float]) -> Forecast:
    """Written out, since `dict(zip(...))` would take a twentieth of a large fleet's `status`."""
    point, lower_80, upper_80, lower_95, upper_95 = (
        values if math.isfinite(sum(values)) else map(finite, values)
    )
    return {
        "date": iso,
        "forecast": point,
        "lower_80": lower_80,
        "upper_80": upper_80,
        "lower_95": lower_95,
        "upper_95": upper_95,
    }


def iso_date(series: Series, index: int) -> str:
    return _isoformat(series.calendar, index)


def start_cell(calendar: Calendar, index: int) -> date:
    """For a spreadsheet. A period shorter than a day begins at a time."""
    iso = _isoformat(calendar, index)
    return datetime.fromisoformat(iso) if "T" in iso else date.fromisoformat(iso)


_isoformat = lru_cache(maxsize=1024)(Calendar.isoformat)
