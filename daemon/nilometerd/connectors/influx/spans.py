"""Asking about a time range in as many pieces as it takes, since InfluxDB 3 Core opens only so many files at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from nilometerd.connectors.influx.errors import FileLimitError

T = TypeVar("T")

BLOCK_S = 600
"""A file holds timestamps of one such block (Core's default --gen1-duration), so a shorter range gains nothing."""

ADVISED_FILE_LIMIT = 5000
HOURS_ON_CORE = (
    "If this is InfluxDB 3 Core and anything writes to it every few minutes or more often, Grafana's hourly "
    f"dashboard needs Core to be started with `--query-file-limit {ADVISED_FILE_LIMIT}`. The daemon does not."
)
DAYS_ON_CORE = (
    "If this is InfluxDB 3 Core and something writes to it more often than every few minutes, "
    "Grafana's forecast charts need a higher --query-file-limit. docs/influxdb.md has the figures."
)


def in_spans(
    ask: Callable[[int, int], Iterable[T]],
    from_s: int,
    to_s: int,
    *,
    step_s: int = BLOCK_S,
    oldest_first: bool = False,
) -> Iterator[T]:
    """What `ask` gives for the range or, if that is refused, for its halves, the newer one first.

    Cuts fall on multiples of `step_s`. A caller that stops early is spared the remaining queries.
    """
    started = False
    try:
        for one in ask(from_s, to_s):
            started = True
            yield one
        return
    except FileLimitError:
        middle_s = max((from_s + to_s) // 2 // step_s, from_s // step_s + 1) * step_s
        if started or middle_s >= to_s:
            raise
    halves = [(from_s, middle_s), (middle_s, to_s)]
    for half in halves if oldest_first else reversed(halves):
        yield from in_spans(ask, *half, step_s=step_s, oldest_first=oldest_first)
