"""Learn from the sink which revisions exist, so that a lost or restored state rewrites none.

The daemon cannot tell that its state was restored, so it asks at every start, before it writes.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from operator import attrgetter

from nilometer.columns import COLUMNS, MODEL_COLUMNS
from nilometerd.connectors.sink import Sink, StoredLead
from nilometerd.cycle.batch import batches
from nilometerd.records import LEADS_WRITTEN, Issue, Series
from nilometerd.state import issues, outbox
from nilometerd.state.database import Database, transaction


class Reconciler:
    def __init__(self, db: Database, sink: Sink, beat: Callable[[], None]) -> None:
        self._db, self._sink, self._beat = db, sink, beat
        self._unclaimed: dict[str, list[StoredLead]] = {}

    def run(self, known: Collection[Series], starts_s: Collection[int], now_s: int) -> None:
        """Square the state with the sink, for the open periods, which began at `starts_s`, and undelivered ones."""
        db, waiting_s = self._db, outbox.oldest_origins_s(self._db)
        since_s = min([max(starts_s), *waiting_s.values()])
        found = self._forecasts(since_s, starts_s, sample=True)

        def remote(series: Series) -> list[Issue]:
            self._beat()
            first = series.calendar.index_at(min(now_s, waiting_s.get(series.name, now_s)))
            return _as_issues(series, found.get(series.series_id, []), first, now_s)

        served = {series.series_id for series in known if series.active}
        if found.keys() - served or not all(_all_known(db, series, remote(series)) for series in known):
            found.clear()  # Both at once could take a large fleet's daemon over its memory.
            found = self._forecasts(since_s, starts_s, sample=False)
        for batch in batches(known):
            with transaction(db):
                for series in batch:
                    _reconcile(db, series, remote(series), series.calendar.index_at(now_s), now_s)
        self._unclaimed = {series_id: found[series_id] for series_id in found.keys() - served}

    def _forecasts(
        self, since_s: int, starts_s: Collection[int], *, sample: bool
    ) -> dict[str, list[StoredLead]]:
        found = self._sink.forecasts(since_s, starts_s, sample=sample)
        if self._sink.writer.rehearsal:
            return found
        return {series_id: list(map(_labelled, leads)) for series_id, leads in found.items()}

    def claim(self, series: Series, origin: int, now_s: int) -> None:
        """Give a series that has just been found, or defined anew, the issues that the sink holds for it."""
        if found := self._unclaimed.pop(series.series_id, None):
            _reconcile(self._db, series, _as_issues(series, found, origin, now_s), origin, now_s)


def _labelled(lead: StoredLead) -> StoredLead:
    return lead._replace(model=lead.model + issues.REHEARSED) if lead.rehearsed else lead


def _as_issues(series: Series, stored: list[StoredLead], first: int, now_s: int) -> list[Issue]:
    """The issues that the leads belong to, from origin `first` on.

    Earlier ones count too if a rehearsal dated them in the future, since ours must be dated after them.
    """
    ahead = (one for one in stored if one.issued_s > now_s and one.model.endswith(issues.REHEARSED))
    first = min([first, *(series.calendar.index_at(one.start_s) - one.lead + 1 for one in ahead)])
    grouped: dict[tuple[int, int], dict[int, StoredLead]] = defaultdict(dict)
    for one in stored:
        index = series.calendar.index_at(one.start_s)
        if (origin := index - one.lead + 1) >= first and series.calendar.start_s(index) == one.start_s:
            grouped[origin, one.revision][one.lead] = one
    found = [_issue(origin, by_lead) for (origin, _), by_lead in sorted(grouped.items())]
    if series.calendar.period.subdaily:
        return [one._replace(overall=one.overall | {LEADS_WRITTEN: one.horizon}) for one in found]
    return found


def _issue(origin: int, by_lead: dict[int, StoredLead]) -> Issue:
    """A lead that the sink lacks is NaN."""
    head, missing = by_lead[min(by_lead)], [math.nan] * len(COLUMNS)
    rows = [by_lead[lead].numbers if lead in by_lead else missing for lead in range(1, max(by_lead) + 1)]
    leads = {name: [row[column] for row in rows] for column, name in enumerate(COLUMNS)}
    if head.unadjusted:
        own = [(lead in by_lead and by_lead[lead].unadjusted) or row for lead, row in enumerate(rows, 1)]
        leads |= zip(MODEL_COLUMNS, map(list, zip(*own, strict=False)), strict=False)
    revision, issued_s, age = head.revision, head.issued_s, head.data_age
    return Issue(
        origin,
        revision,
        issued_s,
        "recovered",
        head.model,
        age,
        False,
        leads,
        head.limits,
        seasons=head.seasons,
    )


def _twin(remote: Issue, local: list[Issue]) -> Issue | None:
    identity = attrgetter("origin", "revision", "issued_s")
    for issue in (one for one in local if identity(one) == identity(remote)):
        pairs = (two for name in COLUMNS for two in zip(issue.leads[name], remote.leads[name], strict=False))
        if all(ours == theirs or math.isnan(theirs) for ours, theirs in pairs):
            return issue
    return None


def _all_known(db: Database, series: Series, remote: list[Issue]) -> bool:
    local = issues.between(db, series, remote[0].origin, remote[-1].origin) if remote else []
    return all(_twin(issue, local) for issue in remote)


def _reconcile(db: Database, series: Series, remote: list[Issue], origin: int, now_s: int) -> None:
    """Take in the sink's issues, move ours that clash with them behind them, and queue any that it lacks."""
    for index in sorted({origin, *(issue.origin for issue in remote)}):
        local = issues.between(db, series, index, index)
        stored = [_twin(issue, local) or issue for issue in remote if issue.origin == index]
        unsent = [issue for issue in local if issue.id not in {other.id for other in stored}]
        for gone in filter(issues.is_rehearsed, unsent):
            issues.remove(db, gone)
        unsent = [issue for issue in unsent if not issues.is_rehearsed(issue)]
        clashing = any(issue.id == 0 for issue in stored)
        for issue_id in _renumber(db, series, stored, unsent) if clashing else [one.id for one in unsent]:
            outbox.add_issue(db, issue_id, now_s)


def _renumber(db: Database, series: Series, stored: list[Issue], unsent: list[Issue]) -> list[int]:
    """Returns the ids of the unsent issues that are still worth sending."""
    twins, last = {issue.revision: issue for issue in stored}, stored[-1]
    moved: list[Issue] = []
    for issue in unsent:
        issues.remove(db, issue)
        # Left out: what the sink has as its newest or in passing, and what was made from older readings.
        retraced = issue is not unsent[-1] and issue.same_forecast(twins.get(issue.revision, last))
        needless = issue.same_forecast(last) or retraced or (not moved and issue.data_age > last.data_age)
        if issues.is_rehearsed(last) or not needless:
            issued_s = max(issue.issued_s, last.issued_s + 1)
            last = issue._replace(revision=last.revision + 1, issued_s=issued_s, id=0)
            moved.append(last)
    every = [*stored, *moved]
    live = [issue for issue in every if not issues.is_rehearsed(issue)]
    of_record = min(live, key=lambda issue: issue.data_age > 0, default=None)
    added = [issues.add(db, series, one._replace(of_record=one is of_record)) for one in every if one.id == 0]
    return added[len(added) - len(moved) :]
