"""A view is one way to read a series: a first guess for any period, and named inputs that may improve on it.

It reads many series at once, and positions are those of their `Timeline`. A row is a pair of them: the `newest`
reading that is known, and the `target` period that is forecast. Nothing in a row may depend on a reading after its
newest. A step back from a position goes through the timeline, since the one before may be another series'.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto.covariates import read_covariates, study_covariates
from nilometer.models.auto.inputs import Input
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.timeline import Timeline
from nilometer.periods import Period
from nilometer.window import Window

Frame = dict[str, FloatArray]
"""What a fit measured of its window, so that later windows are read in the same way."""

FLAT = 1e-9
"""Readings whose range is below this share of their size do not vary."""
LEAST_SCALE = 1e-2
"""No error is expected to be smaller than this share of the mean change between readings."""


class Rows(NamedTuple):
    """Arrays have a value for each row, on the series' `Scale`. The learners fit (reading - guess) / scale."""

    guess: FloatArray
    scale: FloatArray
    doubt: FloatArray
    """Added to the spread after errors far beyond the scale."""
    simple: FloatArray
    """The quick member's forecast: the newest reading, moved along the profile."""
    cycle: FloatArray
    holiday: FloatArray
    """What the weekday or season, and a holiday, add to the guess."""
    inputs: list[Input]


class Learning(NamedTuple):
    """How a view's examples are fitted. docs/accuracy.md says how these were chosen."""

    landmarks: int
    """Of the LSSVM, and as many neurons in the ELM."""
    amplitude: float
    """The likely size of what the kernel or the hidden layer adds, in typical errors."""
    softness: float
    """Errors below this share of the mean error are fitted as squares, and larger ones as distances."""
    rounds: int
    """Of reweighting toward the median. Heavy tails need more."""
    emphasis: float
    """0 counts all periods alike, and 1 counts each by the size of its errors in the series' unit."""
    forgetting: timedelta
    """An example this old has 1/e of the weight of a new one."""
    network: bool = False
    """Whether a trained network joins in at lead 1, in the best-informed tier."""
    later: int = 3
    """Later leads get this many times fewer examples and landmarks, where they have less to learn."""
    examples: int = 5000
    """A longer record is thinned to about so many, keeping its floods."""


def require_variation(window: Window, warm_up: int) -> FloatArray:
    """The readings, if there is something to learn from them."""
    readings, least = window.values[~np.isnan(window.values)], window.period.spans.least_history
    if len(readings) < least:
        raise TooFewReadingsError(f"it needs {least} readings and there are {len(readings)}")
    if np.ptp(readings[warm_up:]) <= FLAT * np.abs(readings).mean():
        raise TooFewReadingsError("the readings do not vary")
    return readings


class View(ABC):
    """Of series of one `likeness`, each of which begins with a reading unless it goes on from a checkpoint."""

    name: ClassVar[str]
    words: ClassVar[str]
    period: ClassVar[Period]
    cycle: ClassVar[Literal["weekday", "season"]]
    powers: ClassVar[tuple[float, ...]]
    """The scales that tuning tries, the usual one first."""
    bands: ClassVar[tuple[int, ...]]
    """The last lead of each group of leads that share a fit."""
    tuned_leads: ClassVar[tuple[int, int]] = (1, 1)
    """The first and last of the leads on which a period's views are compared."""
    past_weather: ClassVar[bool] = True
    """Whether the covariates so far say anything of the next period that the readings do not."""
    history: ClassVar[timedelta]
    """How much of the window is learned from."""
    memory: ClassVar[timedelta]
    """Older readings have faded from the inputs, so a forecast need not walk through them."""
    look_back: ClassVar[timedelta | None] = None
    """If it keeps a checkpoint, how long before the newest reading. All its running summaries are then made at once."""
    warm_up: ClassVar[int]
    """The first readings only start the inputs."""
    learning: ClassVar[Learning]

    def __init__(self, line: Timeline, frames: Sequence[Frame]) -> None:
        self.line, self.windows, self.frames, self.readings = line, line.windows, frames, line.readings
        power, unit, offset = self.stacked("scale").T
        self.scale, step = Scale(float(power[0]), unit, offset), self.stacked("step")[:, 0]
        self.least_scale = LEAST_SCALE * step
        """This and `scale` are by series. The other arrays are tracks."""
        self.step: FloatArray = line.each(step)
        self.units = np.ones(len(line))
        """What each period's reading is divided by before it is transformed."""
        self.covariates = read_covariates(
            line, [one.covariates for one in line.windows], self.stacked("covariates")
        )
        self.predictors = read_covariates(
            line, [one.predictors for one in line.windows], self.stacked("predictors")
        )
        self.values = self.scale.take(line.series).forward(self.readings)

    def stacked(self, name: str) -> FloatArray:
        """That entry of each series' frame."""
        return np.array([frame[name] for frame in self.frames])

    @staticmethod
    def likeness(window: Window, frame: Frame) -> Hashable:
        """What series must share to be read together, besides the shapes of their frames."""
        natures = [frame[name][:, :2].tobytes() for name in ("covariates", "predictors") if len(frame[name])]
        return frame["scale"].item(0), window.zone, window.holidays.tobytes(), *natures

    @classmethod
    def studied(cls, window: Window, power: float) -> Self:
        """Of one series, to learn from."""
        return cls(Timeline([window]), [cls.study(window, power)])

    @classmethod
    def study(cls, window: Window, power: float) -> Frame:
        readings = require_variation(window, cls.warm_up)
        scale = Scale.of(readings, power)
        values, season = scale.forward(window.values), window.period.spans.season
        step = np.abs(np.diff(scale.forward(readings))).mean(keepdims=True)
        seasonal = np.abs(values[season:] - values[:-season])
        return {
            "contrast": step / (np.nansum(seasonal) + step) * (np.count_nonzero(~np.isnan(seasonal)) + 1),
            "start": np.array([float(window.start)]),
            "scale": np.array(scale),
            "step": step,
            "covariates": study_covariates(window.covariates[: len(window.values)], window.period, live=True),
            "predictors": study_covariates(window.predictors, window.period, live=False),
        }

    @classmethod
    @abstractmethod
    def suits(cls, readings: FloatArray) -> bool:
        """Whether readings look like this view's kind, at a glance. Tuning may find otherwise."""

    @abstractmethod
    def rows(self, newest: IntArray, targets: IntArray) -> Rows:
        """From the readings and the calendar alone."""

    @abstractmethod
    def weather(self, newest: IntArray, periods: IntArray) -> list[Input]:
        """From the covariates up to `periods`: the targets if they are known that far, else the newest."""

    def measured(self, newest: IntArray, targets: IntArray) -> list[Input]:
        """From the predictors up to the newest period."""
        return [one for each in self.predictors for one in each.daily_inputs(newest)]

    def guesses(self, newest: IntArray, targets: IntArray) -> Rows:
        """`rows`, which may lack their inputs."""
        return self.rows(newest, targets)

    def carry_over(self) -> Frame:
        """What a checkpoint at the end of this one series holds."""
        return {"carried": self.line.carry_over()[0]}

    def scale_at(self, positions: IntArray) -> Scale:
        return self.scale.take(self.line.series[positions])

    def natural(self, scaled: FloatArray, periods: IntArray) -> FloatArray:
        """Back in the series' unit."""
        return self.scale_at(periods).back(scaled) * self.units[periods]
