"""The plain values that the cycle makes, the state keeps and the connectors carry. None needs NumPy."""

import math
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot read the standard one.

from nilometer.columns import COLUMNS, MODEL_COLUMNS
from nilometer.day_outlook import DayOutlook
from nilometer.periods import Calendar
from nilometer.precision import issued_decimals
from nilometer.seasons import SeasonOutlook

Reason = Literal["first", "readings", "timed", "operator", "recovered"]
ActionKind = Literal["retrain", "rollback", "release", "acknowledge", "accept", "adjust", "undo"]

HELD = ", held until released."
"""How the stored verdict of a rollback ends."""


class EpisodeReport(TypedDict):
    """A burst or leak. `state` is open, acknowledged, returned, accepted, shared or withdrawn.

    The flow rose at `started_s`, which could be told at `raised_s`. It fell at `ended_s`, which could be told at
    `closed_s`. `size` is the added flow in `unit`, at its largest if it is over, and `share` is that over the mean
    flow. `lost` is in `lost_unit`; where that is not known, it is the sum of the hourly excess.
    """

    number: int
    kind: Literal["burst", "leak"]
    state: str
    acknowledged: bool
    started_s: int
    raised_s: int
    ended_s: int | None
    closed_s: int | None
    size: float
    share: float
    unit: str | None
    lost: float
    lost_unit: str | None
    text: str


LEADS_WRITTEN = "leads_written"
"""In an issue's `overall`: how many of its leads go to the sink, if not all."""

SUMMARISED_LEADS = 3


@dataclass(frozen=True, slots=True)
class Summary:
    """What the newest step found. It is stored as JSON, so a new field needs a default."""

    origin: int
    model: str
    data_age: int
    numbers: list[float]
    """The `COLUMNS` of lead 1."""
    version: int
    ahead: list[list[float]] = field(default_factory=list)
    """The same for leads 2 and 3, as far as the horizon goes. After midnight, "tomorrow" is lead 3."""
    held: bool = False
    fallback: str | None = None
    scored: int = 0
    """How many recent forecasts of record the live scores rest on."""
    mae: float | None = None
    naive_mae: float | None = None
    skill: float | None = None
    coverage_80: float | None = None
    coverage_95: float | None = None
    drift: str | None = None
    unusual: str | None = None
    capacity_chance: float | None = None
    minimum_chance: float | None = None
    missing_covariates: list[str] = field(default_factory=list)
    unforecast_covariates: list[str] = field(default_factory=list)
    """Those that are observed, and would have moved lead 1 if they had been forecast too."""
    meter_fault: str | None = None
    unit_changed: str | None = None
    episodes: list[EpisodeReport] = field(default_factory=list)
    """The open bursts and leaks, as of the newest hour."""
    night_flow: float | None = None
    lift: list[Any] = field(default_factory=list)
    """A `watch.crowd.Lift`, if the series is watched."""
    estimated: str | None = None
    estimated_share: float | None = None
    """Of a sum's last reading, that stands in for zones without one."""
    adjustments: list[str] = field(default_factory=list)
    """Those in force, in words."""
    events: list[str] = field(default_factory=list)
    """What is expected of each named event, in words."""
    unvaried: str | None = None
    conditions: dict[str, str] = field(default_factory=dict)
    """As of the last cycle, which may be later than the step. Read them with `statuses.current`."""


class Series(NamedTuple):
    """A series' identity, status and latest summary: all that a view of the fleet needs."""

    series_id: str
    name: str
    tags: dict[str, str]
    calendar: Calendar
    unit: str | None
    readings_key: str
    """Tells apart the definitions that this series has had."""
    active: bool = True
    status: str = "waiting"
    detail: str = ""
    summary: Summary | None = None
    id: int = 0
    display_name: str | None = None

    @property
    def label(self) -> str:
        """What people call it."""
        return self.display_name or self.series_id


class Adjustment(NamedTuple):
    """An operator's change to each forecast for the periods from `first` to `last`."""

    number: int
    period: str
    first: int
    last: int
    kind: Literal["percent", "add", "set"]
    amount: float
    unit: str | None
    reason: str
    by: str
    made_s: int | None = None
    undone_s: int | None = None
    undone_by: str | None = None

    def repeats(self, other: "Adjustment") -> bool:
        what = attrgetter("first", "last", "kind", "amount", "reason")
        return bool(what(self) == what(other))

    def stands(self, series: Series) -> bool:
        """An amount lapses if the series is given another unit."""
        same_unit = self.kind == "percent" or self.unit in (None, series.unit)
        return self.made_s is not None and self.undone_s is None and same_unit


class Note(NamedTuple):
    """Who adjusted the periods from `first` to `last`, when and why."""

    first: int
    last: int
    text: str


