"""The digits that a forecast is issued with. Fewer than a double's let it be stored in far less room."""

import math
from collections.abc import Iterable

ISSUED_DIGITS = 8
"""Amounts are rounded where the model's largest forecast has this many digits, which is more than a meter gives."""
_MOST_DECIMALS = 22
"""Higher powers of ten are not exact as doubles."""


def issued_decimals(forecasts: Iterable[float]) -> int:
    """How many an issue's amounts have, given its model's forecasts.

    >>> issued_decimals([980.5, 1020.0])
    4
    """
    largest = max(map(abs, forecasts))
    before_point = math.floor(math.log10(largest)) + 1 if 0 < largest < math.inf else 0
    return min(max(ISSUED_DIGITS - before_point, 0), _MOST_DECIMALS)
