"""The weeks before the demo opens, lived through cycle by cycle, so that there is a track record to show."""

from collections.abc import Sequence
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from nilometer.periods import MONTH
from nilometer.progress import Progress, portion
from nilometerd.config import Config
from nilometerd.cycle.worker import Worker
from nilometerd.demo import utility
from nilometerd.demo.clock import morning_s
from nilometerd.state import database
from nilometerd.state.folder import locked
from nilometerd.watchdog import Watchdog

WARM_UP_DAYS = 35
"""Enough for one scheduled retune."""

WARM_UP_MONTHS = 24

_RIVER_SHARE = 0.15


def live_through(state_dir: Path, watchdog: Watchdog, progress: Progress) -> None:
    """Run the daemon's cycles up to the opening day: the river's once a month, then everyone's each day."""
    days = [utility.OPENING_DAY - timedelta(days=back) for back in range(WARM_UP_DAYS, -1, -1)]
    joined = MONTH.index_of(days[0])
    months = [MONTH.date_of(index) for index in range(joined - WARM_UP_MONTHS, joined + 1)]
    river, everyone = utility.config(state_dir, districts=False), utility.config(state_dir)
    with locked(state_dir):
        _cycles(river, months, watchdog, portion(progress, 0, _RIVER_SHARE))
        _cycles(everyone, days, watchdog, portion(progress, _RIVER_SHARE, 1))


def _cycles(config: Config, days: Sequence[date], watchdog: Watchdog, progress: Progress) -> None:
    day = days[0]
    with (
        closing(database.connect(config.state_dir, create=True)) as db,
        Worker(config, db, lambda: morning_s(day, config.zone), watchdog) as worker,
    ):
        database.forgo_durability(db)
        for done, day in enumerate(days, 1):  # noqa: B007  The worker's clock reads `day`.
            worker.cycle()
            progress(done / len(days))
