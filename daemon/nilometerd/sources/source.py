"""A series definition, opened for reading."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from nilometer.errors import ConfigError
from nilometer.readings.metering import DAY_S, Clock
from nilometer.readings.units import Conversion, conversion
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.sources import Covariate, Origin, Part
from nilometerd.influx import Influx
from nilometerd.sources.channel import Channel
from nilometerd.sources.feed import Feed, metering_of
from nilometerd.sources.file_feed import FileFeed, layout_of, load_table
from nilometerd.sources.ids import series_id_of, split_id
from nilometerd.sources.influx_feed import InfluxFeed
from nilometerd.sources.sweep import Found, Sweep
from nilometerd.sources.weather import Weather

__all__ = ["Found", "Source", "open_source"]


class Source:
    """Holds no readings between calls, so it may be kept or opened anew."""

    def __init__(self, config: Config, series: SeriesConfig, influx: Influx | None) -> None:
        self.config, self.series, self.influx = config, series, influx
        self.calendar = config.calendar(series)

    def read(
        self,
        now_s: int,
        first: int | None,
        *,
        known: Mapping[str, int] = MappingProxyType({}),
        only: Collection[str] | None = None,
        settle_s: float | None = None,
    ) -> Iterator[Found]:
        """Each series' periods from `first` on (None: all), from the readings before `now_s`.

        A series whose digest is in `known` is skipped. A digest covers the periods from `first` on, so a
        change before them takes an earlier `first` to find. `only` limits the read to some series_ids.
        """
        series, now_s = self.series, int(now_s)
        groups = None
        if only is not None:
            parts = map(split_id, only)
            groups = {
                group for name, group in parts if name == series.name and len(group) == len(series.group_by)
            }
            if not groups:
                return
        stop = self.calendar.index_at(now_s)
        first = None if first is None else min(first, stop)
        terms = [
            [
                self._term(origin, isinstance(term, Part) and term.sign == "-", first, now_s)
                for origin in term.origins()
            ]
            for term in series.terms()
        ]
        weather = [self._weather(name, one, first, now_s) for name, one in series.full_covariates().items()]
        settle_s = self.config.settle.total_seconds() if settle_s is None else settle_s
        clock = Clock.at(self.calendar, now_s, settle_s)
        yield from Sweep(series, terms, weather, first, stop, clock).run(groups, known)

    def series_ids(self, now_s: int) -> list[str]:
        """The series that have readings: recent ones, or failing that any."""
        feed = self.feed(self.series.terms()[0])
        for from_s in (now_s - 62 * DAY_S, None):
            if groups := [group for group, _ in feed.fetch(from_s, now_s, None)]:
                break
        return [series_id_of(self.series.name, group) for group in groups]

    def explain_empty(self, now_s: int) -> str:
        """Why `read` finds nothing: what was asked for, and what is there instead."""
        return self.feed(self.series.terms()[0]).explain_empty(int(now_s))

    def end_of_files_s(self) -> int | None:
        """When the last reading ends, for a series that comes from files alone."""
        feeds = [self.feed(term) for term in self.series.terms()]
        ends_s = [feed.end_s() if isinstance(feed, FileFeed) else None for feed in feeds]
        return None if None in ends_s else min(end_s for end_s in ends_s if end_s is not None)

    def feed(self, origin: Origin, covariate: Covariate | None = None) -> Feed:
        """`covariate` is the one whose observations or forecasts the origin holds."""
        metering = metering_of(origin, covariate)
        group_by = covariate.group_by if covariate else self.series.group_by
        if origin.file is None:
            if self.influx is None:
                raise ConfigError(
                    f"{self.series.name} reads InfluxDB. Add an influxdb section to the config."
                )
            return InfluxFeed(self.influx, origin, group_by, metering, self.calendar)
        layout, column = layout_of(origin, group_by), None
        if self._beside_readings(origin) and (origin is self.series or origin.value in self._columns()):
            # One parse serves the readings and their weather, and tells the reader which column is which.
            layout = layout_of(self.series, covariates=self._columns())
            column = None if origin is self.series else layout.covariates.index(origin.value or "")
        group = tuple(origin.where[tag][0] for tag in group_by)
        table, named = load_table(origin.file, layout), "timezone" in self.config.model_fields_set
        if table.stamped_at_end and origin.stamped is None:
            metering = replace(metering, stamped_at_end=True)
        return FileFeed(origin.file, table, column, group, metering, self.calendar, zone_named=named)

    def _beside_readings(self, origin: Origin) -> bool:
        series = self.series
        same_rows = replace(layout_of(origin), value=series.value) == layout_of(series)
        return origin.file == series.file and same_rows and not series.parts

    def _columns(self) -> list[str]:
        covariates = self.series.full_covariates().values()
        return list(
            dict.fromkeys(one.value for one in covariates if one.value and self._beside_readings(one))
        )

    def _term(self, origin: Origin, negative: bool, first: int | None, now_s: int) -> Channel:
        factor, seconds = conversion(origin.unit, self.series.reported_unit, origin.reading)
        scaled = Conversion(factor * origin.scale * (-1 if negative else 1), seconds)
        places = tuple(range(len(self.series.group_by)))
        return Channel(self.feed(origin), places, scaled, first, now_s, self._began_s(now_s))

    def _began_s(self, now_s: int) -> int:
        return self.calendar.start_s(self.calendar.index_at(now_s))

    def _weather(self, name: str, covariate: Covariate, first: int | None, now_s: int) -> Weather:
        places = tuple(self.series.group_by.index(tag) for tag in covariate.group_by)
        # A period further, for the reading that closes the last one.
        ahead_s = self.calendar.start_s(self.calendar.index_at(now_s) + self.series.horizon + 2)

        def channel(origin: Origin, to_s: int) -> Channel:
            ended_s = self._began_s(now_s) if to_s == now_s else None
            return Channel(
                self.feed(origin, covariate), places, Conversion(origin.scale), first, to_s, ended_s
            )

        forecast = covariate.forecast_origin()
        reaches = [(covariate, now_s), (forecast, ahead_s)] if forecast else [(covariate, ahead_s)]
        return Weather(name, [partial(channel, origin, to_s) for origin, to_s in reaches])


def open_source(config: Config, series: SeriesConfig, influx: Influx | None) -> Source:
    return Source(config, series, influx)
