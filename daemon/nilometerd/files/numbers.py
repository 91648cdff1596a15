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
from nilometerd.files.cells import Column, Group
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


class Spelling(NamedTuple):
    """Where a number's parts stand in the cells of one shape."""

    negative: bool
    digits: tuple[int, ...]
    decimals: int
    exponent: tuple[int, ...]
    suffix: bytes


@lru_cache(maxsize=4096)
def spellings(shape: bytes) -> dict[DecimalMark, Spelling]:
    """How a shape reads with each decimal mark under which it is a number."""
    found = {}
    for mark, grammar in _GRAMMAR.items():
        match = grammar.fullmatch(shape)
        if match and not (match["gap"] and match["exponent"]):
            stop = max(match.end("whole"), match.end("fraction"))
            digits = tuple(at for at in range(stop) if shape[at] == ord("0"))
            exponent = tuple(range(*match.span("exponent")))
            suffix = b"" if _FLAG.fullmatch(match["suffix"] or b"") else match["suffix"]
            found[mark] = Spelling(
                match["sign"] == b"-", digits, len(match["fraction"] or b""), exponent, suffix
            )
    return found


def marks_shown(shapes: Iterable[bytes]) -> set[DecimalMark]:
    """The decimal marks without which some of the shapes would be no numbers."""
    only = (next(iter(ways.items())) for ways in map(spellings, shapes) if len(ways) == 1)
    return {mark for mark, spelling in only if not spelling.exponent}


def _values(group: Group, spelling: Spelling) -> FloatArray:
    if len(spelling.digits) <= _EXACT_DIGITS and not spelling.exponent:
        # Both sides of the division are exact, so it rounds as parsing the text would.
        values = group.integers(spelling.digits) / 10.0**spelling.decimals
    else:
        text = group.cells[:, [*spelling.digits, *spelling.exponent]]
        text = np.ascontiguousarray(
            np.insert(text, len(spelling.digits) - spelling.decimals, ord("."), axis=1)
        )
        with np.errstate(over="ignore"):
            values = text.view(f"S{text.shape[1]}")[:, 0].astype(np.float64)
    return -values if spelling.negative else values


def _any_spelling(group: Group) -> Spelling:
    return next(iter(spellings(group.shape).values()))


def _is_open(group: Group) -> bool:
    """Whether the cells read both ways, like 1,234."""
    return len(set(spellings(group.shape).values())) == 2


def _settle(
    column: Column, groups: list[Group], usual: DecimalMark | None, beside: set[DecimalMark]
) -> DecimalMark:
    """The decimal mark for cells that read both ways, from the evidence of the others."""
    undecided = [group for group in groups if _is_open(group)]
    if not undecided:
        return "point"
    shown = marks_shown(group.shape for group in groups)
    for group in undecided:
        for mark, spelling in spellings(group.shape).items():
            # No one writes 505 as 0,505, and -999.000 is a code for no reading.
            first_digits = group.cells[:, spelling.digits[0]]
            if (
                spelling.decimals
                and ((first_digits == ord("0")) | is_sentinel(_values(group, spelling))).any()
            ):
                shown.add(mark)
    if len(shown or beside) == 1:
        return next(iter(shown or beside))
    first = min(undecided, key=lambda group: group.numbered()[0])
    ways = spellings(first.shape)
    as_fraction, as_thousands = sorted(ways, key=lambda mark: -ways[mark].decimals)
    if not shown:
        hundreds = [_values(group, _any_spelling(group)) for group in groups if not _is_open(group)]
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
    groups = [group for group in column.groups if spellings(group.shape)]
    suffixes: Counter[bytes] = Counter()
    for group in groups:
        suffixes[_any_spelling(group).suffix] += len(group.cells)
    # A unit is harmless only while it is the same throughout.
    unit = max(suffixes, key=suffixes.__getitem__, default=b"")
    groups = [g for g in groups if _any_spelling(g).suffix == unit]
    settled = mark or _settle(column, groups, usual, set(beside))
    values = np.full(column.size, np.nan)
    for group in groups:
        ways = spellings(group.shape)
        spelling = ways.get(settled) or _any_spelling(group)
        if mark and mark not in ways and not spelling.exponent:
            cell = column.cite(int(group.numbered()[0]))
            raise DataError(f"{cell}, which is no number with --decimal {mark}. Change or drop that option.")
        values[group.rows] = _values(group, spelling)
    return values


def rough_numbers(column: Column, *, grouped: bool = False) -> FloatArray:
    """A column's numbers, with no questions asked: 1,234 is a fraction, or with `grouped` a whole number."""
    values = np.full(column.size, np.nan)
    for group in column.groups:
        if ways := spellings(group.shape):
            values[group.rows] = _values(
                group, (min if grouped else max)(ways.values(), key=lambda way: way.decimals)
            )
    return values
