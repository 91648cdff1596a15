"""A column of time stamps read into days and times of day."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.errors import DataError
from nilometerd.files.cells import Block, Column
from nilometerd.files.date_formats import DateFormat, TimeFormat, date_format
from nilometerd.files.numbers import number_formats, rough_numbers
from nilometerd.files.table import DateOrder

DAY_S = 86_400
FIRST_YEAR, LAST_YEAR = 1000, 2200

_MONTH_STARTS = (
    np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
)
_SERIAL_OF_1970 = 25_569
_LONGEST_STEP_DAYS = 100


@dataclass(slots=True)
class Timestamps:
    """For each row, a day number and the seconds since its midnight, where `found` is set.

    `offsets_s` exists if the stamps give their offset from UTC. With `monthly` they name no day.
    """

    found: BoolArray
    days: IntArray
    seconds: NDArray[np.int32]
    offsets_s: NDArray[np.int32] | None = None
    monthly: bool = False

    @classmethod
    def of(cls, found: BoolArray, days: IntArray, *, monthly: bool = False) -> "Timestamps":
        return cls(found, days, np.zeros(len(found), np.int32), monthly=monthly)


def day_numbers(year: IntArray, month: IntArray | int, day: IntArray | int) -> tuple[IntArray, BoolArray]:
    """Days since 1970, and which of the dates exist."""
    months = (year - FIRST_YEAR) * 12 + month - 1
    days = _MONTH_STARTS.take(months, mode="clip") + day - 1
    exists = (year >= FIRST_YEAR) & (days < _MONTH_STARTS.take(months + 1, mode="clip")) & (year <= LAST_YEAR)
    return days, exists & (month >= 1) & (month <= 12) & (day >= 1)


def is_sorted(numbers: IntArray) -> bool:
    steps = np.diff(numbers)
    return bool((steps >= 0).all() or (steps <= 0).all())


def with_century(years: IntArray) -> IntArray:
    """Two-digit years in file order, placed so that the newest is next year at the latest."""
    latest = date.today().year + 1
    running = np.unwrap(years, period=100).astype(np.int64)
    if is_sorted(running):
        placed: IntArray = running + (latest - running.max()) // 100 * 100
        return placed
    return latest - (latest - years) % 100


def _is_steady(days: IntArray) -> bool:
    """Whether dates follow one another as a record's do: in short steps that fill most of their span."""
    steps = np.abs(np.diff(days))
    steps = steps[steps > 0]
    if not len(steps):
        return True
    usual = np.median(steps)
    return bool(usual <= _LONGEST_STEP_DAYS and 2 * usual * len(steps) >= np.ptp(days))


def _pack(block: Block, stamp: DateFormat) -> IntArray:
    """A date's three numbers as one: in the order written if that is open, else negative and as dmy."""
    numbers = [block.integers(field) for field in stamp.fields]
    if stamp.order == "?":
        return numbers[0] * 10**6 + numbers[1] * 10**4 + numbers[2]
    parts = dict(zip(stamp.order, numbers, strict=True))
    return -(parts.get("d", 1) * 10**6 + parts.get("m", stamp.month) * 10**4 + parts["y"])


def _unpack(packed: IntArray, order: str) -> tuple[IntArray, BoolArray]:
    """The days that packed dates, in file order, stand for, and which of them exist."""
    size = np.abs(packed)
    numbers = size // 10**6, size // 10**4 % 100, size % 10**4
    day, month, year = (
        np.where(packed < 0, numbers[at], numbers[order.index(letter)]) for at, letter in enumerate("dmy")
    )
    if (short := year < 100).any():
        year[short] = with_century(year[short])
    return day_numbers(year, month, day)


def _no_date(column: Column, row: int, hint: str = "") -> DataError:
    return DataError(f"{column.cite(row)}, which is no date{hint}. Correct or remove that line.")


