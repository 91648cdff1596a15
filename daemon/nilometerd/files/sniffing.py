"""Find the table in a text: its separator, its headings and the line on which its readings begin."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby, pairwise

from nilometer.errors import DataError
from nilometerd.files.cells import pattern_of
from nilometerd.files.date_formats import date_format
from nilometerd.files.numbers import number_formats
from nilometerd.files.raw_table import SPACES, Row, rows_of
from nilometerd.files.vocabulary import PARTS, TIME, fold, unaccented, words_of

_SEPARATORS = (
    "\t",
    ";",
    "|",
    ",",
    SPACES,
)  # A comma or a blank may also stand inside a cell, so they go last.
MANY_DATES = 8
"""A row with this many dates heads a table that runs sideways."""

_SAMPLE_LINES = (200, 5000)
_HEADING_ROWS = 4
_LONGEST_ASIDE = 12
_TIME_WORDS = TIME.union(*PARTS.values())
_UNIT = re.compile(r"\d+[a-z]|[(\[].*|[ymdjt]+[-/.][ymdjt]+.*|TS", re.IGNORECASE)


class NoTableError(DataError):
    """A text or sheet that does not hold the readings asked for, though another sheet may."""


class CellType(Enum):
    EMPTY = auto()
    DATE = auto()
    TIME = auto()
    MONTH_NAME = auto()
    NUMBER = auto()
    TEXT = auto()


@lru_cache(maxsize=4096)
def _pattern_type(pattern: bytes) -> CellType:
    if not pattern:
        return CellType.EMPTY
    if (
        any(not way.suffix for way in number_formats(pattern).values())
        or pattern == b"0000/0000"
        or pattern == b"0000-0000"
    ):
        return CellType.NUMBER
    if stamp := date_format(pattern):
        return CellType.DATE if stamp.fields else CellType.MONTH_NAME if stamp.month else CellType.TIME
    return CellType.TEXT


@lru_cache(maxsize=4096)
def cell_type(text: str) -> CellType:
    return _pattern_type(pattern_of(text))


@dataclass(frozen=True, slots=True)
class Outline:
    """`headings` holds each column's cells in the heading rows, the one that names it best in front.

    `sample` holds each column's first cells. `headed` counts the columns up to the last with a heading.
    """

    separator: str
    first_line: int
    headings: list[list[str]]
    sample: list[list[str]]
    headed: int

    @property
    def names(self) -> list[str]:
        return [cells[0] if cells else str(number) for number, cells in enumerate(self.headings, 1)]

    def column_type(self, index: int) -> CellType:
        """What most of a column's first cells are."""
        cells = self.sample[index]
        # Databases put a time of day on the day before their calendar begins.
        if all(re.search(r"(1899.12.3[01]|30.12.1899|12.30.1899)[ T]", cell) for cell in cells):
            return CellType.TIME
        kinds = Counter(cell_type(cell) for cell in cells if cell)
        return max(kinds, key=kinds.__getitem__, default=CellType.EMPTY)

    def words(self, index: int) -> list[str]:
        return words_of(self.headings[index][0]) if self.headings[index] else []

    def matches(self, name: str) -> list[int]:
        """The columns that go by a name: exactly, else loosely, else without their unit, else by position."""
        columns = list(enumerate(self.headings))
        return (
            [i for i, cells in columns if cells[:1] == [name]]
            or [i for i, cells in columns if fold(name) in map(fold, cells)]
            or [
                i
                for i, cells in columns
                if words_of(name) and fold(name) in (" ".join(words_of(c)) for c in cells)
            ]
            or [i for i, cells in columns if unaccented(name) in map(unaccented, cells)]
            or [i for i, _ in columns if name.strip() == str(i + 1)]
        )

    def find(self, name: str, option: str) -> int:
        found = self.matches(name)
        if not found:
            known = ", ".join(map(repr, self.names[:40]))
            raise NoTableError(f"it has no column {name!r}. Give {option} one of {known}.")
        if len(found) > 1:
            positions = " and ".join(str(index + 1) for index in found)
            raise DataError(
                f"columns {positions} are each called {name!r}. Give {option} the position of one."
            )
        return found[0]


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith(("#", "//"))


