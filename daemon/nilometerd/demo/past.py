"""The weeks before the demo opens, lived through cycle by cycle, so that there is a track record to show."""

from collections.abc import Sequence
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from nilometer.periods import date_of, index_of
from nilometer.progress import Progress, stage
from nilometerd.config import Config
from nilometerd.demo import utility
from nilometerd.demo.clock import morning_s
from nilometerd.state import database
from nilometerd.state.folder import locked
from nilometerd.work.cycle import Worker
from nilometerd.work.pulse import Pulse

DAYS = 35
"""Enough for one scheduled retune."""

MONTHS = 24

_RIVER_SHARE = 0.15


def live_through(state_dir: Path, pulse: Pulse, progress: Progress) -> None:
    """Run the daemon's cycles up to the opening day: the river's once a month, then everyone's each day."""
    days = [utility.OPENING_DAY - timedelta(days=back) for back in range(DAYS, -1, -1)]
    joined = index_of(days[0], "month")
    months = [date_of(index, "month") for index in range(joined - MONTHS, joined + 1)]
    with locked(state_dir):
        _cycles(utility.config(state_dir, districts=False), months, pulse, stage(progress, 0, _RIVER_SHARE))
        _cycles(utility.config(state_dir), days, pulse, stage(progress, _RIVER_SHARE, 1))


def _cycles(config: Config, days: Sequence[date], pulse: Pulse, progress: Progress) -> None:
    day = days[0]
    with (
        closing(database.connect(config.state_dir, create=True)) as db,
        Worker(config, db, lambda: morning_s(day, config.zone), pulse) as worker,
    ):
        db.execute(
            "PRAGMA synchronous = OFF"
        )  # Waiting for the disk would take half the time, and guard nothing.
        for done, day in enumerate(days, 1):  # noqa: B007  The worker's clock reads `day`.
            worker.cycle()
            progress(done / len(days))
