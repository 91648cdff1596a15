"""An issue's names and numbers in few bytes, as the columns `fields` and `numbers`. They come back exactly.

`fields` is a letter for each name or run of names, then a JSON list of any seasons and notes.
`numbers` takes the leads, then `overall` and the days, in rows as long as the horizon. A row of amounts that were
rounded as they were issued is stored as whole numbers of as few bits as it needs, and any other as doubles.

Formats 1 to 3 had no letters: the JSON list began with the names, and all numbers were doubles. Such rows stay.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.columns import COLUMNS, MODEL_COLUMNS, SO_FAR_COLUMNS, TOTAL_COLUMNS
from nilometer.day_outlook import FLAT_WIDTH, DayOutlook
from nilometer.seasons import SeasonOutlook
from nilometerd.records import LEADS_WRITTEN, Issue, Note

Names = tuple[str, ...]
Given = TypeVar("Given")
Made = TypeVar("Made")

_LETTERS: dict[str, Names] = {
    "F": COLUMNS,
    "M": MODEL_COLUMNS,
    "Σ": TOTAL_COLUMNS,  # The JSON is ASCII, so `issues_to_abridge` in schema.sql can look for this one.
    "S": SO_FAR_COLUMNS,
    "W": (LEADS_WRITTEN,),
    "C": ("capacity", "capacity_chance_ever"),
    "N": ("minimum", "minimum_chance_ever"),
    "Z": ("zones", "zones_estimated"),
    "c": ("capacity_chance",),
    "n": ("minimum_chance",),
    "z": ("estimated_share",),
    "r": ("from_recent",),
    "o": ("from_hour",),
    "d": ("from_weekday",),
    "s": ("from_season",),
    "h": ("from_holiday",),
    "w": ("from_weather",),
    "p": ("from_predictors",),
    "b": ("from_burst",),
    "l": ("from_leak",),
    "e": ("from_event",),
    "a": ("from_adjustment",),
}
"""A released letter never changes its meaning."""
_SPELT_OUT = "?"
"""In place of the letters, if a name has none. The JSON list then begins with the names."""
_WORD = 64
"""The bits of a double. Whole numbers take fewer."""
_LOWEST_BITS = np.arange(_WORD) < np.arange(_WORD + 1)[:, None]
_LARGEST_WHOLE = 2.0**52
_NUMBERS_AT_A_TIME = 2000
"""Their bits, a byte each, stay in the processor's cache."""


class Packed(NamedTuple):
    """The columns of these names."""

    horizon: int
    fields: str
    numbers: bytes


