"""What `nilometer check` finds out about a config, as lines for an operator."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from nilometer.engine.covariate_effect import stopped_predictors
from nilometer.engine.notices import notices
from nilometer.engine.spec import Screened, Spec
from nilometer.errors import NilometerError
from nilometer.formatting import counted, listed, quantity
from nilometer.periods import DAYS
from nilometer.readings.flags import Flag
from nilometer.screening import Cause
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.section import did_you_mean
from nilometerd.config.sources import Covariate, Predictor
from nilometerd.connectors.files.source import FileSource
from nilometerd.connectors.influx import Influx, InfluxError, NoSuchDatabaseError
from nilometerd.connectors.influx.catalogue import finite_retention, makes_databases, try_reading, try_writing
from nilometerd.connectors.influx.diagnosis import WRONG_PRECISION
from nilometerd.connectors.influx.limits import lack_of_room, output_size
from nilometerd.connectors.influx.spans import DAYS_ON_CORE, HOURS_ON_CORE
from nilometerd.connectors.weather.feed import WeatherFeeds
from nilometerd.definition import spec_for
from nilometerd.ids import series_id_of
from nilometerd.ingest import Fetched, SeriesReader
from nilometerd.ingest.diagnosis import is_no_counter, is_summed_flow

Level = Literal["ok", "note", "warning", "failed"]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str


class Preflight:
    """`shown` bounds how many of a definition's sound series, and how many of its others, are listed."""

    def __init__(
        self, config: Config, influx: Influx | None, now_s: int, shown: int | None, *, rehearsal: bool = False
    ) -> None:
        self.config, self.influx, self.now_s, self.shown = config, influx, now_s, shown
        self.rehearsal = rehearsal
        self._weather = WeatherFeeds(config, rehearsal=rehearsal)
        self._counts: Counter[str] = Counter()

    def findings(self) -> Iterator[Finding]:
        readable = True
        if self.influx:
            access = list(self._access(self.influx))
            readable = access[0].level != "failed"
            yield from access
        for series in self.config.series:
            if readable or all(location.file for location in series.all_locations()):
                try:
                    yield from self._definition(series)
                except (NilometerError, OSError) as error:
                    yield Finding("failed", series.name, str(error))
        for working, text in self._weather.descriptions():
            yield Finding("ok" if working else "warning", "Weather", text)
        if self.influx and readable:
            yield from self._output(self.influx)

    def _access(self, influx: Influx) -> Iterator[Finding]:
        settings = influx.config
        # The output is read too, to carry on its revisions after a lost state.
        trials = [("read", try_reading, name) for name in dict.fromkeys((settings.database, settings.output))]
        for action, attempt, database in (*trials, ("write", try_writing, settings.output)):
            policy = settings.output_retention_policy if database == settings.output else None
            try:
                attempt(influx, database, policy)
                influx.release()
            except InfluxError as error:
                unmade = isinstance(error, NoSuchDatabaseError) and database == settings.output
                if unmade and makes_databases(influx):
                    name = f"{database}/{policy}" if policy else database
                    text = f"{name!r} does not exist. The first write makes it, so check its spelling."
                    yield Finding("note", "InfluxDB", text)
                    continue
                yield Finding("failed", "InfluxDB", str(error))
                if influx.version is None:
                    return
            else:
                version = f" (version {influx.version})" if influx.version else ""
                yield Finding("ok", "InfluxDB", f"May {action} {database!r} at {settings.url}{version}.")

    def _definition(self, series: SeriesConfig) -> Iterator[Finding]:
        reader = SeriesReader(
            self.config, series, self.influx, rehearsal=self.rehearsal, weather=self._weather
        )
        spec = spec_for(self.config, series)
        seen: Counter[Level] = Counter()
        lacking, stopped = set(series.full_inputs()), set(series.covariates)
        notes: dict[str, None] = {}
        found: set[str] = set()
        for fetched in self._read(reader, spec):
            found.add(series.zone_key(fetched.tags))
            window = fetched.window
            screened = replace(spec, window=max(len(window.values), 1)).screened(window, window.end)
            level, text = _verdict(fetched, series, notices(screened))
            seen[level] += 1
            if self.shown is None or seen[level] <= self.shown:
                yield Finding(level, fetched.series_id, text)
                yield from (
                    Finding("note", fetched.series_id, remark) for remark in _remarks(fetched, screened)
                )
            lacking &= _covariates_lacking(fetched, series, 0) | _predictors_lacking(fetched, series)
            stopped &= _covariates_lacking(fetched, series, series.period.spans.stale)
            notes |= dict.fromkeys(fetched.notes)
        self._counts[series.name] = seen.total()
        for level, count in seen.items():
            if self.shown is not None and count > self.shown:
                text = f"And {count - self.shown:,} more like these. --all lists them."
                yield Finding(level, series.name, text)
        if not seen:
            yield Finding("failed", series.name, reader.explain_empty(self.now_s))
            return
        yield from (Finding("warning", series.name, note) for note in list(notes)[: self.shown])
        for key in sorted(series.zones.keys() - found)[: self.shown]:
            hint = did_you_mean(key, found) or f" It has {listed(sorted(found))}."
            yield Finding("warning", series.name, f"`zones` names {key!r}, which has no readings.{hint}")
        if series.sum_as:
            self._counts[series.sum_as.name] = 1
            yield Finding(
                "ok", series_id_of(series.sum_as.name), f"The sum of {counted(len(found), 'zone')}."
            )
        yield from self._locations(reader, lacking, stopped)
        if self.influx:
            yield from _history_kept(self.influx, series, spec)

    def _read(self, reader: SeriesReader, spec: Spec) -> Iterator[Fetched]:
        """The training window or, if that is empty, whatever is older."""
        recent = reader.read(self.now_s, reader.calendar.index_at(self.now_s) - spec.window, maybe_large=True)
        one = next(recent, None)
        return chain([one], recent) if one else reader.read(self.now_s, None, maybe_large=True)

    def _locations(self, reader: SeriesReader, lacking: set[str], stopped: set[str]) -> Iterator[Finding]:
        """Parts, older history, covariates and predictors that hold nothing, and what was made of each file."""
        series = reader.series
        for number, term in enumerate(series.terms(), 1):
            for older, location in enumerate(term.locations()):
                source = reader.source(location)
                what = (f"Part {number}" if series.parts else "") + (" history" if older else "")
                if isinstance(source, FileSource):
                    text = f"Reads column {source.table.column!r} of {source.path}."
                    yield Finding("note", series.name, " ".join((text, *source.table.notes)))
                elif what and not source.has_readings(self.now_s):
                    text = f"{what.strip().capitalize()}: {source.explain_empty(self.now_s)}"
                    yield Finding("warning" if older else "failed", series.name, text)
        for name, covariate in series.located_inputs().items():
            if name in lacking:
                try:
                    cause = self._why_unforecast(reader, covariate, observed=name not in stopped)
                except (NilometerError, OSError):
                    continue  # The read has already said why.
                when = (
                    f"last {series.period}"
                    if isinstance(covariate, Predictor)
                    else f"{series.period} in progress"
                )
                text = f"{name} has no value for the {when}, so forecasts go without. {cause}"
                yield Finding("warning", series.name, text)

    def _why_unforecast(self, reader: SeriesReader, covariate: Covariate, *, observed: bool) -> str:
        forecast = covariate.forecast_location()
        if forecast is None and observed:
            return "It has observations only. Say where its weather forecast is under its `forecast:` key."
        cause = reader.source(forecast or covariate, covariate).explain_empty(self.now_s)
        return f"Under its `forecast:` key: {cause}" if forecast else cause

    def _output(self, influx: Influx) -> Iterator[Finding]:
        database = influx.config.output
        if kept := finite_retention(influx, database, influx.config.output_retention_policy):
            # A forecast is stamped at the start of its period.
            refused = kept.days < max(math.ceil(one.period.longest / DAYS) for one in self.config.series)
            fate = "refused as too old, or soon dropped" if refused else "dropped"
            remedy = "Name an `output_database` that keeps them longer."
            text = f"{kept}, so forecasts will be {fate} after that. {remedy}"
            yield Finding("failed" if refused else "warning", "Output", text)
        size = output_size((one, self._counts[one.name]) for one in self.config.entries)
        if warning := lack_of_room(influx, size):
            yield Finding("warning", "Output", warning)
        else:
            made = f"{size.fewest:,} InfluxDB series in {database!r}"
            yield Finding("ok", "Output", f"The output makes {made}, and up to {size.most:,} with revisions.")
        if influx.release() >= (3,):
            hourly = any(one.period.subdaily for one in self.config.series)
            yield Finding("note", "Output", HOURS_ON_CORE if hourly else DAYS_ON_CORE)