def _settle_order(
    column: Column, rows: IntArray, packed: IntArray, stamps: set[DateFormat], given: DateOrder | None
) -> IntArray:
    """The days of stamps such as 01/02/03, in the one order under which they all make sense."""
    open_stamps = [stamp for stamp in stamps if stamp.order == "?"]
    orders: list[str] = [given] if given else ["dmy", "mdy"] if open_stamps else ["dmy"]
    if not given and open_stamps and all(len(stamp.fields[2]) <= 2 for stamp in open_stamps):
        orders.append("ymd")
    tried = {order: _unpack(packed, order) for order in orders}
    fits = {order: days for order, (days, exists) in tried.items() if exists.all()}
    if not fits:
        best = max(orders, key=lambda order: tried[order][1].sum())
        hint = (
            f" in the order {best} of {'--date-order' if given else 'the other lines'}" if open_stamps else ""
        )
        raise _no_date(column, int(rows[tried[best][1].argmin()]), hint)
    steady = {order: days for order, days in fits.items() if _is_steady(days)}
    if not steady and not given:
        # One mistyped date must not hand the column to an order that scatters all the others.
        for order, (days, exists) in tried.items():
            if exists.mean() > 0.9 and order not in fits and _is_steady(days[exists]):
                raise _no_date(
                    column, int(rows[exists.argmin()]), f" in the order {order} of the other lines"
                )
        if any(stamp.order == "y" and len(stamp.fields[0]) == 2 for stamp in stamps):
            raise DataError(
                f"{column.cite(int(rows[0]))}, which seems to lack the year. Save the dates with it."
            )
    fits = steady or fits
    if len(rows) > 12:
        fits = {order: days for order, days in fits.items() if is_sorted(days)} or fits
    if "dmy" in fits and all(stamp.dotted for stamp in open_stamps):
        return fits["dmy"]  # Those who write dates with dots put the day first.
    (one, days), *others = fits.items()
    for other, other_days in others:
        if (differ := days != other_days).any():
            at = int(differ.argmax())
            raise DataError(
                f"{column.cite(int(rows[at]))}, which can be {days[at].astype('M8[D]')} (--date-order {one}) or "
                f"{other_days[at].astype('M8[D]')} (--date-order {other}). Say which with that option."
            )
    return days


def _seconds(column: Column, block: Block, clock: TimeFormat) -> IntArray:
    hours, *rest = (block.integers(field) for field in clock.fields)
    if clock.half:
        hours = np.where(hours <= 12, hours % 12 + 12 * (clock.half == "p"), hours)
    seconds = hours * 3600
    wrong = np.zeros(len(hours), np.bool_)
    for part, unit_s in zip(rest, (60, 1), strict=False):
        seconds += part * unit_s
        wrong |= part > (59 if unit_s == 60 else 60)
    if (wrong := wrong | (seconds > DAY_S)).any():
        row = int(block.numbered()[wrong.argmax()])
        raise DataError(f"{column.cite(row)}, which is no time of day. Correct or remove that line.")
    return seconds


def _stamped(column: Column) -> list[tuple[Block, DateFormat]]:
    return [(block, stamp) for block in column.blocks if (stamp := date_format(block.pattern))]


def add_clock(times: Timestamps, column: Column) -> BoolArray:
    """Take the times of day and offsets from a column. Returns which rows have one."""
    clocks = [(block, stamp.clock) for block, stamp in _stamped(column) if stamp.clock]
    timed = np.zeros(column.size, np.bool_)
    for block, clock in clocks:
        times.seconds[block.rows] = _seconds(column, block, clock)
        timed[block.rows] = True
    # A zone's abbreviation can mean several offsets, so such stamps count as the local clock.
    if any(clock.sign for _, clock in clocks) and not any(clock.named_zone for _, clock in clocks):
        times.offsets_s = np.zeros(column.size, np.int32)
        for block, clock in clocks:
            if not clock.sign:
                raise DataError(
                    f"{column.cite(int(block.numbered()[0]))}, without the offset from UTC that other lines "
                    "have. Give all times an offset, or none."
                )
            for field, unit_s in zip(clock.offset, (3600, 60), strict=False):
                times.offsets_s[block.rows] += clock.sign * unit_s * block.integers(field)
    return timed


