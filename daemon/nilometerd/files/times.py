"""Which columns tell the time, and the moment of each row."""

import re
from contextlib import suppress

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column, shape_of
from nilometerd.files.dates import (
    DAY_S,
    FIRST_YEAR,
    LAST_YEAR,
    Moments,
    add_clock,
    day_numbers,
    read_counts,
    read_stamps,
    with_century,
)
from nilometerd.files.grid import Grid
from nilometerd.files.numbers import rough_numbers
from nilometerd.files.outline import Kind, NoTableError, Outline, kind_of
from nilometerd.files.stamps import stamp_of
from nilometerd.files.table import DateOrder
from nilometerd.files.words import BOOKKEEPING, ENDS, PARTS, TIME, month_of

Roles = dict[str, int]
"""The column for each of "date", "number" (a date in bare digits), "clock" and the keys of `_RANGES`."""

_EARLIEST_UNNAMED_DAY = -15_700
_RANGES = {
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
    cells = [cell for cell in outline.sample[index] if kind_of(cell) == Kind.NUMBER]
    numbers = rough_numbers(Column.of(cells), grouped=part == "year") if cells else np.empty(0)
    return numbers if (numbers == numbers.round()).all() else numbers[:0]


def _fits(outline: Outline, index: int, part: str) -> bool:
    low, high = _RANGES[part]
    numbers = _integers(outline, index, part)
    # One may be the sum in a row of totals.
    return bool(len(numbers) and ((numbers < low) | (numbers > high))[: max(len(numbers) - 1, 2)].sum() == 0)


def _part_headed(outline: Outline, index: int) -> str | None:
    """The part of a time that a column's heading names and its cells bear out."""
    if outline.kind(index) == Kind.MONTH_NAME:
        return "month"
    words = outline.words(index)
    if words[:1] == ["day"] and words[-1] == "year":
        words = ["doy"]
    for part, names in PARTS.items():
        named = names.intersection(words) and set(words) <= names | TIME | ENDS | {
            "nu",
            "no",
            "of",
            "calendar",
        }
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


def _bare_moments(column: Column) -> Moments | None:
    """Dates in bare digits: 20240131 or 202401 if every cell can be that, else a count of days or seconds."""
    with suppress(DataError):
        moments = read_stamps(column, None)
        if 2 * moments.found.sum() > sum(len(group.cells) for group in column.groups if b"0" in group.shape):
            return moments
    return read_counts(rough_numbers(column))


def _is_bare_date(outline: Outline, index: int, named: bool) -> bool:
    if outline.kind(index) != Kind.NUMBER:
        return False
    column = Column.of(outline.sample[index])
    with suppress(DataError):
        if (moments := _bare_moments(column)) is not None and not _fits(outline, index, "year"):
            steps = np.diff((moments.days * DAY_S + moments.seconds)[moments.found])
            steps = steps[steps != 0]
            if not len(steps):
                return named
            even = np.mean(np.abs(steps / (np.median(steps) or 1) - 1) < 0.12) > 0.8
            ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.8
            # A row counter steps as evenly as serial days do, but starts far too low for a date since 1927.
            dated = moments.days[moments.found].min() > _EARLIEST_UNNAMED_DAY
            return bool(named or (even and ordered and dated))
    return False


def _date_column(outline: Outline, columns: list[int]) -> int | None:
    """Of several columns of dates, the first that moves on and is neither bookkeeping nor a period's end."""

    def merit(index: int) -> tuple[bool, bool, bool]:
        words = outline.words(index)
        return (
            not BOOKKEEPING.intersection(words),
            len(set(outline.sample[index])) > 1,
            not ENDS.intersection(words),
        )

    return max((index for index in columns if outline.kind(index) == Kind.DATE), key=merit, default=None)


def _unheaded_parts(outline: Outline, columns: list[int], roles: Roles, named: bool) -> None:
    """Take a year and the columns next to it for month, day and hour, as long as rows still share a time."""
    years = [i for i in columns if i not in roles.values() and _fits(outline, i, "year")]
    years = [
        i for i in years if np.median(np.abs(np.diff(_integers(outline, i, "year"), prepend=0))) <= 1 or named
    ]
    if "year" not in roles and years:
        roles["year"] = years[0]
    if "year" not in roles:
        return
    for part in ("month", "day", "hour", "minute"):
        keys = list(zip(*(outline.sample[index] for index in roles.values()), strict=True))
        later = [index for index in columns if index > max(roles.values())]
        if (
            part == "day"
            and "month" in roles
            and roles["month"] - 1 in set(columns) - set(roles.values())
            and roles["month"] < roles["year"]
        ):
            later = [roles["month"] - 1]
        if part not in roles and "day of year" not in roles:
            if not (later and _fits(outline, later[0], part) and (named or 2 * len(set(keys)) <= len(keys))):
                return
            if len(set(outline.sample[later[0]])) == 1 and not named:
                return
            roles[part] = later[0]


def _bare_date_column(outline: Outline, columns: list[int], named: bool) -> int | None:
    """The column of numbers that are dates, by their even steps or at least by their heading."""
    words = TIME | PARTS["month"] | PARTS["day"]
    headed = [i for i in columns if named or words.intersection(outline.words(i)[:1] + outline.words(i)[-1:])]
    even = [index for index in columns if _is_bare_date(outline, index, named=False)]
    fitting = [index for index in headed if _is_bare_date(outline, index, named=True)]
    return next(iter([index for index in even if index in headed] or even or fitting), None)


def _lacking(cells: list[str]) -> tuple[str, ...]:
    """The parts of a time that other columns may add to these stamps. A constant midnight is no time."""
    stamps = [(cell, stamp) for cell in cells if (stamp := stamp_of(shape_of(cell)))]
    if any(
        int(cell.encode()[field.start : field.stop])
        for cell, s in stamps
        if s.clock
        for field in s.clock.fields
    ):
        return ()
    monthly = bool(stamps) and all(stamp.order in ("y", "ym", "my") for _, stamp in stamps)
    return ("day", "hour", "minute", "time of day")[not monthly :]


def find_roles(outline: Outline, columns: list[int], *, named: bool) -> Roles:
    """Work out which of `columns` spell the time. With `named`, the user has said that they do."""
    parts: Roles = {}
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
    clocks = [index for index in columns if outline.kind(index) == Kind.CLOCK and index not in roles.values()]
    if clocks:
        roles["clock"] = min(clocks, key=lambda index: bool(ENDS.intersection(outline.words(index))))
        roles.pop("hour", None)
    elif named and len(rest := [index for index in columns if index not in roles.values()]) == 1:
        roles.setdefault("hour", rest[0])
    return roles


def _fill_down(values: IntArray, present: BoolArray, column: Column) -> tuple[IntArray, BoolArray]:
    """Repeat a cell in the empty ones under it, as a spreadsheet's merged cells mean."""
    blank = np.zeros(column.size, np.bool_)
    for group in column.groups:
        blank[group.rows] = not group.shape.strip(b' "')
    source = np.maximum.accumulate(np.where(blank, 0, np.arange(column.size)))
    return values[source], present[source]


def _part(column: Column, part: str) -> tuple[IntArray, BoolArray]:
    numbers = rough_numbers(column, grouped=part == "year")
    if part == "month" and np.isnan(numbers).any():
        codes, texts = column.labels()
        named = np.array([month_of(text) or np.nan for text in texts])[codes]
        numbers = np.where(np.isnan(numbers), named, numbers)
    present = np.isfinite(numbers)
    numbers = np.where(present, numbers, 0)
    whole = np.where(numbers % 1 == 0, np.clip(numbers, -1, 10_000), -1).astype(np.int64)
    if part == "year" and present.any() and whole.max() < 100:
        whole[present] = with_century(whole[present])
    return whole, present


def read_parts(grid: Grid, roles: Roles) -> tuple[dict[str, IntArray], BoolArray]:
    """The columns that hold one part of a time each, and the rows that have them all."""
    wanted = [part for part in _RANGES if part in roles]
    parts, found = {}, np.ones(grid[min(roles.values())].size, np.bool_)
    for part in wanted:
        parts[part], present = _part(grid[roles[part]], part)
        if part != wanted[-1] or "clock" in roles:
            parts[part], present = _fill_down(parts[part], present, grid[roles[part]])
        found &= present
    for part, whole in parts.items():
        low, high = _RANGES[part]
        if (wrong := found & ((whole < low) | (whole > high))).any():
            cell = grid[roles[part]].cite(int(wrong.argmax()))
            raise DataError(f"{cell}, which is no {part}. Correct or remove that line.")
    return parts, found


def _require_calendar_years(column: Column, years: IntArray, months: IntArray, found: BoolArray) -> None:
    """Refuse a water or fiscal year: countries differ on whether it is named for its beginning or its end."""
    rows = np.flatnonzero(found)
    unturned = (np.diff(months[rows]) == -11) & (np.diff(years[rows]) == 0)
    if unturned.any() and months[rows[0]] > 1:
        raise DataError(
            f"{column.cite(int(rows[1:][unturned.argmax()]))} for January as for the December before it, like a "
            "water or fiscal year. Give each month its calendar year."
        )


def read_moments(grid: Grid, roles: Roles, order: DateOrder | None) -> Moments:
    parts, found = read_parts(grid, roles) if roles else ({}, np.zeros(0, np.bool_))
    if "date" in roles or "number" in roles:
        column = grid[roles.get("date", roles.get("number", 0))]
        moments = read_stamps(column, order) if "date" in roles else _bare_moments(column)
        if moments is None:
            raise DataError(
                f"column {column.name!r} holds numbers that are no dates. Name the dates with --time."
            )
        if len(roles) > 1:
            moments.days, moments.found = _fill_down(moments.days, moments.found, column)
            moments.found &= found
    elif "year" in parts and ("month" in parts or "day of year" in parts):
        month = 1 if "day" not in parts and "day of year" in parts else parts.get("month", 1)
        moments = Moments.of(found, day_numbers(parts["year"], month, 1)[0], monthly=True)
        if "month" in parts and "day of year" not in parts:
            _require_calendar_years(grid[roles["year"]], parts["year"], parts["month"], found)
    else:
        found_only = f"it has {' and '.join(roles)} but no full dates" if roles else "no column holds dates"
        raise NoTableError(f"{found_only}. Name the columns that spell the day or month with --time.")
    if moments.monthly and (day := next((part for part in ("day", "day of year") if part in parts), None)):
        unit = "M8[M]" if day == "day" else "M8[Y]"
        starts, moments.days = moments.days, moments.days + parts[day] - 1
        # Forms with 31 rows to every month leave the days that do not exist empty.
        moments.found &= starts.view("M8[D]").astype(unit) == moments.days.view("M8[D]").astype(unit)
        moments.monthly = False
    if "clock" in roles:
        timed = add_clock(moments, grid[roles["clock"]])
        if 2 * timed.sum() > moments.found.sum():
            moments.found &= timed
    elif "hour" in parts:
        moments.seconds[:] = parts["hour"] * 3600 + parts.get("minute", 0) * 60
    elif "time of day" in parts:
        moments.seconds[:] = parts["time of day"] // 100 * 3600 + parts["time of day"] % 100 * 60
    return moments
