"""Forecasts as they were issued."""

from datetime import date

from nilometer.periods import index_of
from nilometerd.state import issues
from nilometerd.state.database import Database
from nilometerd.state.issues import CORE
from nilometerd.state.series import Series, as_defined
from nilometerd.views.lookup import RefusedError
from nilometerd.views.shapes import Forecast, Issue, Issues, Lead
from nilometerd.views.values import dated, finite, iso_date, numbers

USUAL_PERIODS = 30
MOST_PERIODS = 1000

_TOTALS = ("total", *(f"total_{bound}" for bound in CORE[1:]))
_PART = "from_"


def issued(db: Database, series: Series, first_day: date | None, last_day: date | None) -> Issues:
    """Every revision whose lead 1 lies between the dates, oldest first. By default, the newest few."""
    period = series.calendar.period
    newest = issues.newest(db, series)
    newest_origin = newest.origin if newest else 0
    last = index_of(last_day, period) if last_day else newest_origin
    first = index_of(first_day, period) if first_day else last - USUAL_PERIODS + 1
    if first_day and last_day and first_day > last_day:
        raise RefusedError(f"{first_day} comes after {last_day}. Put the earlier date in `from`.")
    if last - first >= MOST_PERIODS:
        raise RefusedError(f"That is more than {MOST_PERIODS:,} {period}s. Ask for a shorter span.")
    found = issues.between(db, series, first, last)
    return Issues(series_id=series.series_id, issues=[issue(db, series, stored) for stored in found])


def issue(db: Database, series: Series, stored: issues.Issue) -> Issue:
    overall = stored.overall
    return Issue(
        date=iso_date(series, stored.origin),
        revision=stored.revision,
        issued_s=stored.issued_s,
        reason=stored.reason,
        model=stored.model,
        data_age=stored.data_age,
        of_record=stored.of_record,
        comparable=stored.readings_key == series.readings_key,
        unit=as_defined(db, series, stored.readings_key).unit,
        leads=[_lead(series, stored, ahead) for ahead in range(stored.horizon)],
        total=numbers(map(overall.get, _TOTALS)) if "total" in overall else None,
        capacity=finite(overall.get("capacity")),
        capacity_chance=finite(overall.get("capacity_chance_ever")),
        minimum=finite(overall.get("minimum")),
        minimum_chance=finite(overall.get("minimum_chance_ever")),
    )


def forecast(series: Series, stored: issues.Issue, ahead: int) -> Forecast:
    """Lead `ahead + 1` of an issue."""
    return dated(series, stored.origin + ahead, (stored.leads[name][ahead] for name in CORE))


def _lead(series: Series, stored: issues.Issue, ahead: int) -> Lead:
    known = {name: row[ahead] for name, row in stored.leads.items() if finite(row[ahead]) is not None}
    return {
        "lead": ahead + 1,
        **forecast(series, stored, ahead),
        "capacity_chance": known.get("capacity_chance"),
        "minimum_chance": known.get("minimum_chance"),
        "parts": {name.removeprefix(_PART): part for name, part in known.items() if name.startswith(_PART)},
    }
