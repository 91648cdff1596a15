"""A table whose cells are not yet interpreted: its headings, the types of its columns, and the columns."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from enum import Enum, auto
from itertools import islice

from nilometer.errors import DataError
from nilometerd.connectors.files.cells import Cell, Column, pattern_of, text_of
from nilometerd.connectors.files.date_formats import date_format
from nilometerd.connectors.files.numbers import number_formats
from nilometerd.connectors.files.sheets import Sheet
from nilometerd.connectors.files.vocabulary import fold, words_of

_CHUNK_ROWS = 8192  # Rows held as Python objects at one time.
# Access and Excel put a bare time of day on the day before their calendar begins.
_DAY_ZERO = re.compile(r"(1899.12.3[01]|30.12.1899|12.30.1899)[ T]")


class NoTableError(DataError):
    """A text or sheet that does not hold the readings asked for, though another sheet may."""


class CellType(Enum):
    EMPTY = auto()
    DATE = auto()
    TIME = auto()
    MONTH_NAME = auto()
    NUMBER = auto()
    TEXT = auto()


def cell_type(cell: Cell) -> CellType:
    if isinstance(cell, float):
        return CellType.NUMBER
    if not isinstance(cell, str):
        return CellType.DATE if isinstance(cell, date) else CellType.TIME
    pattern = pattern_of(cell)
    if pattern in ("0000/0000", "0000-0000") or any(not f.unit for f in number_formats(pattern).values()):
        return CellType.NUMBER
    if form := date_format(pattern):
        return CellType.DATE if form.fields else CellType.MONTH_NAME if form.month else CellType.TIME
    return CellType.TEXT if cell else CellType.EMPTY


def _column_type(cells: list[Cell]) -> CellType:
    if all(_DAY_ZERO.search(str(cell)) for cell in cells):
        return CellType.TIME
    counts = Counter(cell_type(cell) for cell in cells if cell != "")
    return max(counts, key=counts.__getitem__, default=CellType.EMPTY)


class RawTable:
    """The rows of a sheet from `first_line` on. `table[i]` is a column, read when it is first asked for.

    For each column, `headings` holds its cells in the heading rows, the one that names it best in front,
    `sample` its first cells, and `types` what most of those are. `headed` counts the columns up to the
    last with a heading.
    """

    def __init__(
        self, sheet: Sheet, first_line: int, headings: list[list[Cell]], sample: list[list[Cell]], headed: int
    ) -> None:
        self.sheet, self.first_line, self.headed = sheet, first_line, headed
        self.headings, self.sample = headings, sample
        self.names = [text_of(cells[0]) if cells else str(i) for i, cells in enumerate(headings, 1)]
        self.words = [words_of(text_of(cells[0])) if cells else [] for cells in headings]
        self.types = [_column_type(cells) for cells in sample]
        self._columns: dict[int, Column] = {}

    def __getitem__(self, index: int) -> Column:
        self.load([index])
        return self._columns[index]

    def load(self, indices: Iterable[int]) -> None:
        """Read several columns in one pass. A row that is too short has empty cells."""
        names = dict(enumerate(self.names))
        wanted = set(indices) - set(self._columns)
        columns = {i: Column((), names.get(i, str(i + 1)), self.first_line) for i in wanted}
        rows = self.sheet.body(self.first_line)
        while columns and (chunk := list(islice(rows, _CHUNK_ROWS))):
            for index, column in columns.items():
                column.extend([row[index] if index < len(row) else "" for row in chunk])
        self._columns |= columns

    def of_type(self, *types: CellType) -> list[int]:
        return [index for index, found in enumerate(self.types) if found in types]

    def others(self, taken: Iterable[int]) -> list[int]:
        return sorted(set(range(len(self.names))).difference(taken))

    def find(self, name: str, option: str) -> int:
        """The column that goes by a name: exactly, else loosely, else without its unit, else by position."""
        columns = [(i, list(map(text_of, cells))) for i, cells in enumerate(self.headings)]
        folded = fold(name)
        found = (
            [i for i, texts in columns if texts[:1] == [name]]
            or [i for i, texts in columns if folded in map(fold, texts)]
            or [i for i, texts in columns if folded and folded in (" ".join(words_of(t)) for t in texts)]
            or [i for i, _ in columns if name.strip() == str(i + 1)]
        )
        if not found:
            known = ", ".join(map(repr, self.names[:40]))
            raise NoTableError(f"it has no column {name!r}. Give {option} one of {known}.")
        if len(found) > 1:
            positions = " and ".join(str(index + 1) for index in found)
            raise DataError(
                f"columns {positions} are each called {name!r}. Give {option} the position of one."
            )
        return found[0]