def _count_dates(cells: list[str]) -> int:
    return sum(cell_type(cell) == CellType.DATE for cell in cells)


def _records(rows: list[Row], kinds: tuple[CellType, ...]) -> list[bool]:
    """Which rows have one of these kinds of cell in the column where most rows have their first."""
    marks = [[not _is_comment(row) and cell_type(cell) in kinds for cell in row.cells] for row in rows]
    firsts = Counter(mark.index(True) for mark in marks if len(mark) > 1 and True in mark)
    if not firsts:
        return [False] * len(rows)
    anchor = max(firsts, key=lambda index: (firsts[index], -index))
    return [anchor < len(mark) and mark[anchor] for mark in marks]


def _find_records(rows: list[Row]) -> list[bool]:
    """Which rows hold readings: those with a date or, where dates are rare, those with a year or the like."""
    dated = _records(rows, (CellType.DATE,))
    dated = [
        is_dated and _count_dates(row.cells) < MANY_DATES for is_dated, row in zip(dated, rows, strict=True)
    ]
    counted = _records(rows, (CellType.NUMBER, CellType.MONTH_NAME))
    # A date may stand on each day's first row only.
    timed = _records(rows, (CellType.TIME,))
    if any(date and time for date, time in zip(dated, timed, strict=True)) and sum(timed) > sum(dated):
        return timed
    return dated if 2 * sum(dated) >= sum(counted) else counted


def _form(row: Row) -> tuple[int, list[bytes]]:
    """What the rows of one table have in common: their width and the spelling of their dates."""
    dates = [
        re.sub(rb"0+|[a-zA-Z]+", b"0", pattern_of(cell))
        for cell in row.cells
        if cell_type(cell) == CellType.DATE
    ]
    return len(row.cells), dates


def _names_time(cells: list[str]) -> bool:
    """Whether a row has a heading such as `Date`. A unit such as `yyyy-mm-dd` is none."""
    return any(_TIME_WORDS.intersection(words_of(cell)[:2]) for cell in cells if not _UNIT.fullmatch(cell))


def _first_record(rows: list[Row], records: list[bool]) -> int:
    """Where the readings begin. A short list of dates or numbers among the details above is passed over."""
    runs = [list(run) for is_record, run in groupby(range(len(rows)), records.__getitem__) if is_record]
    longest = max(runs, key=len)
    for run, following in pairwise(runs):
        if run is longest or len(run) > _LONGEST_ASIDE:
            return run[0]
        # What ends such a list is a row of words that is neither a comment nor a page's repeated heading.
        seen = [row.cells for row in rows[: run[0]]]
        between = [row for row in rows[run[-1] + 1 : following[0]] if not _is_comment(row)]
        titles = [
            r.cells
            for r in between
            if r.cells not in seen and CellType.NUMBER not in map(cell_type, r.cells[:1])
        ]
        alike = _form(rows[run[-1]]) == _form(rows[longest[0]])
        headed = bool(seen) and _names_time(seen[-1]) and len(seen[-1]) >= len(rows[run[0]].cells)
        if not titles or ((alike or (headed and len(between) == 1)) and not _names_time(titles[-1])):
            return run[0]
    return runs[-1][0]


def _is_mistyped(cells: list[str], above: list[str], width: int) -> bool:
    """Whether the row over the first reading is one too, with a time that cannot be read."""
    under_headings = len(cells) == len(above) == width and all(
        cell_type(cell) == CellType.TEXT for cell in above
    )
    return under_headings and CellType.NUMBER in map(cell_type, cells) and any(map(str.isdigit, cells[0]))