class _Shape(NamedTuple):
    """Issues of one shape are worked on together, since NumPy's calls cost more than the numbers of one."""

    per_lead: Names
    horizon: int
    size: int
    """How many numbers there are."""

    @property
    def rows(self) -> int:
        return -(-self.size // self.horizon)


def packed(issues: Sequence[Issue]) -> list[Packed]:
    fields, shaped = [], []
    for issue in issues:
        names = tuple(issue.leads), tuple(issue.overall)
        letters, notes = _abbreviated(*names), [{"notes": issue.notes}] if issue.notes else []
        listed = [*(names if letters == _SPELT_OUT else ()), *issue.seasons, *notes]
        fields.append(letters + json.dumps(listed, separators=(",", ":")) if listed else letters)
        numbers = [*chain(*issue.leads.values(), issue.overall.values(), *map(DayOutlook.flat, issue.days))]
        shaped.append((_Shape(names[0], issue.horizon, len(numbers)), (issue.decimals, numbers)))
    return [
        Packed(issue.horizon, text, bytes([decimals, len(issue.days)]) + data)
        for issue, text, (_, (decimals, _)), data in zip(
            issues, fields, shaped, _by_shape(_narrowed, shaped), strict=True
        )
    ]


def unpacked(rows: Sequence[tuple[int, str, bytes]]) -> list[dict[str, Any]]:
    """The `leads`, `overall`, `seasons`, `days` and `notes` of each `Issue`."""
    described, shaped = [], []
    for horizon, fields, data in rows:
        letters, bracket, rest = fields.partition("[")
        listed: list[Any] = json.loads(bracket + rest) if bracket else []
        if letters not in ("", _SPELT_OUT):
            listed = [*_expanded(letters), *listed]
        described.append((horizon, listed, None if letters else data))
        if letters:
            size = len(listed[0]) * horizon + len(listed[1]) + data[1] * FLAT_WIDTH
            shaped.append((_Shape(tuple(listed[0]), horizon, size), (data[0], data[2:])))
    widened = iter(_by_shape(_widened, shaped))
    return [
        _named(horizon, listed, next(widened) if doubles is None else np.frombuffer(doubles, "<f8").tolist())
        for horizon, listed, doubles in described
    ]


def _named(horizon: int, listed: list[Any], numbers: list[float]) -> dict[str, Any]:
    per_lead, overall, *outlooks = listed
    first_overall = len(per_lead) * horizon
    first_day = first_overall + len(overall)
    notes = outlooks.pop()["notes"] if outlooks and isinstance(outlooks[-1], dict) else ()
    days = range(first_day, len(numbers), FLAT_WIDTH)
    return {
        "leads": {name: numbers[i * horizon : (i + 1) * horizon] for i, name in enumerate(per_lead)},
        "overall": dict(zip(overall, numbers[first_overall:first_day], strict=True)),
        "seasons": tuple([SeasonOutlook(*one) for one in outlooks]),
        "days": tuple([DayOutlook.from_flat(numbers[at : at + FLAT_WIDTH]) for at in days]),
        "notes": tuple(map(Note._make, notes)),
    }


def _by_shape(
    convert: Callable[[_Shape, FloatArray, list[Given]], list[Made]],
    shaped: list[tuple[_Shape, tuple[int, Given]]],
) -> list[Made]:
    """`convert` takes those of one shape, after the powers of ten that make their amounts whole."""
    places: defaultdict[_Shape, list[int]] = defaultdict(list)
    for at, (shape, _) in enumerate(shaped):
        places[shape].append(at)
    made: dict[int, Made] = {}
    for shape, alike in places.items():
        for first in range(0, len(alike), step := _NUMBERS_AT_A_TIME // shape.size + 1):
            some = alike[first : first + step]
            scales = np.array([[[10.0 ** shaped[at][1][0]]] for at in some])
            made.update(zip(some, convert(shape, scales, [shaped[at][1][1] for at in some]), strict=True))
    return [made[at] for at in range(len(shaped))]


@lru_cache(maxsize=256)
def _abbreviated(per_lead: Names, overall: Names) -> str:
    first = {run[0]: letter for letter, run in _LETTERS.items()}
    letters = " ".join("".join(first.get(name, "") for name in names) for names in (per_lead, overall))
    return letters if _expanded(letters) == (per_lead, overall) else _SPELT_OUT


@lru_cache(maxsize=256)
def _expanded(letters: str) -> tuple[Names, ...]:
    return tuple(tuple(name for one in word for name in _LETTERS[one]) for word in letters.split(" "))


def _narrowed(shape: _Shape, scales: FloatArray, numbers: list[list[float]]) -> list[bytes]:
    """For each issue: how many bits the numbers of each row take, then those bits."""
    count, leads = len(numbers), np.s_[:, : len(shape.per_lead)]
    rows = np.zeros((count, shape.rows, shape.horizon), "<f8")
    rows.reshape(count, -1)[:, : shape.size] = numbers
    largest = _LARGEST_WHOLE / scales
    scaled = np.rint(np.fmax(np.fmin(rows, largest), -largest) * scales)  # NaN too gives a number.
    exact = (scaled / scales == rows).all(axis=2, keepdims=True)
    whole = scaled.astype(np.int64) * exact
    whole[leads] -= _guesses(shape.per_lead) @ whole[leads]
    folded = (whole << 1) ^ (whole >> 63)  # Zigzag: the sign becomes the lowest bit.
    widths = np.where(exact[..., 0], np.frexp(folded.max(axis=2))[1], _WORD).astype(np.uint8)
    words = np.where(exact, folded, rows.view("<i8")).astype("<i8", copy=False)
    bits = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(count, -1)
    return [
        own.tobytes() + np.packbits(every[kept]).tobytes()
        for own, every, kept in zip(widths, bits, _kept(shape, widths), strict=True)
    ]


def _widened(shape: _Shape, scales: FloatArray, stored: list[bytes]) -> list[list[float]]:
    """The inverse of `_narrowed`."""
    count, rows, leads = len(stored), shape.rows, np.s_[:, : len(shape.per_lead)]
    widths = np.frombuffer(b"".join([data[:rows] for data in stored]), np.uint8).reshape(count, rows)
    masks = _kept(shape, widths)
    bits = np.zeros(masks.shape, np.uint8)
    for data, every, kept in zip(stored, bits, masks, strict=True):
        every[kept] = np.unpackbits(np.frombuffer(data[rows:], np.uint8))[: np.count_nonzero(kept)]
    words = np.packbits(bits, bitorder="little").view("<i8").reshape(count, rows, -1)
    exact = widths[..., None] < _WORD
    folded = words * exact
    whole = (folded >> 1) ^ -(folded & 1)
    whole[leads] += _guesses(shape.per_lead) @ whole[leads]
    numbers = np.where(exact, whole / scales, words.view("<f8")).reshape(count, -1)
    found: list[list[float]] = numbers[:, : shape.size].tolist()
    return found


def _kept(shape: _Shape, widths: NDArray[np.uint8]) -> BoolArray:
    """For each issue, which bits of its rows are stored."""
    each = widths.repeat(shape.horizon, axis=1)
    each[:, shape.size :] = 0
    return _LOWEST_BITS.take(each, axis=0).reshape(len(widths), -1)


@lru_cache(maxsize=256)
def _guesses(per_lead: Names) -> IntArray:
    """Some rows are stored as their difference from a guess, which is this matrix times the rows.

    The bounds lie near the forecast, and the first part is about what the others leave of it.
    No row that is guessed takes part in a guess, so the same matrix undoes it.
    """
    matrix = np.zeros((len(per_lead), len(per_lead)), np.int64)
    parts = [at for at, name in enumerate(per_lead) if at >= len(COLUMNS) and name.startswith("from_")]
    matrix[1 : len(COLUMNS), 0] = 1
    if parts:
        matrix[parts[0], 0], matrix[parts[0], parts[1:]] = 1, -1
    return matrix
