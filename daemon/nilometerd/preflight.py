"""What `nilometer check` finds out about a config, as lines for an operator."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from nilometer.engine.spec import Spec
from nilometer.errors import NilometerError
from nilometer.formatting import amount, counted
from nilometer.periods import DAYS
from nilometer.readings.flags import Flag
from nilometer.screening import Cause, screen
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.series import MOST_REVISIONS
from nilometerd.config.sources import Location
from nilometerd.connectors.files.source import FileSource
from nilometerd.connectors.influx import Influx, InfluxError
from nilometerd.connectors.influx.catalogue import finite_retention, try_reading, try_writing
from nilometerd.connectors.influx.diagnosis import WRONG_PRECISION
from nilometerd.connectors.influx.points import SIDE_MEASUREMENTS
from nilometerd.definition import spec_for
from nilometerd.ingest.reader import SeriesReader
from nilometerd.ingest.scan import Fetched

Level = Literal["ok", "note", "warning", "failed"]

_SERIES_LIMIT = 1_000_000  # InfluxDB 1.x's default max-series-per-database.


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str


class Preflight:
    """`shown` bounds how many of a definition's sound series, and how many of its others, are listed."""

    def __init__(self, config: Config, influx: Influx | None, now_s: int, shown: int | None) -> None:
        self.config, self.influx, self.now_s, self.shown = config, influx, now_s, shown
        self._counts: Counter[str] = Counter()

    def findings(self) -> Iterator[Finding]:
        readable = True
        if self.influx:
            access = list(self._access(self.influx))
            readable = access[0].level == "ok"
            yield from access
        for series in self.config.series:
            if readable or all(location.file for location in series.all_locations()):
                try:
                    yield from self._definition(series)
                except (NilometerError, OSError) as error:
                    yield Finding("failed", series.name, str(error))
        if self.influx and readable:
            yield from self._output(self.influx)

    def _access(self, influx: Influx) -> Iterator[Finding]:
        settings = influx.config
        # The output is read too, to carry on its revisions after a lost state.
        trials = [("read", try_reading, name) for name in dict.fromkeys((settings.database, settings.output))]
        for action, attempt, database in (*trials, ("write", try_writing, settings.output)):
            try:
                attempt(
                    influx,
                    database,
                    settings.output_retention_policy if database == settings.output else None,
                )
            except InfluxError as error:
                yield Finding("failed", "InfluxDB", str(error))
                if influx.version is None:
                    return
            else:
                version = f" (version {influx.version})" if influx.version else ""
                yield Finding("ok", "InfluxDB", f"May {action} {database!r} at {settings.url}{version}.")

    def _definition(self, series: SeriesConfig) -> Iterator[Finding]:
        reader = SeriesReader(self.config, series, self.influx)
        seen: Counter[Level] = Counter()
        without: set[str] = set(series.covariates)
        notes: dict[str, None] = {}
        for found in self._found(reader):
            level, text = _verdict(found, series)
            seen[level] += 1
            if self.shown is None or seen[level] <= self.shown:
                yield Finding(level, found.series_id, text)
                yield from (
                    Finding("note", found.series_id, text)
                    for text in _remarks(found, spec_for(self.config, series))
                )
            without &= _covariates_lacking(found, series)
            notes |= dict.fromkeys(found.notes)
        self._counts[series.name] = seen.total()
        for level, count in seen.items():
            if self.shown is not None and count > self.shown:
                yield Finding(
                    level, series.name, f"And {count - self.shown:,} more like these. --all lists them."
                )
        if not seen:
            yield Finding("failed", series.name, reader.explain_empty(self.now_s))
            return
        yield from (Finding("warning", series.name, note) for note in list(notes)[: self.shown])
        yield from self._locations(reader, without)
        yield from self._history_kept(series)

    def _found(self, reader: SeriesReader) -> Iterator[Fetched]:
        """The training window or, if that is empty, whatever is older."""
        first = reader.calendar.index_at(self.now_s) - spec_for(self.config, reader.series).window
        recent = reader.read(self.now_s, first)
        one = next(recent, None)
        return chain([one], recent) if one else reader.read(self.now_s, None)

    def _locations(self, reader: SeriesReader, lacking: set[str]) -> Iterator[Finding]:
        """Parts, older history and covariates that hold nothing, and what was made of each file."""
        series = reader.series
        for number, term in enumerate(series.terms(), 1):
            for older, location in enumerate(term.locations()):
                source = reader.source(location)
                what = (f"Part {number}" if series.parts else "") + (" history" if older else "")
                if isinstance(source, FileSource):
                    said = " ".join(
                        (f"Reads column {source.table.column!r} of {source.path}.", *source.table.notes)
                    )
                    yield Finding("note", series.name, said)
                elif what and not source.has_readings(self.now_s):
                    text = f"{what.strip().capitalize()}: {source.explain_empty(self.now_s)}"
                    yield Finding("warning" if older else "failed", series.name, text)
        for name, covariate in series.full_covariates().items():
            if name in lacking:
                try:
                    source = reader.source(covariate.forecast_location() or covariate, covariate)
                    cause = source.explain_empty(self.now_s)
                except (NilometerError, OSError):
                    continue  # The read has already said why.
                text = f"{name} has no value for the {series.period} in progress, so forecasts go without. {cause}"
                yield Finding("warning", series.name, text)

    def _history_kept(self, series: SeriesConfig) -> Iterator[Finding]:
        wanted_days = spec_for(self.config, series).window * series.period.length / DAYS
        places = {self._place(term) for term in series.terms() if term.file is None and not term.history}
        for database, policy in sorted(places, key=str):
            kept = self.influx and finite_retention(self.influx, database, policy)
            if kept and kept.days < wanted_days:
                yield Finding(
                    "warning",
                    series.name,
                    f"Retention policy {kept.policy!r} of {database!r} keeps {kept.days:,.0f} days, and training "
                    f"uses up to {wanted_days:,.0f}. Nilometer keeps what it has read, but could not read it "
                    "again. If older readings are elsewhere, name them as `history`.",
                )

    def _place(self, location: Location) -> tuple[str, str | None]:
        assert self.influx is not None
        return location.database or self.influx.config.database, location.retention_policy

    def _output(self, influx: Influx) -> Iterator[Finding]:
        database = influx.config.output
        if kept := finite_retention(influx, database, influx.config.output_retention_policy):
            # A forecast is stamped at the start of its period.
            refused = kept.days < max(math.ceil(one.period.longest / DAYS) for one in self.config.series)
            fate = "refused as too old, or soon dropped" if refused else "dropped"
            yield Finding(
                "failed" if refused else "warning",
                "Output",
                f"Retention policy {kept.policy!r} of {database!r} keeps {kept.days:,.0f} days, so forecasts "
                f"will be {fate} after that. Name an `output_database` that keeps them longer.",
            )
        fewest, most = (
            1
            + sum(
                self._counts[one.name] * (one.horizon * revisions + len(SIDE_MEASUREMENTS))
                for one in self.config.series
            )
            for revisions in (1, 1 + MOST_REVISIONS)
        )
        text = (
            f"The output makes {fewest:,} InfluxDB series in {database!r}, and up to {most:,} with revisions."
        )
        if most > _SERIES_LIMIT:
            yield Finding(
                "warning", "Output", f"{text} InfluxDB 1.x allows a million: raise max-series-per-database."
            )
        else:
            yield Finding("ok", "Output", text)


