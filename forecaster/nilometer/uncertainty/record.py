"""The recent forecasts of record, from which the intervals learn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.models.contract import Hindcast, Prediction
from nilometer.periods import Period
from nilometer.window import span

ORIGINS: dict[Period, int] = {"day": 365, "month": 240}


def whole_spread(forecast: FloatArray, spread: FloatArray, members: FloatArray | None) -> FloatArray:
    """The noise together with the model's own uncertainty, as its bootstrap fits (on the first axis) show it."""
    if members is None:
        return spread
    return np.asarray(np.sqrt(spread**2 + ((members - forecast) ** 2).sum(axis=0) / len(members)), float)


@dataclass(frozen=True, slots=True)
class Record:
    """Forecasts and spreads, shape (origins, horizon). Row i was issued as period `start + i` began.

    It holds no errors: they are taken afresh from the window, so corrected readings count at once.
    Single precision halves what is stored each day.
    """

    start: int
    forecast: NDArray[np.float32]
    spread: NDArray[np.float32]

    @classmethod
    def seeded(cls, origin: int, hindcast: Hindcast) -> "Record":
        forecast, spread = hindcast.forecast.astype(np.float32), hindcast.spread.astype(np.float32)
        return cls(origin - len(forecast), forecast, spread)

    def including(self, origin: int, prediction: Prediction, period: Period) -> "Record":
        """The record with `prediction` as its newest row, in place of any earlier one for that origin."""
        first = min(max(self.start, origin + 1 - ORIGINS[period]), origin)
        forecast, spread = (
            span(rows.astype(float), self.start, first, origin + 1) for rows in (self.forecast, self.spread)
        )
        forecast[-1] = prediction.forecast
        spread[-1] = whole_spread(prediction.forecast, prediction.spread, prediction.members)
        return Record.seeded(origin + 1, Hindcast(forecast, spread))
