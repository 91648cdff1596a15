"""Which columns tell the time, and which part of it each one tells."""

import re
from contextlib import suppress

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column, pattern_of
from nilometerd.files.date_formats import date_format
from nilometerd.files.dates import (
    DAY_S,
    FIRST_YEAR,
    LAST_YEAR,
    read_bare_dates,
)
from nilometerd.files.numbers import rough_numbers
from nilometerd.files.sniffing import CellType, Outline, cell_type
from nilometerd.files.vocabulary import BOOKKEEPING, ENDS, PARTS, TIME

TimeColumns = dict[str, int]
"""The column for each of "date", "number" (a date in bare digits), "clock" and the keys of `RANGES`."""

_QUALIFIERS = TIME | ENDS | {"nu", "no", "of", "calendar"}
_EARLIEST_UNNAMED_DAY = -15_700
RANGES = {
    "year": (FIRST_YEAR, LAST_YEAR),
    "month": (1, 12),
    "day": (1, 31),
    "day of year": (1, 366),
    "hour": (0, 24),
    "minute": (0, 59),
    "time of day": (0, 2400),
}


def _integers(outline: Outline, index: int, part: str = "") -> FloatArray:
    """The numbers among a column's first cells, if they are all whole. A year may have been saved as 2,024."""
    cells = [cell for cell in outline.sample[index] if cell_type(cell) == CellType.NUMBER]
    numbers = rough_numbers(Column.of(cells), grouped=part == "year") if cells else np.empty(0)
    return numbers if (numbers == numbers.round()).all() else numbers[:0]


def _fits(outline: Outline, index: int, part: str) -> bool:
    low, high = RANGES[part]
    numbers = _integers(outline, index, part)
    # One may be the sum in a row of totals.
    return bool(len(numbers) and ((numbers < low) | (numbers > high))[: max(len(numbers) - 1, 2)].sum() == 0)


def _part_headed(outline: Outline, index: int) -> str | None:
    """The part of a time that a column's heading names and its cells bear out."""
    if outline.column_type(index) == CellType.MONTH_NAME:
        return "month"
    words = outline.words(index)
    if words[:1] == ["day"] and words[-1] == "year":
        words = ["doy"]
    for part, names in PARTS.items():
        named = names.intersection(words) and set(words) <= names | _QUALIFIERS
        if named and _fits(outline, index, part):
            return part
        if named and part == "year" and all(re.fullmatch(r"\d\d|", cell) for cell in outline.sample[index]):
            return part
    if words in (["time"], ["zeit"], ["uhrzeit"], ["hhmm"]) or PARTS["hour"].intersection(words[:1]):
        if _fits(outline, index, "hour"):
            return "hour"
        if _fits(outline, index, "time of day") and (_integers(outline, index) % 100 < 60).all():
            return "time of day"
    return None


def _is_bare_date(outline: Outline, index: int, named: bool) -> bool:
    if outline.column_type(index) != CellType.NUMBER:
        return False
    column = Column.of(outline.sample[index])
    with suppress(DataError):
        if (times := read_bare_dates(column)) is not None and not _fits(outline, index, "year"):
            steps = np.diff((times.days * DAY_S + times.seconds)[times.found])
            steps = steps[steps != 0]
            if not len(steps):
                return named
            even = np.mean(np.abs(steps / (np.median(steps) or 1) - 1) < 0.12) > 0.8
            ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.8
            # A row counter steps as evenly as serial days do, but starts far too low for a date since 1927.
            dated = times.days[times.found].min() > _EARLIEST_UNNAMED_DAY
            return bool(named or (even and ordered and dated))
    return False


def _date_column(outline: Outline, columns: list[int]) -> int | None:
    """Of several columns of dates, the first that moves on and is neither bookkeeping nor a period's end."""

    def merit(index: int) -> tuple[bool, bool, bool]:
        words, moves = set(outline.words(index)), len(set(outline.sample[index])) > 1
        return not words & BOOKKEEPING, moves, not words & ENDS

    return max(
        (index for index in columns if outline.column_type(index) == CellType.DATE), key=merit, default=None
    )


