"""What is to be forecast and how often it is relearned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray, IntArray
from nilometer.errors import ConfigError
from nilometer.events import Event
from nilometer.models import FACTORIES, model_named
from nilometer.models.contract import Model
from nilometer.periods import DAYS, HOUR, Period
from nilometer.screening import Rules, UnitChange, examine, scales
from nilometer.seasons import YEAR, Season
from nilometer.window import Window


class Screened(NamedTuple):
    raw: Window
    causes: NDArray[np.uint8]
    """The `Cause` for which each raw value is left out, or zero."""
    sound: Window
    """What a model may see: those left out are gaps, and all are in the newest unit."""
    unit_changes: tuple[UnitChange, ...] = ()
    idles: bool = True
    """Whether zeros are expected, however new they are."""

    def issue_scales(self, origins: IntArray) -> FloatArray:
        """What brings forecasts issued at these origins to the newest unit.

        NaN for those issued after a change but before it could be told from a spike: they are not scored.
        """
        from nilometer.screening.measures import lasting  # Numba is slow to load.

        found, sound = scales(self.unit_changes, origins - 1), self.sound
        for first, _ in self.unit_changes:
            read = sound.start + np.flatnonzero(~np.isnan(sound.values))
            shown = read[read >= first][: lasting(sound.period)].max(initial=first)
            found[(first <= origins) & (origins <= shown)] = np.nan
        return found


@dataclass(frozen=True, slots=True)
class Spec:
    """Lengths are in periods. `Spec.of` fills in the defaults."""

    period: Period
    horizon: int
    window: int
    retune_every: int | None
    """None leaves it to the schedule."""
    max_age: int
    model: str = "auto"
    options: Mapping[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    seasons: Mapping[str, Season] = field(default_factory=dict)
    averaged: bool = False
    """Whether a season is the mean of its months, not their sum."""
    watch: bool | None = None
    """Whether hourly readings are watched for bursts and leaks. None means: if they behave like demand."""
    events: tuple[Event, ...] = ()

    @classmethod
    def of(
        cls,
        period: Period,
        *,
        model: str = "auto",
        options: Mapping[str, Any] | None = None,
        horizon: int | None = None,
        window: int | None = None,
        retune_every: int | None = None,
        max_age: int | None = None,
        rules: Rules | None = None,
        seasons: Mapping[str, Season] | None = None,
        averaged: bool = False,
    ) -> "Spec":
        model_named(model, options)
        spans = period.spans
        if horizon is not None and not 1 <= horizon <= spans.longest_horizon:
            raise ConfigError(f"The horizon is {horizon}; choose 1 to {spans.longest_horizon} {period}s.")
        for name, length in {"window": window, "retune_every": retune_every}.items():
            if length is not None and length < 1:
                raise ConfigError(f"{name} is {length}; it counts {period}s and must be at least 1.")
        lengths = horizon or spans.horizon, window or spans.window, retune_every
        max_age = spans.max_age if max_age is None else max_age
        return cls(
            period, *lengths, max_age, model, dict(options or {}), rules or Rules(), seasons or {}, averaged
        )

    @property
    def reach(self) -> int:
        """How many leads are forecast. Only `horizon` of them are published."""
        return max(self.horizon, YEAR) if self.seasons else self.horizon

    def model_for(self, name: str) -> Model:
        """The chosen model with its options, or a baseline that stands in for it."""
        return model_named(name, self.options if name == self.model else None)

    @property
    def uses_hours(self) -> bool:
        """The baselines and the studies' models stay as they are defined."""
        return FACTORIES[self.model][0] == "auto"

    @property
    def hourly(self) -> "Spec":
        """For the hours of a series of days. Its limits and exclusions count days, so they do not carry over."""
        horizon = min((self.horizon + 1) * HOUR.count(DAYS), HOUR.spans.longest_horizon)
        return Spec.of(HOUR, model=self.model, horizon=horizon, rules=Rules(automatic=self.rules.automatic))

    def screened_hours(self, hours: Window, ahead: int = 0) -> Screened:
        """Of a series of days, without those of the days that an operator has excluded."""
        days, values = replace(hours, period=self.period), hours.values.copy()
        for first, last in self.rules.excluded:
            first, stop = (
                min(max(day, hours.start // 24 - 1), hours.end // 24 + 2) for day in (first, last + 1)
            )
            values[
                max(days.first_hour(first) - hours.start, 0) : max(days.first_hour(stop) - hours.start, 0)
            ] = np.nan
        return self.hourly.screened(replace(hours, values=values), hours.end, ahead)

    def screened(self, history: Window, origin: int, ahead: int = 0) -> Screened:
        """The window as `origin` begins, with covariates `ahead` further."""
        raw = sound = history.before(origin, self.window, ahead)
        causes, changes = examine(raw.values, raw.start, self.period, self.rules)
        if changes or np.count_nonzero(causes):
            values = np.where(causes, np.nan, raw.values)
            if changes:
                values *= scales(changes, np.arange(raw.start, raw.end))
            sound = raw.with_values(values)
        return Screened(raw, causes, sound, changes, self.rules.idles or not self.rules.automatic)
