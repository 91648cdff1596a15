"""The measurement, field and tags that an import writes to."""

from dataclasses import dataclass

import numpy as np

from nilometer.errors import ConfigError, DataError
from nilometer.progress import Progress
from nilometer.readings.metering import DAY_S, Readings
from nilometerd.config import SeriesConfig
from nilometerd.config.sources import Covariate, Origin
from nilometerd.influx import Influx, lines
from nilometerd.influx.quoting import identifier
from nilometerd.sources.ids import Group
from nilometerd.sources.retention import finite_retention

_BATCH = 5000


@dataclass(frozen=True, slots=True)
class Place:
    origin: Origin
    covariate: Covariate | None
    database: str
    group: dict[str, str]
    """The values of the tags that the origin is grouped by."""

    @property
    def tags(self) -> dict[str, str]:
        return {tag: values[0] for tag, values in self.origin.where.items()} | self.group

    def __str__(self) -> str:
        policy = f".{self.origin.retention_policy}" if self.origin.retention_policy else ""
        tags = "".join(f", {tag}={value}" for tag, value in self.tags.items())
        return f"{self.origin.field} of {self.origin.measurement} in {self.database}{policy}{tags}"


def _origins(series: SeriesConfig, part: int | None, covariate: str | None) -> tuple[Origin, ...]:
    if covariate is not None:
        if covariate not in series.covariates:
            known = ", ".join(series.covariates) or "none"
            raise ConfigError(f"{series.name} has no covariate {covariate!r}; it has {known}.")
        return (series.full_covariates()[covariate],)
    terms = series.terms()
    if not 1 <= (part or (len(terms) == 1)) <= len(terms):
        raise ConfigError(f"Say which meter of {series.name} the file holds: --part 1 to {len(terms)}.")
    return terms[(part or 1) - 1].origins()


def find_place(
    influx: Influx, series: SeriesConfig, group: Group, part: int | None, covariate: str | None, age_s: int
) -> Place:
    """The first place that the series reads in InfluxDB and that keeps a reading of this age."""
    origins = [origin for origin in _origins(series, part, covariate) if origin.file is None]
    if not origins:
        raise ConfigError(f"{series.name} reads a file. Give it a `measurement` and `field` to import into.")
    weather = series.full_covariates()[covariate] if covariate else None
    group_by = weather.group_by if weather else series.group_by
    if group_by and len(group) != len(series.group_by):
        example = "/".join((series.name, *(tag.upper() for tag in series.group_by)))
        raise ConfigError(f"{series.name} is several series. Name the one that the file holds, as {example}.")
    tags = {tag: group[series.group_by.index(tag)] for tag in group_by}
    for origin in origins:
        for tag, value in tags.items():
            if value not in origin.where.get(tag, (value,)):
                raise ConfigError(f"{series.name} leaves out {tag} {value!r}. Add it to `where` first.")
        database = origin.database or influx.config.database
        retention = finite_retention(influx, database, origin.retention_policy)
        if retention is None or age_s < retention.days * DAY_S:
            return Place(origin, weather, database, tags)
    assert retention is not None
    raise DataError(
        f"The file goes back {age_s // DAY_S:,} days, and retention policy {retention.policy!r} keeps "
        f"{retention.days:,.0f}, so nothing was written. Name a longer-lived policy, or the file itself, "
        "under the series' `history`."
    )


def holds_integers(influx: Influx, place: Place) -> bool:
    """Whether the field has been written as integers, beside which InfluxDB refuses a float."""
    statement = f"SHOW FIELD KEYS FROM {identifier(place.origin.measurement or '')}"
    found = influx.query(statement, place.database, place.origin.retention_policy)
    return {row[1] for rows in found for row in rows.values if row[0] == place.origin.field} == {"integer"}


def write(influx: Influx, place: Place, readings: Readings, progress: Progress) -> None:
    """Newest first, so that an interrupted import leaves the history that matters most."""
    integers = holds_integers(influx, place)
    if integers and (fractions := readings.values != np.rint(readings.values)).any():
        raise DataError(
            f"{place} holds integers, and the file has {readings.values[fractions][0]}, so nothing was written. "
            "Round the file's values, or name the file under the series' `history`."
        )
    series, field = lines.prefix(place.origin.measurement or "", place.tags), place.origin.field or ""
    count = len(readings.times_s)
    for stop in range(count, 0, -_BATCH):
        batch = slice(max(stop - _BATCH, 0), stop)
        points = zip(readings.times_s[batch].tolist(), readings.values[batch].tolist(), strict=True)
        text = (lines.line(series, {field: lines.Integer(v) if integers else v}, at_s) for at_s, v in points)
        influx.write(place.database, lines.encode(text), place.origin.retention_policy)
        progress(1 - batch.start / count)
