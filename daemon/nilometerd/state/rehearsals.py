"""What `run --now` may do to a state, and how that is undone."""

from nilometer.periods import PERIODS
from nilometerd.state import health
from nilometerd.state.database import Database, transaction


def is_used(db: Database) -> bool:
    return bool(health.load(db).cycle_s or db.execute("SELECT 1 FROM windows").fetchone())


def drop_pending(db: Database) -> None:
    """For a scratch copy, which must not do what is the real state's to do."""
    db.execute("DELETE FROM outbox")
    db.execute("DELETE FROM requests")


def end(db: Database, now_s: float) -> None:
    """Withdraw what `--now` issued for periods that are still open, so that the real clock issues its own."""
    if not (last := health.load(db)).rehearsal:
        return
    with transaction(db):
        for period in PERIODS.values():
            open_from_s = now_s - period.longest.total_seconds()
            db.execute("DELETE FROM issues WHERE period = ? AND start_s > ?", (period.name, open_from_s))
        if last.cycle_s > now_s:  # What was learned at a time still to come would hold up the present.
            db.execute("DELETE FROM windows")
            db.execute("UPDATE series SET summary = NULL")
            db.execute("DELETE FROM versions WHERE created_s > ?", (now_s,))
            db.execute("DELETE FROM events WHERE time_s > ?", (now_s,))
        health.save(db, health.Health())
