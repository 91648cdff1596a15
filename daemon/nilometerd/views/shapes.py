"""The shapes of the views, which are also the API's replies.

Dates are ISO dates on which a period starts, in the series' own calendar; an hour has its ISO time, with
its UTC offset. Names ending in `_s` are seconds,
since the epoch if they are times. Chances, skill, coverage and progress are fractions. None is "not known".
"""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot read the standard one.

from nilometer.periods import PERIODS
from nilometerd.records import ActionKind, EpisodeReport
from nilometerd.state.requests import ItemState


class Numbers(TypedDict):
    forecast: float | None
    lower_80: float | None
    upper_80: float | None
    lower_95: float | None
    upper_95: float | None


class Forecast(Numbers):
    date: str


class Scores(TypedDict):
    """Forecasts of record against sound readings. Skill is the share of the naive error that was avoided."""

    scored: int
    mae: float | None
    naive_mae: float | None
    skill: float | None
    coverage_80: float | None
    coverage_95: float | None


class Episode(EpisodeReport):
    """A burst or leak of one series. docs/bursts.md explains the fields."""

    series_id: str


class NightFlow(TypedDict):
    date: str
    flow: float


class Watch(TypedDict):
    """A series' bursts and leaks, newest first, and its lowest hourly flow between each midnight and 06:00."""

    active: bool
    unit: str | None
    episodes: list[Episode]
    night_flows: list[NightFlow]


class Row(TypedDict):
    """A series at a glance. `next` is lead 1 of its newest forecast; `ahead` holds lead 2, and 3 once 1 is past.

    `current` is the period in progress, which lead 1 is unless the forecast is old. The chances are for the
    whole horizon. Only a sum has an `estimated_share`: that of its last reading which stands in for missing zones.
    `conditions` are all the statuses that apply, with their sentences, worst first.
    """

    series_id: str
    name: str
    display_name: str | None
    tags: dict[str, str]
    period: Annotated[str, Field(json_schema_extra={"enum": list(PERIODS)})]
    unit: str | None
    timezone: str
    active: bool
    status: str
    severity: int
    detail: str
    conditions: dict[str, str]
    model: str | None
    version: int | None
    held: bool
    data_age: int | None
    current: str
    next: Forecast | None
    ahead: list[Forecast]
    accuracy: Scores
    episodes: list[EpisodeReport]
    adjustments: list[str]
    estimated_share: float | None
    night_flow: float | None
    capacity_chance: float | None
    minimum_chance: float | None


class Daemon(TypedDict):
    """`cycle_s` is when the last cycle ended. In a `rehearsal`, it is the time given to `run --now`."""

    running: bool
    now_s: int
    healthy: bool
    failure: str | None
    cycle_s: int | None
    duration_s: float
    training: int
    undelivered: int
    refused: int
    output_failure: str | None
    output_warning: str | None
    notify_failure: str | None
    rehearsal: bool
    timezone: str
    notice: str | None


class Fleet(TypedDict):
    """A page of the `matched` series, worst first. `counts`, by worst status, and `total` are of the whole fleet.

    The search alone has `found` so many, and `conditions` counts each of those under every status that applies to it.
    """

    daemon: Daemon
    counts: dict[str, int]
    total: int
    conditions: dict[str, int]
    found: int
    matched: int
    offset: int
    series: list[Row]


class Lead(Forecast):
    """`parts` explain the forecast and add up to it, where the model can tell them apart.

    Where an operator has changed it, `unadjusted` is the model's own, and `adjustment` says who, when and why.
    """

    lead: int
    capacity_chance: float | None
    minimum_chance: float | None
    unadjusted: Numbers | None
    adjustment: str | None
    estimated_share: float | None
    parts: dict[str, float]


class SeasonOutlook(TypedDict):
    """The sum of the months from `first` to `last`, or if `averaged` their mean, as expected in the month `issued`.

    `exceed_90` is exceeded with a chance of 90%. `percent_of_normal` is of `exceed_50`, and is 100 at `normal`: the
    median of the latest `normal_years` complete seasons. Months that had ended are `measured`, or else `estimated`.
    """

    name: str
    issued: str
    first: str
    last: str
    averaged: bool
    exceed_90: float
    exceed_70: float
    exceed_50: float
    exceed_30: float
    exceed_10: float
    percent_of_normal: float | None
    normal: float | None
    normal_years: int
    measured: int
    estimated: int


class Season(TypedDict):
    """Each month's newest outlook of the latest season that has any, oldest first, and what it came to."""

    name: str
    months: str
    outlooks: list[SeasonOutlook]
    outcome: float | None


