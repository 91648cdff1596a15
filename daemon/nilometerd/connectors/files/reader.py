"""From a file to a table of readings."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.errors import DataError
from nilometer.periods import DAY_S
from nilometer.screening import is_sentinel
from nilometerd.connectors.files import clocks, dates, gaps, selection, validation
from nilometerd.connectors.files.cells import Column
from nilometerd.connectors.files.dates import Timestamps
from nilometerd.connectors.files.intervals import IntervalFormat, find_intervals, read_intervals
from nilometerd.connectors.files.limits import BYTES_PER_READING, REMEDY, require_memory
from nilometerd.connectors.files.numbers import number_notes, read_numbers, unit_of
from nilometerd.connectors.files.raw_table import CellType, NoTableError, RawTable
from nilometerd.connectors.files.sections import SECTION
from nilometerd.connectors.files.sheets import sheets_of
from nilometerd.connectors.files.sniffing import sniff
from nilometerd.connectors.files.table import DecimalMark, Layout, Resolution, Table
from nilometerd.connectors.files.time_columns import find_time_columns
from nilometerd.connectors.files.timestamps import read_timestamps
from nilometerd.connectors.files.wide import WideFormat, find_wide_format, wide_timestamps


class _Readings(NamedTuple):
    """A table's readings in file order. `numbers` holds the values and then the covariates.

    `rows` gives the row that each stands on, `records` all rows that have a time, and `others` the unused columns.
    """

    times: Timestamps
    numbers: FloatArray
    rows: IntArray
    records: BoolArray
    name: str
    others: list[int]
    notes: list[str]
    stamped_at_end: bool = False
    unit: str = ""


_Found = tuple[str, RawTable | DataError]
_kept: ContextVar[dict[object, list[_Found]] | None] = ContextVar("kept", default=None)
_worked_out: ContextVar[dict[Hashable, Any] | None] = ContextVar("worked out", default=None)
T = TypeVar("T")


@contextmanager
def parsing_once() -> Iterator[None]:
    """Keep each file's cells, times and numbers meanwhile, for one who reads many series from it."""
    cells, worked_out = _kept.set({}), _worked_out.set({})
    try:
        yield
    finally:
        _kept.reset(cells)
        _worked_out.reset(worked_out)


def _once(key: Hashable, work: Callable[[], T]) -> T:
    """What all of a file's series have in common. Each gets a copy that it may change."""
    if (found := _worked_out.get()) is None:
        return work()
    if key not in found:
        found[key] = work()
    return cast(T, deepcopy(found[key]))


def _sniffed(path: Path, layout: Layout) -> Iterator[_Found]:
    for sheet, splits in sheets_of(path, layout):
        try:
            yield sheet, sniff(splits)
        except DataError as error:
            yield sheet, error


def _raw_tables(path: Path, layout: Layout) -> Iterable[_Found]:
    if (kept := _kept.get()) is None:
        return _sniffed(path, layout)
    if (key := (path, layout.sheet, layout.encoding)) not in kept:
        kept[key] = list(_sniffed(path, layout))
    elif layout.value is not None:
        # One pass for all the zones' columns. If they are too many at once, each is read in its turn.
        for _, raw in kept[key]:
            if isinstance(raw, RawTable):
                with suppress(DataError):
                    raw.load(raw.of_type(CellType.NUMBER))
    return kept[key]


def read_table(path: Path, layout: Layout) -> Table:
    """Read a CSV, TSV or spreadsheet file. Whatever could be read in two ways raises a DataError."""
    tables: dict[str, Table] = {}
    errors: dict[str, DataError] = {}
    try:
        for sheet, raw in _raw_tables(path, layout):
            if isinstance(raw, DataError):
                errors[sheet] = raw
                continue
            try:
                tables[sheet] = _table(raw, _read(raw, layout), layout)
            except DataError as error:
                errors[sheet] = error
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None
    except MemoryError:
        raise DataError(f"{path.name}: there is not enough memory to read it. {REMEDY}") from None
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
    if isinstance(several := errors.get(sheet), selection.SeveralSeriesError):
        raise selection.SeveralSeriesError(f"{place}: {cause}", several.key, several.labels)
    raise DataError(f"{place}: {cause}")


def _read(raw: RawTable, layout: Layout) -> _Readings:
    if not layout.time:
        if wide := _once((raw, WideFormat), lambda: find_wide_format(raw)):
            return _read_wide(raw, wide, layout)
        # With nothing else to show that the columns are intervals, --value says that they are not.
        if (intervals := find_intervals(raw)) and (intervals.flagged or layout.value is None):
            return _read_intervals(raw, intervals, layout)
    return _read_long(raw, layout)


