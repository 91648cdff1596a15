"""Line protocol. Escape a series once with `prefix`, then make any number of `line`s from it.

One point is always one line, so a batch may be split at any newline.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isfinite

from pydantic_core import to_json

from nilometer.errors import DataError

NS = 1_000_000_000


class Integer(int):
    """A field to store as an integer. Every other number is stored as a float, since a type cannot change."""


class Unsigned(int):
    """For a field that another program has made unsigned, as InfluxDB 2 and 3 allow."""


Value = float | str | bool | None

_NOT_FINITE = frozenset({"NaN", "Infinity", "-Infinity"})

# Line protocol has no escape for control characters, and versions disagree on a backslash before a
# delimiter, so these get visible stand-ins. A stand-in that was in the text already gets a mark.
_MARK = "\u2426"
_STAND_INS = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\\": "\u29f5"}
_ORIGINALS = {stand_in: character for character, stand_in in _STAND_INS.items()}
_RESERVED = f"[{''.join(_ORIGINALS)}{_MARK}]"
_UNSTORABLE = re.compile(rf"[\x00-\x1f]|\\(?=[ ,=\\]|\Z)|{_RESERVED}")
_STOOD_IN = re.compile(f"{_MARK}?{_RESERVED}")
_UNFIT_FOR_A_NAME = re.compile(r"[\x00-\x1f\\]")

_MEASUREMENT = str.maketrans({",": "\\,", " ": "\\ "})
_KEY = str.maketrans({",": "\\,", " ": "\\ ", "=": "\\="})
_TEXT = str.maketrans({**_STAND_INS, "\\": "\\\\", '"': '\\"'})


def stored(value: str) -> str:
    """A tag value as InfluxDB will hold it, and so as a query must ask for it. Ordinary text is unchanged."""
    return _UNSTORABLE.sub(lambda found: _STAND_INS.get(found[0], _MARK + found[0]), value)


def original(value: str) -> str:
    """The inverse of `stored`."""
    return _STOOD_IN.sub(lambda found: _ORIGINALS.get(found[0], found[0][-1]), value)


def prefix(measurement: str, tags: Mapping[str, str] | None = None) -> str:
    """The part of a line that names its series. An empty value is InfluxDB's word for no tag."""
    pairs = [f",{_key(key)}={_tag(value)}" for key, value in sorted((tags or {}).items()) if value]
    return _measurement(measurement) + "".join(pairs)


def line(series: str, fields: Mapping[str, Value], time_s: int) -> str:
    """One point of the series that `prefix` named, ending in a newline.

    Fields that are None, NaN or infinite are left out; if that is all of them, so is the point.
    """
    return point(series, field_text(fields), time_s)


def point(series: str, fields: str, time_s: int) -> str:
    """As `line`, from any pieces of `field_text` and `number_rows` put end to end."""
    return f"{series} {fields[1:]} {time_s:d}\n" if fields else ""


def field_text(fields: Mapping[str, Value]) -> str:
    """Each field after a comma, so that those which many points share can be written out once."""
    parts = []
    for name, value in fields.items():
        if value is None:
            continue
        if isinstance(value, str):
            parts.append(f',{_key(name)}="{_text(value)}"')
        elif type(value) is Integer:
            parts.append(f",{_key(name)}={value:d}i")
        elif type(value) is Unsigned:
            parts.append(f",{_key(name)}={value:d}u")
        elif type(value) is bool:
            parts.append(f",{_key(name)}={'true' if value else 'false'}")
        elif isfinite(value):
            parts.append(f",{_key(name)}={float(value)!r}")
    return "".join(parts)


def number_rows(names: tuple[str, ...], rows: Sequence[Sequence[float]]) -> list[str]:
    """The `field_text` of each row of a table of floats."""
    if not (names and rows):
        return [""] * len(rows)
    # JSON's numbers are line protocol's too, and pydantic writes them exactly, several times as fast as `repr`.
    keys, texts = _leading_keys(names), to_json(rows).decode()[2:-2].split("],[")
    return [
        "".join(
            [key + cell for key, cell in zip(keys, text.split(","), strict=True) if cell not in _NOT_FINITE]
        )
        for text in texts
    ]


@lru_cache(maxsize=256)
def _leading_keys(names: tuple[str, ...]) -> list[str]:
    return [f",{_key(name)}=" for name in names]


@lru_cache(maxsize=256)
def _text(value: str) -> str:
    return value.translate(_TEXT)


@lru_cache(maxsize=256)
def _tag(value: str) -> str:
    return stored(value).translate(_KEY)


@lru_cache(maxsize=256)
def _measurement(name: str) -> str:
    if not name or name[0] == "#" or _UNFIT_FOR_A_NAME.search(name):
        raise DataError(
            f"InfluxDB cannot store a measurement named {name!r}. "
            "Choose a name without backslashes or control characters that does not start with #."
        )
    return name.translate(_MEASUREMENT)


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    if name in ("", "time") or _UNFIT_FOR_A_NAME.search(name):
        raise DataError(
            f"InfluxDB cannot store a tag or field named {name!r}. "
            "Choose a name other than time, without backslashes or control characters."
        )
    return name.translate(_KEY)
