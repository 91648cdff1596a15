"""From a file to a table of readings."""

import re
from pathlib import Path

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.errors import DataError
from nilometer.periods import DAY_S
from nilometer.screening import is_sentinel
from nilometerd.connectors.files import selection, validation
from nilometerd.connectors.files.cells import pattern_of
from nilometerd.connectors.files.dates import Timestamps
from nilometerd.connectors.files.numbers import marks_shown, read_numbers
from nilometerd.connectors.files.raw_table import CellType, NoTableError, RawTable
from nilometerd.connectors.files.sheets import sheets_of
from nilometerd.connectors.files.sniffing import sniff
from nilometerd.connectors.files.table import DecimalMark, Layout, Resolution, Table
from nilometerd.connectors.files.time_columns import TimeColumns, find_time_columns
from nilometerd.connectors.files.timestamps import read_timestamps
from nilometerd.connectors.files.wide import WideFormat, find_wide_format, wide_timestamps

_ZONE = re.compile(r"(?i)(?<![a-z])(?:UTC|GMT)(?![a-z/]) ?(?:([-+])(\d\d?)(?::?(\d\d))?)?")


def read_table(path: Path, layout: Layout) -> Table:
    """Read a CSV, TSV or spreadsheet file. Whatever could be read in two ways raises a DataError."""
    tables: dict[str, Table] = {}
    errors: dict[str, DataError] = {}
    try:
        for sheet, splits in sheets_of(path, layout):
            try:
                raw = sniff(splits)
                wide = None if layout.time else find_wide_format(raw)
                tables[sheet] = _read_wide(raw, wide, layout) if wide else _read_long(raw, layout)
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
    cause = str(errors.get(sheet, "it has no visible sheet. Name one with --sheet."))
    if not sheet and not cause.isascii():
        cause += " If letters look wrong, give --encoding, such as windows-1250."
    raise DataError(f"{place}: {cause}")


def _chosen_rows(raw: RawTable, layout: Layout, timed: BoolArray) -> BoolArray:
    if not timed.any():
        raise NoTableError("no line holds a date. Name the columns that spell the time with --time.")
    for name, text in layout.where:
        timed = selection.rows_where(raw[raw.find(name, "--where")], text, timed)
    return timed


def _numbers(raw: RawTable, columns: list[int], layout: Layout, timed: BoolArray) -> FloatArray:
    """The (rows, columns) numbers in some columns."""
    validation.require_aligned(raw, columns, timed)
    numeric = (cell for index in raw.of_type(CellType.NUMBER) for cell in raw.sample[index])
    beside = marks_shown({pattern_of(cell) for cell in numeric if isinstance(cell, str)})
    # Semicolons and dotted dates are the habits of those whose 1.234 is more than a thousand.
    dotted = any(re.match(r"\d\d?\.\d\d?\.\d\d", str(cells[0])) for cells in raw.sample)
    continental = raw.sheet.separator == ";" or (dotted and raw.sheet.separator != ",")
    usual: DecimalMark | None = None if continental else "point"
    return np.column_stack([read_numbers(raw[index], layout.decimal, usual, beside) for index in columns])


def _read_long(raw: RawTable, layout: Layout) -> Table:
    """A table with one reading a line."""
    covariates = [raw.find(name, "--covariates") for name in layout.covariates]
    if layout.value is not None:
        value = [raw.find(layout.value, "--value")]
    else:
        called = [index for index, name in enumerate(raw.names) if name.strip("_").lower() == "value"]
        value = called if len(called) == 1 else []
    named = [raw.find(name, "--time") for name in layout.time]
    when = find_time_columns(raw, named or raw.others(value + covariates), named=bool(named))
    free = raw.others([*value, *covariates, *when.values()])
    keys = [raw.find(name, "--where") for name, _ in layout.where]
    candidates = value or selection.value_candidates(raw, [index for index in free if index not in keys])
    # Each pass splits every line again, so all that may be needed is read in one.
    checked = validation.quality_columns(raw) + ([raw.headed] if raw.sheet.separator == "," else [])
    raw.load([*when.values(), *candidates, *covariates, *keys, *checked])

    times = read_timestamps(raw, when, layout.date_order)
    _apply_heading_zone(raw, when, times)
    timed, times.found = times.found, _chosen_rows(raw, layout, times.found)
    if not value:
        validation.require_aligned(raw, free or list(when.values()), timed)
        value = [selection.value_column(raw, candidates, times.found)]
    numbers = _numbers(raw, value + covariates, layout, timed)
    notes = validation.untimed_notes([raw[i] for i in when.values()], timed, ~np.isnan(numbers[:, 0]))
    for index, values in zip(value + covariates, numbers.T, strict=True):
        notes += validation.text_notes(raw[index], values, times.found)
    notes += validation.drop_bad(raw, value[0], numbers[:, 0], times.found)
    notes += validation.mend_order(times, raw.first_line)
    others = [index for index in free if index not in value]
    if not named and "date" in when and any(raw.types[index] == CellType.DATE for index in others):
        notes.append(f"Times are taken from column {raw.names[when['date']]!r}; --time names another.")
    return _table(raw, times, numbers, raw.names[value[0]], others, notes)