def _numbers(raw: RawTable, columns: list[Column], layout: Layout) -> FloatArray:
    """The (rows, columns) numbers in some columns."""
    # Semicolons and dotted dates are the habits of those whose 1.234 is more than a thousand.
    dotted = any(re.match(r"\d\d?\.\d\d?\.\d\d", str(cells[0])) for cells in raw.sample)
    continental = raw.sheet.separator == ";" or (dotted and raw.sheet.separator != ",")
    usual: DecimalMark | None = None if continental else "point"
    read = partial(read_numbers, mark=layout.decimal, usual=usual, beside=raw.marks)
    return np.column_stack([_once((column, layout.decimal), partial(read, column)) for column in columns])


def _named_time_columns(raw: RawTable, names: tuple[str, ...]) -> list[int]:
    """A heading such as `Date Time, GMT+01:00` arrives cut at its comma."""
    whole = ", ".join(names)
    return [raw.find(name, "--time") for name in ([whole] if names and whole in raw.names else names)]


def _read_long(raw: RawTable, layout: Layout) -> _Readings:
    """A table with one reading a line."""
    covariates = [raw.find(name, "--covariates or --predictors") for name in layout.covariates]
    if layout.value is not None:
        value = [raw.find(layout.value, "--value")]
    else:
        called = [index for index, name in enumerate(raw.names) if name.strip("_").lower() == "value"]
        value = called if len(called) == 1 else []
    named = _named_time_columns(raw, layout.time)
    when = find_time_columns(raw, named or raw.others(value + covariates), named=bool(named))
    free = raw.others([*value, *covariates, *when.values()])
    keys = [raw.find(name, "--where") for name, _ in layout.where if not selection.is_section(raw, name)]
    candidates = value or selection.value_candidates(raw, [index for index in free if index not in keys])
    # Each pass splits every line again, so all that may be needed is read in one.
    flags = gaps.flag_columns(raw, candidates)
    checked = [
        *flags.values(),
        *gaps.label_columns(raw),
        *([raw.headed] if raw.sheet.separator == "," else []),
    ]
    raw.load([*when.values(), *candidates, *covariates, *keys, *checked])

    times = _once(
        (raw, *when.items(), layout.date_order), partial(read_timestamps, raw, when, layout.date_order)
    )
    twin = None if named else clocks.local_twin(raw, when, times, free, layout.date_order)
    when, times = twin or (when, times)
    clocks.apply_declared_zone(raw, when, times)
    timed, times.found = times.found, selection.chosen_rows(raw, layout.where, times.found)
    if not value:
        validation.require_aligned(raw, free or list(when.values()), timed)
        value = [selection.value_column(raw, candidates, times.found, sorted({*free} - {*candidates, *keys}))]
    validation.require_aligned(raw, value + covariates, timed)
    numbers = _numbers(raw, [raw[index] for index in value + covariates], layout)
    notes = validation.untimed_notes([raw[i] for i in when.values()], timed, ~np.isnan(numbers[:, 0]))
    for index, values in zip(value + covariates, numbers.T, strict=True):
        notes += validation.text_notes(raw[index], values, times.found) + number_notes(raw[index])
    markers = gaps.marker_rows(raw, times, numbers)
    if markers.any():
        times.found &= ~markers
        line = raw.first_line + markers.argmax()
        notes.append(
            f"Lines that mark an event are left out: {markers.sum():,}, the first being line {line}."
        )
    if value[0] in flags and times.found.any():
        notes += gaps.drop_flagged(raw[flags[value[0]]], raw.declared, numbers[:, 0], times.found)
    notes += validation.mend_order(times, raw.first_line)
    others = [index for index in free if index not in (*value, *when.values())]
    if twin or (not named and "date" in when and any(raw.types[index] == CellType.DATE for index in others)):
        notes.append(f"Times are taken from column {raw.names[next(iter(when.values()))]!r}.")
    at_end = clocks.closes_windows(raw, when, times) or clocks.stamps_end(raw, when)
    name, unit = raw.names[value[0]], unit_of(raw[value[0]])
    return _Readings(times, numbers, np.arange(len(timed)), timed, name, others, notes, at_end, unit)


