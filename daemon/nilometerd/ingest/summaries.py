"""What a definition's source can say cheaply of its old readings: whether they changed, and if they expire."""

from collections.abc import Collection, Iterator, Sequence

from nilometer.arrays import FloatArray, IntArray
from nilometerd.config.sources import Covariate, Location
from nilometerd.connectors.influx.catalogue import retention_s
from nilometerd.connectors.influx.source import InfluxSource
from nilometerd.ids import TagValues, split_id
from nilometerd.ingest.fingerprint import Stretch, fingerprint, hashed
from nilometerd.ingest.reader import SeriesReader


def fingerprints(
    reader: SeriesReader, series_ids: Collection[str], stretches: Sequence[Stretch]
) -> dict[str, list[str]]:
    """For each series and stretch, the fingerprint of all that it is read from."""
    group_by, groups = reader.series.group_by, [split_id(series_id)[1] for series_id in series_ids]
    whole = min(from_s for from_s, _ in stretches), max(to_s for _, to_s in stretches)
    by_location, none = [], [b""] * len(stretches)
    for location, covariate in _locations(reader):
        positions = [group_by.index(tag) for tag in (covariate or reader.series).group_by]
        keys = [tuple(group[at] for at in positions) for group in groups]
        found = {
            key: [hashed(times_s, numbers, stretch) for stretch in stretches]
            for key, times_s, numbers in _summaries(reader, location, covariate, whole, set(keys))
        }
        by_location.append([found.get(key, none) for key in keys])
    return {
        series_id: [fingerprint(hashes) for hashes in zip(*its, strict=True)]
        for series_id, *its in zip(series_ids, *by_location, strict=True)
    }


def shortest_retention_s(reader: SeriesReader) -> float | None:
    """Of the places that hold the meters' readings. None unless all of them say."""
    places = [location for term in reader.series.terms() for location in term.locations()]
    if reader.influx is None or any(location.file for location in places):
        return None
    policies = {(one.database or reader.influx.config.database, one.retention_policy) for one in places}
    known = [found for policy in policies if (found := retention_s(reader.influx, *policy)) is not None]
    return min(known) if len(known) == len(policies) else None


def _locations(reader: SeriesReader) -> Iterator[tuple[Location, Covariate | None]]:
    for term in reader.series.terms():
        yield from ((location, None) for location in term.locations())
    for covariate in reader.series.located_inputs().values():
        yield covariate, covariate
        if forecast := covariate.forecast_location():
            yield forecast, covariate


def _summaries(
    reader: SeriesReader,
    location: Location,
    covariate: Covariate | None,
    stretch: Stretch,
    groups: Collection[TagValues],
) -> Iterator[tuple[TagValues, IntArray, FloatArray]]:
    source = reader.source(location, covariate)
    if isinstance(source, InfluxSource):
        return source.summaries(*stretch, groups)
    return ((key, found.times_s, found.values) for key, found in source.fetch(*stretch, groups))
