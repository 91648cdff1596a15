"""The demo's time: a morning that moves on to the next every few seconds."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from zoneinfo import ZoneInfo

MORNING = time_of_day(7)


def morning_s(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, MORNING, zone).timestamp()


@dataclass
class DemoClock:
    """Stands on `first` until it is started, and stays on `last` once it is there."""

    first: date
    last: date
    zone: ZoneInfo
    day_s: int
    timer: Callable[[], float] = time.monotonic
    _started_s: float | None = None

    def start(self) -> None:
        self._started_s = self.timer()

    @property
    def day(self) -> date:
        passed = 0 if self._started_s is None else (self.timer() - self._started_s) // self.day_s
        return self.first + timedelta(days=min(passed, (self.last - self.first).days))

    @property
    def ended(self) -> bool:
        return self.day == self.last

    def __call__(self) -> float:
        return morning_s(self.day, self.zone)
