"""The inputs that a forecast had to go without: covariates that lack a forecast, and predictors that stopped."""

from dataclasses import replace

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.columns import COLUMNS
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.engine.step import Outlook
from nilometer.models.contract import Case
from nilometer.periods import MONTHS, WEEKS, YEARS, Period
from nilometer.window import Window

FORESEEABLE = 2 * WEEKS
"""Weather forecasts reach no further, so a longer period cannot be blamed for having none."""

NOTICEABLE = 0.1
"""An effect counts from this share of the 80% interval's width. Ignoring it then adds about 3% to the error."""

SEASON_SHIFT = 2 * MONTHS
"""A predictor's season, such as that of snow, may begin or end this much earlier or later than usual."""

NEARLY_ALWAYS = 0.9
"""A feed that had values for this share of a time of year is expected to have them then."""

_LOWER, _UPPER = COLUMNS.index("lower_80"), COLUMNS.index("upper_80")


def stopped_predictors(window: Window) -> list[int]:
    """The columns without a value for the last period, unless that is, or may yet prove, usual for the season."""
    count = len(window.values)
    return [
        at for at, column in enumerate(window.predictors[:count].T) if _has_stopped(column, window.period)
    ]


def _has_stopped(column: FloatArray, period: Period) -> bool:
    present, year = ~np.isnan(column[::-1]), period.count(YEARS)  # Newest first.
    ages = np.flatnonzero(present)
    if not present[:year].any():
        return len(present) >= year
    shift = period.count(SEASON_SHIFT)
    if present[0] or ages[-1] < year + shift:
        return False
    earlier = np.arange(max(year // 2, ages[0]), ages[-1] + 1)
    same_season = abs((earlier + year // 2) % year - year // 2) <= shift
    return bool(present[earlier[same_season]].mean() >= NEARLY_ALWAYS)


def missed_covariates(spec: Spec, state: EngineState, outlook: Outlook) -> list[int]:
    """The columns without a value for lead 1 whose usual change from period to period would move its forecast."""
    window, choice = outlook.screened.sound, outlook.choice
    lead = len(window.values)
    absent = np.flatnonzero(np.isnan(window.covariates[lead])).tolist()
    if not absent or choice.fallback or spec.period.length > FORESEEABLE:
        return []
    recent = window.covariates[max(lead - spec.period.count(YEARS), 0) : lead]
    known = {at: column for at in absent if len(column := recent[:, at][~np.isnan(recent[:, at])]) > 1}
    model, unchanged = spec.model_for(choice.model), window.covariates[lead].copy()
    unchanged[list(known)] = [column[-1] for column in known.values()]

    def supposing(row: FloatArray) -> Case:
        covariates = window.covariates.copy()
        covariates[lead] = row
        return Case(replace(window, covariates=covariates), choice.settings, state.coefficients)

    least, moves = (
        NOTICEABLE * (outlook.numbers[0, _UPPER] - outlook.numbers[0, _LOWER]),
        np.eye(len(unchanged)),
    )
    rows = [unchanged, *(unchanged + moves[at] * np.diff(column).std() for at, column in known.items())]
    plain, *moved = (one.forecast[0] for one in model.predict_all(list(map(supposing, rows)), spec.horizon))
    return [at for at, forecast in zip(known, moved, strict=True) if abs(forecast - plain) > least]
