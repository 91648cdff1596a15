"""Same as the last reading, or as the last reading at that hour of the week, on that weekday or in that month."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.contract import Coefficients, OneByOne, Settings
from nilometer.periods import DAYS
from nilometer.predictions import Hindcast, Prediction
from nilometer.progress import Progress
from nilometer.wall_clock import clock_times
from nilometer.window import Window

PRIOR_SHARE = 0.25
"""Until changes have been seen, a reading is expected to move by this share of itself."""


@dataclass(frozen=True, slots=True)
class Repeat(OneByOne):
    seasonal: bool

    def tune(self, window: Window, progress: Progress) -> Settings:
        return {}

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        return {}

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        forecast, spread = self._repeat(window, np.array([len(window.values)]), horizon)
        if np.isnan(forecast).any():
            raise TooFewReadingsError("there is no reading to repeat")
        return Prediction(forecast[0], spread[0], parts={"recent": forecast[0]})

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        positions = np.arange(len(window.values) - origins, len(window.values))
        return Hindcast(*self._repeat(window, positions, horizon))

    def describe(self, settings: Settings) -> str:
        return "repeats the last reading" + (
            " of the same hour of the week, weekday or month" if self.seasonal else ""
        )

    def _repeat(self, window: Window, origins: IntArray, horizon: int) -> tuple[FloatArray, FloatArray]:
        """Forecasts and spreads, shape (origins, horizon), from origins counted within the window."""
        step = window.period.spans.season if self.seasonal else 1
        values = np.append(window.values, np.nan)  # Position -1 stands for "no reading".
        origin, lead = np.maximum(origins, 0)[:, None], np.arange(horizon)
        slots = np.arange(len(values) + horizon)
        if self.seasonal:  # Habits follow the clock, which skips an hour in spring and repeats one in autumn.
            clock = clock_times(window.calendar, window.start, window.start + len(slots))
            slots = (clock - clock[0]).astype(np.int64)

        def alike(every: int) -> IntArray:
            in_step = np.maximum(slots[origin] + (slots[origin + lead] - slots[origin]) % every - every, -1)
            return _last_reading(values, slots, every)[in_step]

        source = alike(step)
        if self.seasonal and window.period.subdaily:  # In a meter's first week, yesterday stands in.
            source = np.where(source < 0, alike(window.period.count(DAYS)), source)
        newest = _last_reading(values, np.arange(len(values)), 1)[origin - 1]
        source = np.where(source < 0, newest, source)
        changes = np.abs(values - np.concatenate([np.full(step, np.nan), values])[: len(values)])
        level = np.abs(values[newest])
        typical = (np.nancumsum(changes)[origin - 1] + PRIOR_SHARE * level) / (
            np.cumsum(~np.isnan(changes))[origin - 1] + 1
        )
        spread = np.maximum(typical, 1e-12) * np.sqrt(np.ceil((origin + lead - source) / step))
        return values[source], spread


def _last_reading(values: FloatArray, slots: IntArray, step: int) -> IntArray:
    """For each slot, the position of the newest reading in it or whole steps before it; -1 if none, and at the end."""
    found = np.full((slots[-1] // step + 1) * step, -1)
    present = np.flatnonzero(~np.isnan(values))
    found[slots[present]] = present
    return np.append(np.maximum.accumulate(found.reshape(-1, step)), -1)


def naive() -> Repeat:
    return Repeat(seasonal=False)


def seasonal_naive() -> Repeat:
    return Repeat(seasonal=True)
