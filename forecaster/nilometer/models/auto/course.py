"""A window as a view reads it: on its scale, with its signals, and carried on into the future."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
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

    The filter's starting state may depend on the first `settled` values only.
    """

    def __init__(
        self, window: Window, view: View, frame: Frame, ahead: int = 0, settled: int | None = None
    ) -> None:
        self.window, self.view, self.frame = window, view, frame
        self.values = frame.scale.forward(window.values)
        self.kinds = weather.kinds_of(frame.natures)
        count = len(self.values) + ahead + 1
        self._calendar = calendar_signals(window, count)
        self._weather, self._known = np.empty((0, count)), None
        if self.kinds:
            self._weather, self._known = weather.weather_signals(window, frame.natures, count)
        self._memory = np.zeros(count)
        self.state = view.start(self.values[:settled], window.start, frame.step)
        self.position = 0

    def design(self, tier: int) -> Design:
        return design_of(self.view, self.window.period, self.kinds, tier)

    def tiers(self, positions: IntArray) -> IntArray:
        """How much is known of the weather for the period at each position."""
        known: BoolArray | None = self._known
        if known is None:
            return np.zeros(len(positions), np.int64)
        return np.where(
            known[positions], ALL_WEATHER, np.where(known[positions - 1], PAST_WEATHER, NO_WEATHER)
        )

    def limits(self, position: int) -> tuple[float, float]:
        """No forecast from `position` may leave the range of the earlier values by more than half of it."""
        low, high = np.fmin.reduce(self.values[:position]), np.fmax.reduce(self.values[:position])
        margin = (high - low) / 2
        return low - margin if low < 0 else max(low - margin, 0.0), high + margin

    def advance(self, stop: int, kept: int = 1) -> FloatArray:
        """Take in the values before position `stop`. Returns the view's signals for the last `kept` positions."""
        rows = np.empty((kept, len(self.view.signals)))
        first, self.position = self.position, stop
        values, holidays = self.values[first:stop], self._calendar[0]
        self.view.walk(
            self.state, self._memory, holidays, first, self.window.start + first, values, True, rows
        )
        return rows

    def suppose(self, state: FloatArray, position: int, value: FloatArray, rows: FloatArray) -> None:
        """Move a copy of the state past a forecast, and write the next position's signals into `rows`."""
        period = self.window.start + position
        self.view.walk(state, self._memory, self._calendar[0], position, period, value, False, rows)

    def signals(self, rows: FloatArray, positions: IntArray) -> FloatArray:
        """The view's rows joined with the calendar and the weather, shape (signals, positions)."""
        return np.concatenate([rows.T, self._calendar[:, positions], self._weather[:, positions]])
