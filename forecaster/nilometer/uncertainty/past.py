"""The recent forecasts of record at every lead, whose errors make the intervals."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.periods import Period
from nilometer.predictions import Hindcast, Prediction, total_spread
from nilometer.window import spanned


@dataclass(frozen=True, slots=True)
class PastForecasts:
    """Forecasts and spreads, shape (origins, horizon). Row i was issued as period `start + i * every` began.

    It holds no errors: they are taken afresh from the window, so corrected readings count at once.
    Single precision halves what is stored each day.
    """

    start: int
    forecast: NDArray[np.float32]
    spread: NDArray[np.float32]
    live_from: int = 0
    """The rows before this period are a hindcast's."""
    weather: FloatArray | None = None
    """As in that `Hindcast`."""
    every: int = 1

    @classmethod
    def seeded(cls, origin: int, hindcast: Hindcast) -> "PastForecasts":
        forecast, spread, every = (
            hindcast.forecast.astype(np.float32),
            hindcast.spread.astype(np.float32),
            hindcast.every,
        )
        return cls(
            origin + -origin % every - len(forecast) * every,
            forecast,
            spread,
            origin,
            hindcast.weather,
            every,
        )

    def including(self, origin: int, prediction: Prediction, period: Period) -> "PastForecasts":
        """With `prediction` as the newest row, in place of any earlier one for that origin, if it is one to keep."""
        if origin % self.every:
            return self
        start, newest = self.start // self.every, origin // self.every
        first = min(max(start, newest + 1 - period.spans.errors // self.every), newest)
        forecast = spanned(self.forecast, start, first, newest + 1, np.float32)
        spread = spanned(self.spread, start, first, newest + 1, np.float32)
        forecast[-1] = prediction.forecast
        spread[-1] = total_spread(prediction.forecast, prediction.spread, prediction.members)
        return PastForecasts(first * self.every, forecast, spread, self.live_from, self.weather, self.every)

    def shortened(self, leads: int) -> "PastForecasts":
        """With only its first leads."""
        if self.forecast.shape[1] <= leads:
            return self
        forecast, spread = (np.ascontiguousarray(rows[:, :leads]) for rows in (self.forecast, self.spread))
        weather = None if self.weather is None else self.weather[:leads]
        return replace(self, forecast=forecast, spread=spread, weather=weather)
