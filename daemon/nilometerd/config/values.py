"""The kinds of value that settings take. A config file delivers every scalar as the text that was typed."""

import calendar
import os
import re
from contextlib import suppress
from datetime import date, time, timedelta
from difflib import get_close_matches
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

Key = tuple[str | int, ...]


class SettingError(ValueError):
    """Lets a check of a whole section blame one key in it."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A group of settings."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        # Only the outermost section needs a validator, and `status` must start quickly.
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Refuse a misspelt key before anything that follows from it. A key left empty takes its default."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        for key in given:
            if key not in known:
                hint = did_you_mean(str(key), known) or f" The keys here are {', '.join(sorted(known))}."
                raise SettingError((key,), f"There is no such key here.{hint}")
        return {key: value for key, value in given.items() if value is not None}


class Dates(NamedTuple):
    """A run of days, both ends included."""

    first: date
    last: date


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def did_you_mean(word: str, choices: Any) -> str:
    """A question that names the nearest choice, with a space before it; nothing if none is near."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host) is not None


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    # Unlike Path's method, this leaves a name such as ~old.csv alone.
    return Path((info.context or {}).get("folder", ""), os.path.expanduser(path))  # noqa: PTH111


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) and not isinstance(value, Dates) else [value]


_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_AMOUNT = re.compile(r"(\d{1,8}(?:\.\d+)?) ?([a-z]+) ?")


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    parts = _AMOUNT.findall(text)
    if text != "0" and (not parts or _AMOUNT.sub("", text) or any(unit not in _SECONDS for _, unit in parts)):
        raise ValueError(
            f"{value!r} is not a length of time. Give a number and a unit: 30s, 15min, 2h or 1d."
        )
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in parts))


def _clock_time(value: Any) -> time:
    if isinstance(value, time):
        return value
    if found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", str(value).strip()):
        return time(*map(int, found.groups("0")))  # type: ignore[arg-type]
    raise ValueError(
        f"{value!r} is not a time of day. Write it on the 24-hour clock, such as 06:00 or 15:30."
    )


def _day_or_month(value: Any) -> Dates:
    if found := re.fullmatch(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?))?", str(value).strip()):
        year, month = int(found[1]), int(found[2])
        with suppress(ValueError):
            first = date(year, month, int(found[3] or 1))
            return Dates(first, first if found[3] else first.replace(day=calendar.monthrange(year, month)[1]))
    raise ValueError(
        f"{value!r} is not a date. Write the year first: 2024-08-15, 2024-08, or 2024-08-01 to 2024-08-20."
    )


def _dates(value: Any) -> Dates:
    if isinstance(value, dict) and set(value) == {"from", "to"}:
        value = value["from"], value["to"]
    ends = value if isinstance(value, list | tuple) else re.split(r"\.\.|\sto\s|\s-\s|\u2013", str(value))
    if len(ends) not in (1, 2):
        raise ValueError("A range has two ends, such as 2024-08-01 to 2024-08-20.")
    dates = Dates(_day_or_month(ends[0]).first, _day_or_month(ends[-1]).last)
    if dates.last < dates.first:
        raise ValueError(f"{dates.first} to {dates.last} ends before it starts. Put the earlier date first.")
    return dates


def _zone_name(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = available_timezones()
        cities = [
            zone for zone in sorted(zones) if zone.lower().endswith("/" + name.lower().replace(" ", "_"))
        ]
        hint = did_you_mean(cities[0] if cities else name, zones) or " Use a name such as Europe/Rome."
        raise ValueError(f"There is no time zone {name!r}.{hint}") from None
    return name


def _address(value: Any) -> Address:
    if isinstance(value, Address):
        return value
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]:|([\w.-]+):)?(\d{1,5})", str(value))
    if not found or int(found[3]) > 65_535:
        raise ValueError(f"{value!r} is not an address. Write host:port, such as 127.0.0.1:8765.")
    return Address(found[1] or found[2] or "127.0.0.1", int(found[3]))


def _url(url: str) -> str:
    # No message here repeats the value, which may hold a password.
    if "@" in url or "?" in url or "#" in url:
        raise ValueError(
            "Give only scheme, host, port and path. A password or token belongs in a file of its own."
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url:
            return parts.geturl().rstrip("/")
    raise ValueError("This is not a web address. Write it like http://127.0.0.1:8086 or https://example.org.")


def typed(value: Any) -> Any:
    """Text as the number or truth value that it spells, for a setting whose type only its user knows."""
    if isinstance(value, list | tuple):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        return float(value) if isfinite(float(value)) else value
    return {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}.get(
        value.lower(), value
    )


OneOrMore = BeforeValidator(_listed)  # Lets `key: a` stand for `key: [a]`.
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Duration = Annotated[timedelta, BeforeValidator(_duration)]
ClockTime = Annotated[time, BeforeValidator(_clock_time)]
DateRanges = Annotated[tuple[Annotated[Dates, BeforeValidator(_dates)], ...], OneOrMore]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
ListenAddress = Annotated[Address, BeforeValidator(_address)]
Url = Annotated[str, AfterValidator(_url)]
