"""The keys that say where readings come from and how they become days or months."""

import datetime as dt
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from nilometer.periods import Period
from nilometer.readings.units import conversion

OUTPUT_TAGS = ("series_id", "lead", "revision", "time")
LONGEST_GAP_LIMIT = dt.timedelta(days=366)

_INFLUX_KEYS = ("measurement", "field", "database", "retention_policy")
_FILE_KEYS = ("file", "value", "time", "sheet", "date_order", "decimal")
_METER_KEYS = ("reading", "unit", "stamped", "reports", "longest_gap", "min_coverage", "rollover")


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _duration(given: Any) -> Any:
    if given is None or isinstance(given, dt.timedelta):
        return given
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(m|min|minutes?|h|hours?|d|days?)", str(given).strip())
    if match is None:
        raise ValueError("write a number and a unit, such as 90min, 6h or 3d")
    return dt.timedelta(minutes=float(match[1]) * {"m": 1, "h": 60, "d": 1440}[match[2][0]])


def _time_of_day(given: Any) -> Any:
    if isinstance(given, dt.time):
        return given
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(given))
    if match is None:
        raise ValueError('write a time of day, such as "06:00"')
    return dt.time(int(match[1]), int(match[2]))


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the config file's folder, which the loader passes as context."""
    path = Path((info.context or {}).get("folder", ""), path.expanduser())
    if not path.is_file():
        raise ValueError(f"there is no file {path}. A relative path starts at the config file's folder")
    return path


def _by_name(given: Any) -> Any:
    """`covariates: [temp, rain]` is short for columns or fields of those names."""
    if isinstance(given, dict):
        return {name: keys or {} for name, keys in given.items()}
    return {str(name): {} for name in _listed(given)}


