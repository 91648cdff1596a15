"""Signs of life, for the watchdog."""

import time
from dataclasses import dataclass, field

AWAY_S = 1.0
"""A cycle that is only waiting for training beats more often than this."""


class StoppingError(BaseException):
    """Unwinds the work to its last commit. No handler of a series' own errors catches it."""


@dataclass(slots=True)
class Watchdog:
    stopping: bool = False
    _cycle_s: float = field(default_factory=time.monotonic)
    _training_s: float | None = None

    def beat(self) -> None:
        """Called by the cycle between steps, each of which is short or has a timeout."""
        now_s = time.monotonic()
        away_s, self._cycle_s = now_s - self._cycle_s, now_s
        if away_s > AWAY_S and (moved_s := self._training_s):
            # Training that has ended cannot show it while the cycle is waiting for InfluxDB.
            self._training_s = min(moved_s + away_s, now_s)
        if self.stopping:
            raise StoppingError

    def training_moved(self) -> None:
        self._training_s = time.monotonic()

    def training_ended(self) -> None:
        self._training_s = None

    @property
    def silence_s(self) -> float:
        """How long the cycle, or training while there is any, has shown no progress."""
        return time.monotonic() - min(self._cycle_s, self._training_s or self._cycle_s)
