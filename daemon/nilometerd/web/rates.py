"""How often a client may ask."""

from collections import OrderedDict

MOST_CLIENTS = 10_000


class Allowance:
    """A token bucket per client. Past `MOST_CLIENTS`, the one that has been quiet for longest is forgotten."""

    def __init__(self, per_second: float, burst: int) -> None:
        self.per_second, self.burst = per_second, burst
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def admits(self, client: str, now_s: float) -> bool:
        left, then_s = self._buckets.pop(client, (self.burst, now_s))
        left = min(left + (now_s - then_s) * self.per_second, self.burst)
        self._buckets[client] = (left - 1 if left >= 1 else left, now_s)
        if len(self._buckets) > MOST_CLIENTS:
            self._buckets.popitem(last=False)
        return left >= 1
