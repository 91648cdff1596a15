"""Learn from InfluxDB which revisions exist, so that a lost or restored state rewrites none.

The daemon cannot tell that its state was restored, so it asks at every start, before it writes.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from nilometerd.influx import Influx, NoSuchDatabaseError
from nilometerd.influx.lines import original
from nilometerd.influx.quoting import identifier
from nilometerd.output.points import FORECAST
from nilometerd.state import issues, outbox
from nilometerd.state.database import Database
from nilometerd.state.issues import CORE, Issue
from nilometerd.state.series import Series

Point = dict[str, Any]

_FIELDS = (*CORE, "issued_at", "data_age", "model", "capacity", "minimum")


def fetch(
    influx: Influx, since_s: int, starts_s: Iterable[int], beat: Callable[[], None], *, sample: bool
) -> dict[str, list[Point]]:
    """The forecast points from a time on, and at the earlier starts of open periods, by series.

    A `sample` of two leads shows which issues exist. Lead 1 alone would not: a month's may be older than a
    short retention allows.
    """
    leads = """ AND ("lead" = '1' OR "lead" = '2')""" if sample else ""
    spans = [f"time >= {since_s}s", *(f"time = {start_s}s" for start_s in starts_s if start_s < since_s)]
    statements = (
        f"SELECT {', '.join(map(identifier, _FIELDS))} FROM {identifier(FORECAST)} "
        f'WHERE {span}{leads} GROUP BY "series_id", "lead", "revision"'
        for span in spans
    )
    output = (influx.config.output, influx.config.output_retention_policy)
    found: dict[str, list[Point]] = defaultdict(list)
    try:
        for rows in chain.from_iterable(influx.query(statement, *output) for statement in statements):
            beat()
            lead, revision = rows.tags["lead"], rows.tags["revision"]
            if lead.isdecimal() and int(lead) and revision.isdecimal():
                tags = {"lead": int(lead), "revision": int(revision)}
                points = (dict(zip(rows.columns, row, strict=True), **tags) for row in rows.values)
                found[original(rows.tags["series_id"])].extend(points)
    except NoSuchDatabaseError:
        return {}  # InfluxDB 3 makes it at the first write. Others refuse that write, and we ask again.
    return found


def as_issues(series: Series, points: list[Point], first: int) -> list[Issue]:
    """The issues that the points belong to, from origin `first` on. A lead without a point is NaN."""
    calendar = series.calendar
    grouped: dict[tuple[int, int], dict[int, Point]] = defaultdict(dict)
    for point in points:
        index = calendar.index_at(point["time"])
        if (origin := index - point["lead"] + 1) >= first and calendar.start_s(index) == point["time"]:
            grouped[origin, point["revision"]][point["lead"]] = point
    return [_issue(*key, by_lead) for key, by_lead in sorted(grouped.items())]


def _issue(origin: int, revision: int, by_lead: dict[int, Point]) -> Issue:
    head, points = by_lead[min(by_lead)], [by_lead.get(lead, {}) for lead in range(1, max(by_lead) + 1)]
    leads = {name: [_number(point.get(name)) for point in points] for name in CORE}
    limits = {name: _number(head[name]) for name in ("capacity", "minimum") if head.get(name) is not None}
    issued_s, model, data_age = _whole(head["issued_at"]), str(head["model"]), _whole(head["data_age"])
    return Issue(origin, revision, issued_s, "recovered", model, data_age, False, leads, limits)


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) else math.nan


def _whole(value: object) -> int:
    return int(value) if isinstance(value, int | float) else 0


def _is_among(remote: Issue, local: list[Issue]) -> Issue | None:
    for issue in local:
        if (issue.origin, issue.revision, issue.issued_s) == (
            remote.origin,
            remote.revision,
            remote.issued_s,
        ):
            pairs = (
                pair for name in CORE for pair in zip(issue.leads[name], remote.leads[name], strict=False)
            )
            if all(ours == theirs or math.isnan(theirs) for ours, theirs in pairs):
                return issue
    return None


def all_known(db: Database, series: Series, remote: list[Issue]) -> bool:
    local = issues.between(db, series, remote[0].origin, remote[-1].origin) if remote else []
    return all(_is_among(issue, local) for issue in remote)


def reconcile(db: Database, series: Series, remote: list[Issue], origin: int, now_s: int) -> None:
    """Take in InfluxDB's issues, move ours that clash with them behind them, and queue any that it lacks."""
    for period in sorted({origin, *(issue.origin for issue in remote)}):
        local = issues.between(db, series, period, period)
        theirs = [issue for issue in remote if issue.origin == period]
        stored = [_is_among(issue, local) or issue for issue in theirs]
        unsent = [issue for issue in local if not any(issue is other for other in stored)]
        if any(issue.id == 0 for issue in stored):
            unsent = _renumber(db, series, stored, unsent, now_s)
        for issue in unsent:
            if not outbox.holds(db, issue):
                outbox.add_issue(db, issue, now_s)


def _renumber(
    db: Database, series: Series, stored: list[Issue], unsent: list[Issue], now_s: int
) -> list[Issue]:
    for issue in unsent:
        issues.remove(db, issue)
    twins = {issue.revision: issue for issue in stored}
    moved: list[Issue] = []
    last = stored[-1]
    for issue in unsent:
        # Left out: what InfluxDB has as its newest or in passing, and what was made from older readings.
        retraced = issue is not unsent[-1] and issue.same_forecast(twins.get(issue.revision, last))
        if not (issue.same_forecast(last) or retraced or (not moved and issue.data_age > last.data_age)):
            issue.revision, issue.issued_s = last.revision + 1, max(issue.issued_s, last.issued_s + 1)
            moved.append(last := issue)
    every = [*stored, *moved]
    of_record = next((issue for issue in every if issue.data_age == 0), every[0])
    for issue in every:
        if issue.id == 0 or any(issue is other for other in moved):
            issue.of_record = issue is of_record
            issues.add(db, series, issue)
    return moved
