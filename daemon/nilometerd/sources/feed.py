"""What a place that holds raw readings does for a source."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from nilometer.periods import Calendar
from nilometer.readings.metering import Kind, Metering, Readings
from nilometerd.config.sources import Covariate, Origin
from nilometerd.sources.ids import Group

MOST_READINGS = 20_000_000
"""Per series and read: 38 years of minutes. Of more, the newest are used."""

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


def newest(pieces: Sequence[Readings]) -> Readings:
    """Consecutive pieces as one, within the limit."""
    readings = Readings.joined(pieces)
    return readings.take(slice(-MOST_READINGS, None)) if is_cut_short(readings) else readings


def is_cut_short(readings: Readings) -> bool:
    return len(readings.times_s) >= MOST_READINGS


def metering_of(origin: Origin, covariate: Covariate | None = None) -> Metering:
    """`covariate` is the one whose observations or forecasts the origin holds."""
    return Metering(
        kind=origin.reading or (_AGGREGATES[covariate.aggregate] if covariate else None),
        stamped_at_end=origin.stamped == "end",
        reports="on_change" if origin.reports == "while_running" else origin.reports,
        silence_is_zero=origin.reports == "while_running",
        longest_gap_s=origin.longest_gap.total_seconds() if origin.longest_gap else None,
        min_coverage=origin.min_coverage or Metering().min_coverage,
        rollover=origin.rollover,
    )
