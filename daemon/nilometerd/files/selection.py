"""Which column holds the readings, and which rows belong to the series."""

import shlex

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.errors import DataError
from nilometer.screening import is_sentinel
from nilometerd.files.cells import Column
from nilometerd.files.numbers import number_formats, rough_numbers
from nilometerd.files.raw_table import RawTable
from nilometerd.files.sniffing import CellType, NoTableError, Outline
from nilometerd.files.vocabulary import CODES, PARTS, VALUE, fold

_MOST_COMPARED = 40
_CALENDAR = frozenset({"week", "weekday", "quarter"}).union(*PARTS.values())


def _holds_numbers(column: Column) -> bool:
    """Whether numbers outweigh other text with digits in it. Words alone, such as `Ice`, are gaps."""
    numeric = sum(len(block.cells) for block in column.blocks if number_formats(block.pattern))
    other = sum(len(g.cells) for g in column.blocks if b"0" in g.pattern and not number_formats(g.pattern))
    return numeric > other


def _is_label(words: list[str], numbers: FloatArray) -> bool:
    """Whether a column of numbers only identifies, counts or grades the rows.

    A heading alone never says so: an `index` may be a meter's, and `Station 2` a flow.
    """
    if len(numbers) > 10 and np.ptp(numbers) == 0 and numbers[0] != 0:
        return True
    if (numbers % 1).any():
        return False
    counts = len(numbers) > 2 and abs(np.diff(numbers).sum()) == len(numbers) - 1 == np.ptp(numbers)
    few = len(np.unique(numbers)) <= max(len(numbers) // 10, 3)
    if not words or (words[-1].isdigit() and len(words) > 1):
        return bool(counts and not words)
    coded = words[0] in CODES or words[-1] in CODES
    return bool((coded and (counts or few)) or (len(words) == 1 and words[0] in _CALENDAR))


def value_column(outline: Outline, raw: RawTable, free: list[int], rows: BoolArray) -> int:
    """The one column among `free` that can hold the readings."""
    free = [index for index in free if outline.column_type(index) not in (CellType.DATE, CellType.TIME)]
    if len(free) > 1:
        free = sorted(
            sorted(free, key=lambda index: outline.column_type(index) != CellType.NUMBER)[:_MOST_COMPARED]
        )
        raw.load(free)
        columns = {index: rough_numbers(raw[index])[rows] for index in free if _holds_numbers(raw[index])}
        numbers = {
            index: values[~np.isnan(values) & ~is_sentinel(values)] for index, values in columns.items()
        }
        free = [index for index, values in numbers.items() if len(values)]
        called = [index for index in free if len(words := outline.words(index)) == 1 and words[0] in VALUE]
        free = (
            called or [index for index in free if not _is_label(outline.words(index), numbers[index])] or free
        )
    if not free:
        raise NoTableError(
            "it has dates, but no column of numbers beside them. Export it again with the readings."
        )
    if len(free) > 1:
        names = [outline.names[index] for index in free]
        example = names[0] if names.count(names[0]) == 1 else str(free[0] + 1)
        raise DataError(
            f"several columns hold numbers: {', '.join(map(repr, names))}. "
            f"Say which one to use, as in --value {shlex.quote(example)}."
        )
    return free[0]


def rows_where(column: Column, wanted: str, among: BoolArray) -> BoolArray:
    """The rows among some whose cell is `wanted`: exactly, else whatever its case and leading zeros."""
    codes, texts = column.labels()
    matching = [code for code, text in enumerate(texts) if text == wanted] or [
        code for code, text in enumerate(texts) if fold(text).lstrip("0") == fold(wanted).lstrip("0")
    ]
    rows: BoolArray = among & np.isin(codes, matching)
    if not rows.any():
        known = ", ".join(repr(texts[code]) for code in np.unique(codes[among])[:20])
        raise DataError(f"no line has {wanted!r} in column {column.name!r}. Give --where one of {known}.")
    return rows


def _clashes(times_s: IntArray, values: FloatArray) -> BoolArray:
    """Which readings, in time order, have the time of the one before but another value."""
    clashes: BoolArray = (times_s[1:] == times_s[:-1]) & (np.abs(np.diff(values)) > 0)
    return clashes


def require_one_series(
    raw: RawTable, others: list[int], rows: IntArray, times_s: IntArray, values: FloatArray
) -> None:
    """Refuse readings, in time order, of which many share their time. A few are corrections or clock changes."""
    if not (times_s[1:] == times_s[:-1]).any():
        return
    clashes = _clashes(times_s, values)
    count = int(clashes.sum())
    # An hour that the clocks repeat is a small share of any record that spans a few days.
    if count < 3 or len(np.unique(times_s[1:][clashes] // 7200)) < 3:
        return
    raw.load(others)
    keys = []
    for index in others:
        codes, texts = raw[index].labels()
        distinct = np.unique(codes[rows])
        told_apart = np.mean((np.diff(codes[rows]) != 0)[clashes])
        if told_apart > 0.9 and 2 * len(distinct) <= len(rows):
            keys.append((len(distinct), index, [texts[code] for code in distinct]))
    at = int(clashes.argmax())
    lines = " and ".join(str(raw.first_line + row) for row in sorted(rows[at : at + 2]))
    if keys and 200 * count > len(rows):
        _, index, texts = min(keys)
        name = raw[index].name
        raise DataError(
            f"it holds several series: lines {lines} have the same time, and column {name!r} has "
            f"{', '.join(map(repr, sorted(texts)[:12]))}. Pick one, as in "
            f"--where {shlex.quote(f'{name}={min(texts)}')}, or add the column to --time if it tells the time."
        )
    if 4 * count > len(rows):
        raise DataError(
            f"lines {lines} have the same time but different values, as do {count - 1:,} more. Keep one "
            "series in the file, or name all the columns that spell the time with --time."
        )
