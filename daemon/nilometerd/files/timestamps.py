"""The moment of each row, from the columns that spell it."""

import numpy as np

from nilometer.arrays import BoolArray, IntArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column
from nilometerd.files.dates import (
    Timestamps,
    add_clock,
    day_numbers,
    read_bare_dates,
    read_dates,
    with_century,
)
from nilometerd.files.numbers import rough_numbers
from nilometerd.files.raw_table import RawTable
from nilometerd.files.sniffing import NoTableError
from nilometerd.files.table import DateOrder
from nilometerd.files.time_columns import RANGES, TimeColumns
from nilometerd.files.vocabulary import month_of


def _fill_down(values: IntArray, present: BoolArray, column: Column) -> tuple[IntArray, BoolArray]:
    """Repeat a cell in the empty ones under it, as a spreadsheet's merged cells mean."""
    blank = np.zeros(column.size, np.bool_)
    for block in column.blocks:
        blank[block.rows] = not block.pattern.strip(b' "')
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


def read_parts(raw: RawTable, roles: TimeColumns) -> tuple[dict[str, IntArray], BoolArray]:
    """The columns that hold one part of a time each, and the rows that have them all."""
    wanted = [part for part in RANGES if part in roles]
    parts, found = {}, np.ones(raw[min(roles.values())].size, np.bool_)
    for part in wanted:
        parts[part], present = _part(raw[roles[part]], part)
        if part != wanted[-1] or "clock" in roles:
            parts[part], present = _fill_down(parts[part], present, raw[roles[part]])
        found &= present
    for part, whole in parts.items():
        low, high = RANGES[part]
        if (wrong := found & ((whole < low) | (whole > high))).any():
            cell = raw[roles[part]].cite(int(wrong.argmax()))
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


def read_timestamps(raw: RawTable, roles: TimeColumns, order: DateOrder | None) -> Timestamps:
    parts, found = read_parts(raw, roles) if roles else ({}, np.zeros(0, np.bool_))
    if "date" in roles or "number" in roles:
        column = raw[roles.get("date", roles.get("number", 0))]
        times = read_dates(column, order) if "date" in roles else read_bare_dates(column)
        if times is None:
            raise DataError(
                f"column {column.name!r} holds numbers that are no dates. Name the dates with --time."
            )
        if len(roles) > 1:
            times.days, times.found = _fill_down(times.days, times.found, column)
            times.found &= found
    elif "year" in parts and ("month" in parts or "day of year" in parts):
        month = 1 if "day" not in parts and "day of year" in parts else parts.get("month", 1)
        times = Timestamps.of(found, day_numbers(parts["year"], month, 1)[0], monthly=True)
        if "month" in parts and "day of year" not in parts:
            _require_calendar_years(raw[roles["year"]], parts["year"], parts["month"], found)
    else:
        found_only = f"it has {' and '.join(roles)} but no full dates" if roles else "no column holds dates"
        raise NoTableError(f"{found_only}. Name the columns that spell the day or month with --time.")
    if times.monthly and (day := next((part for part in ("day", "day of year") if part in parts), None)):
        unit = "M8[M]" if day == "day" else "M8[Y]"
        starts, times.days = times.days, times.days + parts[day] - 1
        # Forms with 31 rows to every month leave the days that do not exist empty.
        times.found &= starts.view("M8[D]").astype(unit) == times.days.view("M8[D]").astype(unit)
        times.monthly = False
    if "clock" in roles:
        timed = add_clock(times, raw[roles["clock"]])
        if 2 * timed.sum() > times.found.sum():
            times.found &= timed
    elif "hour" in parts:
        times.seconds[:] = parts["hour"] * 3600 + parts.get("minute", 0) * 60
    elif "time of day" in parts:
        times.seconds[:] = parts["time of day"] // 100 * 3600 + parts["time of day"] % 100 * 60
    return times
