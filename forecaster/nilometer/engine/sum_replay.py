"""A sum's zones, replayed side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import time
from typing import NamedTuple

import numpy as np

from nilometer.composition import MOST_ESTIMATED
from nilometer.engine import excess
from nilometer.engine.advance import advance, require_span
from nilometer.engine.daily_totals import daily_totals
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.engine.step import Outlook
from nilometer.engine.sums import Issued, Summed, Zone, summed
from nilometer.errors import TooFewReadingsError
from nilometer.progress import Progress, portion, silent
from nilometer.window import Window


class Network(NamedTuple):
    """Zones that share a spec, by name, and the period after the newest reading that any could have."""

    spec: Spec
    histories: Mapping[str, Window]
    end: int
    closed: Mapping[str, int] = {}
    """The last period of each that has been closed."""

    @property
    def clock(self) -> Window:
        one = next(iter(self.histories.values()))
        return Window(one.period, self.end, np.empty(0), zone=one.zone, day_start=one.day_start)

    def readings(self, spec: Spec) -> Window:
        """Of the sum, whose spec this is. Those that are too much estimated to be scored are gaps."""
        end, length = self.end, self.end - min(one.start for one in self.histories.values())
        whole = replace(self.spec, window=length)
        zones = (
            Zone(name, whole.screened(one, end).sound, EngineState(), None, self.closed.get(name))
            for name, one in self.histories.items()
        )
        window, composition = summed(replace(spec, window=length), zones, self.clock, end).readings()
        return replace(
            window, values=np.where(composition.estimated <= MOST_ESTIMATED, window.values, np.nan)
        )


def forecast_sum(spec: Spec, network: Network, progress: Progress = silent) -> Summed:
    """The next forecast, with today's hours."""
    panel = [one.so_far(spec.horizon) for one in network.histories.values()]
    return _step(spec, network, [EngineState()] * len(panel), panel, network.end, None, progress)


def replay_sum(
    spec: Spec, network: Network, last: int, progress: Progress = silent, at: time | None = None
) -> Iterator[Outlook]:
    """As `replay`."""
    require_span(network.readings(spec), last)
    clock, histories = network.clock, network.histories.values()
    network = network._replace(spec=replace(network.spec, horizon=spec.horizon, seasons={}))
    states, latest = [EngineState()] * len(histories), None
    for done, origin in enumerate(range(clock.end - last, clock.end)):
        share = portion(progress, done / last, (done + 1) / last)
        try:
            for hour in [None] if at is None else [None, clock.hour_at(clock.calendar.instant_s(origin, at))]:
                panel = [one.until(origin, spec.horizon, hour) for one in histories]
                latest = _step(spec, network, states, panel, origin, latest, share)
        except TooFewReadingsError:
            continue
        assert latest
        share(1.0)
        yield latest.outlook


def _step(
    spec: Spec,
    network: Network,
    states: list[EngineState],
    panel: list[Window],
    origin: int,
    latest: Summed | None,
    progress: Progress,
) -> Summed:
    """Brings `states` up to date, even if the sum has no forecast."""
    zones, advanced = [], advance(network.spec, states, panel, origin, progress, replayed=True)
    states[:] = [one.state for one in advanced]
    for name, history, (state, outlook) in zip(network.histories, panel, advanced, strict=True):
        if isinstance(outlook, Exception):
            sound, issued = excess.as_measured(network.spec, state.watch, history, origin).sound, None
        else:
            days = [one.numbers[0] for one in daily_totals(network.spec, outlook)]
            sound, issued = (
                outlook.screened.sound,
                Issued(outlook.numbers, outlook.numbers, outlook.parts, days),
            )
        zones.append(Zone(name, sound, state, issued, network.closed.get(name)))
    total = summed(spec, zones, network.clock, origin)
    return (
        total.forecast(latest.engine, latest.composition) if latest else total.forecast(EngineState(), None)
    )
