"""One entry of `series`: a source, and how it is forecast."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from math import isfinite
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WrapValidator,
    model_validator,
)

from nilometer.errors import ConfigError
from nilometer.models import FACTORIES
from nilometer.periods import DAY, DAYS
from nilometer.readings.units import conversion
from nilometer.seasons import Season, require_monthly
from nilometerd.config.events import Events
from nilometerd.config.section import Section, SettingError, did_you_mean
from nilometerd.config.sources import Covariate, Name, Predictor, SourceConfig
from nilometerd.config.values import ClockTime, DateRanges, OneOrMore
from nilometerd.config.weather import FORECAST_DAYS, WeatherConfig
from nilometerd.config.zones import BELOW_CAPACITY, LONGEST_NAME, SumAs, ZoneConfig, Zones

LONGEST_WINDOW = 100_000
MOST_REVISIONS = 4
"""Of a period, that no operator asked for. Each adds series to InfluxDB."""
MOST_REISSUES = MOST_REVISIONS - 1
"""One revision is kept for a late reading."""
MOST_SEASONS, LONGEST_SEASON_NAME = 12, 100
"""Each season adds series to InfluxDB, and its name is a tag there."""

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _typed(value: Any) -> Any:
    """Text as the number or truth value that it spells, for a setting whose type only its user knows."""
    if isinstance(value, list | tuple):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        return float(value) if isfinite(float(value)) else value
    return _TRUTHS.get(value.lower(), value)


def _model_name(name: str) -> str:
    if name not in FACTORIES:
        hint = did_you_mean(name, FACTORIES) or f" Choose one of {', '.join(FACTORIES)}."
        raise ValueError(f"There is no model {name!r}.{hint}")
    return name


def _named_seasons(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("Give each season a name and its months, such as `seasons: {melt: 4-7}`.")
    if len(given) > MOST_SEASONS or any(len(str(name)) > LONGEST_SEASON_NAME for name in given):
        raise ValueError(
            f"Keep at most {MOST_SEASONS}, with names of up to {LONGEST_SEASON_NAME} characters."
        )
    return given


_OrNone = WrapValidator(
    lambda given, parse: None if str(given).lower() in ("none", "false") else parse(given)
)
Months = Annotated[Season, PlainValidator(Season.parse), PlainSerializer(str)]


class Limits(Section):
    """Period values outside these are faults."""

    lowest: float | None = None
    highest: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lowest is not None and self.highest is not None and self.lowest >= self.highest:
            raise ValueError("lowest must be below highest. Swap or correct them.")
        return self


@lru_cache(maxsize=256)
def _shared(capacity: float | None, minimum: float | None, display_name: str | None) -> ZoneConfig:
    return ZoneConfig.model_construct(None, capacity=capacity, minimum=minimum, display_name=display_name)


class SeriesConfig(SourceConfig, Section):
    """None leaves a setting to the engine or, for holidays, to the top level."""

    name: str = Field(min_length=1, max_length=200)
    model: Annotated[str, AfterValidator(_model_name)] = "auto"
    model_options: Annotated[dict[str, Any], AfterValidator(_typed)] = Field(default_factory=dict)
    country: str | None = None
    region: str | None = None
    holidays: DateRanges | None = None
    horizon: int = Field(default_factory=lambda given: given.get("period", DAY).spans.horizon, ge=1)
    window: int | None = Field(None, le=LONGEST_WINDOW)
    retune_every: int | None = Field(None, ge=1, le=LONGEST_WINDOW)
    max_age: int | None = Field(None, ge=0, le=LONGEST_WINDOW)
    reissue_at: Annotated[tuple[ClockTime, ...], OneOrMore] = ()
    capacity: float | None = None
    minimum: float | None = None
    display_name: Name | None = Field(None, max_length=LONGEST_NAME)
    zones: Zones = Field(default_factory=dict)
    sum_as: SumAs | None = None
    limits: Limits = Field(default_factory=Limits)
    exclude: DateRanges = ()
    events: Events = Field(default_factory=dict)
    screening: bool = True
    watch: bool | None = None
    seasons: Annotated[dict[Name, Months], BeforeValidator(_named_seasons)] = Field(default_factory=dict)
    weather: Annotated[WeatherConfig | None, _OrNone] = None

    def with_weather(self, general: WeatherConfig | None) -> Self:
        """With its own place or else the top level's, and the inputs that it brings. One of the same name stays.

        A period that outlasts a weather forecast takes them as predictors, so that no backtest sees them ahead.
        """
        place = general
        if "weather" in self.model_fields_set:
            place = self.weather and self.weather.under(general)
        if place is None:
            return self
        foreseen = self.period.length <= FORECAST_DAYS * DAYS
        key, kind = ("covariates", Covariate) if foreseen else ("predictors", Predictor)
        inputs = {
            "temperature": kind.of_weather(place, "temperature_2m", "mean"),
            "rain": kind.of_weather(place, "precipitation", "sum"),
        }
        added = {name: one for name, one in inputs.items() if name not in self.covariates | self.predictors}
        return self.model_copy(update={"weather": place, key: added | getattr(self, key)})

    @property
    def is_sum(self) -> bool:
        """Whether this is the `total` of an entry, and not one that the config has."""
        return self.sum_as is not None and self.sum_as.name == self.name

    def total(self) -> Self | None:
        """The entry that `sum_as` stands for. Its zones have been screened, watched and forecast already."""
        if self.sum_as is None:
            return None
        unmodelled = (
            "covariates",
            "predictors",
            "weather",
            "model",
            "model_options",
            "seasons",
            "limits",
            "exclude",
            "events",
        )
        fields = type(self).model_fields
        plain = {key: fields[key].get_default(call_default_factory=True) for key in unmodelled}
        return self.model_copy(update=plain | dict(self.sum_as) | {"screening": False, "watch": False})

    def zone_key(self, tags: Mapping[str, str]) -> str:
        return "/".join(tags.get(tag, "") for tag in self.group_by)

    def own(self, tags: Mapping[str, str]) -> ZoneConfig:
        """The settings of the series with these tags: its entry in `zones`, and otherwise the definition's."""
        zone = None if self.is_sum or not self.zones else self.zones.get(self.zone_key(tags))
        shared = _shared(self.capacity, self.minimum, self.display_name)
        return shared.model_copy(update=zone.model_dump(exclude_none=True)) if zone else shared

    @property
    def averaged(self) -> bool:
        """Whether the values are mean flows or levels, which do not add up to a volume."""
        reading = self.terms()[0].reading
        try:
            return reading == "level" or conversion(self.reported_unit, "m3", None).seconds > 0
        except ConfigError:  # The unit is missing or free text.
            return reading == "rate"

    @model_validator(mode="after")
    def _seasons_of_months(self) -> Self:
        try:
            if self.seasons:
                require_monthly(self.period, "Give `seasons` to a copy of it with `period: month`.")
        except ConfigError as error:
            raise SettingError(("seasons",), str(error)) from None
        return self

    @model_validator(mode="after")
    def _of_zones(self) -> Self:
        for key in ("sum_as", "zones"):
            if getattr(self, key) and not self.group_by:
                raise SettingError(
                    (key,), "This needs `group_by`, which makes a series of each zone. Add it."
                )
        if self.display_name and self.group_by:
            raise SettingError(("display_name",), "This would name every zone alike. Give it under `zones`.")
        if self.is_sum:
            raise SettingError(("sum_as",), "The zones have this name. Choose another, such as network.")
        if self.sum_as and self.terms()[0].reading == "level":
            raise SettingError(("sum_as",), "Levels do not add up. Remove this key.")
        for key, zone in self.zones.items():
            capacity, minimum = (self.capacity if zone.capacity is None else zone.capacity), zone.minimum
            minimum = self.minimum if minimum is None else minimum
            if capacity is not None and minimum is not None and minimum >= capacity:
                raise SettingError(("zones", key), "Its minimum must be below its capacity. Give it both.")
            if zone.closed_after and not self.sum_as:
                raise SettingError(("zones", key, "closed_after"), "This only concerns `sum_as`. Remove it.")
        return self

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self.horizon > (longest := self.period.spans.longest_horizon):
            raise SettingError(("horizon",), f"Choose 1 to {longest} {self.period}s.")
        if self.window is not None and self.window < (least := 2 * self.period.spans.season):
            raise SettingError(("window",), f"It counts {self.period}s. Keep at least {least}.")
        if self.reissue_at and self.period.subdaily:
            raise SettingError(("reissue_at",), "An hourly series is issued every hour. Leave this key out.")
        if len(set(self.reissue_at)) > MOST_REISSUES:
            raise SettingError(("reissue_at",), f"Keep at most {MOST_REISSUES} times.")
        if self.capacity is not None and self.minimum is not None and self.minimum >= self.capacity:
            raise SettingError(("minimum",), BELOW_CAPACITY)
        return self
