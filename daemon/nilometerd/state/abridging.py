"""An hourly series' issues are cut down as they age, since whole ones would take 150 MB a year.

Age is counted in issued hours and not by the clock, so a wrong clock drops nothing. What has yet to be delivered
stays whole.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from nilometer.columns import COLUMNS, MODEL_COLUMNS
from nilometer.periods import DAY, DAYS, HOUR, Calendar
from nilometerd.records import LEADS_WRITTEN, Issue, Series
from nilometerd.state import issues
from nilometerd.state.database import PER_QUERY, Database

ALL_LEADS = HOUR.count(DAYS)
"""For so many hours, a forecast of record keeps all its leads, and other revisions keep their first."""
ALL_LEADS_DAILY = HOUR.spans.scored + HOUR.spans.longest_horizon
"""The first issue of each day keeps them for as long as the live scores of its last lead need it."""
KEPT = HOUR.count(62 * DAYS)
"""The first lead stays until last month's report can no longer be asked for."""

_OURS = "series = :series AND period = 'hour'"
_WHOLE = """instr(fields, 'Σ') OR instr(fields, '"total"')"""
_DELIVERED = "NOT EXISTS (SELECT 1 FROM outbox WHERE issue = issues.id)"
_NEVER = -(2**62)


def abridge(db: Database, batch: Sequence[Series], origin: int) -> None:
    """Cut down the issues before that of hour `origin`. If this raises, what it has done is sound."""
    cuts = [cut for series in batch for cut in _thin(db, series, origin)]
    for first in range(0, len(cuts), PER_QUERY):
        some = cuts[first : first + PER_QUERY]
        found = issues.several(db, [number for number, _, _ in some])
        issues.rewrite(
            db, [_abridged(found[number][1], leads, with_days=days) for number, leads, days in some]
        )


def _thin(db: Database, series: Series, origin: int) -> Iterator[tuple[int, int, bool]]:
    """Drop the issues that have expired. For each that is too long, give its `id`, leads and whether it keeps days."""

    def back(hours: int, since: int) -> int:
        query = f"""SELECT DISTINCT origin FROM issues WHERE {_OURS} AND origin <= :since
            ORDER BY origin DESC LIMIT 1 OFFSET {hours}"""
        row = db.execute(query, {"series": series.id, "since": since}).fetchone()
        return int(row[0]) if row else _NEVER

    recent = back(ALL_LEADS, origin)
    daily = back(ALL_LEADS_DAILY - ALL_LEADS, recent)
    keys = {"series": series.id, "origin": origin, "kept": back(KEPT - ALL_LEADS_DAILY, daily)}
    db.execute(f"DELETE FROM issues WHERE {_OURS} AND origin <= :kept AND {_DELIVERED}", keys)
    query = f"""SELECT id, origin, of_record, horizon, {_WHOLE} FROM issues INDEXED BY issues_to_abridge
        WHERE {_OURS} AND origin < :origin AND (horizon > 1 OR NOT of_record OR {_WHOLE}) AND {_DELIVERED}"""
    for number, hour, of_record, horizon, whole in db.execute(query, keys).fetchall():
        opens_day = of_record and _opens_day(series.calendar, hour)
        leads = horizon if of_record and hour > (daily if opens_day else recent) else 1
        if not of_record and hour <= recent:
            db.execute("DELETE FROM issues WHERE id = ?", (number,))
        elif whole or leads < horizon:
            yield number, leads, opens_day or leads > 1


@lru_cache(maxsize=1024)
def _opens_day(calendar: Calendar, hour: int) -> bool:
    days = Calendar(DAY, calendar.zone, calendar.day_start)
    return days.index_at(calendar.start_s(hour - 1)) < days.index_at(calendar.start_s(hour))


def _abridged(issue: Issue, leads: int, *, with_days: bool) -> Issue:
    """Without the parts, the limits, their chances and the horizon's total."""
    return issue._replace(
        leads={name: issue.leads[name][:leads] for name in COLUMNS + MODEL_COLUMNS if name in issue.leads},
        overall={name: value for name, value in issue.overall.items() if name == LEADS_WRITTEN and leads > 1},
        notes=tuple(one for one in issue.notes if one.first < issue.origin + leads),
        days=issue.days if with_days else (),
    )
