"""A series' forecasts of record beside its readings, over a calendar month or year."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from nilometer import scores
from nilometer.arrays import BoolArray, FloatArray
from nilometer.periods import Period, index_of
from nilometer.window import span
from nilometerd.config import Config
from nilometerd.state import events
from nilometerd.state.database import Database
from nilometerd.state.issues import CORE
from nilometerd.state.series import Series
from nilometerd.views.history import load_history, of_record


class Term(NamedTuple):
    """A calendar year, or one month of it."""

    year: int
    month: int | None = None

    @property
    def first(self) -> date:
        return date(self.year, self.month or 1, 1)

    @property
    def name(self) -> str:
        return f"{self.first:%B %Y}" if self.month else str(self.year)

    def before(self) -> "Term":
        eve = self.first - timedelta(1)
        return Term(eve.year, self.month and eve.month)

    def periods(self, period: Period) -> range:
        years, month = divmod(self.month or 12, 12)
        return range(index_of(self.first, period), index_of(date(self.year + years, month + 1, 1), period))


@dataclass(frozen=True, slots=True)
class Account:
    """Arrays have a value for each of `periods`, which is NaN where there is none."""

    series: Series
    periods: range
    readings: FloatArray
    left_out: BoolArray
    """Where screening refused the reading."""
    issued: dict[str, FloatArray]
    naive: FloatArray
    unusual: int

    @property
    def forecast(self) -> FloatArray:
        return self.issued["forecast"]

    @property
    def scored(self) -> BoolArray:
        return np.isfinite(self.readings + self.forecast)

    @property
    def count(self) -> int:
        return scores.count(self.readings, self.forecast)

    @property
    def mean_reading(self) -> float:
        return float(self.readings[self.scored].mean()) if self.count else np.nan

    @property
    def mae(self) -> float:
        return scores.mae(self.readings, self.forecast)

    @property
    def bias(self) -> float:
        return scores.bias(self.readings, self.forecast)

    @property
    def skill(self) -> float:
        return scores.skill(self.readings, self.forecast, self.naive)

    def coverage(self, level: int) -> float:
        return scores.coverage(self.readings, self.issued[f"lower_{level}"], self.issued[f"upper_{level}"])

    def share(self, amount: float) -> float:
        """Of the mean size of the scored readings. Days near zero would swamp a mean of percentages."""
        size = float(np.abs(self.readings[self.scored]).sum())
        return amount * self.count / size if size else np.nan

    def only(self, chosen: BoolArray) -> "Account":
        """The account with the chosen periods alone scored."""
        return replace(self, readings=np.where(chosen, self.readings, np.nan))

    def worst(self, count: int) -> list[int]:
        """The positions of the largest misses, largest first."""
        misses = np.nan_to_num(np.abs(self.forecast - self.readings))
        return [int(place) for place in np.argsort(-misses, kind="stable")[:count] if misses[place]]


def account(db: Database, config: Config, series: Series, term: Term, lead: int, now_s: float) -> Account:
    """The periods of the term that had ended by `now_s`."""
    calendar, history = series.calendar, load_history(db, config, series, now_s)
    whole = term.periods(calendar.period)
    first, stop = whole.start, max(whole.start, min(whole.stop, calendar.index_at(now_s)))
    rows = np.full((stop - first, len(CORE) + 1), np.nan)
    for issue in of_record(db, series, first - lead + 1, stop - lead):
        if lead <= issue.horizon:
            numbers = (issue.leads[name][lead - 1] for name in CORE)
            naive = history.reading(issue.origin - 1 - issue.data_age)
            rows[issue.origin + lead - 1 - first] = (*numbers, naive)
    raw, sound = (span(window.values, window.start, first, stop) for window in (history.raw, history.sound))
    happened = events.between(db, series, calendar.start_s(first), calendar.start_s(stop))
    return Account(
        series,
        range(first, stop),
        sound,
        np.isnan(sound) & ~np.isnan(raw),
        dict(zip(CORE, rows.T, strict=False)),
        rows[:, -1],
        len({event.time_s for event in happened if event.kind == "unusual"}),
    )
