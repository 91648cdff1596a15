"""Numbers and counts as people read them."""

import math
from collections.abc import Sequence

from nilometer.periods import Period

_MOST_LISTED = 12


def amount(value: float) -> str:
    """At least four significant digits, and no exponent."""
    if not value or not math.isfinite(value):
        return f"{value:.0f}"
    return f"{value:,.{min(max(3 - math.floor(math.log10(abs(value))), 0), 12)}f}"


def counted(count: int, noun: str | Period) -> str:
    return f"{count:,} {noun}" if count == 1 or str(noun).endswith("s") else f"{count:,} {noun}s"


def quantity(value: float | None, unit: str | None = None) -> str:
    return "-" if value is None or not math.isfinite(value) else f"{amount(value)} {unit or ''}".rstrip()


def percent(share: float | None, decimals: int = 0, sign: str = "") -> str:
    return "-" if share is None or not math.isfinite(share) else f"{share:{sign}z.{decimals}%}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(repr, names[:_MOST_LISTED])) + more if names else "none"
