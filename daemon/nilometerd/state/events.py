"""Things that happened to a series and that an operator may want to see on a chart."""

from nilometerd.records import Event, Series
from nilometerd.state.database import Database


def add(db: Database, series: Series, event: Event) -> None:
    db.execute("INSERT INTO events VALUES (?, ?, ?, ?)", (series.id, event.time_s, event.kind, event.text))


def between(db: Database, series: Series, first_s: int, stop_s: int) -> list[Event]:
    query = "SELECT time_s, kind, text FROM events WHERE series = ? AND time_s >= ? AND time_s < ? ORDER BY 1"
    return [Event(*row) for row in db.execute(query, (series.id, first_s, stop_s))]
