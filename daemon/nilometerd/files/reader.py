"""From a file to a table of readings."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.errors import DataError
from nilometer.screening import is_sentinel
from nilometerd.files.cells import pattern_of
from nilometerd.files.dates import DAY_S, Timestamps
from nilometerd.files.numbers import marks_shown, read_numbers
from nilometerd.files.raw_table import RawTable
from nilometerd.files.selection import require_one_series, rows_where, value_column
from nilometerd.files.sheets import sheets_of
from nilometerd.files.sniffing import CellType, NoTableError, Outline, sniff
from nilometerd.files.table import DecimalMark, Layout, Resolution, Table
from nilometerd.files.time_columns import find_time_columns
from nilometerd.files.timestamps import read_timestamps
from nilometerd.files.validation import drop_bad, mend_order, require_aligned, text_notes, untimed_notes
from nilometerd.files.wide import WideFormat, find_wide_format, wide_timestamps

_ZONE = re.compile(r"(?i)(?<![a-z])(?:UTC|GMT)(?![a-z/]) ?(?:([-+])(\d\d?)(?::?(\d\d))?)?")


@dataclass(frozen=True, slots=True)
class _Cells:
    """Readings in file order. `per_line` of them stand on each line, and `others` are the unused columns."""

    times: Timestamps
    values: FloatArray
    covariates: list[FloatArray]
    column: str
    per_line: int
    others: list[int]
    notes: list[str]


def read_table(path: Path, layout: Layout) -> Table:
    """Read a CSV, TSV or spreadsheet file. Whatever could be read in two ways raises a DataError."""
    tables: dict[str, Table] = {}
    errors: dict[str, DataError] = {}
    try:
        for sheet, data in sheets_of(path, layout.sheet):
            try:
                tables[sheet] = _read_sheet(data, layout)
            except DataError as error:
                errors[sheet] = error
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None
    except OSError as error:
        raise DataError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None
    filled = [*tables, *(sheet for sheet, error in errors.items() if not isinstance(error, NoTableError))]
    if len(filled) > 1:
        names = ", ".join(map(repr, filled))
        raise DataError(f"{path.name}: several sheets hold readings: {names}. Say which one with --sheet.")
    if tables:
        return tables[filled[0]]
    sheet = next(iter(filled or errors), "")
    place = f"{path.name}, sheet {sheet!r}" if sheet else path.name
    raise DataError(f"{place}: {errors.get(sheet, 'it has no visible sheet. Name one with --sheet.')}")


def _read_sheet(data: bytes, layout: Layout) -> Table:
    outline = sniff(data)
    raw = RawTable(data, outline.separator, outline.first_line, outline.names)
    wide = None if layout.time else find_wide_format(outline)
    cells = _read_wide(outline, raw, wide, layout) if wide else _read_long(outline, raw, layout)
    return _in_time_order(_table(cells), cells, raw)


def _numbers(outline: Outline, raw: RawTable, indices: list[int], layout: Layout) -> list[FloatArray]:
    numeric = (
        cells for index, cells in enumerate(outline.sample) if outline.column_type(index) == CellType.NUMBER
    )
    beside = marks_shown({pattern_of(cell) for cells in numeric for cell in cells})
    # Semicolons and dotted dates are the habits of those whose 1.234 is more than a thousand.
    dotted = any(re.match(r"\d\d?\.\d\d?\.\d\d", cells[0]) for cells in outline.sample)
    continental = outline.separator == ";" or (dotted and outline.separator != ",")
    usual: DecimalMark | None = None if continental else "point"
    return [read_numbers(raw[index], layout.decimal, usual, beside) for index in indices]


def _chosen_rows(outline: Outline, raw: RawTable, layout: Layout, timed: BoolArray) -> BoolArray:
    if not timed.any():
        raise NoTableError("no line holds a date. Name the columns that spell the time with --time.")
    for name, text in layout.where:
        timed = rows_where(raw[outline.find(name, "--where")], text, timed)
    return timed


def _read_long(outline: Outline, raw: RawTable, layout: Layout) -> _Cells:
    """A table with one reading a line."""
    covariates = [outline.find(name, "--covariates") for name in layout.covariates]
    if layout.value is not None:
        value = [outline.find(layout.value, "--value")]
    else:
        called = [index for index, name in enumerate(outline.names) if name.strip("_").lower() == "value"]
        value = called if len(called) == 1 else []
    free = [index for index in range(len(outline.sample)) if index not in (*value, *covariates)]
    named = [outline.find(name, "--time") for name in layout.time]
    roles = find_time_columns(outline, named or free, named=bool(named))
    free = [index for index in free if index not in roles.values()]
    beyond = [outline.headed] if outline.separator == "," and outline.headed else []
    raw.load([*roles.values(), *(value or free[:3]), *covariates, *beyond])

    times = read_timestamps(raw, roles, layout.date_order)
    _apply_heading_zone(times, [cell for index in roles.values() for cell in outline.headings[index]])
    timed, times.found = times.found, _chosen_rows(outline, raw, layout, times.found)
    if not value:
        require_aligned(outline, raw, free or list(roles.values()), timed)
        keys = [outline.find(name, "--where") for name, _ in layout.where]
        value = [value_column(outline, raw, [index for index in free if index not in keys], times.found)]
    require_aligned(outline, raw, [*value, *covariates], timed)
    values, *extra = _numbers(outline, raw, [*value, *covariates], layout)
    notes = untimed_notes([raw[index] for index in roles.values()], timed, ~np.isnan(values))
    for index, numbers in zip([*value, *covariates], [values, *extra], strict=True):
        notes += text_notes(raw[index], numbers, times.found)
    notes += drop_bad(outline, raw, value[0], values, times.found) + mend_order(times, raw.first_line)
    others = [index for index in free if index not in value]
    if not named and "date" in roles and any(outline.column_type(index) == CellType.DATE for index in others):
        notes.append(f"Times are taken from column {outline.names[roles['date']]!r}; --time names another.")
    return _Cells(times, values, extra, outline.names[value[0]], 1, others, notes)


def _read_wide(outline: Outline, raw: RawTable, wide: WideFormat, layout: Layout) -> _Cells:
    """A table with a column for each month, day, year or hour."""
    if layout.covariates or (layout.value or "value") != "value":
        raise DataError(
            f"its columns are parts of one series ({outline.names[min(wide.columns)]!r} and so on). "
            "Leave out --value and --covariates."
        )
    columns = list(wide.columns)
    raw.load([*wide.roles.values(), *columns])
    times = wide_timestamps(raw, wide, layout.date_order)
    timed = np.count_nonzero(times.found.reshape(-1, len(columns)), axis=1) > 0
    chosen = _chosen_rows(outline, raw, layout, timed)
    times.found &= chosen.repeat(len(columns))
    require_aligned(outline, raw, columns, timed)
    numbers = _numbers(outline, raw, columns, layout)
    values = np.column_stack(numbers)
    valued = np.isfinite(values).sum(axis=1) > 0
    notes = untimed_notes([raw[index] for index in wide.roles.values()], timed, valued)
    for index, part in zip(columns, numbers, strict=True):
        notes += text_notes(raw[index], part, chosen)
    others = [i for i in range(len(outline.sample)) if i not in (*columns, *wide.roles.values())]
    name = f"{outline.names[columns[0]]} to {outline.names[columns[-1]]}"
    cells = _Cells(times, values.ravel(), [], name, len(columns), others, notes[:3])
    # The form's empty cells before the first reading and after the last are not gaps in the record.
    if len(filled := times.days[times.found & ~np.isnan(cells.values)]):
        times.found &= (times.days >= filled.min()) & (times.days <= filled.max())
    return cells


def _apply_heading_zone(times: Timestamps, headings: list[str]) -> None:
    """Take the offset from a heading such as `Time (UTC)` or `Date, GMT-05:00`."""
    zone = _ZONE.search(" ".join(headings))
    if zone and times.offsets_s is None:
        offset_s = (int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60) * (-1 if zone[1] == "-" else 1)
        times.offsets_s = np.full(len(times.days), offset_s, np.int32)


def _table(cells: _Cells) -> Table:
    """The readings that have a time, still in file order."""
    times = cells.times
    keep: slice | IntArray = slice(None) if times.found.all() else np.flatnonzero(times.found)
    numbers = [part[keep] for part in (cells.values, *cells.covariates)]
    for part in numbers:
        part[is_sentinel(part)] = np.nan
    if np.isnan(numbers[0]).all():
        raise NoTableError(
            f"column {cells.column!r} holds no readings. Export it again, or choose another with --value."
        )
    times_s, seconds = times.days[keep] * DAY_S, times.seconds[keep]
    covariates = np.column_stack(numbers[1:]) if cells.covariates else np.empty((len(times_s), 0))
    resolution: Resolution = "month" if times.monthly else "day"
    table = Table(times_s, False, numbers[0], covariates, cells.column, resolution, notes=tuple(cells.notes))
    # 24:00 closes the day that it is written beside.
    closing = seconds == DAY_S
    if not seconds.any() or closing.all():
        return table
    times_s += seconds
    table = replace(table, resolution="time", stamped_at_end=bool(closing.any()))
    if times.offsets_s is None:
        return table
    offsets_s = times.offsets_s[keep].astype(np.int64)
    return replace(table, times_s=times_s - offsets_s, zoned=True, offsets_s=offsets_s)


def _in_time_order(table: Table, cells: _Cells, raw: RawTable) -> Table:
    times_s = table.times_s
    if (times_s[1:] > times_s[:-1]).all():
        return table
    order = np.arange(len(times_s))
    if np.sign(np.diff(times_s)).sum() < 0:
        order = order[::-1]  # In a file with the newest first, so is the later of two equal times.
    order = order[np.argsort(times_s[order], kind="stable")]
    times_s, values = times_s[order], table.values[order]
    require_one_series(
        raw, cells.others, np.flatnonzero(cells.times.found)[order] // cells.per_line, times_s, values
    )
    offsets_s = None if table.offsets_s is None else table.offsets_s[order]
    return replace(
        table, times_s=times_s, values=values, covariates=table.covariates[order], offsets_s=offsets_s
    )
