"""Lines and cells that do not fit the table. Harmless ones are noted; those that may hide a reading stop it."""

import re

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column, pattern_of
from nilometerd.files.date_formats import date_format
from nilometerd.files.dates import Timestamps, day_numbers, is_sorted
from nilometerd.files.raw_table import SPACES, RawTable
from nilometerd.files.sniffing import CellType, Outline
from nilometerd.files.vocabulary import QUALITY, TOTALS, fold, words_of

_SECTION = re.compile(r"\d{4}(-\d{4})?|\D*|(#|//).*")
_BAD = rb'(?i)^[\s"]*(bad|invalid|schlecht|mauvais)'
_YEARS_OUT_DAYS = 400


def _names_month(text: str) -> bool:
    """Whether a line is labelled like `Jan 2024`, as a subtotal among days is."""
    stamp = date_format(pattern_of(text))
    return stamp is not None and stamp.order == "y"


def _rows_matching(column: Column, pattern: bytes) -> BoolArray:
    rows = np.zeros(column.size, np.bool_)
    for block in column.blocks:
        if re.search(pattern, block.pattern):
            rows[block.rows] = True
    return rows


def require_aligned(outline: Outline, raw: RawTable, used: list[int], timed: BoolArray) -> None:
    """Refuse rows whose cells have slipped out of their columns."""
    if outline.separator == SPACES:
        numeric = [
            index for index in range(len(outline.sample)) if outline.column_type(index) == CellType.NUMBER
        ]
        first, last = min(used), max(numeric, default=0)
        if last > first:
            short = timed & _rows_matching(raw[first], rb".") & ~_rows_matching(raw[last], rb".")
            if short[: np.flatnonzero(timed)[-1]].any():
                raise DataError(
                    f"line {raw.first_line + short.argmax()} has too few cells, and blanks do not show which is "
                    "missing. Write NA in the empty cells, or save the file with commas or tabs."
                )
    elif outline.separator == "," and outline.headed:
        beyond = raw[outline.headed]
        # A comma in a number leaves digits over. One in a text before it pushes a whole number out.
        after_text = any(outline.column_type(index) == CellType.TEXT for index in range(max(used)))
        long = timed & _rows_matching(beyond, rb'^\s*[-0.,"]*0[\s"]*$' if after_text else rb"^[0.]+\s*$")
        if long.any():
            row = int(long.argmax())
            raise DataError(
                f"line {raw.first_line + row} has more cells than there are headings ({beyond.text(row)!r} is "
                "left over), as when a comma stands inside a number. Put such cells in quotes, separate the "
                "cells with semicolons, or give every column a heading."
            )


def untimed_notes(columns: list[Column], timed: BoolArray, valued: BoolArray) -> list[str]:
    """Account for the lines that have a number but no time: totals are left out, mistyped dates refused."""
    stray = valued & ~timed
    if not stray.any():
        return []
    last = len(timed) - 1 - int(timed[::-1].argmax())
    labelled = [column.labels(stray) for column in columns]
    for row in np.flatnonzero(stray):
        text = fold(" ".join(texts[codes[row]] for codes, texts in labelled)).strip()
        is_total = TOTALS.search(text) or _SECTION.fullmatch(text)
        is_footer = row > last and re.search(r"[^\W\d]{3}", text)
        if not is_total and not is_footer and not _names_month(text):
            raise DataError(
                f"line {columns[0].first_line + row} has {text!r} for its time, which cannot be read. "
                "Correct or remove that line."
            )
    first = columns[0].first_line + int(stray.argmax())
    return [f"Lines with a number but no date are left out: {stray.sum():,}, the first being line {first}."]


def text_notes(column: Column, values: FloatArray, rows: BoolArray) -> list[str]:
    """Account for the cells that hold something other than a number."""
    gaps = np.isnan(values) & rows
    if not gaps.any():
        return []
    garbled = gaps & _rows_matching(column, rb"0")
    if 5 * garbled.sum() > max(rows.sum() - gaps.sum(), 10):
        raise DataError(
            f"{column.cite(int(garbled.argmax()))}, and {garbled.sum() - 1:,} more cells are not plain numbers "
            "either. Save the column as numbers in one unit, or choose another with --value."
        )
    texts = gaps & _rows_matching(column, rb"[^\s\"]")
    if not texts.any():
        return []
    example = column.cite(int((garbled if garbled.any() else texts).argmax()))
    return [f"Cells that hold no number count as gaps: {texts.sum():,}; {example}."]


def drop_bad(outline: Outline, raw: RawTable, value: int, values: FloatArray, rows: BoolArray) -> list[str]:
    """Blank the values that a historian marks bad, for which it writes zero or the last good one."""
    marks = [index for index, name in enumerate(outline.names) if QUALITY.intersection(words_of(name))]
    marks = [index for index in marks if index != value and (len(marks) == 1 or index == value + 1)]
    if not marks:
        return []
    bad = rows & ~np.isnan(values) & _rows_matching(raw[marks[0]], _BAD)
    if not bad.any():
        return []
    values[bad] = np.nan
    return [f"Values marked bad count as gaps: {bad.sum():,}; {raw[marks[0]].cite(int(bad.argmax()))}."]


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
    for at in (int(days.argmin()), int(days.argmax())):
        others = np.delete(days, at)
        if 0 < at < len(others) and is_sorted(others) and np.abs(others - days[at]).min() > _YEARS_OUT_DAYS:
            raise DataError(
                f"line {first_line + rows[at]} is dated {days[at].astype('M8[D]')}, far from all the others and "
                "out of their order. Correct or remove that line."
            )
    return []
