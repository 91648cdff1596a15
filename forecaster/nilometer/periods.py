"""Days and months as whole numbers, counted from 1 January 1970, and where they lie on the clock."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

Period = Literal["day", "month"]

SEASON: dict[Period, int] = {"day": 7, "month": 12}
YEAR: dict[Period, int] = {"day": 365, "month": 12}
HORIZON: dict[Period, int] = {"day": 7, "month": 3}
LONGEST_HORIZON: dict[Period, int] = {"day": 14, "month": 12}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def index_of(day: date, period: Period) -> int:
    """The number of the period that holds `day`. It equals NumPy's datetime64[D] or [M] as an integer."""
    if period == "day":
        return day.toordinal() - _EPOCH.toordinal()
    return (day.year - 1970) * 12 + day.month - 1


def date_of(index: int, period: Period) -> date:
    """The date on which period `index` starts."""
    if period == "day":
        return date.fromordinal(index + _EPOCH.toordinal())
    return date(1970 + index // 12, index % 12 + 1, 1)


@dataclass(frozen=True, slots=True)
class Calendar:
    """A utility's own days or months. Instants are seconds since the epoch."""

    period: Period
    zone: ZoneInfo
    day_start: time = time(0)

    def start_s(self, index: int) -> int:
        """When period `index` begins, which is when the one before it ends."""
        return int(datetime.combine(date_of(index, self.period), self.day_start, self.zone).timestamp())

    def local(self, instant_s: float) -> datetime:
        return (_EPOCH + timedelta(seconds=instant_s)).astimezone(self.zone)

    def index_at(self, instant_s: float) -> int:
        """The period in progress at an instant: lead 1 of a forecast issued then."""
        index = index_of(self.local(instant_s).date(), self.period)
        return index if instant_s >= self.start_s(index) else index - 1
