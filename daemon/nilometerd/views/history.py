"""A series' stored readings as they are screened now, and its forecasts of record. This needs NumPy."""

from dataclasses import dataclass, replace

import numpy as np

from nilometer.engine.spec import Spec
from nilometer.errors import ConfigError
from nilometer.readings.flags import Flag
from nilometer.readings.units import conversion
from nilometer.screening import Cause
from nilometer.window import Window
from nilometerd.config import Config, SeriesConfig
from nilometerd.specs import spec_for
from nilometerd.state import issues, memories
from nilometerd.state.database import Database
from nilometerd.state.series import Series
from nilometerd.views.shapes import Reading
from nilometerd.views.values import finite, iso_date


@dataclass(frozen=True, slots=True)
class History:
    raw: Window
    causes: list[int]
    sound: Window
    importance: list[float]
    flagged: dict[int, int]

    def reading(self, index: int) -> float:
        return float(self.sound.values[index - self.sound.start]) if self.sound.has(index) else np.nan


def entry_for(config: Config, series: Series) -> SeriesConfig | None:
    wanted = (series.name, series.calendar.period)
    return next((entry for entry in config.series if (entry.name, entry.period) == wanted), None)


def is_averaged(entry: SeriesConfig | None) -> bool:
    """Whether the values are mean flows or levels, which do not add up to a volume."""
    if entry is None:
        return False
    reading = entry.terms()[0].reading
    try:
        return reading == "level" or conversion(entry.reported_unit, "m3", None).seconds > 0
    except ConfigError:  # The unit is missing or free text.
        return reading == "rate"


def load_history(db: Database, config: Config, series: Series, now_s: float) -> History:
    period = series.calendar.period
    ledger = memories.load_ledger(db, series)
    ledger = ledger or memories.Ledger(Window(period, series.calendar.index_at(now_s), np.empty(0)))
    spec = spec_for(entry) if (entry := entry_for(config, series)) else Spec.of(period)
    origin = ledger.history.end if ledger.origin is None else max(ledger.history.end, ledger.origin)
    raw, causes = spec.screened(ledger.history, origin)
    sound = replace(raw, values=np.where(causes == 0, raw.values, np.nan))
    return History(raw, causes.tolist(), sound, ledger.importance, dict(ledger.flagged.tolist()))


def reading_at(series: Series, history: History, index: int) -> Reading:
    at = index - history.raw.start
    flag = Cause(cause).words if (cause := history.causes[at]) else None
    note = Flag(history.flagged[index]).words if index in history.flagged else None
    value = finite(float(history.raw.values[at]))
    return Reading(date=iso_date(series, index), value=value, flag=flag, note=note)


def of_record(db: Database, series: Series, first: int, last: int) -> list[issues.Issue]:
    """Without those of an earlier definition, which may be of another meter or in another unit."""
    found = issues.between(db, series, first, last)
    return [issue for issue in found if issue.of_record and issue.readings_key == series.readings_key]
