"""How long the state keeps things."""

from nilometerd.state.database import Database, transaction

DAY_S = 86_400
REQUEST_DAYS = 30
LEAST_VERSIONS = 12
MONTHLY_FACTOR = 5
"""Monthly forecasts are few and slow to judge, so they are kept this many times longer."""


def prune(db: Database, now_s: int, keep_days: int) -> None:
    """Drop what is older than `keep_days`, but nothing undelivered and no window that is in use."""
    ages = {
        "old": now_s - keep_days * DAY_S,
        "older": now_s - MONTHLY_FACTOR * keep_days * DAY_S,
        "settled": now_s - REQUEST_DAYS * DAY_S,
        "least": LEAST_VERSIONS,
    }
    for statement in (
        """DELETE FROM issues WHERE start_s < iif(period = 'day', :old, min(:older, :settled - 2 * 86400))
            AND id NOT IN (SELECT issue FROM outbox WHERE issue IS NOT NULL)""",
        """DELETE FROM versions WHERE created_s < :old
            AND number <= (SELECT max(number) FROM versions AS own WHERE own.series = versions.series) - :least""",
        "DELETE FROM events WHERE time_s < :old",
        "DELETE FROM outbox WHERE refused IS NOT NULL AND created_s < :old",
        """DELETE FROM requests WHERE created_s < :settled
            AND id NOT IN (SELECT request FROM request_items WHERE state IN ('queued', 'running'))""",
        """DELETE FROM windows WHERE updated_s < :old
            AND (series, readings_key) NOT IN (SELECT id, readings_key FROM series WHERE active)""",
        """DELETE FROM series WHERE NOT active
            AND id NOT IN (SELECT series FROM windows) AND id NOT IN (SELECT series FROM issues)""",
    ):
        with transaction(db):
            db.execute(statement, ages)
