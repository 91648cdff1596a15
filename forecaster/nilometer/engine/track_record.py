"""The live track record: lead-1 forecasts of record, and how they fared."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.columns import COLUMNS
from nilometer.periods import Period
from nilometer.scores import Scorecard
from nilometer.window import Window, span

WORST_ERROR_RATIO = 1.25
LEAST_COVERAGE_80 = 0.45
LEAST_SCORED = 0.75
"""Drift is judged only if this share of its span has both a forecast and a reading."""


@dataclass(frozen=True, slots=True)
class TrackRecord:
    """Row i is for period `start + i`: `COLUMNS`, then the naive forecast."""

    start: int = 0
    rows: FloatArray = field(default_factory=lambda: np.empty((0, len(COLUMNS) + 1)))
    informed: bool = False
    """Whether the newest row was issued with a sound reading of the previous period."""
    void: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    """The periods whose forecast was made from readings that proved far wrong. It stands, but is not scored."""

    @property
    def newest(self) -> int:
        return self.start + len(self.rows) - 1

    def accepts(self, origin: int, informed: bool) -> bool:
        """Is this the forecast of record? That is the first informed one, failing which the very first."""
        newest = self.newest
        return not len(self.rows) or origin > newest or (origin == newest and informed and not self.informed)

    def including(self, origin: int, row: FloatArray, informed: bool, period: Period) -> "TrackRecord":
        # Counted from the newest row, so that a clock that jumps ahead pushes nothing out.
        oldest = min(origin, self.newest + 1) - period.spans.scored
        first = max(self.start, oldest) if len(self.rows) else origin
        rows = span(self.rows, self.start, first, origin + 1)
        rows[-1] = row
        return TrackRecord(
            first, rows, informed, self.void[self.void >= first] if len(self.void) else self.void
        )

    def until(self, origin: int) -> "TrackRecord":
        """Without the rows of later periods, which only a wrong clock can have reached."""
        if self.newest <= origin:
            return self
        rows = self.rows[: max(origin + 1 - self.start, 0)]
        informed = bool(len(rows)) and not math.isnan(rows[-1, 0])
        return TrackRecord(self.start, rows, informed, self.void[self.void <= origin])

    def voided(self, wrong: IntArray, period: Period) -> "TrackRecord":
        """With the forecasts void that followed these wrong readings.

        A run of wrong readings misleads a model for about as long again, up to the span of drift.
        """
        reach = min(len(wrong), period.spans.drift)
        misled = (wrong[:, None] + np.arange(1, reach + 1)).ravel()
        return replace(self, void=np.union1d(self.void, misled[misled <= self.newest]))

    def is_void(self, index: int) -> bool:
        return index in self.void

    def issued_for(self, index: int) -> list[float] | None:
        row = self.rows[index - self.start].tolist() if 0 <= index - self.start < len(self.rows) else None
        return row if row and not math.isnan(row[0]) else None

    def scorecard(self, window: Window, last: int) -> Scorecard:
        """Of the screened window's `last` periods."""
        rows = span(self.rows, self.start, window.end - last, window.end)
        readings = span(window.values, window.start, window.end - last, window.end)
        if len(self.void):
            rows[np.isin(np.arange(window.end - last, window.end), self.void)] = np.nan
        return Scorecard(readings, rows[:, :-1], rows[:, -1])

    def drift(self, window: Window) -> str | None:
        """A sustained loss of skill or coverage, in words."""
        length = window.period.spans.drift
        if len(self.rows) < length:
            return None
        recent = self.scorecard(window, length)
        if recent.count < LEAST_SCORED * length:
            return None
        over, mae, naive_mae = f"over the last {length} {window.period}s", recent.mae, recent.naive_mae
        if mae > WORST_ERROR_RATIO * naive_mae > 0:
            return f"{over} the error was {mae / naive_mae:.1f} times that of the last reading"
        if (coverage := recent.coverage(80)) < LEAST_COVERAGE_80:
            return f"{over} the 80% interval held only {coverage:.0%} of the readings"
        return None
