"""Why a query found nothing: what was asked for, and what InfluxDB holds instead."""

from collections.abc import Sequence
from contextlib import suppress

from nilometer.periods import Calendar
from nilometer.readings.metering import DAY_S
from nilometerd.config.sources import Origin
from nilometerd.config.values import did_you_mean
from nilometerd.influx import FileLimitError, Influx, QueryError
from nilometerd.influx.quoting import identifier
from nilometerd.sources import influxql

_LISTED = 12


def explain_empty(influx: Influx, origin: Origin, calendar: Calendar, now_s: int) -> str:
    return f"No data for {describe(origin, influx)}. {_Search(influx, origin).cause(calendar, now_s)}"


def describe(origin: Origin, influx: Influx) -> str:
    place = ".".join(filter(None, (origin.database or influx.config.database, origin.retention_policy)))
    where = " and ".join(f"{key} is {' or '.join(map(repr, values))}" for key, values in origin.where.items())
    return f"field {origin.field!r} in {origin.measurement!r} of {place!r}" + (
        f" where {where}" if where else ""
    )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(repr, names[:_LISTED])) + more if names else "none"


class _Search:
    """Goes from the measurement down to the times, and stops at the first thing that is not there."""

    def __init__(self, influx: Influx, origin: Origin) -> None:
        self.influx, self.origin = influx, origin
        self.measurement = identifier(origin.measurement or "")

    def cause(self, calendar: Calendar, now_s: int) -> str:
        with suppress(FileLimitError, QueryError):
            return self._wrong_name() or self._wrong_tag() or self._wrong_time(calendar, now_s)
        return "The names exist, but InfluxDB refused a search of all time for the readings."

    def _column(self, statement: str, column: int = 0, policy: str | None = None) -> list[str]:
        found = self.influx.query(statement, self.origin.database, policy or self.origin.retention_policy)
        return list(dict.fromkeys(str(row[column]) for rows in found for row in rows.values))

    def _tags(self) -> list[str]:
        # Without a range, InfluxDB 3 looks back a day.
        return self._column(f"SHOW TAG KEYS {influxql.source(self.origin, [influxql.during()])}")

    def _wrong_name(self) -> str | None:
        measurement, field = self.origin.measurement or "", self.origin.field or ""
        if measurement not in (names := self._column("SHOW MEASUREMENTS")):
            return f"The database's measurements are: {listed(names)}.{did_you_mean(measurement, names)}"
        if field in (names := self._column(f"SHOW FIELD KEYS FROM {self.measurement}")):
            return None
        if not names:
            return self._elsewhere()
        if field in self._tags():
            return f"{field!r} is a tag. The fields are: {listed(names)}."
        return f"The measurement's fields are: {listed(names)}.{did_you_mean(field, names)}"

    def _wrong_tag(self) -> str | None:
        keys = self._tags() if self.origin.where else []
        for key, wanted in self.origin.where.items():
            if key not in keys:
                return f"There is no tag {key!r}. The tags are: {listed(keys)}.{did_you_mean(key, keys)}"
            values = self._column(
                f"SHOW TAG VALUES FROM {self.measurement} WITH KEY = {identifier(key)} WHERE {influxql.during()}",
                1,
            )
            if not set(wanted) & set(values):
                return f"The values of {key!r} are: {listed(values)}.{did_you_mean(wanted[0], values)}"
        return None

    def _stamp_s(self, order: str, policy: str | None = None) -> int | None:
        source = influxql.source(self.origin, [*influxql.matching(self.origin.where), influxql.during()])
        statement = f"SELECT {influxql.field(self.origin)} {source} ORDER BY time {order} LIMIT 1"
        return next(map(int, self._column(statement, policy=policy)), None)

    def _elsewhere(self) -> str | None:
        for policy in self._column("SHOW RETENTION POLICIES"):
            if self._stamp_s("ASC", policy) is not None:
                return f"They are in the retention policy {policy!r}. Name it as `retention_policy`."
        return None

    def _wrong_time(self, calendar: Calendar, now_s: int) -> str:
        oldest_s, newest_s = self._stamp_s("ASC"), self._stamp_s("DESC")
        if oldest_s is None or newest_s is None:
            return self._elsewhere() or "Each of these names exists, but no reading has them all together."
        oldest, newest = (f"{calendar.local(stamp_s):%Y-%m-%d %H:%M}" for stamp_s in (oldest_s, newest_s))
        if oldest_s >= 0 and newest_s < 60 * DAY_S:
            return f"All are stamped about {newest}. {WRONG_PRECISION}"
        if oldest_s >= now_s:
            return f"All lie in the future, from {oldest} on. Check the clock of whatever writes them."
        return f"Those that exist run from {oldest} to {newest}. Check that the meter still writes."


WRONG_PRECISION = (
    "That is what seconds or milliseconds look like when stored as nanoseconds: "
    "write them again with the right precision."
)