def _holds_years(outline: Outline, index: int) -> bool:
    """Whether a column's numbers could be years and seldom change, unlike a flow of about 2000."""
    return (
        _fits(outline, index, "year")
        and np.median(np.abs(np.diff(_integers(outline, index, "year"), prepend=0))) <= 1
    )


def _unheaded_parts(outline: Outline, columns: list[int], roles: TimeColumns, named: bool) -> None:
    """Take a year and the columns next to it for month, day and hour, as long as rows still share a time."""
    for index in columns:
        if index not in roles.values() and (
            _holds_years(outline, index) or (named and _fits(outline, index, "year"))
        ):
            roles.setdefault("year", index)
    if "year" not in roles or "day of year" in roles:
        return
    for part in ("month", "day", "hour", "minute"):
        if part in roles:
            continue
        free = [index for index in columns if index not in roles.values()]
        index = max(roles.values()) + 1
        if part == "day" and roles["month"] < roles["year"] and roles["month"] - 1 in free:
            index = roles["month"] - 1
        elif named and free:
            index = free[0]
        if index not in free or not _fits(outline, index, part):
            return
        times = set(zip(*(outline.sample[taken] for taken in roles.values()), strict=True))
        shared = 2 * len(times) <= len(outline.sample[index])
        if not named and not (shared and len(set(outline.sample[index])) > 1):
            return
        roles[part] = index


def _bare_date_column(outline: Outline, columns: list[int], named: bool) -> int | None:
    """The column of numbers that are dates, by their even steps or at least by their heading."""
    words = TIME | PARTS["month"] | PARTS["day"]
    headed = [i for i in columns if named or words.intersection(outline.words(i)[:1] + outline.words(i)[-1:])]
    even = [index for index in columns if _is_bare_date(outline, index, named=False)]
    fitting = [index for index in headed if _is_bare_date(outline, index, named=True)]
    return next(iter([index for index in even if index in headed] or even or fitting), None)


def _lacking(cells: list[str]) -> tuple[str, ...]:
    """The parts of a time that other columns may add to these stamps. A constant midnight is no time."""
    stamps = [(cell, stamp) for cell in cells if (stamp := date_format(pattern_of(cell)))]
    clocks = [(cell.encode(), stamp.clock) for cell, stamp in stamps if stamp.clock]
    if any(int(cell[field.start : field.stop]) for cell, clock in clocks for field in clock.fields):
        return ()
    monthly = bool(stamps) and all(stamp.order in ("y", "ym", "my") for _, stamp in stamps)
    return ("day", "hour", "minute", "time of day")[not monthly :]


def find_time_columns(outline: Outline, columns: list[int], *, named: bool) -> TimeColumns:
    """Work out which of `columns` spell the time. With `named`, the user has said that they do."""
    parts: TimeColumns = {}
    for index in columns:
        if part := _part_headed(outline, index):
            parts.setdefault(part, index)
    role, whole = "date", _date_column(outline, columns)
    if whole is None and not ("year" in parts and len(parts) > 1):
        free = [index for index in columns if index not in parts.values()]
        role, whole = "number", _bare_date_column(outline, free, named)
    if whole is None:
        roles = parts
        _unheaded_parts(outline, columns, roles, named)
    else:
        lacking = _lacking(outline.sample[whole])
        roles = {role: whole} | {part: parts[part] for part in lacking if part in parts}
        if not lacking:
            return roles
    clocks = [
        index
        for index in columns
        if outline.column_type(index) == CellType.TIME and index not in roles.values()
    ]
    if clocks:
        roles["clock"] = min(clocks, key=lambda index: bool(ENDS.intersection(outline.words(index))))
        roles.pop("hour", None)
    elif named and len(rest := [index for index in columns if index not in roles.values()]) == 1:
        roles.setdefault("hour", rest[0])
    return roles
