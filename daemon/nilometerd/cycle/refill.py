"""Noticing that the output has lost what was delivered, and queueing it again from the state."""

import logging
from collections.abc import Callable
from dataclasses import replace

from nilometerd.connectors.influx.influxql import EARLIEST_S, LATEST_S
from nilometerd.connectors.sink import Sink
from nilometerd.cycle import lifecycle
from nilometerd.records import Changes, Series
from nilometerd.state import checkpoints, events, outbox
from nilometerd.state import series as series_table
from nilometerd.state.database import Database, recall, remember, transaction

log = logging.getLogger(__name__)


def last_heartbeat_s(db: Database, sink: Sink) -> int | None:
    """The time of the last one that ended a delivery or, until there is such, of the one that claimed the sink."""
    found: int | None = recall(db, f"heartbeat {sink.destination}")
    return found


def note_heartbeat(db: Database, sink: Sink, time_s: int | None) -> None:
    remember(db, f"heartbeat {sink.destination}", time_s)


def is_lost(db: Database, sink: Sink) -> bool:
    """Whether the database was dropped, or put back to an earlier backup, since the last heartbeat."""
    last_s = last_heartbeat_s(db, sink)
    return last_s is not None and not sink.heartbeats(last_s, last_s + 1)


def refill(db: Database, sink: Sink, now_s: int, beat: Callable[[], None]) -> None:
    """Queue all that is newer than the last heartbeat which survives. Readings follow at each series' next step."""
    surviving_s = sink.last_heartbeat_s(last_heartbeat_s(db, sink) or now_s)
    since_s = EARLIEST_S if surviving_s is None else surviving_s
    with transaction(db):
        outbox.add_issues_since(db, since_s, now_s)
        for series in series_table.every(db):
            beat()
            _requeue(db, series, since_s, now_s)
        note_heartbeat(db, sink, None)
    log.warning("The output database lacks what was written to it, and is being refilled from the state.")


def _requeue(db: Database, series: Series, since_s: int, now_s: int) -> None:
    loaded = checkpoints.load(db, series, series.calendar.index_at(now_s))
    state, happened = lifecycle.unpublished(loaded), events.between(db, series, since_s, LATEST_S)
    importance = state.model.importance
    while happened or importance:
        # Events of one time would be one point if they were written together.
        together = {event.time_s: event for event in reversed(happened)}
        happened = [event for event in happened if event is not together[event.time_s]]
        written_s = max(now_s, state.published.written_s + 1)
        changes = Changes(series.series_id, written_s, [], [*together.values()], importance)
        outbox.add_changes(db, replace(changes, period=series.calendar.period.name), now_s)
        state, importance = replace(state, published=replace(state.published, written_s=written_s)), []
    if loaded.step.origin is not None:
        checkpoints.save(db, loaded, state, now_s)
