"""How many InfluxDB series the output makes, and whether InfluxDB 1.x has room for them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nilometerd.config.series import MOST_REVISIONS, SeriesConfig
from nilometerd.connectors.influx import Influx, hour_points, influxql
from nilometerd.connectors.influx.errors import (
    RAISE_SERIES_LIMITS,
    NoSuchDatabaseError,
    NotPermittedError,
    QueryError,
)
from nilometerd.connectors.influx.points import MEASUREMENTS, SIDE_MEASUREMENTS, WATCH_SERIES

SERIES, VALUES = "max-series-per-database", "max-values-per-tag"
DEFAULTS = {SERIES: 1_000_000, VALUES: 100_000}
"""Of InfluxDB 1.x. Later versions have neither limit."""
NEARLY_FULL = 0.9


class OutputSize(NamedTuple):
    names: list[str]
    series_ids: int
    fewest: int
    most: int
    """With every revision that corrections can bring."""


def output_size(counts: Iterable[tuple[SeriesConfig, int]]) -> OutputSize:
    """For so many series of each definition."""
    names, series_ids, leads, others = [], 0, 0, 1
    for entry, count in counts:
        names.append(entry.name)
        series_ids += count
        others += count * len(SIDE_MEASUREMENTS)
        if entry.period.subdaily:
            others += count * (len(hour_points.MEASUREMENTS) + WATCH_SERIES)
        else:
            leads += count * entry.horizon
    return OutputSize(names, series_ids, others + leads, others + leads * (1 + MOST_REVISIONS))


def lack_of_room(influx: Influx, size: OutputSize) -> str | None:
    """A warning with its remedy, if the output may come to overrun a limit."""
    config = influx.config
    if not config.warn_of_series_limit or influx.release()[0] != 1:
        return None
    told = _totals(influx, "SHOW DIAGNOSTICS FOR 'config-data'")  # Only an admin may ask.
    limits = {key: told.get(key, default) for key, default in DEFAULTS.items()}
    held = sum(_totals(influx, "SHOW SERIES CARDINALITY").values())
    room = limits[SERIES] - size.most
    # Telling others' series from the output's makes the server walk through those, so it is the last resort.
    if limits[SERIES] and (
        held > NEARLY_FULL * limits[SERIES]
        or room < 0
        or (held > room and held - _written(influx, size.names) > room)
    ):
        key = SERIES
        need = f"The output makes {size.fewest:,} InfluxDB series, and up to {size.most:,} with revisions"
        need += f". The database {config.output!r} has {held:,} so far" if held else ""
    elif limits[VALUES] and size.series_ids > NEARLY_FULL * limits[VALUES]:
        key, need = VALUES, f"The output's series_id tag has {size.series_ids:,} values"
    else:
        return None
    known = key in told
    return (
        f"{need}, and InfluxDB 1.x {'is set to allow' if known else 'by default allows'} {limits[key]:,}. "
        f"{RAISE_SERIES_LIMITS} Output that it refuses meanwhile waits in the state."
        + ("" if known else " If that is done, set influxdb.warn_of_series_limit: false.")
    )


def _written(influx: Influx, names: list[str]) -> int:
    """How many series these definitions' output has so far. What former ones left takes room besides."""
    place = influx.config.output, influx.config.output_retention_policy
    tables = ", ".join(influx.table(one, *place) for one in (*MEASUREMENTS, *hour_points.MEASUREMENTS))
    statement = f"SHOW SERIES EXACT CARDINALITY FROM {tables} WHERE {influxql.named(names)}"
    return sum(_totals(influx, statement).values())


def _totals(influx: Influx, statement: str) -> Counter[str]:
    """Of each column of whole numbers. There are none if this server, or this sign-in, does not tell."""
    totals = Counter[str]()
    with suppress(NoSuchDatabaseError, NotPermittedError, QueryError):
        for rows in list(influx.query(statement, influx.config.output)):
            cells = zip(rows.columns, next(iter(rows.values), ()), strict=False)
            totals.update({name: cell for name, cell in cells if isinstance(cell, int)})
    return totals