def read_dates(column: Column, order: DateOrder | None) -> Timestamps:
    """Read dates or months, with their times of day."""
    dated = [(block, stamp) for block, stamp in _stamped(column) if stamp.fields]
    daily = [(block, stamp) for block, stamp in dated if stamp.order == "?" or "d" in stamp.order]
    # Among dates, a bare month heads a section or a subtotal.
    monthly = 2 * sum(len(block.cells) for block, _ in daily) < sum(len(block.cells) for block, _ in dated)
    times = Timestamps.of(np.zeros(column.size, np.bool_), np.zeros(column.size, np.int64), monthly=monthly)
    loose, loose_stamps = np.zeros(column.size, np.bool_), set()
    for block, stamp in dated if monthly else daily:
        times.found[block.rows] = True
        if stamp.order == "?" or len(stamp.fields[stamp.order.index("y")]) < 4:
            # Their order or century takes the whole column to tell.
            loose[block.rows], times.days[block.rows] = True, _pack(block, stamp)
            loose_stamps.add(stamp)
            continue
        parts = {
            letter: block.integers(field) for letter, field in zip(stamp.order, stamp.fields, strict=True)
        }
        times.days[block.rows], exists = day_numbers(
            parts["y"], parts.get("m", stamp.month), parts.get("d", 1)
        )
        if not exists.all():
            raise _no_date(column, int(block.numbered()[exists.argmin()]))
    if loose_stamps:
        # The many readings of one day are settled as one.
        fresh = loose.copy()
        fresh[1:] &= (times.days[1:] != times.days[:-1]) | ~loose[:-1]
        rows = np.flatnonzero(fresh)
        days = _settle_order(column, rows, times.days[rows], loose_stamps, order)
        times.days[loose] = days.repeat(np.diff(np.flatnonzero(fresh[loose]), append=np.count_nonzero(loose)))
    add_clock(times, column)
    if times.found.any() and any(number_formats(block.pattern) for block in column.blocks):
        _add_serials(times, rough_numbers(column))
    return times


def _add_serials(times: Timestamps, numbers: FloatArray) -> None:
    """Take in the cells that lost their date format in a spreadsheet and show its count of days."""
    known = times.days[times.found] + _SERIAL_OF_1970
    lost = ~times.found & (numbers > max(known.min() - 366, LAST_YEAR)) & (numbers < known.max() + 366)
    if serials := read_counts(numbers[lost]):
        times.found[lost], times.days[lost], times.seconds[lost] = True, serials.days, serials.seconds


def read_counts(numbers: FloatArray) -> Timestamps | None:
    """Read a spreadsheet's serial days, or seconds to nanoseconds since 1970, told apart by their size."""
    found = np.isfinite(numbers)
    if not found.any():
        return None
    counts = np.where(found, numbers, numbers[found.argmax()])
    largest = np.abs(counts).max()
    if counts.min() > 0 and LAST_YEAR < largest < 80_000:
        # Spreadsheets count a 29 February 1900 that never was.
        seconds = np.rint((counts + (counts < 60) - _SERIAL_OF_1970) * DAY_S)
    else:
        per_second = next((unit for unit in (1, 1e3, 1e6, 1e9) if 1e8 <= largest / unit < 5e9), None)
        if per_second is None:
            return None
        seconds = np.floor(counts / per_second + 1e-4)
    days, rest = np.divmod(seconds.astype(np.int64), DAY_S)
    return Timestamps(
        found, days, rest.astype(np.int32), np.zeros(len(days), np.int32) if largest >= 1e8 else None
    )


def read_bare_dates(column: Column) -> Timestamps | None:
    """Dates in bare digits: 20240131 or 202401 if every cell can be that, else a count of days or seconds."""
    with suppress(DataError):
        times = read_dates(column, None)
        if 2 * times.found.sum() > sum(len(block.cells) for block in column.blocks if b"0" in block.pattern):
            return times
    return read_counts(rough_numbers(column))
