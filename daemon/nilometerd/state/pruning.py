"""How long the state keeps things."""

from zoneinfo import ZoneInfo

from nilometer.periods import DAY_S, PERIODS, Calendar
from nilometerd.state.database import Database, recall, remember, transaction

REQUEST_DAYS = 30
LEAST_VERSIONS = 12

_UTC = ZoneInfo("UTC")
_MOST_AHEAD_S = 2 * DAY_S
"""No time zone and start of day have a period begin so much earlier than it does in UTC."""


def prune_daily(db: Database, now_s: int, keep_days: int) -> None:
    """Once a day, as of the day before: a clock that is wrong for less than a day then prunes nothing."""
    marked_s = recall(db, "pruned_s")
    if marked_s is None or abs(now_s - marked_s) >= DAY_S:
        _prune(db, min(now_s, marked_s or 0), keep_days)
        remember(db, "pruned_s", now_s)


def _prune(db: Database, now_s: int, keep_days: int) -> None:
    """Drop what is older than `keep_days`, but nothing undelivered and no window that is in use."""
    old_s, settled_s = now_s - keep_days * DAY_S, now_s - REQUEST_DAYS * DAY_S
    for period in PERIODS.values():
        kept_s = max(period.kept_longer * keep_days * DAY_S, period.longest.total_seconds())
        # Naming the series and the origins lets the index find the few that are due.
        query = """DELETE FROM issues WHERE series IN (SELECT id FROM series) AND period = ? AND origin <= ?
            AND start_s < ? AND id NOT IN (SELECT issue FROM outbox WHERE issue IS NOT NULL)"""
        last = Calendar(period, _UTC).index_at(max(now_s - kept_s, 0) + _MOST_AHEAD_S)
        db.execute(query, (period.name, last, now_s - kept_s))
    for statement in (
        """DELETE FROM versions WHERE created_s < :old
            AND number <= (SELECT max(number) FROM versions AS own WHERE own.series = versions.series) - :least""",
        "DELETE FROM events WHERE time_s < :old",
        "DELETE FROM adjustments WHERE end_s < :old",
        "DELETE FROM outbox WHERE refused IS NOT NULL AND created_s < :old",
        """DELETE FROM requests WHERE created_s < :settled
            AND id NOT IN (SELECT request FROM request_items WHERE state IN ('queued', 'running'))""",
        """DELETE FROM windows WHERE updated_s < :old
            AND (series, readings_key) NOT IN (SELECT id, readings_key FROM series WHERE active)""",
        """DELETE FROM series WHERE NOT active
            AND id NOT IN (SELECT series FROM windows) AND id NOT IN (SELECT series FROM issues)""",
    ):
        with transaction(db):
            db.execute(statement, {"old": old_s, "settled": settled_s, "least": LEAST_VERSIONS})
