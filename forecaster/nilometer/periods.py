"""The periods that series are forecast in. Each is a value, and code asks it for what it needs.

Periods are numbered as NumPy numbers them, from 1 January 1970: days and months by their local date, and hours by
the hour of UTC in which they begin. This module itself loads no NumPy.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from nilometer.errors import ConfigError

HOURS, DAYS, WEEKS, YEARS = (timedelta(hours=count) for count in (1, 24, 7 * 24, 365 * 24))
MONTHS = YEARS / 12
HOUR_S, DAY_S = 3600, 86_400

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_DAY, _LAST_DAY = date(2, 1, 1), date(9998, 12, 31)
"""Between these, a date has an instant in every time zone."""

Length = TypeVar("Length", timedelta, int)


class Spans(NamedTuple, Generic[Length]):
    """Defaults and limits that mean a length of time. docs/accuracy.md has the evidence for the models'."""

    season: Length
    horizon: Length
    longest_horizon: Length
    window: Length
    retune_every: Length
    refit_every: Length
    trial: Length
    """Held out to compare a candidate with the champion."""
    errors: Length
    """The past forecasts whose errors make the intervals."""
    drift: Length
    """Forecasts must be poor for this long to bring a retune."""
    scored: Length
    """What the live scores cover."""
    fewest_scored: Length
    """Scores over less say more about luck than about the model."""
    least_history: Length
    stale: Length
    """A series has stopped once its newest reading is this old."""
    max_age: Length
    poll: Length
    """How far back each poll looks for corrections."""
    reread: Length
    """How far back the first poll of each day looks."""
    backtest: Length
    close_up: Length
    """The end of a backtest that its report enlarges."""
    lags: Length
    """The lags that are ranked at each retune."""
    embedding: Length
    """The longest embedding window that the studies' searches try."""


class Labels(NamedTuple):
    """`strftime` patterns, in which %e is the day of the month without padding. The page reads them too."""

    iso: str
    short: str
    long: str
    dated: str


@dataclass(frozen=True, eq=False, repr=False)
class Period(ABC):
    """There is one object for each period, so identity is equality."""

    name: str
    dtype: str
    length: timedelta
    longest: timedelta
    """With a clock change."""
    longest_gap: timedelta
    """Without readings for longer, a period is incomplete."""
    durations: Spans[timedelta]
    labels: Labels
    neighbours: tuple[str, str, str]
    """Words for the last period, the one in progress and the next."""
    zooms: dict[str, timedelta]
    """The stretches that a chart offers."""
    kept_longer: int
    """Forecasts stay in the state for this many times `keep_days`, since few of them are slow to judge."""
    prior_errors: float
    """With this many past errors, their own distribution and the assumed one weigh the same in an interval."""
    skewed: bool
    """Whether the assumed distribution of errors is skewed away from zero flow."""
    unusual_widths: float
    """A reading is unusual beyond this many times the distance from the forecast to its 95% bound."""
    last_days: int = 0
    """How many of a period's last days a model sees, where the source has them."""
    keeps_hours: bool = False
    """Whether a series keeps its hours, where the source has them, and can be issued again as they come."""
    longest_settle: timedelta = timedelta.max
    longest_poll: timedelta = timedelta.max
    """Caps on the config's `settle` and `poll_every`, which must fit within a period."""
    sampled_every: int = 1
    """The forecasts of every so many origins are kept to make intervals from, as neighbours' errors are alike."""

    @abstractmethod
    def index_of(self, day: date) -> int:
        """The number of the period in which `day` begins."""

    @abstractmethod
    def date_of(self, index: int) -> date:
        """The date on which period `index` begins."""

    def start(self, index: int, zone: ZoneInfo, day_start: time) -> datetime:
        return datetime.combine(self.date_of(index), day_start, zone)

    def index_at(self, local: datetime, zone: ZoneInfo, day_start: time) -> int:
        index = self.index_of(local.date())
        return index if local.timestamp() >= self.start(index, zone, day_start).timestamp() else index - 1

    def isoformat(self, start: datetime) -> str:
        """A period's start as the API and CSV files give it."""
        return start.date().isoformat()

    def label(self, start: date, style: Literal["iso", "short", "long", "dated"] = "dated") -> str:
        """A period as people read it.

        >>> DAY.label(date(2024, 3, 1), "short"), MONTH.label(date(2024, 3, 1), "long")
        ('Fri 1 Mar', 'March 2024')
        """
        return start.strftime(getattr(self.labels, style).replace("%e", str(start.day)))

    def count(self, duration: timedelta) -> int:
        return round(duration / self.length)

    @property
    def subdaily(self) -> bool:
        """Whether several make a day, so that each has a time of day."""
        return self.length < DAYS

    @cached_property
    def spans(self) -> Spans[int]:
        """The `durations`, counted in periods."""
        return Spans(*map(self.count, self.durations))

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return period_named, (self.name,)