def _require_whole_rows(layout: Layout, first: str) -> None:
    if layout.covariates or (layout.value or "value") != "value":
        raise DataError(
            f"its columns are parts of one series ({first!r} and so on). "
            "Leave out --value, --covariates and --predictors."
        )


def _read_wide(raw: RawTable, wide: WideFormat, layout: Layout) -> _Readings:
    """A table with a column for each date, month, day, year or time of day."""
    across, down, flags = list(wide.across), list(wide.down.values()), wide.flag_columns()
    _require_whole_rows(layout, raw.names[across[0]])
    raw.load([*down, *across, *flags.values()])
    require_memory(raw.sheet.lines * len(across) * BYTES_PER_READING)
    times = wide_timestamps(raw, wide, layout.date_order)
    timed = np.count_nonzero(times.found.reshape(-1, len(across)), axis=1) > 0
    chosen = selection.chosen_rows(raw, layout.where, timed)
    times.found &= chosen.repeat(len(across))
    validation.require_aligned(raw, across, timed)
    numbers = _numbers(raw, [raw[index] for index in across], layout)
    notes = validation.untimed_notes([raw[i] for i in down], timed, np.isfinite(numbers).sum(axis=1) > 0)
    for index, values in zip(across, numbers.T, strict=True):
        notes += validation.text_notes(raw[index], values, chosen)
        if flags:
            notes += gaps.drop_flagged(raw[flags[index]], raw.declared, values, chosen)
    # The form's empty cells before the first reading and after the last are not gaps in the record.
    if len(filled := times.days[times.found & ~np.isnan(numbers.ravel())]):
        times.found &= (times.days >= filled.min()) & (times.days <= filled.max())
    name, rows = (
        f"{raw.names[across[0]]} to {raw.names[across[-1]]}",
        np.arange(len(timed)).repeat(len(across)),
    )
    others = raw.others([*across, *down, *flags.values()])
    return _Readings(times, numbers.reshape(-1, 1), rows, timed, name, others, notes[:3])


def _read_intervals(raw: RawTable, form: IntervalFormat, layout: Layout) -> _Readings:
    """A table with a day on each line, and no headings over its intervals."""
    _require_whole_rows(layout, raw.names[form.date + 1])
    intervals = read_intervals(raw, form)
    days, timed = dates.read_dates(intervals.dates, layout.date_order), intervals.counts > 0
    if (unread := timed & ~days.found).any():
        raise dates.impossible(intervals.dates, unread.argmax(), "date")
    rows = np.arange(len(timed)).repeat(intervals.counts)
    chosen = selection.chosen_rows(raw, layout.where, timed)[rows]
    numbers = _numbers(raw, [intervals.values], layout)
    notes = validation.text_notes(intervals.values, numbers[:, 0], chosen)
    numbers[intervals.null] = np.nan
    if count := np.count_nonzero(intervals.null & chosen):
        notes.append(f"Intervals flagged as having no data count as gaps: {count:,}.")
    minutes = " or ".join(str(DAY_S // 60 // n) for n in np.unique(intervals.counts[rows[chosen]]))
    times = Timestamps(chosen, days.days[rows], intervals.seconds())
    return _Readings(
        times, numbers, rows, timed, f"intervals of {minutes} minutes", list(range(form.date)), notes
    )


def _table(raw: RawTable, readings: _Readings, layout: Layout) -> Table:
    """Sort the readings that have a time."""
    times, numbers, name = readings.times, readings.numbers, readings.name
    rows = np.flatnonzero(times.found)
    notes = readings.notes + gaps.drop_codes(numbers, raw.declared)
    for values in numbers.T:
        values[is_sentinel(values)] = np.nan
    if not len(valued := rows[~np.isnan(numbers[rows, 0])]):
        raise NoTableError(
            f"column {name!r} holds no readings. Export it again, or choose another with --value."
        )
    validation.require_connected(times.days[valued], raw.first_line + readings.rows[valued])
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
        section = dict(layout.where).get(SECTION, "")
        selection.require_one_series(
            raw,
            readings.others,
            readings.rows[rows],
            times_s[rows],
            numbers[rows, 0],
            readings.records,
            section,
        )
    return Table(
        times_s[rows],
        zoned=offsets_s is not None,
        values=numbers[rows, 0],
        covariates=numbers[rows, 1:],
        column=name,
        resolution=resolution,
        offsets_s=None if offsets_s is None else offsets_s[rows],
        stamped_at_end=timed if closing.any() else readings.stamped_at_end and not times.monthly,
        notes=tuple(notes),
        unit=readings.unit,
    )
