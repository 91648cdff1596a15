"""Hourly series that rise and recede like a river: `Flow` at the pace of hours, with a look at the day's cycle."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto import runoff
from nilometer.models.auto.calendar import hours_of
from nilometer.models.auto.covariates import RAIN
from nilometer.models.auto.flow import calibrated, simulated
from nilometer.models.auto.inputs import LARGEST, MODERATE, Input
from nilometer.models.auto.smoothing import clipped, known, side_by_side, times
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, Learning, Rows, View
from nilometer.periods import HOUR, WEEKS, YEARS
from nilometer.window import Window

LAGS = np.array([0, 1, 2, 4, 8, 24])
"""The changes between these hours before the newest are inputs."""
MEAN_HOURS, LOW_HOURS = (3.0, 12.0, 48.0, 200.0, 800.0), (24, 120)
UNREST_HOURS, CYCLE_DAYS, RAIN_HOURS = (6.0, 72.0), (2.0, 7.0), (2.0, 8.0, 24.0)
RECESSION_HOURS = np.array([2.0, 8.0, 48.0])
"""The flow above its recent lows may drain away in any of these times."""
REGULAR_HOURS, FAINT = 72.0, 0.1
"""Over which the daily cycle is compared with that of the days before; and the share of a typical change below
which it counts for nothing."""
STEEPEST, FLOOD = 2.0, 3.0
"""The cycle's changes are at most so many times the recent ones, and those at most so many times the typical one."""
GROWTH = 0.6
"""The change over a lead grows with about this power of it: a little faster than a random walk."""
TAME = 4.0
"""Changes above the typical one over this are compressed."""


class Hydrograph(View):
    name = "hydrograph"
    words = "the rise and recession of the last hours"
    period = HOUR
    cycle = "weekday"
    powers = (0.0,)
    bands = (1, 6, 24, 168)
    tuned_leads = (2, 24)
    history = 10 * YEARS
    memory = 26 * WEEKS
    warm_up = 48
    learning = Learning(
        landmarks=100, amplitude=0.7, softness=0.2, rounds=4, emphasis=0.9, forgetting=10 * YEARS, later=1
    )

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        """Demand is nearer to what it was a day before than to what it was some hours before. A river is not."""
        day, hours = (np.abs(readings[lag:] - readings[:-lag]).mean() for lag in (24, 8))
        return bool(day > hours)

    @classmethod
    def study(cls, window: Window, power: float) -> Frame:
        return calibrated(super().study(window, power), window)

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        super().__init__(line, frames)
        self.clock, self.flow = hours_of(line), line.filled(self.values)
        self.means = line.running_means(self.flow, MEAN_HOURS)
        changes = self.values - line.lagged(self.values, 1, np.nan)
        self.unrest = np.log(line.running_means(np.abs(changes), UNREST_HOURS) + self.step[:, None] / 10)
        # Melt, evaporation and power stations give some rivers a daily cycle. Clipping keeps floods out of it.
        steepest = STEEPEST * line.decayed(np.minimum(np.abs(changes), FLOOD * self.step), REGULAR_HOURS)
        gentle = np.clip(known(changes), -steepest, steepest)
        cycle = line.apart(lambda _, own: _off_trend(gentle[own]))
        self.cycles = side_by_side([line.decayed_within(cycle, self.clock.hour, days) for days in CYCLE_DAYS])
        expected = line.lagged(self.cycles[:, 0], 24, 0.0)
        alike, sizes = (
            line.decayed(each, REGULAR_HOURS) for each in (2 * cycle * expected, cycle**2 + expected**2)
        )
        self.regularity = np.maximum(alike, 0) / (sizes + (FAINT * self.step) ** 2)

    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        past, lead = self.line.embedded(self.flow, newest, LOW_HOURS[-1]), targets - newest
        flow, nothing, scale = past[:, 0], np.zeros(len(newest)), self._scale(newest, targets)
        slopes = -np.diff(past[:, LAGS]) / np.diff(LAGS) ** GROWTH / self.step[newest, None]
        lows = side_by_side([past[:, :hours].min(axis=1) for hours in LOW_HOURS])
        same_hour = self.line.last_of(self.clock.hour, newest, self.clock.hour[targets, None])[:, 0]
        cycles = self.cycles[same_hour] * (same_hour >= 0)[:, None] - self.cycles[newest]
        above = side_by_side([flow[:, None] - self.means[newest], flow[:, None] - lows])
        fading = -np.expm1(-lead[:, None] / RECESSION_HOURS)
        quick = np.maximum(-np.expm1(-above[:, -2:]), 0)
        recessions = np.log1p(-times(quick, *fading.T)) / scale[:, None]
        inputs = [
            Input("lead", np.log(lead), nonlinear=True),
            Input("flow", flow, nonlinear=True),
            Input("last changes", clipped(slopes, LARGEST**2), MODERATE),
            Input("last changes, tamed", np.arcsinh(slopes * TAME), nonlinear=True),
            Input("above its means and lows", above, nonlinear=True),
            Input("above its means and lows, tamed", np.arcsinh(above / scale[:, None]), MODERATE),
            Input("recession toward its lows", recessions, MODERATE),
            Input("unrest", self.unrest[newest], nonlinear=True),
            Input("daily cycle", clipped(cycles / scale[:, None], LARGEST), MODERATE, part="cycle"),
            Input("time of day", self.clock.turn[targets] - self.clock.turn[newest], MODERATE, part="cycle"),
        ]
        cycle = self.regularity[newest] * cycles.mean(axis=1)
        return Rows(flow + cycle, scale, nothing, flow, cycle, nothing, inputs)

    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        inputs, line = [], self.line
        for each in self.covariates:
            means = line.running_means(each.filled, RAIN_HOURS)
            now = np.sqrt(means[periods]) if each.kind == RAIN else means[periods] - means[newest, -1:]
            inputs.append(Input("last hours' weather", now, nonlinear=True))
        if "runoff" not in self.frames[0]:
            return inputs
        (stores, flows, model), eve = self._simulated, line.back(periods, 1)
        then, (last, before) = model[periods], line.embedded(model, np.minimum(newest, eve), 2).T
        flow, scale = flows[newest], self._scale(newest, np.maximum(periods, newest + 1))
        # The simulated change: as a ratio, as a step in the root, and as an amount.
        steps = [np.log(np.maximum(1 + (then**p - last**p) / flow**p, 0.5)) / p for p in (0.5, 1)]
        changes = side_by_side([np.log(then / last), *steps]) / scale[:, None]
        return [
            *inputs,
            Input("simulated changes", changes, MODERATE),
            Input("simulated changes, tamed", np.arcsinh(changes), nonlinear=True),
            Input(
                "last simulated change", np.arcsinh(np.log(last / before) / self.step[newest]), nonlinear=True
            ),
            Input("simulation's error", np.log(last / flow), nonlinear=True),
            Input("soil moisture", stores[eve, runoff.SOIL], nonlinear=True),
        ]

    @cached_property
    def _simulated(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        return simulated(self)

    def _scale(self, newest: IntArray, targets: IntArray) -> FloatArray:
        return np.asarray(self.step[newest] * (targets - newest) ** GROWTH, float)


def _off_trend(changes: FloatArray) -> FloatArray:
    """Each hour's height above the mean of the last 24, less what their trend explains. A strict cycle stays whole."""
    return np.convolve(changes, (11.5 - np.arange(24)) / 24)[: len(changes)]
