"""The days that outlooks of hours cover, and how they fared."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from nilometer.day_outlook import DayOutlook
from nilometer.days import Days, measured_day
from nilometer.engine.spec import Screened, Spec
from nilometer.engine.step import Outlook
from nilometer.errors import ConfigError
from nilometer.formatting import counted
from nilometer.scores import Scorecard

LONGEST_DAY = 25


def daily_totals(spec: Spec, outlook: Outlook) -> tuple[DayOutlook, ...]:
    """None for a series of days or months."""
    if not spec.period.subdaily:
        return ()
    forecast = outlook.numbers[:, 0]
    days = Days(outlook.screened.sound, forecast, outlook.paths, averaged=spec.averaged).outlooks
    return tuple(map(_shifted, days, outlook.day_offsets)) or days


def _shifted(day: DayOutlook, offset: float) -> DayOutlook:
    """A day that an operator has set to an exact value stays."""
    is_set = day.numbers[-2] == day.numbers[-1]
    return day if is_set else day._replace(numbers=[value + offset for value in day.numbers])


def require_days(spec: Spec, remedy: str) -> None:
    if not spec.period.subdaily:
        raise ConfigError(
            f"Days' totals and peaks come from a series of hours, not of {spec.period}s. {remedy}"
        )
    if spec.horizon < LONGEST_DAY:
        raise ConfigError(
            f"A day may not end within {counted(spec.horizon, 'hour')}. Choose a horizon of {LONGEST_DAY} or more."
        )


def day_scorecards(screened: Screened, issued: Iterable[tuple[int, DayOutlook]]) -> list[Scorecard]:
    """For today, tomorrow and so on, over the days whose hours are all sound. The naive forecast is yesterday's."""
    rows, todays = defaultdict(list), dict[int, int]()
    for origin, one in issued:
        today, scale = todays.setdefault(origin, one.day), screened.issue_scales(np.array([origin]))[0]
        reading, naive = (
            measured_day(screened.sound, day, averaged=one.averaged) for day in (one.day, today - 1)
        )
        rows[one.day - today].append([reading, naive, *np.multiply(one.numbers, scale)])
    return [Scorecard(table[:, 0], table[:, 2:], table[:, 1]) for table in map(np.array, rows.values())]
