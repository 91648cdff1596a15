"""Lines and cells that do not fit the table. Harmless ones are noted; those that may hide a reading stop it."""

import re

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.errors import DataError
from nilometerd.files.cells import Column, shape_of
from nilometerd.files.grid import SPACES, Grid
from nilometerd.files.outline import Kind, Outline
from nilometerd.files.stamps import stamp_of
from nilometerd.files.words import TOTALS, fold

_SECTION = re.compile(r"\d{4}(-\d{4})?|\D*|(#|//).*")


def _names_month(text: str) -> bool:
    """Whether a line is labelled like `Jan 2024`, as a subtotal among days is."""
    stamp = stamp_of(shape_of(text))
    return stamp is not None and stamp.order == "y"


def _rows_matching(column: Column, pattern: bytes) -> BoolArray:
    rows = np.zeros(column.size, np.bool_)
    for group in column.groups:
        if re.search(pattern, group.shape):
            rows[group.rows] = True
    return rows


def require_aligned(outline: Outline, grid: Grid, used: list[int], timed: BoolArray) -> None:
    """Refuse rows whose cells have slipped out of their columns."""
    if outline.separator == SPACES:
        numeric = [index for index in range(len(outline.sample)) if outline.kind(index) == Kind.NUMBER]
        first, last = min(used), max(numeric, default=0)
        if last > first:
            short = timed & _rows_matching(grid[first], rb".") & ~_rows_matching(grid[last], rb".")
            if short[: np.flatnonzero(timed)[-1]].any():
                raise DataError(
                    f"line {grid.first_line + short.argmax()} has too few cells, and blanks do not show which is "
                    "missing. Write NA in the empty cells, or save the file with commas or tabs."
                )
    elif outline.separator == "," and outline.headed:
        beyond = grid[outline.headed]
        # A comma in a number leaves digits over. One in a text before it pushes a whole number out.
        after_text = any(outline.kind(index) == Kind.TEXT for index in range(max(used)))
        long = timed & _rows_matching(beyond, rb'^\s*[-0.,"]*0[\s"]*$' if after_text else rb"^[0.]+\s*$")
        if long.any():
            row = int(long.argmax())
            raise DataError(
                f"line {grid.first_line + row} has more cells than there are headings ({beyond.text(row)!r} is "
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
