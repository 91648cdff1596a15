"""What `nilometer check` finds out about a config, as lines for an operator."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from nilometer.errors import NilometerError
from nilometer.periods import SEASON, YEAR, date_of
from nilometer.readings.flags import Flag
from nilometer.screening import Cause, screen
from nilometer.words import amount, counted
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.sources import Origin
from nilometerd.influx import Influx, InfluxError
from nilometerd.output.points import SIDE_MEASUREMENTS
from nilometerd.sources.empty import WRONG_PRECISION
from nilometerd.sources.file_feed import FileFeed
from nilometerd.sources.retention import finite_retention
from nilometerd.sources.source import Found, Source, open_source
from nilometerd.specs import spec_for

Level = Literal["ok", "note", "warning", "failed"]

_REVISIONS = 5  # The first issue and four automatic revisions.
_SERIES_LIMIT = 1_000_000  # InfluxDB 1.x's default max-series-per-database.
_STALE = {"day": 3, "month": 2}


class Line(NamedTuple):
    level: Level
    subject: str
    text: str


class Survey:
    """`shown` bounds how many of a definition's sound series, and how many of its others, are listed."""

    def __init__(self, config: Config, influx: Influx | None, now_s: int, shown: int | None) -> None:
        self.config, self.influx, self.now_s, self.shown = config, influx, now_s, shown
        self._counts: Counter[str] = Counter()

    def lines(self) -> Iterator[Line]:
        readable = True
        if self.influx:
            access = list(self._access(self.influx))
            readable = access[0].level == "ok"
            yield from access
        for series in self.config.series:
            if readable or all(origin.file for origin in series.all_origins()):
                try:
                    yield from self._definition(series)
                except (NilometerError, OSError) as error:
                    yield Line("failed", series.name, str(error))
        if self.influx and readable:
            yield from self._output(self.influx)

    def _access(self, influx: Influx) -> Iterator[Line]:
        settings = influx.config
        # The output is read too, to carry on its revisions after a lost state.
        trials = [("read", name) for name in dict.fromkeys((settings.database, settings.output))]
        for action, database in (*trials, ("write", settings.output)):
            policy = settings.output_retention_policy if database == settings.output else None
            try:
                if action == "read":
                    list(
                        influx.query(
                            'SELECT * FROM "forecast_daemon" WHERE time > now() - 1m', database, policy
                        )
                    )
                else:
                    influx.write(database, b"", policy)
            except InfluxError as error:
                yield Line("failed", "InfluxDB", str(error))
                if influx.version is None:
                    return
            else:
                version = f" (version {influx.version})" if influx.version else ""
                yield Line("ok", "InfluxDB", f"May {action} {database!r} at {settings.url}{version}.")

    def _definition(self, series: SeriesConfig) -> Iterator[Line]:
        source = open_source(self.config, series, self.influx)
        seen: Counter[Level] = Counter()
        without: set[str] = set(series.covariates)
        notes: dict[str, None] = {}
        for found in self._found(source):
            level, text = _verdict(found, series)
            seen[level] += 1
            if self.shown is None or seen[level] <= self.shown:
                yield Line(level, found.series_id, text)
                yield from (Line("note", found.series_id, text) for text in _remarks(found, series))
            without &= _covariates_lacking(found, series)
            notes |= dict.fromkeys(found.notes)
        self._counts[series.name] = seen.total()
        for level, count in seen.items():
            if self.shown is not None and count > self.shown:
                yield Line(
                    level, series.name, f"And {count - self.shown:,} more like these. --all lists them."
                )
        if not seen:
            yield Line("failed", series.name, source.explain_empty(self.now_s))
            return
        yield from (Line("warning", series.name, note) for note in list(notes)[: self.shown])
        yield from self._origins(source, without)
        yield from self._history_kept(series)

    def _found(self, source: Source) -> Iterator[Found]:
        """The training window or, if that is empty, whatever is older."""
        first = source.calendar.index_at(self.now_s) - spec_for(source.series).window
        recent = source.read(self.now_s, first)
        one = next(recent, None)
        return chain([one], recent) if one else source.read(self.now_s, None)

    def _origins(self, source: Source, lacking: set[str]) -> Iterator[Line]:
        """Parts, older history and covariates that hold nothing, and what was made of each file."""
        series = source.series
        for number, term in enumerate(series.terms(), 1):
            for older, origin in enumerate(term.origins()):
                feed = source.feed(origin)
                what = (f"Part {number}" if series.parts else "") + (" history" if older else "")
                if isinstance(feed, FileFeed):
                    said = " ".join(
                        (f"Reads column {feed.table.column!r} of {feed.path}.", *feed.table.notes)
                    )
                    yield Line("note", series.name, said)
                elif what and not feed.has_readings(self.now_s):
                    text = f"{what.strip().capitalize()}: {feed.explain_empty(self.now_s)}"
                    yield Line("warning" if older else "failed", series.name, text)
        for name, covariate in series.full_covariates().items():
            if name in lacking:
                try:
                    feed = source.feed(covariate.forecast_origin() or covariate, covariate)
                    cause = feed.explain_empty(self.now_s)
                except (NilometerError, OSError):
                    continue  # The read has already said why.
                text = f"{name} has no value for the {series.period} in progress, so forecasts go without. {cause}"
                yield Line("warning", series.name, text)

    def _history_kept(self, series: SeriesConfig) -> Iterator[Line]:
        wanted_days = spec_for(series).window * 365 / YEAR[series.period]
        places = {self._place(term) for term in series.terms() if term.file is None and not term.history}
        for database, policy in sorted(places, key=str):
            kept = self.influx and finite_retention(self.influx, database, policy)
            if kept and kept.days < wanted_days:
                yield Line(
                    "warning",
                    series.name,
                    f"Retention policy {kept.policy!r} of {database!r} keeps {kept.days:,.0f} days, and training "
                    f"uses up to {wanted_days:,.0f}. Nilometer keeps what it has read, but could not read it "
                    "again. If older readings are elsewhere, name them as `history`.",
                )

    def _place(self, origin: Origin) -> tuple[str, str | None]:
        assert self.influx is not None
        return origin.database or self.influx.config.database, origin.retention_policy

    def _output(self, influx: Influx) -> Iterator[Line]:
        database = influx.config.output
        if kept := finite_retention(influx, database, influx.config.output_retention_policy):
            # A month's forecast is stamped on its first day.
            refused = kept.days < (
                32 if any(series.period == "month" for series in self.config.series) else 2
            )
            fate = "refused as too old, or soon dropped" if refused else "dropped"
            yield Line(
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
            for revisions in (1, _REVISIONS)
        )
        text = (
            f"The output makes {fewest:,} InfluxDB series in {database!r}, and up to {most:,} with revisions."
        )
        if most > _SERIES_LIMIT:
            yield Line(
                "warning", "Output", f"{text} InfluxDB 1.x allows a million: raise max-series-per-database."
            )
        else:
            yield Line("ok", "Output", text)


