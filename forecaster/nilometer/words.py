"""Numbers and counts as people read them."""

import math


def amount(value: float) -> str:
    """At least four significant digits, and no exponent."""
    if not value or not math.isfinite(value):
        return f"{value:.0f}"
    return f"{value:,.{min(max(3 - math.floor(math.log10(abs(value))), 0), 12)}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 or noun.endswith("s") else f"{count:,} {noun}s"