def _verdict(found: Fetched, series: SeriesConfig) -> tuple[Level, str]:
    window, period = found.window, series.period
    present = np.flatnonzero(~np.isnan(window.values))
    if len(present) == 0:
        return (
            "failed" if found.problem else "warning",
            f"No complete {period} yet. {found.problem or ''}".strip(),
        )
    oldest, newest = (window.start + int(row) for row in present[[0, -1]])
    latest = " ".join(filter(None, (amount(window.values[present[-1]]), series.reported_unit)))
    text = (
        f"{counted(len(present), period)} from {period.date_of(oldest)} to {period.date_of(newest)}, "
        f"{newest - oldest + 1 - len(present):,} missing. The latest is {latest}."
    )
    if found.problem:
        overlapping = (found.flags[-period.spans.season :] & np.uint16(Flag.OVERLAP)).any()
        return (
            "failed" if overlapping or WRONG_PRECISION in found.problem else "warning",
            f"{text} {found.problem}",
        )
    if (age := window.end - 1 - newest) >= period.spans.stale:
        return "warning", f"{text} It is {counted(age, period)} old: check that readings still arrive."
    if len(present) < period.spans.least_history:
        return "warning", f"{text} With so few, forecasts are rough."
    return "ok", text


def _remarks(found: Fetched, spec: Spec) -> Iterator[str]:
    window = found.window
    for flag in Flag:
        if count := int(np.count_nonzero(found.flags & np.uint16(flag))):
            yield f"{counted(count, spec.period)}: {flag.words}."
    causes = screen(window.values, window.start, window.period, spec.rules)
    for cause, count in sorted(Counter(causes[causes > 0].tolist()).items()):
        yield f"{counted(count, spec.period)} left out of training: {Cause(cause).words}."


def _covariates_lacking(found: Fetched, series: SeriesConfig) -> set[str]:
    in_progress = found.window.covariates[len(found.window.values)] if series.covariates else ()
    return {name for name, value in zip(series.covariates, in_progress, strict=True) if np.isnan(value)}