class _Day(Period):
    def index_of(self, day: date) -> int:
        return day.toordinal() - _EPOCH.toordinal()

    def date_of(self, index: int) -> date:
        return date.fromordinal(index + _EPOCH.toordinal())


class _Month(Period):
    def index_of(self, day: date) -> int:
        return (day.year - _EPOCH.year) * 12 + day.month - 1

    def date_of(self, index: int) -> date:
        return date(_EPOCH.year + index // 12, index % 12 + 1, 1)


class _Hour(Period):
    """Elapsed hours, so the hour that repeats in autumn is two periods. Each begins on the local hour.

    `index_of` and `date_of` know no zone, and go by UTC. `Calendar` and `nilometer.wall_clock` give local times.
    """

    def index_of(self, day: date) -> int:
        return 24 * DAY.index_of(day)

    def date_of(self, index: int) -> date:
        return DAY.date_of(index // 24)

    def start(self, index: int, zone: ZoneInfo, day_start: time) -> datetime:
        instant = _EPOCH + index * HOURS
        local = instant.astimezone(zone)
        if local.minute or local.second:
            return (instant + HOURS - timedelta(minutes=local.minute, seconds=local.second)).astimezone(zone)
        return local

    def index_at(self, local: datetime, zone: ZoneInfo, day_start: time) -> int:
        index = int(local.timestamp() // HOUR_S)
        return index if local.timestamp() >= self.start(index, zone, day_start).timestamp() else index - 1

    def isoformat(self, start: datetime) -> str:
        return start.isoformat()


HOUR: Period = _Hour(
    name="hour",
    dtype="datetime64[h]",
    length=HOURS,
    longest=1.5 * HOURS,  # Lord Howe Island changes its clocks by half an hour.
    longest_gap=HOURS / 2,
    durations=Spans(
        season=WEEKS,
        horizon=2 * DAYS,
        longest_horizon=WEEKS,
        window=2 * YEARS,
        retune_every=90 * DAYS,
        refit_every=2 * WEEKS,
        trial=2 * WEEKS,
        errors=16 * WEEKS,
        drift=2 * WEEKS,
        scored=2 * WEEKS,
        fewest_scored=2 * DAYS,
        least_history=WEEKS,
        stale=6 * HOURS,
        max_age=8 * WEEKS,
        poll=2 * DAYS,  # Many loggers upload once a day.
        reread=2 * WEEKS,
        backtest=4 * WEEKS,
        close_up=WEEKS,
        lags=DAYS,
        embedding=WEEKS,
    ),
    labels=Labels(iso="%Y-%m-%d %H:%M", short="%a %H:%M", long="%A %e %B %Y, %H:%M", dated="%e %b %Y, %H:%M"),
    neighbours=("Last hour", "This hour", "Next hour"),
    zooms={"1 day": DAYS, "3 days": 3 * DAYS, "2 weeks": 2 * WEEKS},
    kept_longer=1,
    prior_errors=50.0,
    skewed=False,
    unusual_widths=4.0,  # Hours offer 24 times the occasions of days.
    longest_settle=HOURS / 3,  # A logger that uploads every 15 minutes is in time.
    longest_poll=HOURS / 12,
    sampled_every=13,  # A prime, so that every time of day and week takes its turn.
)

DAY: Period = _Day(
    name="day",
    dtype="datetime64[D]",
    length=DAYS,
    longest=DAYS + HOURS,
    longest_gap=2 * HOURS,
    durations=Spans(
        season=WEEKS,
        horizon=WEEKS,
        longest_horizon=2 * WEEKS,
        window=30 * YEARS,
        retune_every=30 * DAYS,
        refit_every=WEEKS,
        trial=8 * WEEKS,
        errors=YEARS,
        drift=4 * WEEKS,
        scored=90 * DAYS,
        fewest_scored=2 * WEEKS,
        least_history=4 * WEEKS,
        stale=3 * DAYS,
        max_age=2 * YEARS,
        poll=3 * DAYS,
        reread=60 * DAYS,
        backtest=YEARS,
        close_up=10 * WEEKS,
        lags=2 * WEEKS,
        embedding=120 * DAYS,
    ),
    labels=Labels(iso="%Y-%m-%d", short="%a %e %b", long="%A %e %B %Y", dated="%e %b %Y"),
    neighbours=("Yesterday", "Today", "Tomorrow"),
    zooms={"2 weeks": 2 * WEEKS, "6 weeks": 6 * WEEKS, "1 year": YEARS},
    kept_longer=1,
    prior_errors=50.0,
    skewed=False,
    unusual_widths=2.5,  # A few alarms a year on real series (benchmarks/calibration.py).
    keeps_hours=True,
)

MONTH: Period = _Month(
    name="month",
    dtype="datetime64[M]",
    length=MONTHS,
    longest=31 * DAYS + HOURS,
    longest_gap=3 * DAYS,
    durations=Spans(
        season=YEARS,
        horizon=3 * MONTHS,
        longest_horizon=YEARS,
        window=100 * YEARS,
        retune_every=YEARS,
        refit_every=MONTHS,
        trial=2 * YEARS,
        errors=20 * YEARS,
        drift=YEARS,
        scored=3 * YEARS,
        fewest_scored=6 * MONTHS,
        least_history=2 * YEARS,
        stale=2 * MONTHS,
        max_age=5 * YEARS,
        poll=2 * MONTHS,
        reread=5 * YEARS,
        backtest=10 * YEARS,
        close_up=3 * YEARS,
        lags=YEARS,
        embedding=3 * YEARS,
    ),
    labels=Labels(iso="%Y-%m", short="%b %Y", long="%B %Y", dated="%b %Y"),
    neighbours=("Last month", "This month", "Next month"),
    zooms={"1 year": YEARS, "3 years": 3 * YEARS, "10 years": 10 * YEARS},
    kept_longer=5,
    prior_errors=120.0,  # Past errors mix wet seasons with dry ones, so they say little of any one month.
    skewed=True,
    unusual_widths=1.5,  # Months offer so few occasions that a nearer bound still raises fewer alarms.
    last_days=10,
)

PERIODS = {period.name: period for period in (DAY, MONTH, HOUR)}


def period_named(name: str) -> Period:
    if name not in PERIODS:
        raise ConfigError(f"There is no period {name!r}. Choose {' or '.join(PERIODS)}.")
    return PERIODS[name]


@dataclass(frozen=True, slots=True)
class Calendar:
    """A period on a utility's own clock. Instants are seconds since the epoch."""

    period: Period
    zone: ZoneInfo
    day_start: time = time(0)

    def start(self, index: int) -> datetime:
        """When period `index` begins, which is when the one before it ends."""
        return self.period.start(index, self.zone, self.day_start)

    def start_s(self, index: int) -> int:
        return _start_s(self.period, self.zone, self.day_start, index)

    def instant_s(self, index: int, at: time) -> int:
        """When the clock first shows `at` in period `index`."""
        start = self.start(index)
        return int(datetime.combine(start.date() + (at < start.time()) * DAYS, at, self.zone).timestamp())

    def isoformat(self, index: int) -> str:
        return self.period.isoformat(self.start(index))

    def named(self, index: int) -> str:
        """A period in a sentence: with its year and, for an hour, the local time."""
        return self.period.label(self.start(index))

    def local(self, instant_s: float) -> datetime:
        return (_EPOCH + timedelta(seconds=instant_s)).astimezone(self.zone)

    def index_at(self, instant_s: float) -> int:
        """The period in progress at an instant: lead 1 of a forecast issued then."""
        return _index_at(self.period, self.zone, self.day_start, instant_s)

    def covering(self, first: date, last: date) -> range:
        """The periods that any of the days from `first` to `last` fall in."""
        days = Calendar(DAY, self.zone, self.day_start)
        low, high = (DAY.index_of(min(max(day, _FIRST_DAY), _LAST_DAY)) for day in (first, last))
        return range(self.index_at(days.start_s(low)), self.index_at(days.start_s(high + 1) - 1) + 1)


# Each series of a fleet asks about the same few periods and instants.
@lru_cache(maxsize=1024)
def _start_s(period: Period, zone: ZoneInfo, day_start: time, index: int) -> int:
    return int(period.start(index, zone, day_start).timestamp())


@lru_cache(maxsize=1024)
def _index_at(period: Period, zone: ZoneInfo, day_start: time, instant_s: float) -> int:
    return period.index_at(Calendar(period, zone).local(instant_s), zone, day_start)
