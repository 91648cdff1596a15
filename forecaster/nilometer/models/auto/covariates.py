"""How a covariate or predictor is read follows from its values: its name and unit mean nothing here.

It is rain if it comes in bursts. Otherwise it is a level, such as a temperature, or a gauge, which is a level
that is skewed and so read on the log scale.
"""

from collections.abc import Sequence

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.models.auto.inputs import LARGEST, MODERATE, Input
from nilometer.models.auto.smoothing import clipped, known
from nilometer.models.auto.timeline import Timeline
from nilometer.periods import DAYS, Period

RAIN, LEVEL, GAUGE = range(3)
SKEWED_VARIATION, SKEWED_MEDIAN = 0.5, 0.9
"""Values above zero are skewed if their deviation is over the first share of their mean, and their median under
the second."""
GAUGE_OFFSET = 0.1
"""The share of its mean that is added to a gauge, so that zero has a logarithm."""
WETNESS_DAYS = (3.0, 10.0, 40.0)
"""Over which antecedent rain is remembered: a storm, a spell and a season."""
SPELL_DAYS = 10.0
"""Over which the usual level of the moment is measured."""
DEAD_AFTER = 14 * DAYS
"""A covariate that is silent for so long, while others go on, is left out."""


def study_covariates(columns: FloatArray, period: Period, *, live: bool) -> FloatArray:
    """A row for each usable column: its place, kind, offset, centre, size and typical change.

    With `live`, those that have stopped are left out, so that one dead feed does not take the others with it.
    """
    present, silence = ~np.isnan(columns), max(period.count(DEAD_AFTER), period.spans.stale + 1)
    usable = [
        place
        for place, column in enumerate(columns.T)
        if present[:, place].sum() >= period.spans.least_history and np.ptp(column[present[:, place]]) > 0
    ]
    going = [place for place in usable if present[-silence:, place].any()] if live else usable
    natures = [[place, *_nature(columns[present[:, place], place])] for place in going or usable]
    return np.array(natures, float).reshape(-1, 6)


def _nature(values: FloatArray) -> list[float]:
    kind, offset, mean, median = LEVEL, 0.0, values.mean(), np.median(values)
    if values.min() >= 0 and values.std() > SKEWED_VARIATION * mean and median < SKEWED_MEDIAN * mean:
        if np.diff(values).std() > values.std() or median == 0:
            return [RAIN, 0, 0, mean, 1]
        kind, offset = GAUGE, GAUGE_OFFSET * mean
        values = np.log(values + offset)
    return [kind, offset, values.mean(), values.std(), np.abs(np.diff(values)).mean() / values.std()]


class Covariate:
    """One column as a track. Rain is in units of its mean, and a level is standardised."""

    def __init__(self, line: Timeline, raw: FloatArray, natures: FloatArray) -> None:
        self.line, self.raw, self.kind = line, raw, int(natures[0, 1])
        offset, centre, size, self.change = line.each(natures[:, 2:]).T
        self.present: BoolArray = ~np.isnan(raw)
        values = raw if self.kind == LEVEL else np.maximum(raw, 0)
        values = ((np.log(values + offset) if self.kind == GAUGE else values) - centre) / size
        self.filled = known(values) if self.kind == RAIN else clipped(line.filled(values), LARGEST)
        """In a gap it does not rain, and a level stays as it was."""
        memories = WETNESS_DAYS if self.kind == RAIN else (SPELL_DAYS, WETNESS_DAYS[-1])
        self.means = line.running_means(self.filled, memories)

    def daily_inputs(self, days: IntArray) -> list[Input]:
        """How it stood on each of `days`, and how it came there."""
        recent = self.line.embedded(self.filled, days, 3)
        if self.kind == RAIN:
            return [
                Input("rain of three days", np.sqrt(recent), nonlinear=True),
                Input("antecedent rain", np.sqrt(self.means[self.line.back(days, 1)]), nonlinear=True),
            ]
        changes = clipped((recent[:, :-1] - recent[:, 1:]) / self.change[days, None], 2 * LARGEST)
        return [
            Input("level", recent[:, 0], nonlinear=True),
            Input("last changes", changes, MODERATE if self.kind == GAUGE else 0, nonlinear=True),
            Input("above its means", recent[:, :1] - self.means[days], nonlinear=True),
        ]


def read_covariates(line: Timeline, tables: Sequence[FloatArray], natures: FloatArray) -> list[Covariate]:
    """From each series' columns, and what `study_covariates` made of them."""

    def column(table: FloatArray, place: int) -> FloatArray:
        # A day's hours lose their columns when the last value goes.
        return table[:, place] if table.shape[1] else np.empty(0)

    return [
        Covariate(line, line.laid(column(table, int(nature[0, 0])) for table in tables), nature)
        for nature in natures.swapaxes(0, 1)
    ]


def mean_rain(covariates: list[Covariate]) -> FloatArray | None:
    gauges = [each.filled for each in covariates if each.kind == RAIN]
    return np.mean(gauges, axis=0) if gauges else None


def warmth(covariates: list[Covariate], count: int) -> FloatArray:
    """The first level is taken for the temperature."""
    return next((each.filled for each in covariates if each.kind == LEVEL), np.zeros(count))
