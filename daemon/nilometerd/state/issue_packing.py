"""An issue's names and numbers in few bytes, as the columns `fields` and `numbers`. They come back exactly.

`fields` is a letter for each name or run of names, then a JSON list of any seasons and notes.
`numbers` takes the leads, then `overall` and the days, in rows as long as the horizon. A row of amounts that were
rounded as they were issued is stored as whole numbers of as few bits as it needs, and any other as doubles.

Formats 1 to 3 had no letters: the JSON list began with the names, and all numbers were doubles. Such rows stay.
"""

import json
import struct
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from nilometer.arrays import BoolArray, IntArray
from nilometer.columns import COLUMNS, MODEL_COLUMNS, SO_FAR_COLUMNS, TOTAL_COLUMNS
from nilometer.day_outlook import FLAT_WIDTH, DayOutlook
from nilometer.seasons import SeasonOutlook
from nilometerd.records import LEADS_WRITTEN, Issue, Note

Names = tuple[str, ...]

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


def packed(issue: Issue) -> tuple[str, bytes]:
    """Its `fields` and `numbers`."""
    names = tuple(issue.leads), tuple(issue.overall)
    letters, notes = _abbreviated(*names), [{"notes": issue.notes}] if issue.notes else []
    listed = [*(names if letters == _SPELT_OUT else ()), *issue.seasons, *notes]
    numbers = [*chain(*issue.leads.values(), issue.overall.values(), *(one.flat() for one in issue.days))]
    decimals = issue.decimals
    return (
        letters + json.dumps(listed, separators=(",", ":")) if listed else letters,
        bytes([decimals, len(issue.days)]) + _narrowed(numbers, issue.horizon, decimals, names[0]),
    )


def unpacked(horizon: int, fields: str, data: bytes) -> dict[str, Any]:
    """The `leads`, `overall`, `seasons`, `days` and `notes` of an `Issue`."""
    letters, bracket, rest = fields.partition("[")
    names: Any = () if letters in ("", _SPELT_OUT) else _expanded(letters)
    per_lead, overall, *listed = *names, *(json.loads(bracket + rest) if bracket else ())
    first_overall = len(per_lead) * horizon
    first_day = first_overall + len(overall)
    if letters:
        numbers = _widened(data[2:], first_day + data[1] * FLAT_WIDTH, horizon, data[0], tuple(per_lead))
    else:
        numbers = list(struct.unpack(f"<{len(data) // 8}d", data))
    notes = listed.pop()["notes"] if listed and isinstance(listed[-1], dict) else ()
    days = range(first_day, len(numbers), FLAT_WIDTH)
    return {
        "leads": {name: numbers[i * horizon : (i + 1) * horizon] for i, name in enumerate(per_lead)},
        "overall": dict(zip(overall, numbers[first_overall:first_day], strict=True)),
        "seasons": tuple([SeasonOutlook(*one) for one in listed]),
        "days": tuple([DayOutlook.from_flat(numbers[at : at + FLAT_WIDTH]) for at in days]),
        "notes": tuple(map(Note._make, notes)),
    }


@lru_cache(maxsize=256)
def _abbreviated(per_lead: Names, overall: Names) -> str:
    first = {run[0]: letter for letter, run in _LETTERS.items()}
    letters = " ".join("".join(first.get(name, "") for name in names) for names in (per_lead, overall))
    return letters if _expanded(letters) == (per_lead, overall) else _SPELT_OUT


@lru_cache(maxsize=256)
def _expanded(letters: str) -> tuple[Names, ...]:
    return tuple(tuple(name for one in word for name in _LETTERS[one]) for word in letters.split(" "))


def _narrowed(numbers: list[float], length: int, decimals: int, per_lead: Names) -> bytes:
    """How many bits the numbers of each row take, then those bits."""
    rows = np.array(numbers + [0.0] * (-len(numbers) % length), "<f8").reshape(-1, length)
    scale = 10.0**decimals
    largest = _LARGEST_WHOLE / scale
    scaled = np.rint(np.fmax(np.fmin(rows, largest), -largest) * scale)  # NaN too gives a number.
    exact = (scaled / scale == rows).all(axis=1, keepdims=True)
    whole = scaled.astype(np.int64) * exact
    whole[: len(per_lead)] -= _guesses(per_lead) @ whole[: len(per_lead)]
    folded = (whole << 1) ^ (whole >> 63)  # Zigzag: the sign becomes the lowest bit.
    highest = zip(folded.max(axis=1).tolist(), exact.flat, strict=True)
    widths = bytes([one.bit_length() if is_whole else _WORD for one, is_whole in highest])
    words = np.where(exact, folded, rows.view("<i8")).astype("<i8", copy=False)
    bits = np.unpackbits(words.ravel()[: len(numbers)].view(np.uint8), bitorder="little")
    return widths + np.packbits(bits[_kept(widths, length, len(numbers))]).tobytes()


def _widened(data: bytes, count: int, length: int, decimals: int, per_lead: Names) -> list[float]:
    """The inverse of `_narrowed`."""
    widths = data[: -(-count // length)]
    kept, bits = _kept(widths, length, count), np.zeros(len(widths) * length * _WORD, np.uint8)
    bits[: len(kept)][kept] = np.unpackbits(np.frombuffer(data[len(widths) :], np.uint8))[
        : np.count_nonzero(kept)
    ]
    words = np.packbits(bits, bitorder="little").view("<i8").reshape(-1, length)
    exact = np.frombuffer(widths, np.uint8)[:, None] < _WORD
    folded = words * exact
    whole = (folded >> 1) ^ -(folded & 1)
    whole[: len(per_lead)] += _guesses(per_lead) @ whole[: len(per_lead)]
    numbers: list[float] = np.where(exact, whole / 10.0**decimals, words.view("<f8")).ravel()[:count].tolist()
    return numbers


def _kept(widths: bytes, length: int, count: int) -> BoolArray:
    """Which bits of the numbers are stored."""
    return _LOWEST_BITS.take(np.frombuffer(widths, np.uint8), axis=0).repeat(length, axis=0)[:count].ravel()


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
