"""First forecasts of any number of series, which keep no state."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from nilometer.engine.advance import Advanced, advance
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.progress import Progress, portion, silent
from nilometer.window import Window

Label = TypeVar("Label")

SERIES_AT_ONCE = 64
"""Enough for a batch to cost little beside its training. Only so many series' models and paths are held."""


def first_outlooks(
    series: Iterable[tuple[Label, Spec, Window]], progress: Progress = silent, count: int = 1
) -> Iterator[tuple[Label, Advanced]]:
    """Each series from where its history ends, in the order given. `progress` is told the share of `count` of them."""
    stream, done = iter(series), 0
    while some := list(islice(stream, SERIES_AT_ONCE)):
        found: dict[int, Advanced] = {}
        for first, (label, spec, history) in enumerate(some):
            if first not in found:
                alike = [at for at, one in enumerate(some) if one[2].end == history.end and one[1] == spec]
                panel = [some[at][2].so_far(spec.horizon) for at in alike]
                share = portion(progress, done / count, (done := done + len(alike)) / count)
                advanced = advance(spec, [EngineState()] * len(panel), panel, history.end, share)
                found |= zip(alike, advanced, strict=True)
            yield label, found[first]
