"""A series definition, opened for reading."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from nilometer.errors import ConfigError
from nilometer.periods import DAY_S
from nilometer.readings.intraday import hours_of
from nilometer.readings.metering import Cutoff
from nilometer.readings.units import Conversion, conversion, require_same
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.sources import Covariate, Location, Meter, Part, Predictor
from nilometerd.connectors.files.source import FileSource, layout_of, load_table
from nilometerd.connectors.influx import Influx
from nilometerd.connectors.influx.shares import EVERYTHING, Share, shares
from nilometerd.connectors.influx.source import GROUPS_PER_QUERY, InfluxSource
from nilometerd.connectors.protocols import Source, metering_of
from nilometerd.connectors.weather.feed import WeatherFeeds
from nilometerd.ids import TagValues, series_id_of, split_id
from nilometerd.ingest.buffer import ReadingBuffer
from nilometerd.ingest.covariates import CovariateReader, PredictorReader
from nilometerd.ingest.fingerprint import Stretch
from nilometerd.ingest.scan import Fetched, Scan
from nilometerd.ingest.weather import WeatherReader


class SeriesReader:
    """Holds no readings between calls, so it may be kept or opened anew.

    A covariate without a `forecast` may hold the weather to come after its observations. In a `rehearsal` the
    time is not the present, so those rows have since become observations, and are not read. Readers that
    share a `weather` share its requests. `beat` is called for each portion of a fleet, changed or not.
    """

    def __init__(
        self,
        config: Config,
        series: SeriesConfig,
        influx: Influx | None,
        *,
        rehearsal: bool = False,
        weather: WeatherFeeds | None = None,
        beat: Callable[[], None] = lambda: None,
    ) -> None:
        self.config, self.series, self.influx, self.rehearsal = config, series, influx, rehearsal
        self.calendar, self._beat = config.calendar(series), beat
        self.weather = weather or WeatherFeeds(config, rehearsal=rehearsal)

    def read(
        self,
        now_s: int,
        first: int | None,
        *,
        known: Mapping[str, int] = MappingProxyType({}),
        only: Collection[str] | None = None,
        settle_s: float | None = None,
        thinned: Mapping[str, int] = MappingProxyType({}),
        fingerprinted: Stretch | None = None,
        maybe_large: bool = False,
        digested: int | None = None,
    ) -> Iterator[Fetched]:
        """Each series' periods from `first` on (None: all), from the readings before `now_s`.

        A series whose digest is in `known` is skipped. A digest covers the periods from `first` on, so a
        change before them takes an earlier `first` to find. `only` limits the read to some series_ids.
        With `digested`, digests are those of a read from that later period on, so the next poll can skip them.
        A fleet that is `maybe_large` is listed first, to be read in shares.
        """
        series, now_s = self.series, int(now_s)
        stop = self.calendar.index_at(now_s)
        first = None if first is None else min(first, stop)
        settle_s = self.config.settle_of(series).total_seconds() if settle_s is None else settle_s
        cutoff = Cutoff.at(self.calendar, now_s, settle_s)
        hourly = Cutoff.at(hours_of(self.calendar), now_s, settle_s) if series.period.keeps_hours else None
        for share, groups, its_known in self._portions(known, only, maybe_large):
            self._beat()
            terms = [list(self._term(term, first, now_s, share)) for term in series.terms()]
            inputs = [self._input(*named, first, now_s, share) for named in series.full_inputs().items()]
            scan = Scan(series, terms, inputs, first, stop, cutoff, thinned, hourly, fingerprinted, digested)
            yield from scan.run(groups, its_known)

    def _portions(
        self, known: Mapping[str, int], only: Collection[str] | None, maybe_large: bool
    ) -> Iterator[tuple[Share, set[TagValues] | None, Mapping[str, int]]]:
        """A large fleet is read in portions, which bounds each query and what is held. Each has its own `known`."""
        series = self.series
        if only is not None:
            ids = {group: one for one in only for name, group in [split_id(one)] if name == series.name}
            groups = sorted(group for group in ids if len(group) == len(series.group_by))
            for first in range(0, len(groups), GROUPS_PER_QUERY):
                some = groups[first : first + GROUPS_PER_QUERY]
                yield EVERYTHING, set(some), {ids[one]: known[ids[one]] for one in some if ids[one] in known}
        elif not maybe_large or (found := self._shares()) == [EVERYTHING]:
            yield EVERYTHING, None, known
        else:
            (tag,) = found[0]
            at, by_value = series.group_by.index(tag), defaultdict(list)
            for series_id in known:
                by_value[split_id(series_id)[1][at]].append(series_id)
            for share in found:
                yield (
                    share,
                    None,
                    {one: known[one] for value in share[tag] for one in by_value.get(value, ())},
                )

    def _shares(self) -> list[Share]:
        locations = [location for term in self.series.terms() for location in term.locations()]
        if not self.series.group_by or any(location.file for location in locations):
            return [EVERYTHING]
        return shares(
            one.tag_values() for one in map(self.source, locations) if isinstance(one, InfluxSource)
        )

    def series_ids(self, now_s: int) -> list[str]:
        """The series that have readings: recent ones, or failing that any."""
        source = self.source(self.series.terms()[0])
        for from_s in (now_s - 62 * DAY_S, None):
            if groups := [group for group, _ in source.fetch(from_s, now_s, None)]:
                break
        return [series_id_of(self.series.name, group) for group in groups]

    def explain_empty(self, now_s: int) -> str:
        """Why `read` finds nothing: what was asked for, and what is there instead."""
        return self.source(self.series.terms()[0]).explain_empty(int(now_s))

    def end_of_files_s(self) -> int | None:
        """When the last reading ends, for a series that comes from files alone."""
        sources = [self.source(term) for term in self.series.terms()]
        ends_s = [source.end_s() if isinstance(source, FileSource) else None for source in sources]
        return None if None in ends_s else min(end_s for end_s in ends_s if end_s is not None)

    def source(
        self, location: Location, covariate: Covariate | None = None, share: Share = EVERYTHING
    ) -> Source:
        """`covariate` is the covariate or predictor whose observations or forecasts the location holds."""
        metering = replace(metering_of(location, covariate), screened=self.series.screening)
        series, group_by = self.series, (covariate or self.series).group_by
        if location.file is None:
            if self.influx is None:
                raise ConfigError(f"{series.name} reads InfluxDB. Add an influxdb section to the config.")
            return InfluxSource(self.influx, location, group_by, metering, self.calendar, share)
        layout, column = layout_of(location, group_by), None
        if self._beside_readings(location) and (location is series or location.value in self._columns()):
            # One parse serves the readings and their covariates, and tells the reader which column is which.
            layout = layout_of(series, covariates=self._columns())
            column = None if location is series else layout.covariates.index(location.value or "")
        group = tuple(location.where[tag][0] for tag in group_by)
        table, named = load_table(location.file, layout), "timezone" in self.config.model_fields_set
        if column is None and location.scale == 1:
            require_same(table.unit, location.unit, location.file.name)
        if table.stamped_at_end and location.stamped is None:
            metering = replace(metering, stamped_at_end=True)
        return FileSource(location.file, table, column, group, metering, self.calendar, zone_named=named)

    def _beside_readings(self, location: Location) -> bool:
        series = self.series
        same_rows = replace(layout_of(location), value=series.value) == layout_of(series)
        return location.file == series.file and same_rows and not series.parts

    def _columns(self) -> list[str]:
        beside = filter(self._beside_readings, self.series.located_inputs().values())
        return list(dict.fromkeys(covariate.value for covariate in beside if covariate.value))

    def _term(self, term: Meter, first: int | None, now_s: int, share: Share) -> Iterator[ReadingBuffer]:
        sign = -1 if isinstance(term, Part) and term.sign == "-" else 1
        positions, ended_s = tuple(range(len(self.series.group_by))), self._began_s(now_s)
        for location in term.locations():
            factor, seconds = conversion(location.unit, self.series.reported_unit, location.reading)
            scaled = Conversion(factor * location.scale * sign, seconds)
            yield ReadingBuffer(self.source(location, share=share), positions, scaled, first, now_s, ended_s)

    def _began_s(self, now_s: int, ahead: int = 0) -> int:
        return self.calendar.start_s(self.calendar.index_at(now_s) + ahead)

    def _input(
        self, name: str, covariate: Covariate, first: int | None, now_s: int, share: Share
    ) -> CovariateReader:
        positions = tuple(self.series.group_by.index(tag) for tag in covariate.group_by)
        # A period further, for the reading that closes the last one.
        ahead_s = self._began_s(now_s, self.series.horizon + 2)

        def buffer(location: Location, to_s: int) -> ReadingBuffer:
            ended_s = self._began_s(now_s) if to_s == now_s else None
            source = self.source(location, covariate, share)
            return ReadingBuffer(source, positions, Conversion(location.scale), first, to_s, ended_s)

        if covariate.place:
            seen_s = None if isinstance(covariate, Predictor) else ahead_s
            return WeatherReader(
                name, covariate, self.weather.at(covariate.place), self.calendar, now_s, seen_s
            )
        if isinstance(covariate, Predictor):
            return PredictorReader(name, partial(buffer, covariate, now_s), at_end=covariate.at_end)
        forecast = covariate.forecast_location()
        if forecast is None and not self.rehearsal:
            return CovariateReader(name, [partial(buffer, covariate, ahead_s)], holds_future=True)
        foreseen = [partial(buffer, forecast, ahead_s)] if forecast else []
        return CovariateReader(name, [partial(buffer, covariate, now_s), *foreseen])
