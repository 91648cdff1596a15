"""One series in depth: its readings, and how its forecasts fared. Unlike the other views, this needs NumPy."""

import sqlite3
from dataclasses import dataclass, replace

import numpy as np

from nilometer import scores
from nilometer.engine.spec import Spec
from nilometer.engine.track import KEPT
from nilometer.periods import LONGEST_HORIZON
from nilometer.readings.units import conversion
from nilometer.screening import Cause
from nilometer.window import Window
from nilometerd.config import Config, SeriesConfig
from nilometerd.specs import spec_for
from nilometerd.state import events, issues, memories
from nilometerd.state.database import Database
from nilometerd.state.issues import CORE
from nilometerd.state.series import Series
from nilometerd.views import fleet, forecasts, progress
from nilometerd.views.shapes import Accuracy, Daemon, Detail, Event, LeadScores, Reading
from nilometerd.views.values import finite, iso_date


@dataclass(frozen=True, slots=True)
class _History:
    raw: Window
    causes: list[int]
    sound: Window
    importance: list[float]

    def reading(self, index: int) -> float:
        return float(self.sound.values[index - self.sound.start]) if self.sound.has(index) else np.nan


def detail(db: Database, config: Config, series: Series, about: Daemon, last: int) -> Detail:
    """The newest `last` periods of readings and forecasts, and what lies ahead."""
    now_s, calendar = about["now_s"], series.calendar
    history = _history(db, config, series, now_s)
    raw, newest = history.raw, issues.newest(db, series)
    first = raw.end - last
    # Before the epoch there are no events, and far enough back there are no dates.
    happened = events.between(db, series, calendar.start_s(max(first, 0)), 2**62)
    return Detail(
        daemon=about,
        series=fleet.row(series, now_s),
        averaged=_is_averaged(_entry(config, series)),
        now_s=now_s,
        readings=[_reading(series, history, index) for index in range(max(first, raw.start), raw.end)],
        record=[
            {**forecasts.forecast(series, issue, 0), "reading": finite(history.reading(issue.origin))}
            for issue in _of_record(db, series, first, raw.end)
        ],
        outlook=forecasts.issue(series, newest) if newest else None,
        importance=[finite(share) or 0.0 for share in history.importance],
        events=[
            Event(
                time_s=e.time_s, date=iso_date(series, calendar.index_at(e.time_s)), kind=e.kind, text=e.text
            )
            for e in happened
        ],
        requests=progress.still_open(db, series),
    )


def accuracy(db: Database, config: Config, series: Series, now_s: float, last: int | None) -> Accuracy:
    """Each lead's scores over the newest `last` periods; by default, over those that the status rests on."""
    history, period = _history(db, config, series, now_s), series.calendar.period
    last = last or KEPT[period]
    first = history.raw.end - last
    record = _of_record(db, series, first - LONGEST_HORIZON[period], history.raw.end)
    leads = [
        _scores(history, [i for i in record if ahead < i.horizon and i.origin + ahead >= first], ahead)
        for ahead in range(max((issue.horizon for issue in record), default=0))
    ]
    return Accuracy(series_id=series.series_id, last=last, leads=leads)


def _entry(config: Config, series: Series) -> SeriesConfig | None:
    wanted = (series.name, series.calendar.period)
    return next((entry for entry in config.series if (entry.name, entry.period) == wanted), None)


def _is_averaged(entry: SeriesConfig | None) -> bool:
    if entry is None:
        return False
    term = entry.terms()[0]
    seconds = conversion(term.unit, entry.reported_unit, term.reading).seconds
    return seconds < 0 if seconds else term.reading in ("rate", "level")


def _history(db: Database, config: Config, series: Series, now_s: float) -> _History:
    period = series.calendar.period
    try:
        ledger = memories.load_ledger(db, series)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY:
            raise
        ledger = None  # It is damaged, and setting it aside is left to the cycle.
    ledger = ledger or memories.Ledger(Window(period, series.calendar.index_at(now_s), np.empty(0)))
    spec = spec_for(entry) if (entry := _entry(config, series)) else Spec.of(period)
    origin = ledger.history.end if ledger.origin is None else max(ledger.history.end, ledger.origin)
    raw, causes = spec.screened(ledger.history, origin)
    sound = replace(raw, values=np.where(causes == 0, raw.values, np.nan))
    return _History(raw, causes.tolist(), sound, ledger.importance)


def _reading(series: Series, history: _History, index: int) -> Reading:
    at = index - history.raw.start
    flag = Cause(cause).words if (cause := history.causes[at]) else None
    return Reading(date=iso_date(series, index), value=finite(float(history.raw.values[at])), flag=flag)


def _of_record(db: Database, series: Series, first: int, last: int) -> list[issues.Issue]:
    return [issue for issue in issues.between(db, series, first, last) if issue.of_record]


def _scores(history: _History, record: list[issues.Issue], ahead: int) -> LeadScores:
    """The naive forecast is the newest reading that the issue had. Both are scored on the same periods."""
    rows = [
        [
            history.reading(issue.origin + ahead),
            history.reading(issue.origin - 1 - issue.data_age),
            *(issue.leads[name][ahead] for name in CORE),
        ]
        for issue in record
    ]
    table = np.array(rows, np.float64).reshape(-1, 2 + len(CORE))
    reading, naive, forecast, lower_80, upper_80, lower_95, upper_95 = table[~np.isnan(table).any(axis=1)].T
    return LeadScores(
        lead=ahead + 1,
        scored=len(reading),
        mae=finite(scores.mae(reading, forecast)),
        naive_mae=finite(scores.mae(reading, naive)),
        skill=finite(scores.skill(reading, forecast, naive)),
        bias=finite(scores.bias(reading, forecast)),
        coverage_80=finite(scores.coverage(reading, lower_80, upper_80)),
        coverage_95=finite(scores.coverage(reading, lower_95, upper_95)),
    )
