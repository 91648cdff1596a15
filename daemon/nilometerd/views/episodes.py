"""Bursts, leaks and night flow."""

import math

from nilometer.periods import DAY
from nilometerd import episodes
from nilometerd.config import SeriesConfig
from nilometerd.records import Series
from nilometerd.state import series as series_table
from nilometerd.state.checkpoints import SeriesState
from nilometerd.state.database import Database
from nilometerd.views.shapes import Episode, Watch


def still_open(db: Database) -> list[Episode]:
    """Of the whole fleet, the largest for its zone first."""
    found = [
        Episode(series_id=series.series_id, **one)
        for series in series_table.with_episodes(db)
        for one in (series.summary.episodes if series.summary else ())
    ]
    return sorted(found, key=lambda one: -one["share"])


def watch(series: Series, state: SeriesState, entry: SeriesConfig | None) -> Watch | None:
    """None for a series that is not watched, and never was."""
    kept, told, averaged = state.engine.watch, state.published.told, entry is None or entry.averaged
    if kept is None or not (kept.active or told.episodes):
        return None
    first = kept.last_night + 1 - len(kept.night_flows)
    return Watch(
        active=kept.active,
        unit=episodes.flow_unit(series.unit, averaged),
        episodes=[
            Episode(series_id=series.series_id, **episodes.report(series, one, averaged))
            for one in kept.episodes[::-1]
            if str(one.number) in told.episodes
        ],
        night_flows=[
            {"date": DAY.date_of(day).isoformat(), "flow": flow}
            for day, flow in enumerate(kept.night_flows.tolist(), first)
            if math.isfinite(flow)
        ],
    )