class SoFar(TypedDict):
    """What a day had measured by `until_s`: the sum of the `hours` that were read or, for a flow, their mean."""

    value: float
    hours: int
    until_s: int


class Day(Forecast):
    """An hourly series' local day: the median of its hours' sum or, if `averaged`, of their mean.

    Of its `hours`, those that had ended are `measured`, or else `estimated`. `peak` is the value of its highest hour.
    The highest reading or forecast is that of the hour from `peak_at`, which proves the highest with `peak_chance`.
    """

    averaged: bool
    hours: int
    measured: int
    estimated: int
    peak_at: str
    peak_chance: float
    peak: Numbers


class Issue(TypedDict):
    """One revision of a forecast. The total, which is the expected sum, and the chances are for the whole horizon.

    It is not `comparable` if the series was defined otherwise then, so that its unit or meter may differ.
    """

    date: str
    revision: int
    issued_s: int
    reason: str
    model: str
    data_age: int
    of_record: bool
    comparable: bool
    unit: str | None
    leads: list[Lead]
    total: Numbers | None
    so_far: SoFar | None
    days: list[Day]
    seasons: list[SeasonOutlook]
    capacity: float | None
    capacity_chance: float | None
    minimum: float | None
    minimum_chance: float | None


class Issues(TypedDict):
    series_id: str
    issues: list[Issue]


class LeadScores(Scores):
    """`bias` is the mean of forecast minus reading."""

    lead: int
    bias: float | None


class AdjustmentScores(TypedDict):
    """The mean absolute error of the last forecasts of adjusted periods, and of the model's own beside them."""

    scored: int
    mae: float
    model_mae: float
    helped: bool
    text: str


class Adjustment(TypedDict):
    """`state` is in force, passed, undone, or lapsed: an amount in a unit that the series no longer has."""

    number: int
    first: str
    last: str
    kind: str
    amount: float
    change: str
    reason: str
    by: str
    made_s: int
    state: str
    undone_s: int | None
    undone_by: str | None
    scores: AdjustmentScores | None


class Comparison(TypedDict):
    """A forecast as it stands, and as it would be."""

    series_id: str
    present: Issue
    preview: Issue


class Preview(Comparison):
    """A zone's has the `sum` that it is part of. `remarks` say why the two differ less than one might expect."""

    sum: Comparison | None
    remarks: list[str]


class Accuracy(TypedDict):
    """`leads` score the model's own forecasts."""

    series_id: str
    last: int
    leads: list[LeadScores]
    adjusted: AdjustmentScores | None


class Version(TypedDict):
    """A retune or rollback, and what served afterwards. The errors are one-step MAEs on the trial span."""

    number: int
    created_s: int
    trigger: str
    first: str
    last: str
    readings: int
    model: str
    description: str
    settings: dict[str, Any]
    fallback: str | None
    promoted: bool
    verdict: str
    candidate_settings: dict[str, Any] | None
    candidate_mae: float | None
    champion_mae: float | None
    naive_mae: float | None
    serving: bool
    restorable: bool


class Versions(TypedDict):
    series_id: str
    period: str
    unit: str | None
    held: bool
    versions: list[Version]


class Item(TypedDict):
    series_id: str
    state: ItemState
    progress: float
    outcome: str


class Request(TypedDict):
    """An operator's request. `counts` covers all its series; `items` may be cut short, and failures lead.

    `undelivered` counts its series' forecasts that have yet to reach InfluxDB.
    """

    id: int
    kind: ActionKind
    force: bool
    version: int | None
    created_s: int
    state: ItemState
    progress: float
    counts: dict[str, int]
    undelivered: int
    items: list[Item]


class Reading(TypedDict):
    """A period's raw value. `flag` says why the models leave it out, if they do.

    `note` says what was wrong with the readings that it is made of, which may be why it has no value.
    """

    date: str
    value: float | None
    flag: str | None
    note: str | None


class Outcome(Forecast):
    """The model's own lead-1 forecast of record, and the sound reading that followed."""

    reading: float | None


class Event(TypedDict):
    time_s: int
    date: str
    kind: str
    text: str


class Detail(TypedDict):
    """`importance` is each lag's share, newest lag first. `requests` are the open ones.

    A series is `averaged` if its values are mean flows or levels, whose sum over the horizon is no volume.
    """

    daemon: Daemon
    series: Row
    averaged: bool
    now_s: int
    readings: list[Reading]
    record: list[Outcome]
    outlook: Issue | None
    so_far: SoFar | None
    seasons: list[Season]
    importance: list[float]
    events: list[Event]
    watch: Watch | None
    adjustments: list[Adjustment]
    named_events: list[str]
    covariates: list[str]
    requests: list[Request]
