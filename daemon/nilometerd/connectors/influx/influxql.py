"""The pieces of InfluxQL statements. Bind parameters cannot stand for names, and InfluxDB 3.0 ignores them."""

import re
from collections.abc import Collection, Mapping, Sequence

from nilometer.errors import DataError
from nilometerd.config.sources import Location
from nilometerd.ids import TagValues, series_id_of

# Just inside what InfluxDB's nanoseconds can hold. Monthly runoff records begin well before 1970.
EARLIEST_S = -9_200_000_000
LATEST_S = 9_200_000_000

_LONGEST_CHAIN = 8
_UNSPELLABLE = re.compile("[\\r\\x00\N{REPLACEMENT CHARACTER}]")
"""No string can hold the first two. InfluxDB answers with the third for each byte that is not UTF-8."""

_IDENTIFIER = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_STRING = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n"})


def identifier(name: str) -> str:
    """A database, retention policy, measurement, tag key or field key."""
    return f'"{_expressible(name).translate(_IDENTIFIER)}"'


def string(value: str) -> str:
    """A tag value, time zone or other text."""
    return f"'{_expressible(value).translate(_STRING)}'"


def tag_equals(key: str, value: str) -> str:
    """A condition on a tag, also where a field has the same name."""
    return f"{identifier(key)}::tag = {string(value)}"


def _expressible(text: str) -> str:
    # InfluxQL reads a carriage return as a newline and NUL as the end, and has no escape for either.
    if "\r" in text or "\0" in text:
        raise DataError(f"InfluxQL cannot express {text!r}. Remove the carriage return or NUL from it.")
    return text


def select(
    table: str, location: Location, *conditions: str, with_tags: bool = False, functions: Sequence[str] = ()
) -> str:
    """The statement for those readings of a location, in its table, that also meet the conditions."""
    field = f"{identifier(location.field or '')}::field"
    columns = ", ".join([f"{name}({field})" for name in functions] or [field])
    columns += ", *::tag" if with_tags else ""
    where = " AND ".join([*_within(location.where), *conditions])
    return f"SELECT {columns} FROM {table} WHERE {where}"


def show_tag_values(measurement: str, tags: Sequence[str], where: Mapping[str, Sequence[str]]) -> str:
    statement = (
        f"SHOW TAG VALUES FROM {identifier(measurement)} WITH KEY IN ({', '.join(map(identifier, tags))})"
    )
    return f"{statement} WHERE {' AND '.join(_within(where))}" if where else statement


def _within(where: Mapping[str, Sequence[str]]) -> list[str]:
    """For each tag, the condition that it has one of the values."""
    return [_any([tag_equals(key, value) for value in values]) for key, values in where.items()]


def can_spell(value: str) -> bool:
    """Whether a tag value that InfluxDB gave can be asked for by name."""
    return not _UNSPELLABLE.search(value)


def during(from_s: int = EARLIEST_S, to_s: int = LATEST_S) -> str:
    return f"time >= {from_s * 10**9} AND time < {to_s * 10**9}"


def among(group_by: Sequence[str], groups: Collection[TagValues]) -> str:
    """For tag values that InfluxDB gave. One that cannot be spelt brings all others of that tag which cannot."""
    return _any([f"({' AND '.join(map(_tag_is, group_by, group))})" for group in groups])


def in_share(share: Mapping[str, Sequence[str]]) -> list[str]:
    """The same for one tag. Values that cannot be spelt must all be in one share."""
    return [_any([_tag_is(key, value) for value in values]) for key, values in share.items()]


def named(names: Collection[str]) -> str:
    """The condition that output is of a definition with one of these names."""
    spelt = ("".join(rf"\x{{{ord(letter):x}}}" for letter in series_id_of(name)) for name in names)
    return rf"series_id =~ /^({'|'.join(spelt)})(\/|$)/"


def _tag_is(key: str, value: str) -> str:
    if can_spell(value):
        return tag_equals(key, value)
    return f"{identifier(key)}::tag =~ /{_UNSPELLABLE.pattern}/"


def _any(conditions: Sequence[str]) -> str:
    """A balanced tree, since InfluxDB's work on a chain of ORs grows with the square of its length."""
    if len(conditions) > _LONGEST_CHAIN:
        middle = len(conditions) // 2
        conditions = _any(conditions[:middle]), _any(conditions[middle:])
    return f"({' OR '.join(conditions)})"
