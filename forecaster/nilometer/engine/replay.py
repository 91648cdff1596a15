"""Live through periods in order, as the daemon does, but without waiting for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nilometer.arrays import IntArray
from nilometer.engine import schedule
from nilometer.engine.spec import Spec
from nilometer.engine.state import State
from nilometer.engine.step import Outlook, step
from nilometer.engine.training import train
from nilometer.errors import TooFewReadingsError
from nilometer.progress import Progress, silent, stage
from nilometer.window import Window


def advance(
    spec: Spec, state: State, history: Window, origin: int, progress: Progress = silent
) -> tuple[State, Outlook]:
    """Do the training that `origin` needs, then forecast it."""
    if job := schedule.needed(state, origin):
        state = schedule.finish(state, train(spec, history, job, progress))
    return step(spec, state, history, origin)


def replay(
    spec: Spec, history: Window, last: int, progress: Progress = silent, delays: IntArray | None = None
) -> Iterator[Outlook]:
    """The outlook of each of the history's `last` periods, from a fresh start at the first of them.

    `delays` says how many periods late each value became known, as between manual reads of a meter.
    A period that the daemon would have left without a forecast, for want of readings, is left out.
    """
    if not 0 < last < len(history.values):
        raise TooFewReadingsError(
            f"Cannot replay the last {last} {spec.period}s: the series has {len(history.values)}, "
            "and at least one must come before the replay. Ask for fewer."
        )
    state, known = State(), history
    for done, origin in enumerate(range(history.end - last, history.end)):
        if delays is not None:
            arrived = np.arange(history.start, history.end) + delays < origin
            known = replace(history, values=np.where(arrived, history.values, np.nan))
        training = stage(progress, done / last, (done + 1) / last)
        try:
            state, outlook = advance(spec, state, known, origin, training)
        except TooFewReadingsError:
            continue
        training(1.0)
        yield outlook
