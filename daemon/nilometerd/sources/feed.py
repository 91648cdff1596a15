"""What a place that holds raw readings does for a source."""

from collections.abc import Collection, Iterator
from typing import Protocol

from nilometer.periods import Calendar
from nilometer.readings.metering import Kind, Metering, Readings
from nilometerd.config.sources import Covariate, Origin
from nilometerd.sources.ids import Group

_AGGREGATES: dict[str, Kind] = {"mean": "rate", "sum": "total", "max": "max", "min": "min"}


class Feed(Protocol):
    metering: Metering
    calendar: Calendar

    def fetch(
        self, from_s: int | None, to_s: int, groups: Collection[Group] | None
    ) -> Iterator[tuple[Group, Readings]]:
        """Each group that has readings from `from_s` until before `to_s`, once. A failure raises."""

    def senders(self, readings: Readings) -> list[str]:
        """The tag sets that some fetched readings came under."""

    def has_readings(self, now_s: int) -> bool:
        """Whether there are any at all, as far as can be told cheaply."""

    def explain_empty(self, now_s: int) -> str:
        """What was asked for, and what is there instead."""


def metering_of(origin: Origin, covariate: Covariate | None = None) -> Metering:
    """`covariate` is the one whose observations or forecasts the origin holds."""
    return Metering(
        kind=origin.reading or (_AGGREGATES[covariate.aggregate] if covariate else None),
        stamped_at_end=origin.stamped == "end",
        reports=origin.reports,
        longest_gap_s=origin.longest_gap.total_seconds() if origin.longest_gap else None,
        min_coverage=origin.min_coverage or Metering().min_coverage,
        rollover=origin.rollover,
    )
