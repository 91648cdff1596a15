"""A column of cells, grouped by pattern.

A cell's pattern is its text with every digit turned into 0. Millions of cells have only a handful of patterns,
so each pattern is understood once, in Python, and its digits are then read for all its cells at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import BoolArray, IntArray

Bytes = NDArray[np.uint8]

WIDEST_CELL = 128
"""Bytes kept of a cell. What is longer is a remark, and neither a time nor a number."""

PADDING = " \t\"'="
"""What may surround a cell's content, the marks that make a spreadsheet keep text as text included."""

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_COMMON_shapeS = 8


def pattern_of(text: str) -> bytes:
    return text.encode()[:WIDEST_CELL].translate(_ZEROED)


def _text(cell: Bytes) -> str:
    return cell.tobytes().rstrip(b"\0").decode(errors="replace").strip(PADDING)


@dataclass(frozen=True, slots=True)
class Block:
    """Cells of one pattern: their bytes, one cell a row, and where they belong in the column."""

    pattern: bytes
    cells: Bytes
    rows: slice | IntArray

    def integers(self, positions: Sequence[int]) -> IntArray:
        """The number that the digits at up to 18 positions spell, for each cell."""
        total: NDArray[np.signedinteger] = np.zeros(
            len(self.cells), np.int32 if len(positions) < 9 else np.int64
        )
        for position in positions:
            total *= 10
            total += self.cells[:, position]
        total -= ord("0") * (10 ** len(positions) // 9)
        return total.astype(np.int64, copy=False)

    def numbered(self) -> IntArray:
        return np.arange(self.rows.start, self.rows.stop) if isinstance(self.rows, slice) else self.rows


def _pattern_blocks(cells: Bytes, first: int) -> Iterator[Block]:
    digits = cells - np.uint8(ord("0"))
    patterns = cells - digits * (digits < 10)
    words = patterns.view(np.uint64)

    def block(rows: IntArray) -> Block:
        return Block(patterns[rows[0]].tobytes().rstrip(b"\0"), cells.take(rows, axis=0), rows + first)

    if np.array_equal(words[1:], words[:-1]):
        yield Block(patterns[0].tobytes().rstrip(b"\0"), cells, slice(first, first + len(cells)))
        return
    # Comparing is much cheaper than sorting, and the first few patterns met hold nearly all the cells.
    left = np.ones(len(cells), np.bool_)
    for _ in range(_COMMON_shapeS):
        model = words[left.argmax()]
        same = np.logical_and.reduce([words[:, i] == model[i] for i in range(len(model))])
        yield block(np.flatnonzero(same))
        left &= ~same
        if not left.any():
            return
    rest = np.flatnonzero(left)
    keys = patterns[rest].view(f"S{cells.shape[1]}")[:, 0]
    order = np.argsort(keys, kind="stable")
    yield from map(block, np.split(rest[order], np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1))


class Column:
    """The cells under one heading. Row 0 stands on line `first_line` of the file, if that is set."""

    def __init__(self, name: str, first_line: int) -> None:
        self.name = name
        self.first_line = first_line
        self.blocks: list[Block] = []
        self.size = 0

    @classmethod
    def of(cls, texts: Iterable[str], name: str = "", first_line: int = 0) -> "Column":
        column = cls(name, first_line)
        column.extend(pack(texts))
        return column

    def extend(self, cells: Bytes) -> None:
        """Add cells, one a row, padded with zero bytes to a multiple of eight."""
        self.blocks.extend(_pattern_blocks(cells, self.size))
        self.size += len(cells)

    def text(self, row: int) -> str:
        for block in self.blocks:
            rows = block.numbered()
            if rows[0] <= row <= rows[-1] and rows[at := np.searchsorted(rows, row)] == row:
                return _text(block.cells[at])
        raise IndexError(row)

    def cite(self, row: int) -> str:
        """A cell as an error message names it."""
        if not self.first_line:
            return f"{self.name} have {self.text(row)!r}"
        return f"line {self.first_line + row} has {self.text(row)!r} in column {self.name!r}"

    def labels(self, among: BoolArray | None = None) -> tuple[IntArray, list[str]]:
        """The distinct texts, and the number of its own for each row, or at least for those `among`."""
        codes = np.zeros(self.size, np.int64)
        known: dict[str, int] = {}
        for block in self.blocks:
            if among is not None and not among[block.rows].any():
                continue
            keys = block.cells.view(f"S{block.cells.shape[1]}")[:, 0]
            _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
            numbers = [known.setdefault(_text(block.cells[at]), len(known)) for at in firsts]
            codes[block.rows] = np.array(numbers)[inverse]
        return codes, list(known)


def pack(texts: Iterable[str]) -> Bytes:
    """Texts in the form that `Column.extend` takes."""
    encoded = [text.encode() for text in texts]
    width = padded(max(map(len, encoded)))
    return np.array(encoded, f"S{width}").view(np.uint8).reshape(-1, width)


def padded(length: int) -> int:
    return min(max(-(-length // 8) * 8, 8), WIDEST_CELL)
