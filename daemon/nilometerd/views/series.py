"""One series in depth: its readings, and how its forecasts fared."""

import numpy as np

from nilometer import scores
from nilometer.engine.track import KEPT
from nilometer.periods import LONGEST_HORIZON
from nilometerd.config import Config
from nilometerd.state import events, issues
from nilometerd.state.database import Database
from nilometerd.state.issues import CORE
from nilometerd.state.series import Series
from nilometerd.views import fleet, forecasts, progress
from nilometerd.views.history import History, entry_for, is_averaged, load_history, of_record, reading_at
from nilometerd.views.shapes import Accuracy, Daemon, Detail, Event, LeadScores
from nilometerd.views.values import finite, iso_date


def detail(db: Database, config: Config, series: Series, about: Daemon, last: int) -> Detail:
    """The newest `last` periods of readings and forecasts, and what lies ahead."""
    now_s, calendar = about["now_s"], series.calendar
    history = load_history(db, config, series, now_s)
    raw, newest = history.raw, issues.newest(db, series)
    first = raw.end - last
    # Before the epoch there are no events, and far enough back there are no dates.
    happened = events.between(db, series, calendar.start_s(max(first, 0)), 2**62)
    return Detail(
        daemon=about,
        series=fleet.row(series, now_s),
        averaged=is_averaged(entry_for(config, series)),
        now_s=now_s,
        readings=[reading_at(series, history, index) for index in range(max(first, raw.start), raw.end)],
        record=[
            {**forecasts.forecast(series, issue, 0), "reading": finite(history.reading(issue.origin))}
            for issue in of_record(db, series, first, raw.end)
        ],
        outlook=forecasts.issue(db, series, newest) if newest else None,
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
    history, period = load_history(db, config, series, now_s), series.calendar.period
    last = last or KEPT[period]
    first = history.raw.end - last
    record = of_record(db, series, first - LONGEST_HORIZON[period], history.raw.end)
    leads = [
        _scores(history, [i for i in record if ahead < i.horizon and i.origin + ahead >= first], ahead)
        for ahead in range(max((issue.horizon for issue in record), default=0))
    ]
    return Accuracy(series_id=series.series_id, last=last, leads=leads)


def _scores(history: History, record: list[issues.Issue], ahead: int) -> LeadScores:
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
