"""Tables whose headings carry a part of the time: a column for each date, month, day, year or hour."""

import re
from dataclasses import dataclass

import numpy as np

from nilometer.arrays import BoolArray, IntArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column
from nilometerd.files.dates import FIRST_YEAR, LAST_YEAR, Timestamps, add_clock, day_numbers, read_dates
from nilometerd.files.numbers import rough_numbers
from nilometerd.files.raw_table import RawTable
from nilometerd.files.sniffing import MANY_DATES, CellType, Outline, cell_type
from nilometerd.files.table import DateOrder
from nilometerd.files.time_columns import TimeColumns, find_time_columns
from nilometerd.files.timestamps import read_parts, read_timestamps
from nilometerd.files.vocabulary import month_of


@dataclass(frozen=True, slots=True)
class WideFormat:
    """The columns that each stand for one date, month, day, year or second of the day, and the others' roles."""

    part: str
    columns: dict[int, int]
    roles: TimeColumns


def _numbered(names: list[str]) -> dict[int, int]:
    """The first longest run of headings such as 1, 2, 3 or Flow01, Flow02, with their numbers."""
    families: dict[tuple[str, str], dict[int, int]] = {}
    for index, name in enumerate(names):
        if match := re.fullmatch(r"(\D*)(\d{1,4})(\D*)", name):
            families.setdefault((match[1], match[3]), {})[index] = int(match[2])
    return max(families.values(), key=len, default={})


def _candidates(outline: Outline) -> list[tuple[str, dict[int, int]]]:
    names = [cells[0] if cells else "" for cells in outline.headings]
    found = []
    months = {
        index: month for index, name in enumerate(names) if (month := month_of(re.split(r"[ _(]", name)[0]))
    }
    if len(set(months.values())) == len(months) >= 6:
        found.append(("month", months))
    clocks = [index for index, name in enumerate(names) if cell_type(name) == CellType.TIME]
    if len(clocks) >= 12:
        column = Column.of((names[index] for index in clocks), "the headings")
        times = Timestamps.of(np.ones(len(clocks), np.bool_), np.zeros(len(clocks), np.int64))
        add_clock(times, column)
        seconds = times.seconds.tolist()
        found.append(("second", dict(zip(clocks, [*seconds[:-1], seconds[-1] or 86_400], strict=True))))
    numbered = _numbered(names)
    numbers = list(numbered.values())
    if numbers == list(range(1, 13)):
        found.append(("month", numbered))
    elif numbers == list(range(1, 32)):
        found.append(("day", numbered))
    elif numbers in (list(range(24)), list(range(1, 25))) and re.fullmatch(
        r"(?i)(h|he|hr|hour|hora|ora)?[ _]?\d+ ?h?", names[min(numbered)]
    ):
        found.append(("second", {index: hour * 3600 for index, hour in numbered.items()}))
    elif len(numbers) > 1 and all(FIRST_YEAR <= number <= LAST_YEAR for number in numbers):
        found.append(("year", numbered))
    elif not any(names) and len(names) in (13, 14) and outline.column_type(1) == CellType.NUMBER:
        years = outline.sample[0]
        if len(set(years)) == len(years) > 1 and re.fullmatch(r"\d{4}", years[0]):
            found.append(("month", {month: month for month in range(1, 13)}))
    return found


def find_wide_format(outline: Outline) -> WideFormat | None:
    """The wide of a table whose other columns give just the rest of the time."""
    dates = [index for index, name in enumerate(outline.names) if cell_type(name) == CellType.DATE]
    if len(dates) >= MANY_DATES:
        return WideFormat("date", dict.fromkeys(dates, 0), {})
    for part, columns in _candidates(outline):
        others = [index for index in range(len(outline.sample)) if index not in columns]
        roles = find_time_columns(outline, others, named=False)
        first = outline.sample[others[0]] if others else [""]
        if part == "month" and re.fullmatch(r"\d{4} ?[-/] ?(\d\d|\d{4})", first[0]):
            return WideFormat(part, columns, {"season": others[0]})
        if part == "year" and not roles and first[:12] == [str(month) for month in range(1, 13)]:
            roles = {"month": others[0]}
        dated = "date" in roles or "number" in roles
        if {
            "month": set(roles) in ({"year"}, {"year", "day"}),
            "year": set(roles) in ({"month"}, {"month", "day"}),
            "day": set(roles) == {"year", "month"} or (dated and len(roles) == 1),
            "second": dated or {"year", "month", "day"} <= set(roles),
        }[part]:
            return WideFormat(part, columns, roles)
    return None


def _wraps(months: list[int]) -> bool:
    """Whether months run through New Year, as those of a water year do."""
    return (
        months[0] > 1 and months == [(months[0] + i - 1) % 12 + 1 for i in range(len(months))] and 1 in months
    )


def _first_years(column: Column) -> tuple[dict[str, IntArray], BoolArray]:
    codes, texts = column.labels()
    years = np.array([int(text[:4]) if re.match(r"\d{4} ?[-/]", text) else 0 for text in texts])[codes]
    return {"year": years}, years > 0


def _sideways(columns: list[Column], order: DateOrder | None) -> Timestamps:
    """Each column is headed by its date, and each row that has a number is a series."""
    heads = read_dates(Column.of((column.name for column in columns), "the headings"), order)
    filled = np.isfinite([rough_numbers(column) for column in columns]).any(axis=0)
    rows = columns[0].size
    offsets_s = None if heads.offsets_s is None else np.tile(heads.offsets_s, rows)
    found = np.outer(filled, heads.found).ravel()
    return Timestamps(
        found, np.tile(heads.days, rows), np.tile(heads.seconds, rows), offsets_s, heads.monthly
    )


def wide_timestamps(raw: RawTable, wide: WideFormat, order: DateOrder | None) -> Timestamps:
    """The moment of every cell of the wide, row by row."""
    if wide.part == "date":
        return _sideways([raw[index] for index in wide.columns], order)
    across = np.array(list(wide.columns.values()))
    if wide.part in ("day", "second"):
        rows = read_timestamps(raw, wide.roles, order)
        found, days = rows.found[:, None], rows.days[:, None]
        if wide.part == "second":
            seconds = np.tile(across, len(days)).astype(np.int32)
            return Timestamps(found.repeat(len(across)), days.repeat(len(across)), seconds)
        months = days.view("M8[D]").astype("M8[M]").view(np.int64)
        days, exists = day_numbers(1970 + months // 12, months % 12 + 1, across)
        return Timestamps.of((found & exists).ravel(), days.ravel())
    labelled = "season" in wide.roles
    down, present = _first_years(raw[wide.roles["season"]]) if labelled else read_parts(raw, wide.roles)
    parts = {part: values[:, None] for part, values in down.items()} | {wide.part: across[None, :]}
    in_order = across if wide.part == "month" else down["month"][present]
    if _wraps(list(dict.fromkeys(in_order.tolist()))):
        if not labelled:
            raise DataError(
                "its months run through New Year, and a year such as 2024 can be the one in which they begin "
                "or end. Put the months in calendar order, or give each row its years, as in 2023/2024."
            )
        parts["year"] = parts["year"] + (parts["month"] < in_order[0])
    days, exists = day_numbers(parts["year"], parts["month"], parts.get("day", 1))
    return Timestamps.of((present[:, None] & exists).ravel(), days.ravel(), monthly="day" not in parts)
