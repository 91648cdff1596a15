"""Numbers as people write them: decimal points or commas, grouped thousands, a unit or a flag behind."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.errors import DataError
from nilometer.screening import is_sentinel
from nilometerd.files.cells import Block, Column
from nilometerd.files.table import DecimalMark

_NUMBER = (
    rb"""[\s"'=]*(?P<sign>[-+]?)(?=%(mark)b?0)"""
    rb"(?P<whole>0{1,3}(?P<gap>[ '%(other)b])(?:00,)*000(?:(?P=gap)000)*|0*)"
    rb"(?:%(mark)b(?P<fraction>0*))?(?P<exponent>[eE][-+]?0+)?"
    rb""" *(?P<suffix>[A-Za-z\x80-\xff%%*][^\s"]*)?[\s"']*"""
)
_GRAMMAR: dict[DecimalMark, re.Pattern[bytes]] = {
    "point": re.compile(_NUMBER % {b"mark": rb"\.", b"other": b","}),
    "comma": re.compile(_NUMBER % {b"mark": b",", b"other": b"."}),
}
_FLAG = re.compile(rb"\**|[AaBCEePpR]")
_EXACT_DIGITS = 15


class NumberFormat(NamedTuple):
    """Where a number's parts stand in the cells of one pattern."""

    negative: bool
    digits: tuple[int, ...]
    decimals: int
    exponent: tuple[int, ...]
    suffix: bytes


@lru_cache(maxsize=4096)
def number_formats(pattern: bytes) -> dict[DecimalMark, NumberFormat]:
    """How a pattern reads with each decimal mark under which it is a number."""
    found = {}
    for mark, grammar in _GRAMMAR.items():
        match = grammar.fullmatch(pattern)
        if match and not (match["gap"] and match["exponent"]):
            stop = max(match.end("whole"), match.end("fraction"))
            digits = tuple(at for at in range(stop) if pattern[at] == ord("0"))
            exponent = tuple(range(*match.span("exponent")))
            suffix = b"" if _FLAG.fullmatch(match["suffix"] or b"") else match["suffix"]
            found[mark] = NumberFormat(
                match["sign"] == b"-", digits, len(match["fraction"] or b""), exponent, suffix
            )
    return found


def marks_shown(patterns: Iterable[bytes]) -> set[DecimalMark]:
    """The decimal marks without which some of the patterns would be no numbers."""
    only = (next(iter(ways.items())) for ways in map(number_formats, patterns) if len(ways) == 1)
    return {mark for mark, spelling in only if not spelling.exponent}


def _values(block: Block, spelling: NumberFormat) -> FloatArray:
    if len(spelling.digits) <= _EXACT_DIGITS and not spelling.exponent:
        # Both sides of the division are exact, so it rounds as parsing the text would.
        values = block.integers(spelling.digits) / 10.0**spelling.decimals
    else:
        text = block.cells[:, [*spelling.digits, *spelling.exponent]]
        text = np.ascontiguousarray(
            np.insert(text, len(spelling.digits) - spelling.decimals, ord("."), axis=1)
        )
        with np.errstate(over="ignore"):
            values = text.view(f"S{text.shape[1]}")[:, 0].astype(np.float64)
    return -values if spelling.negative else values


def _any_spelling(block: Block) -> NumberFormat:
    return next(iter(number_formats(block.pattern).values()))


def _is_open(block: Block) -> bool:
    """Whether the cells read both ways, like 1,234."""
    return len(set(number_formats(block.pattern).values())) == 2


def _settle(
    column: Column, blocks: list[Block], usual: DecimalMark | None, beside: set[DecimalMark]
) -> DecimalMark:
    """The decimal mark for cells that read both ways, from the evidence of the others."""
    undecided = [block for block in blocks if _is_open(block)]
    if not undecided:
        return "point"
    shown = marks_shown(block.pattern for block in blocks)
    for block in undecided:
        for mark, spelling in number_formats(block.pattern).items():
            # No one writes 505 as 0,505, and -999.000 is a code for no reading.
            first_digits = block.cells[:, spelling.digits[0]]
            if (
                spelling.decimals
                and ((first_digits == ord("0")) | is_sentinel(_values(block, spelling))).any()
            ):
                shown.add(mark)
    if len(shown or beside) == 1:
        return next(iter(shown or beside))
    first = min(undecided, key=lambda block: block.numbered()[0])
    ways = number_formats(first.pattern)
    as_fraction, as_thousands = sorted(ways, key=lambda mark: -ways[mark].decimals)
    if not shown:
        hundreds = [_values(block, _any_spelling(block)) for block in blocks if not _is_open(block)]
        # 987 beside 1,002 is a neighbour, not a thousand times as much.
        least = np.abs(_values(first, ways[as_fraction])).min()
        if hundreds and np.median(np.abs(np.concatenate(hundreds))) >= 100 * least:
            return as_thousands
        if usual == as_fraction:
            return as_fraction
    readings = [f"{_values(first, ways[mark])[0]:g} (--decimal {mark})" for mark in ways]
    raise DataError(
        f"{column.cite(int(first.numbered()[0]))}, which can be {' or '.join(readings)}. Say which with that option."
    )


def read_numbers(
    column: Column,
    mark: DecimalMark | None = None,
    usual: DecimalMark | None = "point",
    beside: Iterable[DecimalMark] = (),
) -> FloatArray:
    """A column's numbers, with NaN for any other text.

    `mark` is the user's word on the decimal mark. Without it the column's own cells decide, then the marks
    seen `beside` it, then what is `usual` for this kind of file.
    """
    blocks = [block for block in column.blocks if number_formats(block.pattern)]
    suffixes: Counter[bytes] = Counter()
    for block in blocks:
        suffixes[_any_spelling(block).suffix] += len(block.cells)
    # A unit is harmless only while it is the same throughout.
    unit = max(suffixes, key=suffixes.__getitem__, default=b"")
    blocks = [g for g in blocks if _any_spelling(g).suffix == unit]
    settled = mark or _settle(column, blocks, usual, set(beside))
    values = np.full(column.size, np.nan)
    for block in blocks:
        ways = number_formats(block.pattern)
        spelling = ways.get(settled) or _any_spelling(block)
        if mark and mark not in ways and not spelling.exponent:
            cell = column.cite(int(block.numbered()[0]))
            raise DataError(f"{cell}, which is no number with --decimal {mark}. Change or drop that option.")
        values[block.rows] = _values(block, spelling)
    return values


def rough_numbers(column: Column, *, grouped: bool = False) -> FloatArray:
    """A column's numbers, with no questions asked: 1,234 is a fraction, or with `grouped` a whole number."""
    values = np.full(column.size, np.nan)
    for block in column.blocks:
        if ways := number_formats(block.pattern):
            values[block.rows] = _values(
                block, (min if grouped else max)(ways.values(), key=lambda way: way.decimals)
            )
    return values