def _read_wide(raw: RawTable, wide: WideFormat, layout: Layout) -> Table:
    """A table with a column for each date, month, day, year or hour."""
    across, down = list(wide.across), list(wide.down.values())
    if layout.covariates or (layout.value or "value") != "value":
        raise DataError(
            f"its columns are parts of one series ({raw.names[across[0]]!r} and so on). "
            "Leave out --value and --covariates."
        )
    raw.load(down + across)
    times = wide_timestamps(raw, wide, layout.date_order)
    timed = np.count_nonzero(times.found.reshape(-1, len(across)), axis=1) > 0
    chosen = _chosen_rows(raw, layout, timed)
    times.found &= chosen.repeat(len(across))
    numbers = _numbers(raw, across, layout, timed)
    notes = validation.untimed_notes([raw[i] for i in down], timed, np.isfinite(numbers).sum(axis=1) > 0)
    for index, values in zip(across, numbers.T, strict=True):
        notes += validation.text_notes(raw[index], values, chosen)
    # The form's empty cells before the first reading and after the last are not gaps in the record.
    if len(filled := times.days[times.found & ~np.isnan(numbers.ravel())]):
        times.found &= (times.days >= filled.min()) & (times.days <= filled.max())
    name = f"{raw.names[across[0]]} to {raw.names[across[-1]]}"
    return _table(raw, times, numbers.reshape(-1, 1), name, raw.others(across + down), notes[:3], len(across))


def _apply_heading_zone(raw: RawTable, when: TimeColumns, times: Timestamps) -> None:
    """Take the offset from a heading such as `Time (UTC)` or `Date, GMT-05:00`."""
    zone = _ZONE.search(" ".join(str(cell) for index in when.values() for cell in raw.headings[index]))
    if zone and times.offsets_s is None:
        offset_s = (int(zone[2] or 0) * 3600 + int(zone[3] or 0) * 60) * (-1 if zone[1] == "-" else 1)
        times.offsets_s = np.full(len(times.days), offset_s)


def _table(
    raw: RawTable,
    times: Timestamps,
    numbers: FloatArray,
    name: str,
    others: list[int],
    notes: list[str],
    per_line: int = 1,
) -> Table:
    """Sort the readings that have a time. `numbers` holds the values and then the covariates, in file order.

    `per_line` readings stand on each line, and `others` are the unused columns.
    """
    rows = np.flatnonzero(times.found)
    for values in numbers.T:
        values[is_sentinel(values)] = np.nan
    if np.isnan(numbers[rows, 0]).all():
        raise NoTableError(
            f"column {name!r} holds no readings. Export it again, or choose another with --value."
        )
    # 24:00 closes the day that it is written beside.
    closing = times.seconds[rows] == DAY_S
    timed = bool(times.seconds[rows].any() and not closing.all())
    resolution: Resolution = "time" if timed else "month" if times.monthly else "day"
    offsets_s = times.offsets_s if timed else None
    times_s = times.days * DAY_S + (times.seconds if timed else 0) - (0 if offsets_s is None else offsets_s)
    if (np.diff(times_s[rows]) <= 0).any():
        if np.sign(np.diff(times_s[rows])).sum() < 0:
            rows = rows[::-1]  # In a file with the newest first, so is the later of two equal times.
        rows = rows[np.argsort(times_s[rows], kind="stable")]
        selection.require_one_series(raw, others, rows // per_line, times_s[rows], numbers[rows, 0])
    return Table(
        times_s[rows],
        zoned=offsets_s is not None,
        values=numbers[rows, 0],
        covariates=numbers[rows, 1:],
        column=name,
        resolution=resolution,
        offsets_s=None if offsets_s is None else offsets_s[rows],
        stamped_at_end=timed and bool(closing.any()),
        notes=tuple(notes),
    )
