"""One entry of the config's `series`, ready to be worked on."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from nilometer.models.contract import COEFFICIENTS_FORMAT
from nilometer.periods import date_of
from nilometerd.config import Config, SeriesConfig
from nilometerd.config.sources import SourceConfig
from nilometerd.specs import spec_for
from nilometerd.state.series import Series

WINDOW_SLACK = 14
"""Periods kept beyond the window, since planned training looks at the window as it was."""


class Phase(NamedTuple):
    """Where the clock stands within a period. Nothing falls due by time alone until this changes."""

    origin: int
    settled: bool
    reissue_s: int
    """The latest `reissue_at` time that has passed in this period, or 0."""
    reissues_left: int


class Definition:
    def __init__(self, config: Config, series: SeriesConfig) -> None:
        self.config, self.series = config, series
        self.spec = spec_for(series)
        self.calendar = config.calendar(series)
        self.kept = self.spec.window + WINDOW_SLACK
        # Defaults are left out of the keys, so that a release that adds a setting changes none of them.
        said = series.model_dump(mode="json", exclude_defaults=True)

        def pick(*names: str) -> dict[str, Any]:
            return {name: said[name] for name in names if name in said}

        from_influxdb = config.influxdb and any(term.file is None for term in series.terms())
        database = config.influxdb.database if config.influxdb and from_influxdb else None
        # With nothing to convert to, a unit is only a label.
        label = () if series.output_unit or series.parts else ("unit",)
        source = pick(*(SourceConfig.model_fields.keys() - {"covariates", "history", *label}))
        self.readings_key = _key(series.name, config.timezone, database, source)
        """A change starts another window."""
        recipe = pick("covariates", "history", "model", "model_options", "window")
        self.recipe_key = _key(self.readings_key, recipe, series.horizon, config.holidays_of(series))
        """A change rereads the history and tunes afresh."""
        self.rules_key = _key(pick("limits", "exclude", "screening"), COEFFICIENTS_FORMAT)
        """A change refits and reissues."""
        self.limits_key = _key(pick("capacity", "minimum", "max_age"))
        """A change reissues."""

    def phase(self, now_s: int) -> Phase:
        calendar = self.calendar
        origin = calendar.index_at(now_s)
        start_s, day = calendar.start_s(origin), date_of(origin, calendar.period)
        times_s = [
            int(
                datetime.combine(day + timedelta(days=at < calendar.day_start), at, calendar.zone).timestamp()
            )
            for at in self.series.reissue_at
        ]
        passed = [time_s for time_s in times_s if time_s <= now_s]
        settled = now_s >= start_s + self.config.settle.total_seconds()
        return Phase(origin, settled, max(passed, default=0), len(times_s) - len(passed))

    def member(self, series_id: str, tags: dict[str, str], earlier: Series | None) -> Series:
        """A series of this definition. It keeps its status and summary if it was defined alike before."""
        if earlier and earlier.readings_key == self.readings_key:
            earlier.active = True
            return earlier
        return Series(
            series_id, self.series.name, tags, self.calendar, self.series.reported_unit, self.readings_key
        )


def _key(*settings: object) -> str:
    # Covariates are columns in the order given, so only the outermost keys may be sorted.
    plain = [sorted(part.items()) if isinstance(part, dict) else part for part in settings]
    return hashlib.blake2b(json.dumps(plain, default=str).encode(), digest_size=8).hexdigest()
