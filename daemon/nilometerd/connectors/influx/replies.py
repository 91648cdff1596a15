"""A chunked InfluxQL reply, put together again one series at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import from_json


class Rows(NamedTuple):
    """Rows of one InfluxDB series. Times are epoch seconds; values are numbers, text, booleans or None."""

    name: str
    tags: dict[str, str]
    columns: list[str]
    values: list[list[Any]]


class ReportedError(Exception):
    """An error that the server put inside a successful reply."""


class BrokenReplyError(Exception):
    """A reply that stops short or is not InfluxDB's JSON."""


def split_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        *whole, rest = (rest + block).split(b"\n")
        yield from whole
    yield rest


def parse(lines: Iterable[bytes]) -> Iterator[Rows]:
    """Yield rows as they were chunked, and raise at the end if the last chunk promised more."""
    unfinished = True
    for line in lines:
        for result in _results(line) if line else ():
            unfinished = result.get("partial", False)
            for series in result.get("series") or ():
                unfinished = result.get("partial", False) or series.get("partial", False)
                tags, values = series.get("tags") or {}, series.get("values") or []
                yield Rows(series.get("name", ""), tags, series.get("columns", []), values)
    if unfinished:
        raise BrokenReplyError


def join(chunks: Iterable[Rows]) -> Iterator[Rows]:
    """Yield a series only once the next has begun or the reply has ended soundly, so never half of one."""
    for _, pieces in groupby(chunks, lambda rows: (rows.name, rows.tags)):
        whole, *rest = pieces
        whole.values.extend(row for piece in rest for row in piece.values)
        yield whole


def _results(line: bytes) -> list[dict[str, Any]]:
    try:
        chunk = from_json(line)
    except ValueError:
        raise BrokenReplyError from None
    results = _sound(chunk).get("results")
    if not isinstance(results, list):
        raise BrokenReplyError
    return [_sound(result) for result in results]


def _sound(part: Any) -> dict[str, Any]:
    """An error may stand in a chunk, or in any of its results."""
    if not isinstance(part, dict):
        raise BrokenReplyError
    if "error" in part:
        raise ReportedError(part["error"])
    return part


def complaint(body: bytes) -> str:
    """The words of an error reply: JSON with `error` or `message`, depending on the version, or text."""
    try:
        parsed = from_json(body)
        return str(parsed.get("error") or parsed["message"])
    except (ValueError, KeyError, AttributeError):
        return body.decode(errors="replace")
