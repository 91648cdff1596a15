"""Issued forecasts beside their readings, as rows for a spreadsheet."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from nilometer.columns import COLUMNS
from nilometer.engine.season_scores import outcome
from nilometer.seasons import SEASON_COLUMNS, YEAR
from nilometerd.config import Config
from nilometerd.records import Series
from nilometerd.reports.plan import newest_of_each
from nilometerd.spreadsheet import Row
from nilometerd.state import issues
from nilometerd.state.database import Database
from nilometerd.state.series import as_defined
from nilometerd.views.history import load_history, reading_at
from nilometerd.views.values import finite, start_cell

_CHANCES = ("capacity_chance", "minimum_chance")

HEADINGS = (
    *("series_id", "date", "lead", *COLUMNS, "reading", "unit", "left_out"),
    *("revision", "of_record", "issued_at", "model", "data_age", "superseded", *_CHANCES),
    *("model_forecast", "adjustment", "display_name", "estimated_share"),
)
SEASON_HEADINGS = (
    *(
        "series_id",
        "name",
        "issued",
        "season",
        "months",
        "statistic",
        *SEASON_COLUMNS,
        "normal",
        "outcome",
        "unit",
    ),
    *("measured", "estimated", "revision", "of_record", "issued_at", "model"),
)


class RowFilter(NamedTuple):
    """The dates are those of the forecast periods, both included."""

    first: date
    last: date
    lead: int | None
    all_revisions: bool
    latest: bool = False
    """Only the newest forecast of each period."""
    ended: bool = True
    """Whether periods that have ended are wanted too."""


def rows(db: Database, config: Config, series: Series, wanted: RowFilter, now_s: float) -> Iterator[Row]:
    """In order of date, lead and revision. Forecasts of an earlier definition keep their unit, and get no reading."""
    calendar, current = series.calendar, series.calendar.index_at(now_s)
    periods = calendar.covering(wanted.first, wanted.last)
    periods = periods if wanted.ended else range(max(periods.start, current), periods.stop)
    issued = issues.forecasting(db, series, periods, current=wanted.latest and wanted.lead is None)
    newest, chosen = newest_of_each(series, issued), newest_of_each(series, issued, wanted.lead)
    found = [
        (issue.origin + ahead, ahead, issue)
        for issue in issued
        if issue.of_record or wanted.all_revisions or wanted.latest
        for ahead in range(issue.horizon)
        if issue.origin + ahead in periods and wanted.lead in (None, ahead + 1)
        if not wanted.latest or chosen.get(issue.origin + ahead) is issue
    ]
    history = load_history(db, config, series, now_s) if found and periods.start < current else None
    for index, ahead, issue in sorted(found, key=lambda row: row[:2]):
        then = as_defined(db, series, issue.readings_key)
        read = history and then is series and history.raw.has(index)
        reading = reading_at(series, history, index) if history and read else None
        yield [
            series.series_id,
            start_cell(calendar, index),
            ahead + 1,
            *map(finite, issue.numbers(ahead)),
            reading["value"] if reading else None,
            then.unit or "",
            reading["flag"] if reading else None,
            issue.revision,
            int(issue.of_record),
            calendar.local(issue.issued_s),
            issue.model,
            issue.data_age,
            int(newest.get(index) is not issue),
            *(finite(issue.leads[name][ahead]) if name in issue.leads else None for name in _CHANCES),
            finite(issue.unadjusted(ahead)[0]),
            issue.note(ahead),
            series.display_name,
            issue.leads["estimated_share"][ahead] if "estimated_share" in issue.leads else None,
        ]


def season_rows(
    db: Database, config: Config, series: Series, wanted: RowFilter, now_s: float
) -> Iterator[Row]:
    """The outlooks of the seasons that any of the dates fall in, in order of issue.

    A season that was added after a month's forecast of record has its first outlook in place of that one's.
    """
    calendar = series.calendar
    periods = calendar.covering(wanted.first, wanted.last)
    found = [
        (issue, one)
        for issue in issues.between(db, series, periods.start - YEAR, periods.stop + YEAR)
        for one in issue.seasons
        if one.start < periods.stop and one.months.stop > periods.start
    ]
    if wanted.latest:
        newest = {(one.name, one.months): (issue, one) for issue, one in found}
        current = calendar.index_at(now_s)
        found = [pair for pair in newest.values() if wanted.ended or pair[1].months.stop > current]
    elif not wanted.all_revisions:
        ranked = sorted(found, key=lambda pair: (pair[0].of_record, -pair[0].revision))
        revisions = {(issue.origin, one.name, one.months): issue.revision for issue, one in ranked}
        found = [
            (issue, one)
            for issue, one in found
            if revisions[issue.origin, one.name, one.months] == issue.revision
        ]
    if not found:
        return
    screened = load_history(db, config, series, now_s).screened
    for issue, one in found:
        then = as_defined(db, series, issue.readings_key)
        yield [
            *(
                series.series_id,
                one.name,
                start_cell(calendar, issue.origin),
                start_cell(calendar, one.start),
            ),
            *(one.length, "mean" if one.averaged else "sum", *one.numbers, one.normal),
            finite(outcome(screened, issue.origin, one)) if then is series else None,
            *(then.unit or "", one.measured, one.estimated, issue.revision, int(issue.of_record)),
            *(calendar.local(issue.issued_s), issue.model),
        ]
