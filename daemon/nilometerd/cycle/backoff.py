"""When to try again."""

from dataclasses import dataclass

FIRST_WAIT_S = 2.0
LONGEST_WAIT_S = 300.0


@dataclass(slots=True)
class Backoff:
    failure: str | None = None
    _wait_s: float = 0.0
    _failed_s: float = 0.0

    def failed(self, error: Exception, now_s: float, longest_s: float) -> bool:
        """Double the wait, or take the server's word for it. Returns whether the failure is news."""
        news, self.failure, self._failed_s = str(error) != self.failure, str(error), now_s
        doubled = min(max(2 * self._wait_s, FIRST_WAIT_S), LONGEST_WAIT_S, longest_s)
        self._wait_s = max(doubled, getattr(error, "retry_after", None) or 0)
        return news

    def passed(self) -> bool:
        """Returns whether that ends a run of failures."""
        ended, self.failure, self._wait_s = self.failure is not None, None, 0.0
        return ended

    def waiting(self, now_s: float) -> bool:
        return 0 <= now_s - self._failed_s < self._wait_s
