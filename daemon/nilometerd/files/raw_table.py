"""Separated text cut into rows and columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nilometer.errors import DataError
from nilometerd.files.cells import PADDING, WIDEST_CELL, Bytes, Column, pack, padded

SPACES = " "
"""As a separator, any run of blanks."""

_BLOCK_BYTES = 1 << 19  # Work on a block stays in the processor's cache.
_KEEP = np.tril(np.full((WIDEST_CELL + 1, WIDEST_CELL), 255, np.uint8), -1)
_SWALLOWED_ROW = r"\n[^\n]*\d[-/.]\d+[-/.]\d[^\n]*{0}|\n[^\n]*{0}[^\n]*\d[-/.]\d+[-/.]\d|\n\d+{0}"


class Row(NamedTuple):
    line: int
    cells: list[str]


def _records(text: str, separator: str, first_line: int) -> Iterator[list[str]]:
    """One list of cells for each line. The later lines of a cell in quotes give empty lists."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            further = reader.line_num - done - 1
            if further and any(re.search(_SWALLOWED_ROW.format(re.escape(separator)), c) for c in cells):
                raise csv.Error
            yield cells
            yield from [[]] * further
            done = reader.line_num
    except csv.Error:
        raise DataError(
            f"line {first_line + done} opens a quotation mark that is not closed. Remove or close it."
        ) from None


def rows_of(text: str, separator: str) -> list[Row]:
    """The rows that hold anything. Quotation marks in comment lines need not pair up."""
    text = re.sub(r"(?m)^#.*", lambda comment: comment[0].replace('"', ""), text)
    if separator == SPACES:
        text = text.replace("\t", " ")
    rows = []
    for line, record in enumerate(_records(text, separator, 1), 1):
        cells = [" ".join(cell.split()).strip(PADDING) for cell in record]
        if any(cells):
            rows.append(Row(line, cells))
    return rows


def _blocks(data: bytes, start: int) -> Iterator[bytes]:
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        if data.find(b'"', start, stop) >= 0 and data.count(b'"', start, stop) % 2:
            closing = data.find(b'"', stop, stop + _BLOCK_BYTES)
            stop = data.find(b"\n", closing) + 1 if closing >= 0 else stop
        yield data[start:stop]
        start = stop


def _cut_plain(block: bytes, separator: str, wanted: Sequence[int]) -> list[Bytes] | None:
    """The wanted columns of a block, or None if quotation marks hide a separator or a line end."""
    raw = np.frombuffer(block + bytes(WIDEST_CELL), np.uint8)
    ends = np.flatnonzero((raw == ord(separator)) | (raw == ord("\n")))
    if b'"' in block and np.logical_xor.accumulate(raw == ord('"'))[ends].any():
        return None
    starts = np.concatenate(([0], ends[:-1] + 1))
    lasts = np.flatnonzero(raw[ends] == ord("\n"))
    firsts = np.concatenate(([0], lasts[:-1] + 1))
    columns = []
    for index in wanted:
        at = np.minimum(firsts + index, lasts)
        begin = starts[at]
        lengths = np.minimum(ends[at] - begin, WIDEST_CELL) * (at - firsts == index)
        width = padded(int(lengths.max()))
        cells = sliding_window_view(raw, width).view(f"V{width}")[:, 0][begin].view(np.uint8)
        columns.append(cells.reshape(-1, width) & _KEEP[:, :width].take(lengths, axis=0))
    return columns


class RawTable:
    """The lines of a text from `first_line` on. A column is cut out when it is first asked for."""

    def __init__(self, data: bytes, separator: str, first_line: int, names: Sequence[str]) -> None:
        self.first_line = first_line
        self._data, self._separator, self._names = data, separator, names
        self._columns: dict[int, Column] = {}
        self._start = 0
        for _ in range(first_line - 1):
            self._start = data.index(b"\n", self._start) + 1

    def __getitem__(self, index: int) -> Column:
        self.load([index])
        return self._columns[index]

    def load(self, indices: Sequence[int]) -> None:
        """Cut out several columns in one pass. A row that is too short has empty cells."""
        wanted = sorted(set(indices) - set(self._columns))
        if not wanted:
            return
        names = [self._names[i] if i < len(self._names) else str(i + 1) for i in wanted]
        columns = [Column(name, self.first_line) for name in names]
        for block in _blocks(self._data, self._start):
            if self._separator == SPACES:
                block = re.sub(rb"  +", b" ", b"\n" + block.replace(b"\t", b" ")).replace(b"\n ", b"\n")[1:]
            parts = _cut_plain(block, self._separator, wanted)
            if parts is None:
                records = list(_records(block.decode(), self._separator, self.first_line + columns[0].size))
                parts = [pack(cells[i] if i < len(cells) else "" for cells in records) for i in wanted]
            for column, part in zip(columns, parts, strict=True):
                column.extend(part)
        self._columns.update(zip(wanted, columns, strict=True))