class Issue(NamedTuple):
    """One revision of the forecast made as period `origin` began."""

    origin: int
    revision: int
    issued_s: int
    reason: Reason
    model: str
    data_age: int
    of_record: bool
    leads: dict[str, list[float]]
    """A value per lead for each of `COLUMNS`, and for chances and parts of the forecast where there are any.
    Once any lead is adjusted, there are `MODEL_COLUMNS` too."""
    overall: dict[str, float]
    """What concerns the whole horizon: its total, limits, and the chance of ever crossing them."""
    readings_key: str = ""
    """Of the series' definition then. Under another one, it cannot be compared with today's readings."""
    id: int = 0
    seasons: tuple[SeasonOutlook, ...] = ()
    days: tuple[DayOutlook, ...] = ()
    """Of an hourly series: today and the following days, as far as they end within the horizon."""
    notes: tuple[Note, ...] = ()

    @property
    def horizon(self) -> int:
        return len(self.leads["forecast"])

    @property
    def decimals(self) -> int:
        """Those that its amounts were rounded to."""
        return issued_decimals((self.leads.get(MODEL_COLUMNS[0]) or self.leads[COLUMNS[0]])[0])

    @property
    def leads_written(self) -> int:
        return min(int(self.overall.get(LEADS_WRITTEN, self.horizon)), self.horizon)

    def numbers(self, ahead: int) -> list[float]:
        """The `COLUMNS` of lead `ahead + 1`."""
        return [self.leads[name][ahead] for name in COLUMNS]

    def unadjusted(self, ahead: int) -> list[float]:
        """The same as the model gave them. These are the ones that are scored."""
        return [
            self.leads[name][ahead] for name in (MODEL_COLUMNS if MODEL_COLUMNS[0] in self.leads else COLUMNS)
        ]

    def note(self, ahead: int) -> str | None:
        return (
            " | ".join(one.text for one in self.notes if one.first <= self.origin + ahead <= one.last) or None
        )

    def same_forecast(self, other: "Issue") -> bool:
        """An hourly issue that was read back from the sink has no days, and only the leads that were written."""
        recovered = [
            one.horizon for one in (self, other) if one.reason == "recovered" and LEADS_WRITTEN in one.overall
        ]
        known = min(recovered, default=None)
        same_leads = all(self.leads[name][:known] == other.leads[name][:known] for name in COLUMNS)
        same_days = self.days == other.days or not (self.days and other.days)
        same_notes = self.notes == other.notes or "recovered" in (self.reason, other.reason)
        return same_leads and same_days and same_notes and sorted(self.seasons) == sorted(other.seasons)


@dataclass(frozen=True)
class Version:
    """A retune or rollback. `model` and `settings` are what served afterwards."""

    number: int
    created_s: int
    trigger: str
    first: str
    last: str
    """ISO dates on which the first and last periods of its data start."""
    readings: int
    model: str
    settings: dict[str, Any]
    fallback: str | None
    description: str
    promoted: bool
    verdict: str
    recipe_key: str
    """A version can be restored only under the definition and model that it was made for."""
    candidate_settings: dict[str, Any] | None = None
    candidate_mae: float | None = None
    champion_mae: float | None = None
    naive_mae: float | None = None


class Action(NamedTuple):
    """What an operator asks for. A rollback without a `version` goes to the last one with other settings."""

    kind: ActionKind
    force: bool = False
    version: int | None = None
    """Or the number of the episode to acknowledge or accept, or of the adjustment to make or undo."""


@dataclass(frozen=True, slots=True)
class Event:
    time_s: int
    """When the model changed, or when the unusual period began."""
    kind: Literal["unusual", "burst", "leak", "retune", "rollback", "release", "adjustment"]
    text: str


@dataclass(frozen=True, slots=True)
class PeriodReading:
    """A period's value beside its forecast of record. What is not known is NaN."""

    start_s: int
    raw: float
    value: float
    """Unless screening left it out, for the cause that `flag` names."""
    flag: str
    numbers: list[float]
    """The `COLUMNS` of lead 1, if there was a forecast."""
    error: float
    naive_error: float
    estimated_share: float = math.nan
    """Of a sum."""


@dataclass(frozen=True, slots=True)
class Changes:
    """Output on a series other than its forecasts. No two of one series share a `written_s`."""

    series_id: str
    written_s: int
    readings: list[PeriodReading]
    events: list[Event]
    importance: list[float]
    episodes: list[EpisodeReport] = field(default_factory=list)
    night_flows: list[list[float]] = field(default_factory=list)
    """When each night began, and its minimum flow."""
    period: str = ""
    """The name of the series' period. Earlier releases queued none."""


class IssuedForecast(NamedTuple):
    series: Series
    issue: Issue


class Status(NamedTuple):
    series: Series
    time_s: float


class Heartbeat(NamedTuple):
    counts: dict[str, float]
    time_s: float


Output = IssuedForecast | Changes | Status | Heartbeat
"""The first two wait in the outbox. The others speak of the present, so they are never queued."""
