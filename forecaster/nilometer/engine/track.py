"""The live track record: lead-1 forecasts of record, and how they fared."""

import math
from dataclasses import dataclass, field

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.periods import Period
from nilometer.window import Window, span

KEPT: dict[Period, int] = {"day": 90, "month": 36}
DRIFT_SPAN: dict[Period, int] = {"day": 28, "month": 12}
WORST_ERROR_RATIO = 1.25
LEAST_COVERAGE_80 = 0.45


@dataclass(frozen=True, slots=True)
class Accuracy:
    """Over `periods` scored periods. Skill is the share of the naive forecast's error that was avoided."""

    periods: int
    mae: float
    naive_mae: float
    coverage_80: float
    coverage_95: float

    @property
    def skill(self) -> float | None:
        return 1 - self.mae / self.naive_mae if self.naive_mae > 0 else None


@dataclass(frozen=True, slots=True)
class Track:
    """Row i is for period `start + i`: forecast, lower 80, upper 80, lower 95, upper 95, naive forecast."""

    start: int = 0
    rows: FloatArray = field(default_factory=lambda: np.empty((0, 6)))
    informed: bool = False
    """Whether the newest row was issued with a sound reading of the previous period."""

    @property
    def newest(self) -> int:
        return self.start + len(self.rows) - 1

    def accepts(self, origin: int, informed: bool) -> bool:
        """Is this the forecast of record? That is the first informed one, failing which the very first."""
        newest = self.newest
        return not len(self.rows) or origin > newest or (origin == newest and informed and not self.informed)

    def including(self, origin: int, row: FloatArray, informed: bool, period: Period) -> "Track":
        first = max(self.start, origin + 1 - KEPT[period]) if len(self.rows) else origin
        rows = span(self.rows, self.start, first, origin + 1)
        rows[-1] = row
        return Track(first, rows, informed)

    def issued_for(self, index: int) -> list[float] | None:
        row = self.rows[index - self.start].tolist() if 0 <= index - self.start < len(self.rows) else None
        return row if row and not math.isnan(row[0]) else None

    def accuracy(self, window: Window, last: int) -> Accuracy | None:
        """Scores over the window's `last` periods, or None if none has both a forecast and a reading."""
        first = max(window.end - last, self.start)
        rows = span(self.rows, self.start, first, window.end)
        misses = span(window.values, window.start, first, window.end)[:, None] - rows
        misses = misses[~np.isnan(misses[:, 0])]
        if not (count := len(misses)):
            return None
        mae, naive_mae = np.abs(misses[:, ::5]).sum(axis=0).tolist()
        inside_80, inside_95 = ((misses[:, 1:5:2] >= 0) & (misses[:, 2:5:2] <= 0)).sum(axis=0).tolist()
        return Accuracy(count, mae / count, naive_mae / count, inside_80 / count, inside_95 / count)

    def drift(self, window: Window) -> str | None:
        """A sustained loss of skill or coverage, in words."""
        length = DRIFT_SPAN[window.period]
        recent = self.accuracy(window, length) if len(self.rows) >= length else None
        if recent is None or recent.periods < 0.75 * length:
            return None
        over = f"over the last {length} {window.period}s"
        if recent.mae > WORST_ERROR_RATIO * recent.naive_mae > 0:
            return f"{over} the error was {recent.mae / recent.naive_mae:.1f} times that of the last reading"
        if recent.coverage_80 < LEAST_COVERAGE_80:
            return f"{over} the 80% interval held only {recent.coverage_80:.0%} of the readings"
        return None