def _history_kept(influx: Influx, series: SeriesConfig, spec: Spec) -> Iterator[Finding]:
    wanted_days = spec.window * series.period.length / DAYS
    meters = [term for term in series.terms() if term.file is None and not term.history]
    places = {(meter.database or influx.config.database, meter.retention_policy) for meter in meters}
    for database, policy in sorted(places, key=str):
        if (kept := finite_retention(influx, database, policy)) and kept.days < wanted_days:
            yield Finding(
                "warning",
                series.name,
                f"{kept}, and training uses up to {wanted_days:,.0f}. Nilometer keeps what it has read, but "
                "could not read it again. If older readings are elsewhere, name them as `history`.",
            )


def _verdict(fetched: Fetched, series: SeriesConfig, faults: list[str]) -> tuple[Level, str]:
    """`faults` are those that screening names."""
    window, period = fetched.window, series.period
    present = np.flatnonzero(~np.isnan(window.values))
    if len(present) == 0:
        text = f"No complete {period} yet."
        return ("failed", f"{text} {fetched.problem}") if fetched.problem else ("warning", text)
    oldest, newest = (window.start + int(row) for row in present[[0, -1]])
    latest = quantity(window.values[present[-1]], series.reported_unit)
    text = (
        f"{counted(len(present), period)} from {window.calendar.named(oldest)} to {window.calendar.named(newest)}, "
        f"{newest - oldest + 1 - len(present):,} missing. The latest is {latest}."
    )
    rises = np.diff(window.values[present])
    if (
        series.reading in ("total", "rate")
        and len(rises) >= period.spans.least_history
        and rises.min() >= 0 < np.median(rises)
    ):
        faults = [*faults, "The values only ever rise. If they are a register's, set `reading: counter`."]
    text = " ".join([text, *faults])
    if fetched.problem:
        overlapping = (fetched.flags[-period.spans.season :] & np.uint16(Flag.OVERLAP)).any()
        misread = overlapping or WRONG_PRECISION in fetched.problem or is_no_counter(fetched.problem)
        misread = misread or is_summed_flow(fetched.problem)
        return "failed" if misread else "warning", f"{text} {fetched.problem}"
    if (age := window.end - 1 - newest) >= period.spans.stale:
        return "warning", f"{text} It is {counted(age, period)} old: check that readings still arrive."
    if len(present) < period.spans.least_history:
        return "warning", f"{text} With so few, forecasts are rough."
    return "warning" if faults else "ok", text


def _remarks(fetched: Fetched, screened: Screened) -> Iterator[str]:
    period, causes = fetched.window.period, screened.causes
    for flag in Flag:
        if count := int(np.count_nonzero(fetched.flags & np.uint16(flag))):
            yield f"{counted(count, period)}: {flag.words}."
    for cause, count in sorted(Counter(causes[causes > 0].tolist()).items()):
        yield f"{counted(count, period)} left out of training: {Cause(cause).words}."


def _predictors_lacking(fetched: Fetched, series: SeriesConfig) -> set[str]:
    """Those that have stopped, or never had a value."""
    stopped, gaps = stopped_predictors(fetched.window), np.isnan(fetched.window.predictors)
    return {name for at, name in enumerate(series.predictors) if at in stopped or gaps[:, at].all()}


def _covariates_lacking(fetched: Fetched, series: SeriesConfig, back: int) -> set[str]:
    """Those without a value from `back` periods before the one in progress up to that one."""
    now = len(fetched.window.values)
    empty = np.isnan(fetched.window.covariates[max(now - back, 0) : now + 1]).all(axis=0)
    return {name for name, lacks in zip(series.covariates, np.ravel(empty), strict=True) if lacks}