def _heading_rows(above: list[Row], sample: list[list[str]], separator: str) -> list[list[str]]:
    """The rows of headings over the readings, the one that names the columns in front."""
    filled = sum(any(cells) for cells in sample)
    found: list[list[str]] = []
    for row in reversed(above[-_HEADING_ROWS:]):
        cells = [row.cells[0].lstrip("#/ "), *row.cells[1:]]
        if separator == SPACES:
            cells = _realign([cell for cell in cells if cell], sample)
        if _is_comment(row) and (found or sum(map(bool, cells)) != filled):
            continue
        if 0 < _count_dates(cells) < MANY_DATES:
            break  # One of the export's details, which stand above any headings.
        is_title = bool(cells) and not any(cells[1:])
        if not is_title and not all(re.fullmatch(r"[-=:_+]*", cell) for cell in cells):
            found.append(cells)

    def merit(cells: list[str]) -> tuple[bool, bool, int]:
        names = {cell for cell in cells if cell and not _UNIT.fullmatch(cell)}
        return 2 * len(names) > filled, _names_time(cells), min(len(names), filled)

    best = max(found, key=merit, default=None)
    return [best, *(cells for cells in found if cells is not best)] if best else []


def _realign(cells: list[str], sample: list[list[str]]) -> list[str]:
    """Headings that blanks separate count only if there is one for each column."""
    width = sum(any(column) for column in sample)
    clocks = [index for index, column in enumerate(sample) if cell_type(column[0]) == CellType.TIME]
    joined: list[str] = []
    for cell in cells:
        if joined and cell[0] in "([":
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    if len(joined) == width - 1 and clocks:
        joined.insert(clocks[0], "")
    return joined if len(joined) == width else []


def _head(data: bytes, lines: int) -> str:
    end = 0
    for _ in range(lines):
        end = data.find(b"\n", end) + 1 or len(data)
    return data[: min(end, 1 << 22)].decode(errors="replace")


def _best_split(text: str) -> tuple[str, list[Row], list[bool]]:
    splits = []
    for separator in _SEPARATORS:
        if separator in text:
            with suppress(DataError):
                rows = rows_of(text, separator)
                splits.append((separator, rows, _find_records(rows)))
                if 2 * sum(splits[-1][2]) > len(rows):
                    break
    most = max((sum(records) for _, _, records in splits), default=0)
    for split in splits:
        if 2 * sum(split[2]) > most:
            return split
    return ",", rows_of(text, ","), []


def sniff(data: bytes) -> Outline:
    for lines in _SAMPLE_LINES:
        separator, rows, records = _best_split(_head(data, lines))
        if 4 * sum(records) > lines:
            break
    if not rows:
        raise NoTableError("it is empty. Export it again.")
    if not any(records):
        begins = separator.join(rows[0].cells)[:60]
        raise NoTableError(
            f"no line holds both a date and a value (it begins {begins!r}). It should be a table with a "
            "column of dates, such as 2024-01-31, and a column of numbers."
        )
    first = _first_record(rows, records)
    body = [row.cells for row, is_record in zip(rows[first:], records[first:], strict=True) if is_record]
    width = max(len(cells) for cells in body)
    sample = [[cells[i] if i < len(cells) else "" for cells in body] for i in range(width)]
    first -= first > 1 and _is_mistyped(rows[first - 1].cells, rows[first - 2].cells, len(body[0]))
    heading_rows = _heading_rows(rows[:first], sample, separator)
    alike = [cells for cells in heading_rows if len(cells) == len(heading_rows[0])]
    headed = max((index + 1 for cells in alike for index, cell in enumerate(cells) if cell), default=0)
    sample += [[""] * len(body)] * (headed - width)
    headings = [
        [cells[i] for cells in heading_rows if i < len(cells) and cells[i]] for i in range(len(sample))
    ]
    return Outline(separator, rows[first].line, headings, sample, headed)
