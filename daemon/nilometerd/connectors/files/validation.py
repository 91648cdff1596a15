"""Lines and cells that do not fit the table. Harmless ones are noted; those that may hide a reading stop it."""

import re

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.errors import DataError
from nilometerd.connectors.files.cells import Column, pattern_of
from nilometerd.connectors.files.date_formats import date_format
from nilometerd.connectors.files.dates import Timestamps, day_numbers, is_sorted
from nilometerd.connectors.files.raw_table import CellType, RawTable
from nilometerd.connectors.files.sheets import BLANKS
from nilometerd.connectors.files.vocabulary import BAD, QUALITY, TOTALS, fold

_SECTION = re.compile(r"\d{4}(-\d{4})?|\D*|(#|//).*")
_MISTYPED_YEAR_DAYS = 400  # Over a year, with a margin.
_NUMBERS_PER_GARBLED = 5  # By judgement: with fewer, the odd cells are another unit or format, not slips.


def require_aligned(raw: RawTable, used: list[int], timed: BoolArray) -> None:
    """Refuse rows whose cells have slipped out of their columns."""
    if raw.sheet.separator == BLANKS and (last := max(raw.of_type(CellType.NUMBER), default=0)) > min(used):
        short = timed & raw[min(used)].filled() & ~raw[last].filled()
        if short[: np.flatnonzero(timed)[-1]].any():
            raise DataError(
                f"line {raw.first_line + short.argmax()} has too few cells, and blanks do not show which is "
                "missing. Write NA in the empty cells, or save the file with commas or tabs."
            )
    elif raw.sheet.separator == "," and raw.headed:
        # A comma in a number leaves digits over. One in a text before it pushes a whole number out.
        beyond, after_text = raw[raw.headed], CellType.TEXT in raw.types[: max(used)]
        if (long := timed & beyond.matching(r"^[-0.,]*0$" if after_text else r"^[0.]+$")).any():
            row = long.argmax()
            raise DataError(
                f"line {raw.first_line + row} has more cells than there are headings ({beyond.text(row)!r} is "
                "left over), as when a comma stands inside a number. Put such cells in quotes, separate the "
                "cells with semicolons, or give every column a heading."
            )


def untimed_notes(columns: list[Column], timed: BoolArray, valued: BoolArray) -> list[str]:
    """Account for the lines that have a number but no time: totals are left out, mistyped dates refused."""
    if not (untimed := valued & ~timed).any():
        return []
    last, labels = np.flatnonzero(timed)[-1], [column.texts(untimed) for column in columns]
    for row in np.flatnonzero(untimed):
        text = fold(" ".join(texts[row] for texts in labels))
        is_total = TOTALS.search(text) or _SECTION.fullmatch(text)
        is_monthly_subtotal = (form := date_format(pattern_of(text))) and form.order == "y"
        is_footer = row > last and re.search(r"[^\W\d]{3}", text)
        if not (is_total or is_monthly_subtotal or is_footer):
            raise DataError(
                f"line {columns[0].first_line + row} has {text!r} for its time, which cannot be read. "
                "Correct or remove that line."
            )
    first = columns[0].first_line + untimed.argmax()
    return [f"Lines with a number but no date are left out: {untimed.sum():,}, the first being line {first}."]


def text_notes(column: Column, values: FloatArray, rows: BoolArray) -> list[str]:
    """Account for the cells that hold something other than a number."""
    gaps = np.isnan(values) & rows
    if not (texts := gaps & column.filled()).any():
        return []
    garbled = gaps & column.matching("0", typed=True)
    example = column.cite((garbled if garbled.any() else texts).argmax())
    if _NUMBERS_PER_GARBLED * garbled.sum() > max(rows.sum() - gaps.sum(), 10):
        raise DataError(
            f"{example}, and {garbled.sum() - 1:,} more cells are not plain numbers either. "
            "Save the column as numbers in one unit, or choose another with --value."
        )
    return [f"Cells that hold no number count as gaps: {texts.sum():,}; {example}."]


def quality_columns(raw: RawTable) -> list[int]:
    return [index for index, words in enumerate(raw.words) if any(map(QUALITY.fullmatch, words))]


def drop_bad(raw: RawTable, value: int, values: FloatArray, rows: BoolArray) -> list[str]:
    """Blank the values that a historian marks bad, for which it writes zero or the last good one."""
    marks = quality_columns(raw)
    marks = [index for index in marks if index != value and (len(marks) == 1 or index == value + 1)]
    if not marks or not (bad := rows & ~np.isnan(values) & raw[marks[0]].matching(BAD)).any():
        return []
    values[bad] = np.nan
    return [f"Values marked bad count as gaps: {bad.sum():,}; {raw[marks[0]].cite(bad.argmax())}."]


def mend_order(times: Timestamps, first_line: int) -> list[str]:
    """Turn back dates whose day and month a spreadsheet swapped, and refuse a lone one that is years out."""
    rows = np.flatnonzero(times.found)
    days = times.days[rows]
    if len(days) < 5 or is_sorted(days):
        return []
    # A spreadsheet that expects the other order converts days up to the 12th, and leaves the rest as text.
    months = days.astype("M8[D]").astype("M8[M]")
    day = days - months.astype("M8[D]").view(np.int64) + 1
    year, month = np.divmod(months.view(np.int64), 12)
    swapped = np.where(day <= 12, day_numbers(year + 1970, day, month + 1)[0], days)
    if (day > 12).any() and len(np.unique(days[swapped != days])) >= 3 and is_sorted(swapped):
        times.days[rows] = swapped
        return [
            "Dates up to the 12th have day and month swapped, as a spreadsheet does. They were turned back."
        ]
    for at in (days.argmin(), days.argmax()):
        rest = np.delete(days, at)
        if 0 < at < len(rest) and is_sorted(rest) and np.abs(rest - days[at]).min() > _MISTYPED_YEAR_DAYS:
            raise DataError(
                f"line {first_line + rows[at]} is dated {days[at].astype('M8[D]')}, far from all the others and "
                "out of their order. Correct or remove that line."
            )
    return []
