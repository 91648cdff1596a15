"""A replay set beside the readings, and scored lead by lead."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nilometer import scores
from nilometer.arrays import FloatArray, IntArray
from nilometer.engine.spec import Spec
from nilometer.engine.step import COLUMNS, Outlook
from nilometer.periods import Period
from nilometer.window import Window, span


class LeadScores(NamedTuple):
    """Errors are in the series' unit and shares are fractions. NaN is a score that is undefined."""

    lead: int
    periods: int
    mae: float
    rmse: float
    mape: float
    efficiency: float
    skill: float
    bias: float
    peak_mae: float
    coverage_80: float
    coverage_95: float
    interval_score: float


@dataclass(frozen=True, slots=True)
class Backtest:
    period: Period
    origins: IntArray
    numbers: FloatArray
    """(origins, leads, `COLUMNS`)."""
    readings: FloatArray
    """(origins, leads). NaN where there is no sound reading."""
    naive: FloatArray
    """The newest sound reading at each origin."""
    faulty: int
    """Readings that screening set aside, and that are therefore not scored."""
    models: dict[str, int]
    """How many forecasts each model issued."""

    @classmethod
    def of(cls, spec: Spec, history: Window, outlooks: Iterable[Outlook]) -> "Backtest":
        origins, numbers, naive, models = [], [], [], Counter[str]()
        for outlook in outlooks:
            origins.append(outlook.origin)
            numbers.append(outlook.numbers)
            naive.append(outlook.window.values[-1 - outlook.data_age])
            models[outlook.choice.label] += 1
        first = origins[0] if origins else history.end
        sound = replace(spec, window=spec.window + history.end - first).view(history, history.end)
        raw, kept = (
            span(one.values, one.start, first, history.end + spec.horizon) for one in (history, sound)
        )
        issued = np.array(origins, np.int64)
        return cls(
            spec.period,
            issued,
            np.reshape(numbers, (-1, spec.horizon, len(COLUMNS))),
            kept[issued[:, None] - first + np.arange(spec.horizon)],
            np.array(naive),
            int(np.isnan(kept).sum() - np.isnan(raw).sum()),
            dict(models),
        )

    def scores(self) -> list[LeadScores]:
        return [self._score(lead) for lead in range(self.numbers.shape[1])]

    def _score(self, lead: int) -> LeadScores:
        actual = self.readings[:, lead]
        forecast, lower_80, upper_80, lower_95, upper_95 = self.numbers[:, lead].T
        bounds = {0.8: (lower_80, upper_80), 0.95: (lower_95, upper_95)}
        return LeadScores(
            lead + 1,
            scores.count(actual, forecast),
            scores.mae(actual, forecast),
            scores.rmse(actual, forecast),
            scores.mape(actual, forecast),
            scores.efficiency(actual, forecast),
            scores.skill(actual, forecast, self.naive),
            scores.bias(actual, forecast),
            scores.peak_mae(actual, forecast),
            scores.coverage(actual, *bounds[0.8]),
            scores.coverage(actual, *bounds[0.95]),
            scores.weighted_interval_score(actual, forecast, bounds),
        )