Name = Annotated[str, Field(min_length=1, pattern=r"^[^\r\n]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
TagValues = Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
Duration = Annotated[dt.timedelta, Field(gt=dt.timedelta(0), le=LONGEST_GAP_LIMIT)]


class Origin(BaseModel):
    """One field in InfluxDB or one column of a file, and what kind of readings it holds."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    measurement: Name | None = None
    field: Name | None = None
    database: Name | None = None
    retention_policy: Name | None = None
    where: dict[Name, TagValues] = {}

    file: Annotated[Path, AfterValidator(_existing_file)] | None = None
    value: str | None = None
    time: Names = ()
    sheet: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal["point", "comma"] | None = None

    reading: Literal["total", "rate", "counter", "level"] | None = None
    unit: Name | None = None
    scale: float = 1.0
    stamped: Literal["start", "end"] = "start"
    reports: Literal["auto", "regularly", "on_change"] = "auto"
    longest_gap: Annotated[Duration | None, BeforeValidator(_duration)] = None
    min_coverage: Annotated[float, Field(gt=0, le=1)] | None = None
    rollover: Annotated[float, Field(gt=0)] | None = None

    def require_place(self, what: str) -> None:
        if self.file is not None:
            if stray := [key for key in _INFLUX_KEYS if getattr(self, key)]:
                raise ValueError(f"{what} has both `file` and `{stray[0]}`. A file's column is its `value`")
            if any(len(values) > 1 for values in self.where.values()):
                raise ValueError(f"{what} reads a file, so `where` takes one value for each column")
        elif self.measurement is None or self.field is None:
            raise ValueError(f"{what} needs `measurement` and `field`, or a `file`")
        elif stray := [key for key in _FILE_KEYS if getattr(self, key)]:
            raise ValueError(f"{what} reads InfluxDB, and `{stray[0]}` is for files only. Remove it")


Child = TypeVar("Child", bound=Origin)


def _inherit(child: Child, parent: Origin, keys: tuple[str, ...]) -> Child:
    """Fill in what `child` leaves unsaid: `keys`, and its place as far as it shares the parent's."""
    said = child.model_fields_set
    same_table = child.file is None and (parent.file is None or child.measurement is None)
    place = (_FILE_KEYS if parent.file else _INFLUX_KEYS) if same_table else ()
    update = {key: getattr(parent, key) for key in (*place, *keys) if key not in said}
    if same_table:
        update["where"] = parent.where | child.where
    return child.model_copy(update=update)


class Meter(Origin):
    """An origin, and the places that hold its older history."""

    history: Annotated[tuple[Origin, ...], BeforeValidator(_listed)] = ()

    def origins(self) -> tuple[Origin, ...]:
        """Itself, then its history. The first that has a period's value gives it."""
        return (self, *(_inherit(older, self, (*_METER_KEYS, "scale")) for older in self.history))


class Part(Meter):
    """One term of a signed sum."""

    sign: Literal["+", "-"] = "+"

    @model_validator(mode="before")
    @classmethod
    def _numeric_sign(cls, given: Any) -> Any:
        if isinstance(given, dict) and "sign" in given:
            words = {"1": "+", "+1": "+", "plus": "+", "-1": "-", "minus": "-"}
            return given | {"sign": words.get(str(given["sign"]), given["sign"])}
        return given


class Covariate(Origin):
    """Weather or an upstream gauge. `forecast` overrides keys for the periods that have not ended."""

    aggregate: Literal["mean", "sum", "max", "min"] = "mean"
    group_by: Names = ()
    forecast: Origin | None = None

    def forecast_origin(self) -> Origin | None:
        return self.forecast and _inherit(self.forecast, self, (*_METER_KEYS, "scale"))


class SourceConfig(Meter):
    """A series definition as far as its readings go."""

    group_by: Names = ()
    period: Period
    day_start: Annotated[dt.time, BeforeValidator(_time_of_day)] = dt.time(0)
    output_unit: Name | None = None
    parts: tuple[Part, ...] = ()
    covariates: Annotated[dict[str, Covariate], BeforeValidator(_by_name)] = {}

    @property
    def reported_unit(self) -> str | None:
        """The unit of period values and forecasts."""
        return self.output_unit or self.unit or next((part.unit for part in self.parts if part.unit), None)

    def terms(self) -> tuple[Meter, ...]:
        """The parts with what they inherit, or the series itself as its only term."""
        return tuple(_inherit(part, self, _METER_KEYS) for part in self.parts) or (self,)

    def full_covariates(self) -> dict[str, Covariate]:
        """The covariates with what they inherit. One that names no place lies beside the readings."""
        full = {}
        for name, covariate in self.covariates.items():
            if covariate.file is None and covariate.measurement is None:
                own_column = {"value": covariate.value or name} if self.file else {}
                own_field = {} if self.file else {"field": covariate.field or name}
                covariate = _inherit(covariate, self, ("group_by", "stamped"))
                full[name] = covariate.model_copy(update=own_column | own_field)
            elif covariate.file is None:
                place = {"database": covariate.database or self.database, "field": covariate.field or name}
                full[name] = covariate.model_copy(update=place)
            else:
                full[name] = covariate
        return full

    def all_origins(self) -> list[Origin]:
        """Every place that this definition reads."""
        covariates = self.full_covariates().values()
        forecasts = [origin for covariate in covariates if (origin := covariate.forecast_origin())]
        return [*(origin for term in self.terms() for origin in term.origins()), *covariates, *forecasts]

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if self.parts and self.history:
            raise ValueError("a series with `parts` has no `history` of its own. Give it to each part")
        for number, term in enumerate(self.terms(), 1):
            what = f"part {number}" if self.parts else "the series"
            if term.file and self.group_by:
                raise ValueError("`group_by` needs InfluxDB tags. For a file, pick one station with `where`")
            self._check_meter(term, what)
            for older in term.origins()[1:]:
                self._check_meter(older, f"the history of {what}")
        if len({term.reading == "rate" for term in self.terms()}) > 1 and not self.reported_unit:
            raise ValueError("the parts mix rates and volumes. Give each a `unit`, and set `output_unit`")
        return self

    def _check_meter(self, origin: Origin, what: str) -> None:
        origin.require_place(what)
        if origin.file is None and origin.reading is None:
            raise ValueError(
                f"{what} needs `reading`: total (amounts to add up), rate (a flow to average) "
                "or counter (a rising register)"
            )
        if origin.file and (lacking := [tag for tag in self.group_by if tag not in origin.where]):
            raise ValueError(f"{what} is a file: say whose it is with `where: {{{lacking[0]}: ...}}`")
        conversion(origin.unit, self.reported_unit, origin.reading)

    @model_validator(mode="after")
    def _check_groups_and_covariates(self) -> Self:
        if taken := [tag for tag in self.group_by if tag in OUTPUT_TAGS]:
            raise ValueError(f"cannot group by `{taken[0]}`: forecasts use that name. Rename the tag")
        if len(set(self.group_by)) < len(self.group_by):
            raise ValueError("`group_by` names a tag twice. Remove one")
        for name, covariate in self.full_covariates().items():
            covariate.require_place(f"covariate {name}")
            if forecast := covariate.forecast_origin():
                forecast.require_place(f"the forecast of covariate {name}")
            if covariate.reading not in (None, "counter"):
                raise ValueError(f"covariate {name} takes `aggregate` (mean, sum, max, min), not `reading`")
            if covariate.group_by and (covariate.file or not set(covariate.group_by) <= set(self.group_by)):
                raise ValueError(f"covariate {name} can be grouped only by tags in the series' `group_by`")
        return self
