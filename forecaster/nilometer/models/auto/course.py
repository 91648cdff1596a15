"""A window as a view reads it: on its scale, with its signals, and carried on into the future."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto import weather
from nilometer.models.auto.calendar import calendar_signals
from nilometer.models.auto.design import ALL_WEATHER, NO_WEATHER, PAST_WEATHER, Design, design_of
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.view import View
from nilometer.window import Window


@dataclass(frozen=True, slots=True)
class Frame:
    """What a fit measured of its window, so that later windows are read in the same way."""

    scale: Scale
    step: float
    """The mean change from one reading to the next, on that scale."""
    natures: FloatArray

    @classmethod
    def of(cls, window: Window, view: View, power: float) -> "Frame":
        readings = window.values[~np.isnan(window.values)]
        if len(readings) < view.least_readings:
            raise TooFewReadingsError(
                f"it needs {view.least_readings} readings and there are {len(readings)}"
            )
        unit = float(np.abs(readings).mean())
        if np.ptp(readings[view.warm_up :]) <= 1e-9 * unit:
            raise TooFewReadingsError("the readings do not vary")
        scale = Scale(1.0 if readings.min() < -0.1 * unit else power, unit)
        return cls(scale, float(np.abs(np.diff(scale.forward(readings))).mean()), weather.study(window))


class Course:
    """The filter's way through a window that begins with a reading, and `ahead` periods beyond it.

    Positions count from the window's start. The filter's first state depends on `settled` values at most.
    """

    def __init__(
        self, window: Window, view: View, frame: Frame, ahead: int = 0, settled: int | None = None
    ) -> None:
        self.window, self.view, self.frame = window, view, frame
        self.values = frame.scale.forward(window.values)
        self.kinds = weather.kinds_of(frame.natures)
        count = len(self.values) + ahead + 1
        self._calendar, self._holidays = calendar_signals(window, count)
        self._weather, self._known = weather.weather_signals(window, frame.natures, count)
        self._memory = np.zeros(count)
        self.state = view.start(self.values[:settled], window.start, frame.step)
        self._position = 0

    def design(self, tier: int) -> Design:
        return design_of(self.view, self.window.period, self.kinds, tier)

    def tiers(self, positions: IntArray) -> IntArray:
        """How much is known of the weather for the period at each position."""
        if not self.kinds:
            return np.full(positions.shape, NO_WEATHER)
        return np.where(self._known[positions], ALL_WEATHER, self._known[positions - 1] * PAST_WEATHER)

    def table(self, positions: IntArray) -> FloatArray:
        """Rows of signals for these positions. The view's own, which come first, are left for it to write."""
        own = np.empty((*positions.shape, len(self.view.signals)))
        return np.concatenate(
            [own, self._calendar.take(positions, 0), self._weather.take(positions, 0)], axis=-1
        )

    def without_weather(self, table: FloatArray) -> FloatArray:
        calm = table.copy()
        calm[:, table.shape[1] - self._weather.shape[1] :] = 0
        return calm

    def advance(self, stop: int, rows: FloatArray) -> None:
        """Take in the values before position `stop`. The last of `rows` receives the signals for `stop`."""
        first, self._position = self._position, stop
        period, values = self.window.start + first, self.values[first:stop]
        self.view.walk(self.state, self._memory, self._holidays, first, period, values, True, rows)

    def suppose(self, state: FloatArray, position: int, forecast: FloatArray, row: FloatArray) -> None:
        """Move a copy of the state past a forecast, and write the next position's signals into `row`."""
        period = self.window.start + position
        self.view.walk(state, self._memory, self._holidays, position, period, forecast, False, row)

    def limits(self) -> tuple[float, float]:
        """No forecast may leave the range of the values taken in so far by more than half of that range."""
        seen = self.values[: self._position]
        low, high = float(np.fmin.reduce(seen)), float(np.fmax.reduce(seen))
        margin = (high - low) / 2
        return low - margin if low < 0 else max(low - margin, 0.0), high + margin
