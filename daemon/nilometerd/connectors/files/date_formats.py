"""Where the year, month, day, time of day and offset stand in a timestamp of a given pattern."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from nilometerd.connectors.files.vocabulary import FILLERS, fold, is_weekday, month_of

_TIME = re.compile(
    r"(?ai:(?<!0)(?P<hour>00?)(?:[:h](?P<minute>00)(?::(?P<second>00)(?:[.,:]0+)?)?(?!0)|(?= ?[ap]\.? ?m\b))"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?)"
    r"(?a: ?\(?(?:(?P<utc>Z|z|UTC|GMT)\b)? ?(?:(?P<sign>[-+])(?P<hours>00?)(?::?(?P<minutes>00))?(?!0))?\)?"
    r"(?P<zone> ?\(?(?:[A-Z]{1,3}[TZ]\b|\[[\w/]+\])\)?)?)"
)
_TOKEN = re.compile(r"0+|[A-Za-z\x80-\U0010ffff]+|[^-\s/.,_:\"'=]")
_SPAN = re.compile(r"(0.{4,}?) ?(?:-|to|bis) ?\1")
_ABSENT = range(0)
COMPACT_DIGITS = (6, 8, 10, 12, 14)
"""The lengths of ISO 8601's basic format, from 202401 to 20240131235959."""

# The order of a date's numbers, by their lengths: Y has four digits and n one or two. ? is ambiguous.
_ORDERS = {"Ynn": "ymd", "nnY": "?", "nnn": "?", "Yn": "ym", "nY": "my"}
_ORDERS_BY_MONTH_NAME = {"": "", "Y": "y", "n": "y", "nY": "dy", "Yn": "yd", "nn": "dy"}


class TimeFormat(NamedTuple):
    """`fields` are the positions of hour, minute and second, and `offset` those of the offset from UTC.

    `half` is "a" or "p" on a 12-hour clock. `sign` is 0 without an offset.
    """

    fields: tuple[range, ...]
    half: str = ""
    sign: int = 0
    offset: tuple[range, range] = _ABSENT, _ABSENT
    named_zone: bool = False


class DateFormat(NamedTuple):
    """`fields` are the positions of the date's numbers, in the order that `order` gives by their initials.

    `month` is set where the month is spelled out, and `dotted` where a dot follows the first number.
    """

    fields: tuple[range, ...] = ()
    order: str = ""
    month: int = 0
    time: TimeFormat | None = None
    dotted: bool = False


def _take_time(pattern: str) -> tuple[TimeFormat | None, str]:
    """The time of day, and the pattern with it blanked out."""
    if not (match := _TIME.search(pattern)):
        return None, pattern
    fields = tuple(range(*match.span(name)) for name in ("hour", "minute", "second"))
    offset = range(*match.span("hours")), range(*match.span("minutes"))
    sign = -1 if match["sign"] == "-" else int(bool(match["sign"] or match["utc"]))
    time = TimeFormat(fields, (match["half"] or "").lower(), sign, offset, bool(match["zone"]) and not sign)
    return time, pattern[: match.start()].ljust(match.end()) + pattern[match.end() :]


def _split(field: range, first: int) -> list[range]:
    """A run of digits as its `first` few and then pairs."""
    return [field[start:stop] for start, stop in pairwise([0, *range(first, len(field) + 1, 2)])]


@lru_cache(maxsize=4096)
def date_format(pattern: str) -> DateFormat | None:
    """How to read a pattern as a date, a month, a month's name or a time of day; None if it is none.

    A span from one to another counts as its beginning.
    """
    if span := _SPAN.fullmatch(pattern):
        return date_format(span[1])
    time, rest = _take_time(pattern)
    fields: list[range] = []
    months: list[int] = []
    utc = False
    for token in _TOKEN.finditer(rest):
        word = fold(token[0])
        if token[0].startswith("0"):
            fields.append(range(*token.span()))
        elif month := month_of(word):
            months.append(month)
        elif word in ("z", "utc") and fields:
            utc = True
        elif word not in FILLERS and not is_weekday(word):
            return None
    if fields and not months and len(fields[0]) in COMPACT_DIGITS:
        fields[:1] = _split(fields[0], 4)
    if len(months) == 1 and len(fields) == 3 and fields[0].start >= 3 and rest.strip()[:3].lower() == "mar":
        months = []  # In front of a whole date, "mar." is a Tuesday.
    month = months[-1] if months else 0
    dated = 2 if month else 3
    if len(fields) > dated and time is None:
        fields, tail = fields[:dated], fields[dated:]
        if len(tail) == 1 and len(tail[0]) in (4, 6):
            tail = _split(tail[0], 2)
        if len(tail) > 3 or any(len(field) > 2 for field in tail):
            return None
        time = TimeFormat((*tail, _ABSENT, _ABSENT)[:3], sign=int(utc))
    if not fields and not month:
        return DateFormat(time=time) if time else None
    lengths = "".join("Y" if len(field) == 4 else "n" if len(field) <= 2 else "x" for field in fields)
    order = (_ORDERS_BY_MONTH_NAME if month else _ORDERS).get(lengths)
    if order is None or (order.endswith("y") and len(fields[-1]) == 1):
        return None
    dotted = bool(fields) and pattern.startswith(".", fields[0].stop)
    return DateFormat(tuple(fields), order, month, time, dotted)
