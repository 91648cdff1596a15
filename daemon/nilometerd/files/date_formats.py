"""Where the year, month, day, time of day and offset stand in a time stamp of a given pattern."""

import re
from dataclasses import dataclass
from functools import lru_cache

from nilometerd.files.vocabulary import FILLERS, fold, is_weekday, month_of

Field = range
"""The positions of a run of digits."""

_CLOCK = re.compile(
    rb"(?<!0)(?P<hour>00?)[:h](?P<minute>00)(?::(?P<second>00)(?:[.,:]0+)?)?(?!0)"
    rb"|(?<!0)(?P<bare>00?)(?= ?[ap]\.? ?m\b)",
    re.IGNORECASE,
)
_HALF = re.compile(rb" ?([ap])\.? ?m\b\.?", re.IGNORECASE)
_ZONE = re.compile(
    rb" ?\(?(?:(?P<utc>Z|z|UTC|GMT)\b)? ?(?:(?P<sign>[-+])(?P<hours>00?)(?::?(?P<minutes>00))?(?!0))?\)?"
    rb"(?P<name> ?\(?(?:[A-Z]{1,3}[TZ]\b|\[[\w/]+\])\)?)?"
)
_TOKEN = re.compile(rb"0+|[A-Za-z\x80-\xff]+|[^-\s/.,_:\"'=]")
_SPAN = re.compile(rb"([ \"]*(0[^\"]{4,}?)) ?(?:-|to|bis) ?\2[ \"]*")
_COMPACT = {6: (4, 2), 8: (4, 2, 2), 10: (4, 2, 2, 2), 12: (4, 2, 2, 2, 2), 14: (4, 2, 2, 2, 2, 2)}


@dataclass(frozen=True, slots=True)
class TimeFormat:
    """A time of day. `half` is "a" or "p" on a 12-hour clock. `sign` is 0 without an offset from UTC."""

    fields: tuple[Field, ...]
    half: str = ""
    sign: int = 0
    offset: tuple[Field, ...] = ()
    named_zone: bool = False


@dataclass(frozen=True, slots=True)
class DateFormat:
    """`fields` are the numbers of the date, in the order that `order` gives by their initials.

    An order of "?" leaves three numbers open. `month` is set where the month is spelled out.
    """

    fields: tuple[Field, ...] = ()
    order: str = ""
    month: int = 0
    clock: TimeFormat | None = None
    dotted: bool = False


def _fields(match: re.Match[bytes], *names: str) -> tuple[Field, ...]:
    return tuple(range(*match.span(name)) for name in names if match[name])


def _take_clock(pattern: bytes) -> tuple[TimeFormat | None, bytes]:
    """The time of day, and the pattern with it blanked out."""
    match = _CLOCK.search(pattern)
    if match is None:
        return None, pattern
    half = _HALF.match(pattern, match.end())
    zone = _ZONE.match(pattern, (half or match).end())
    assert zone is not None  # Every part of it is optional.
    sign = -1 if zone["sign"] == b"-" else int(bool(zone["sign"] or zone["utc"]))
    clock = TimeFormat(
        _fields(match, "bare", "hour", "minute", "second"),
        half[1].decode().lower() if half else "",
        sign,
        _fields(zone, "hours", "minutes"),
        named_zone=bool(zone["name"]) and not sign,
    )
    return clock, pattern[: match.start()].ljust(zone.end()) + pattern[zone.end() :]


def _split(field: Field, lengths: tuple[int, ...]) -> list[Field]:
    return [field[sum(lengths[:i]) : sum(lengths[: i + 1])] for i in range(len(lengths))]


def _order(lengths: list[int], named_month: bool) -> str | None:
    pattern = "".join("Y" if length == 4 else "n" if length <= 2 else "x" for length in lengths)
    if named_month:
        if pattern.endswith("n") and "Y" not in pattern and lengths[-1] == 1:
            return None
        return {"": "", "Y": "y", "n": "y", "nY": "dy", "Yn": "yd", "nn": "dy"}.get(pattern)
    return {"Ynn": "ymd", "nnY": "?", "nnn": "?", "Yn": "ym", "nY": "my"}.get(pattern)


@lru_cache(maxsize=4096)
def date_format(pattern: bytes) -> DateFormat | None:
    """How to read a pattern as a date, a month, a month's name or a time of day; None if it is none.

    A span from one to another counts as its beginning.
    """
    if span := _SPAN.fullmatch(pattern):
        return date_format(span[1])
    clock, rest = _take_clock(pattern)
    fields: list[Field] = []
    months: list[int] = []
    utc = False
    for token in _TOKEN.finditer(rest):
        word = fold(token[0].decode(errors="replace"))
        if word.startswith("0"):
            fields.append(range(*token.span()))
        elif month := month_of(word):
            months.append(month)
        elif word in ("z", "utc") and fields:
            utc = True
        elif word not in FILLERS and not is_weekday(word):
            return None
    if fields and not months and len(fields[0]) in _COMPACT:
        fields[:1] = _split(fields[0], _COMPACT[len(fields[0])])
    if len(months) == 1 and len(fields) == 3 and fields[0].start >= 3 and rest.strip()[:3].lower() == b"mar":
        months = []  # In front of a whole date, "mar." is a Tuesday.
    month = months[-1] if months else 0
    dated = 2 if month else 3
    if len(fields) > dated and clock is None:
        fields, tail = fields[:dated], fields[dated:]
        if len(tail) == 1 and len(tail[0]) in (4, 6):
            tail = _split(tail[0], (2,) * (len(tail[0]) // 2))
        if len(tail) > 3 or any(len(field) > 2 for field in tail):
            return None
        clock = TimeFormat(tuple(tail), sign=int(utc))
    if not fields and not month:
        return DateFormat(clock=clock) if clock else None
    order = _order([len(field) for field in fields], bool(month))
    if order is None:
        return None
    return DateFormat(
        tuple(fields), order, month, clock, dotted=pattern[fields[0].stop :][:1] == b"." if fields else False
    )
