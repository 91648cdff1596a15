"""Asking about a large fleet a share at a time.

InfluxDB 1.x opens a cursor for each series, field and shard before it answers. For 100,000 meters in weekly shards
that would take gigabytes, and longer than any timeout.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType

from nilometerd.connectors.influx import Influx, influxql
from nilometerd.connectors.influx.errors import NotPermittedError, QueryError

VALUES_PER_SHARE = 1000

Share = Mapping[str, Sequence[str]]
"""Some values of one tag."""
EVERYTHING: Share = MappingProxyType({})


def tag_values(
    influx: Influx, database: str | None, measurement: str, tags: Sequence[str], where: Share = EVERYTHING
) -> dict[str, set[str]] | None:
    """All values that each tag has ever had, or None if the server cannot be relied on to list them all."""
    if influx.release()[0] != 1:
        return None
    found: dict[str, set[str]] = {tag: set() for tag in tags}
    with suppress(NotPermittedError, QueryError):
        for rows in influx.chunks(influxql.show_tag_values(measurement, tags, where), database):
            for tag, value in rows.values:
                found[tag].add(value)
        return found
    return None


def shares(listings: Iterable[Mapping[str, set[str]] | None]) -> list[Share]:
    """Shares that hold each series of some `tag_values` once. They go by the tag with the most values."""
    joined: dict[str, set[str]] = {}
    for listing in listings:
        if listing is None:
            return [EVERYTHING]
        for tag, found in listing.items():
            joined.setdefault(tag, set()).update(found)
    tag, found = max(joined.items(), key=lambda item: len(item[1]), default=("", set()))
    if len(found) <= VALUES_PER_SHARE:
        return [EVERYTHING]
    values = sorted(filter(influxql.can_spell, found))
    cut = [values[first : first + VALUES_PER_SHARE] for first in range(0, len(values), VALUES_PER_SHARE)]
    rest = ["", *sorted(found.difference(values))]  # Series without the tag are not listed.
    return [{tag: some} for some in (*cut, rest)]
