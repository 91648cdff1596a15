"""Daily series that rise and recede like a river: the learners fit the change from the newest reading."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto import runoff
from nilometer.models.auto.calendar import days_of
from nilometer.models.auto.covariates import mean_rain, read_covariates, warmth
from nilometer.models.auto.inputs import SLIGHT, Input
from nilometer.models.auto.smoothing import side_by_side
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.view import Frame, Learning, Rows, View
from nilometer.periods import DAY, YEARS
from nilometer.window import Window

MEAN_DAYS = (4.0, 15.0, 60.0, 365.0)
"""The memories of the running means that the flow is compared with."""
LOW_DAYS = (7, 30)
"""Over which its lowest value, a stand-in for base flow, is found."""
UNREST_DAYS = 5.0
MOMENTUM = 0.15
"""The correlation between one day's direction and the next, above which a series looks like a river."""
SAME_DAY_RUNOFF = 0.3
"""About this share of the water that the soil does not keep shows in the day's flow."""


def calibrated(frame: Frame, window: Window) -> Frame:
    """With the runoff model's parameters, if there is rain."""
    covariates = read_covariates(Timeline([window]), [window.covariates], frame["covariates"][None])
    if (rain := mean_rain(covariates)) is None:
        return frame
    usable, (_, unit, offset) = np.all([each.present for each in covariates], axis=0), frame["scale"]
    heat, flow = warmth(covariates, len(rain)), window.values / unit
    return frame | {"runoff": runoff.calibrate(rain, heat, flow, usable, offset, window.period)}


def simulated(view: View) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Tracks of the runoff model's stores, and of the measured and the simulated flow, both in its unit."""
    line, rain, heat = view.line, mean_rain(view.covariates), warmth(view.covariates, len(view.line))
    assert rain is not None, "only a river with rain is calibrated"
    stores = line.apart(
        lambda i, own: runoff.simulate(rain[own], heat[own], view.frames[i]["runoff"], view.period)
    )
    _, unit, offset = view.scale.take(line.series)
    return stores, np.abs(view.readings) / unit + offset, stores[:, runoff.FLOW] + offset


class Flow(View):
    name = "flow"
    words = "the rise and recession of the last days"
    period = DAY
    cycle = "season"
    powers = (0.0,)
    bands = (1, 3, 14)
    history = 30 * YEARS
    memory = 3 * YEARS
    warm_up = 7
    learning = Learning(
        landmarks=256,
        amplitude=0.7,
        softness=0.2,
        rounds=3,
        emphasis=0.4,
        forgetting=100 * YEARS,
        network=True,
    )

    @classmethod
    def suits(cls, readings: FloatArray) -> bool:
        turns = np.sign(np.diff(readings))
        return bool(turns[1:] @ turns[:-1] > MOMENTUM * (turns @ turns))

    @classmethod
    def study(cls, window: Window, power: float) -> Frame:
        return calibrated(super().study(window, power), window)

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        super().__init__(line, frames)
        self.days, self.flow = days_of(line), line.filled(self.values)
        self.means = line.running_means(self.flow, MEAN_DAYS)
        changes = self.values - line.lagged(self.values, 1, np.nan)
        self.unrest = np.log(line.decayed(np.abs(changes), UNREST_DAYS) + self.step / 10)

    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        past, step = self.line.embedded(self.flow, newest, LOW_DAYS[-1]), self.step[newest]
        flow, nothing = past[:, 0], np.zeros(len(newest))
        changes, lows = past[:, :3] - past[:, 1:4], [past[:, :days].min(axis=1) for days in LOW_DAYS]
        inputs = [
            Input("lead", np.log(targets - newest), nonlinear=True),
            Input("flow", flow, nonlinear=True),
            Input("last changes", changes, nonlinear=True),
            Input("last changes, tamed", np.arcsinh(changes * (4 / step[:, None])), nonlinear=True),
            Input("change before those", past[:, 3] - past[:, 7], nonlinear=True),
            Input("above its means", flow[:, None] - self.means[newest], nonlinear=True),
            Input("above its lows", (flow - lows).T, nonlinear=True),
            Input("unrest", self.unrest[newest], nonlinear=True),
            Input("time of year", self.days.year[targets], SLIGHT, nonlinear=True, part="cycle"),
            Input("weekday", side_by_side([self.days.week[targets], self.days.rest[targets]]), SLIGHT / 3),
        ]
        return Rows(flow, step, nothing, flow, nothing, nothing, inputs)

    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        inputs = [one for each in self.covariates for one in each.daily_inputs(periods)]
        if "runoff" not in self.frames[0]:
            return inputs
        line, (stores, flows, model), eve = self.line, self._simulated, self.line.back(periods, 1)
        flow, since = flows[newest], np.minimum(newest, eve)
        then, (last, before) = model[periods], line.embedded(model, since, 2).T
        # The simulated change, as a ratio and as a step in the root, which suits a rise from a low flow.
        rooted = np.log(np.maximum(1 + (np.sqrt(then) - np.sqrt(last)) / np.sqrt(flow), 0.5))
        changes = side_by_side([np.log(then / last), np.log(last / before)])
        excess = line.embedded(stores[:, runoff.EXCESS], periods, 2) * (SAME_DAY_RUNOFF / flow[:, None])
        return [
            *inputs,
            Input("simulated changes", side_by_side([changes, rooted]), nonlinear=True),
            Input(
                "simulated changes, tamed",
                np.arcsinh(changes * (4 / self.step[newest, None])),
                nonlinear=True,
            ),
            Input("simulation's error", np.log(last / flow), nonlinear=True),
            Input("excess rain over flow", np.log1p(excess), nonlinear=True),
            Input("soil moisture", stores[eve, runoff.SOIL], nonlinear=True),
            Input("melt", np.sqrt(stores[periods, runoff.MELT]), nonlinear=True),
            Input("snow", np.log1p(stores[periods, runoff.SNOW]), nonlinear=True),
        ]

    @cached_property
    def _simulated(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        return simulated(self)
