"""`nilometer forecast`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from nilometer.composition import Composition
from nilometer.engine.advance import Advanced
from nilometer.engine.covariate_effect import missed_covariates
from nilometer.engine.fresh import first_outlooks
from nilometer.engine.notices import notices, unvaried
from nilometer.engine.spec import Spec
from nilometer.engine.sum_replay import forecast_sum
from nilometer.errors import DataError, NilometerError, TooFewReadingsError
from nilometer.formatting import counted, listed, unit_name
from nilometer.periods import DAY
from nilometerd.cli import tables, text
from nilometerd.cli.days import DayLog
from nilometerd.cli.options import days_option
from nilometerd.cli.progress import progress_bar
from nilometerd.cli.season import season_option, with_season
from nilometerd.cli.target import Target, subject_options
from nilometerd.cli.zones import Opener, each_zone
from nilometerd.connectors.files.reader import parsing_once
from nilometerd.connectors.files.selection import SeveralSeriesError
from nilometerd.reports import season_text
from nilometerd.spreadsheet import Row
from nilometerd.views.days import HEADS as DAY_HEADS


@click.command()
@subject_options
@days_option
@season_option
def command(given: dict[str, Any], opened: Opener, days: bool, season: str | None) -> None:
    """Tune on a series and print its next forecast: a table on a terminal, and CSV anywhere else.

    A FILE of many zones gives a forecast of each, with its name as `series_id`.
    """
    with parsing_once():
        try:
            target = opened(given)
        except SeveralSeriesError as several:
            _forecast_each(each_zone(several, given, opened), days, season)
            return
    spec = _spec(target, days, season)
    with progress_bar("Tuning") as progress:
        if target.network:
            with _naming(target):
                _, composition, state, outlook = forecast_sum(spec, target.network, progress)
            advanced = Advanced(state, outlook)
        else:
            composition, ((_, advanced),) = None, first_outlooks([(None, spec, target.window)], progress)
    tables.show(*_rows(target, spec, advanced, days, season, composition), target.window.period)


def _forecast_each(
    zones: Iterable[tuple[str, Target | NilometerError]], days: bool, season: str | None
) -> None:
    heads: Sequence[str] = ()
    rows: list[Row] = []
    periods = []
    failures: dict[str, Exception] = {}
    usable = []
    for name, target in zones:
        try:
            if isinstance(target, NilometerError):
                raise target
            spec = _spec(target, days, season)
            usable.append(((name, target, spec), spec, target.window))
        except Exception as error:
            failures[name] = error
    with progress_bar("Tuning") as progress:
        found = list(first_outlooks(usable, progress, len(usable)))
    for (name, target, spec), advanced in found:
        try:
            heads, own = _rows(target, spec, advanced, days, season)
            rows += ([name, *row] for row in own)
            periods.append(target.window.period)
        except Exception as error:
            failures[name] = error
    if not rows and failures:
        raise next(iter(failures.values()))
    tables.show(("series_id", *heads), rows, min(periods, key=lambda one: one.length, default=DAY))
    for name, failure in failures.items():
        text.say(f"{name}: {str(failure).removeprefix(f'{name}: ')}", aside=True)
    if failures:
        raise DataError(f"There is no forecast of {listed(list(failures))}. The others are complete.")


def _spec(target: Target, days: bool, season: str | None) -> Spec:
    spec = with_season(target, season)
    if days:
        DayLog(spec)  # It refuses other periods before any work is done.
    return spec


@contextmanager
def _naming(target: Target) -> Iterator[None]:
    try:
        yield
    except TooFewReadingsError as error:
        raise TooFewReadingsError(f"{target.name}: no forecast, as {error}.") from None


def _rows(
    target: Target,
    spec: Spec,
    advanced: Advanced,
    days: bool,
    season: str | None,
    composition: Composition | None = None,
) -> tuple[Sequence[str], Iterable[Row]]:
    """With their headings. Remarks go to stderr."""
    (state, outlook), calendar, origin = advanced, target.definition.calendar, target.window.end
    if isinstance(outlook, Exception):
        with _naming(target):
            raise outlook

    notes = [
        f"{target.name}: model {outlook.choice.label}, in {unit_name(target.unit) or 'the unit of the readings'}."
    ]
    if outlook.choice.fallback:
        notes.append(f"A baseline stands in, as {outlook.choice.fallback}.")
    notes += notices(outlook.screened)
    if composition and (estimated := composition.in_words(origin - 1, spec.period)):
        notes.append(estimated)
    if outlook.data_age:
        age = counted(outlook.data_age, spec.period)
        notes.append(f"No sound reading for the last {age}, so the intervals are wider.")
    names = list(target.definition.entry.covariates)
    if missed := ", ".join(names[at] for at in missed_covariates(spec, state, outlook)):
        notes.append(
            f"There is no forecast of {missed} for the first {spec.period}, and this series depends on that. Add "
            "rows for the weather to come, which --now hides, or name a `forecast:` for it in a config."
        )
    notes += filter(None, [unvaried(outlook.screened.sound, origin, names)])
    text.say(" ".join(notes), aside=True)
    for effect in outlook.events:
        text.say(effect.words, aside=True)

    for one in outlook.seasons if season else outlook.due_seasons:
        text.say(season_text.sentences(one, origin, target.unit), aside=True)
    if days:
        day_log = DayLog(spec)
        day_log.note(outlook)
        return DAY_HEADS, day_log.rows(calendar)
    if season is None:
        return tables.FORECAST_HEADS, tables.forecast_rows(calendar, [(origin, outlook.numbers)])
    if outlook.seasons:
        return tables.SEASON_HEADS, tables.season_rows((origin, one) for one in outlook.seasons)
    raise TooFewReadingsError(
        f"{target.name}: no outlook, as the season has a month without a sound reading, and too few before "
        "it to estimate it from. Add the earlier readings."
    )
