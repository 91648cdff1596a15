"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share done, 0 to 1, at least every few seconds. It may raise to cancel the work."""


def silent(share: float) -> None:
    """The progress of work that nobody watches."""


def portion(progress: Progress, low: float, high: float) -> Progress:
    """The progress of a part that takes the whole from `low` to `high`."""
    return lambda share: progress(low + (high - low) * share)
