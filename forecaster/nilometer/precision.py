"""The digits that a forecast is issued with. Fewer than a double's let it be stored in far less room."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `status` needs this module, and must start without NumPy.
    from nilometer.arrays import FloatArray

ISSUED_DIGITS = 8
"""Amounts are rounded where the model's forecast for lead 1 has this many digits, which is more than a meter gives."""
_MOST_DECIMALS = 22
"""Higher powers of ten are not exact as doubles."""


def issued_decimals(first: float) -> int:
    """How many an issue's amounts have. Only its `first` forecast counts, so the horizon changes no digit.

    >>> issued_decimals(980.5)
    5
    """
    if not 0 < abs(first) < math.inf:
        return _MOST_DECIMALS
    return min(max(ISSUED_DIGITS - 1 - math.floor(math.log10(abs(first))), 0), _MOST_DECIMALS)


def to_issued_digits(amounts: "FloatArray", first: float) -> "FloatArray":
    """Rounded like the rest of an issue whose model forecasts `first` for lead 1."""
    return amounts.round(issued_decimals(first)) + 0.0  # Adding zero turns -0 into 0.
