"""The pieces of the statements that read an origin."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from nilometerd.config.sources import Origin
from nilometerd.influx.quoting import identifier, tag_equals
from nilometerd.sources.ids import Group

# Just inside what InfluxDB's nanoseconds can hold. Monthly runoff records begin well before 1970.
EARLIEST_S = -9_200_000_000
LATEST_S = 9_200_000_000


def field(origin: Origin) -> str:
    return f"{identifier(origin.field or '')}::field"


def source(origin: Origin, conditions: Iterable[str]) -> str:
    return f"FROM {identifier(origin.measurement or '')} WHERE {' AND '.join(conditions)}"


def during(from_s: int = EARLIEST_S, to_s: int = LATEST_S) -> str:
    return f"time >= {from_s * 10**9} AND time < {to_s * 10**9}"


def matching(where: Mapping[str, Sequence[str]]) -> list[str]:
    return [_any(tag_equals(key, value) for value in values) for key, values in where.items()]


def among(group_by: Sequence[str], groups: Collection[Group]) -> str:
    return _any(f"({' AND '.join(map(tag_equals, group_by, group))})" for group in groups)


def _any(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions)})"
