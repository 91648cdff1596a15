"""The way into the engine: states and readings in, states and outlooks out. It is pure, and all of it pickles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import time
from typing import NamedTuple

import numpy as np

from nilometer.arrays import IntArray
from nilometer.engine import excess, schedule
from nilometer.engine.batching import Steps, alone, together
from nilometer.engine.observation import observed
from nilometer.engine.rehearsal import Rehearsal
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.engine.step import Outlook, stepping
from nilometer.engine.training import train
from nilometer.errors import TooFewReadingsError
from nilometer.progress import Progress, portion, silent
from nilometer.window import Panel, Window

SERIES_AT_ONCE = 256
"""More would push one another out of the processor's cache between the parts of their steps."""
REHEARSED = 48
"""The most steps of a replay that are forecast at once."""


class Advanced(NamedTuple):
    state: EngineState
    outlook: Outlook | Exception
    """An exception stands in for a forecast that could not be made. The state is then as it was."""


def advance(
    spec: Spec,
    states: Sequence[EngineState],
    panel: Panel,
    origin: int,
    progress: Progress = silent,
    *,
    replayed: bool = False,
) -> list[Advanced]:
    """Forecast each series from `origin` on, after any training that this needs. None affects another.

    The states of a `replayed` run are never stored, which spares some training. See `train`.
    """
    steps = [
        _advancing(
            spec,
            state,
            history,
            origin,
            portion(progress, done / len(panel), (done + 1) / len(panel)),
            replayed,
        )
        for done, (state, history) in enumerate(zip(states, panel, strict=True))
    ]
    results = [
        one
        for at in range(0, len(steps), SERIES_AT_ONCE)
        for one in together(steps[at : at + SERIES_AT_ONCE])
    ]
    return [
        Advanced(state, result) if isinstance(result, Exception) else Advanced(*result)
        for state, result in zip(states, results, strict=True)
    ]


def _advancing(
    spec: Spec, state: EngineState, history: Window, origin: int, progress: Progress, replayed: bool = False
) -> Steps[tuple[EngineState, Outlook]]:
    state = _prepared(spec, state, history, origin, progress, replayed)
    return (yield from stepping(spec, state, observed(spec, state.watch, history, origin)))


def _prepared(
    spec: Spec, state: EngineState, history: Window, origin: int, progress: Progress, replayed: bool
) -> EngineState:
    """With the watch brought up to date, and the training done that the step needs."""
    trained = excess.watched(spec, state, history, origin)
    if job := schedule.needed(state, origin):
        # Planned training knows of the episodes that the daemon would have, a period ago.
        watch = (state if job is state.job else trained).watch
        window = spec.screened(excess.for_training(spec, watch, history, job.cutoff), job.cutoff).sound
        trained = schedule.finish(trained, train(spec, window, job, progress, replayed=replayed))
    return trained


def advance_one(
    spec: Spec, state: EngineState, history: Window, origin: int, progress: Progress = silent
) -> tuple[EngineState, Outlook]:
    """A batch of one, whose failure is raised."""
    return alone(_advancing(spec, state, history, origin, progress))


def require_span(history: Window, last: int) -> None:
    if not 0 < last < len(history.values):
        raise TooFewReadingsError(
            f"Cannot replay the last {last} {history.period}s: the series has {len(history.values)}, "
            "and at least one must come before the replay. Ask for fewer."
        )


def replay(
    spec: Spec,
    history: Window,
    last: int,
    progress: Progress = silent,
    delays: IntArray | None = None,
    at: time | None = None,
) -> Iterator[Outlook]:
    """The outlook of each of the history's `last` periods, from a fresh start at the first of them.

    `delays` says how many periods late each value became known, as between manual reads of a meter.
    With `at`, each day's first issue is followed by one at that local time, which is given instead.
    A period that the daemon would have left without a forecast, for want of readings, is left out.
    """
    require_span(history, last)
    state, rehearsal = EngineState(), Rehearsal(spec, EngineState(), {})

    def known(origin: int, hour: int | None = None) -> Window:
        if delays is None:
            return history.until(origin, spec.horizon, hour)
        arrived = np.arange(history.start, history.end) + delays < origin
        return replace(history, values=np.where(arrived, history.values, np.nan)).until(
            origin, spec.horizon, hour
        )

    def rehearse(state: EngineState, origin: int) -> Rehearsal:
        refit = schedule.next_refit(
            spec, schedule.roll(state, origin), min(origin - history.start, spec.window)
        )
        coming = range(origin, min(refit + 1, origin + REHEARSED, history.end))
        return Rehearsal(spec, state, {later: known(later) for later in coming})

    for done, origin in enumerate(range(history.end - last, history.end)):
        training, hours = portion(progress, done / last, (done + 1) / last), list[int | None]([None])
        if at is not None and history.hours:
            hours.append(history.hour_at(history.calendar.instant_s(origin, at)))
        try:
            for hour in hours:
                window = known(origin, hour)
                ready = _prepared(spec, state, window, origin, training, True)
                if ready.ready or origin not in rehearsal.known:
                    rehearsal = rehearse(ready, origin)
                earlier = rehearsal.observations.get(origin) if hour is None else None
                observation = observed(spec, ready.watch, window, origin, earlier)
                state, outlook = alone(stepping(spec, ready, observation), rehearsal.answer)
        except TooFewReadingsError:
            continue
        training(1.0)
        yield outlook