def _verdict(found: Found, series: SeriesConfig) -> tuple[Level, str]:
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
        f"{counted(len(present), period)} from {date_of(oldest, period)} to {date_of(newest, period)}, "
        f"{newest - oldest + 1 - len(present):,} missing. The latest is {latest}."
    )
    if found.problem:
        overlapping = (found.flags[-SEASON[period] :] & np.uint16(Flag.OVERLAP)).any()
        return (
            "failed" if overlapping or WRONG_PRECISION in found.problem else "warning",
            f"{text} {found.problem}",
        )
    if (age := window.end - 1 - newest) >= _STALE[period]:
        return "warning", f"{text} It is {counted(age, period)} old: check that readings still arrive."
    if len(present) < 4 * SEASON[period] // (2 if period == "month" else 1):
        return "warning", f"{text} With so few, forecasts are rough."
    return "ok", text


def _remarks(found: Found, series: SeriesConfig) -> Iterator[str]:
    window = found.window
    for flag in Flag:
        if count := int(np.count_nonzero(found.flags & np.uint16(flag))):
            yield f"{counted(count, series.period)}: {flag.words}."
    causes = screen(window.values, window.start, window.period, spec_for(series).rules)
    for cause, count in sorted(Counter(causes[causes > 0].tolist()).items()):
        yield f"{counted(count, series.period)} left out of training: {Cause(cause).words}."


def _covariates_lacking(found: Found, series: SeriesConfig) -> set[str]:
    in_progress = found.window.covariates[len(found.window.values)] if series.covariates else ()
    return {name for name, value in zip(series.covariates, in_progress, strict=True) if np.isnan(value)}
