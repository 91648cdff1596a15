"""The recent forecasts of record, from which the intervals learn."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.models.contract import Hindcast, Prediction
from nilometer.periods import Period
from nilometer.window import span

ORIGINS: dict[Period, int] = {"day": 365, "month": 240}


@dataclass(frozen=True, slots=True)
class Record:
    """Forecasts and spreads, shape (origins, horizon). Row i was issued as period `start + i` began.

    It holds no errors: they are taken afresh from the window, so corrected readings count at once.
    """

    start: int
    forecast: FloatArray
    spread: FloatArray

    @classmethod
    def seeded(cls, origin: int, hindcast: Hindcast) -> "Record":
        return cls(origin - len(hindcast.forecast), hindcast.forecast, hindcast.spread)

    def including(self, origin: int, prediction: Prediction, period: Period) -> "Record":
        """The record with `prediction` as its newest row, in place of any earlier one for that origin."""
        first = max(self.start, origin + 1 - ORIGINS[period])
        forecast, spread = (
            span(rows, self.start, first, origin + 1) for rows in (self.forecast, self.spread)
        )
        forecast[-1], spread[-1] = prediction.forecast, prediction.spread
        return Record(first, forecast, spread)
