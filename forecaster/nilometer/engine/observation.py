"""The first part of a step: what a model may see of the history."""

from typing import NamedTuple

from nilometer.engine import events, excess
from nilometer.engine.event_effects import Learnt
from nilometer.engine.spec import Screened, Spec
from nilometer.watch.state import Episode, Watch
from nilometer.window import Window


class Observation(NamedTuple):
    """As period `origin` begins."""

    origin: int
    measured: Window
    episodes: list[Episode]
    eventful: Window
    """Without the episodes' bursts. It is `measured` itself if there are none."""
    learnt: Learnt | None
    ordinary: Window
    """Without named events either."""
    screened: Screened


def observed(
    spec: Spec, watch: Watch | None, history: Window, origin: int, earlier: Observation | None = None
) -> Observation:
    """An `earlier` one of the same history and origin serves again, unless the watch has a say in either."""
    episodes = excess.known(watch, history, origin, today=True)
    if earlier and not (episodes or earlier.episodes):
        return earlier
    eventful = excess.taken_off(spec, episodes, history)
    ordinary, learnt = events.taken_off(spec, eventful, origin) if spec.events else (eventful, None)
    screened = spec.screened(ordinary, origin, spec.horizon)
    return Observation(origin, history, episodes, eventful, learnt, ordinary, screened)
