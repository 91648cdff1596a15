"""Seasonal outlooks in the Python interface."""

from dataclasses import replace
from typing import Unpack

import pandas as pd

from nilometer.api import Keywords, _prepare, _warn
from nilometer.blas_threads import one_thread
from nilometer.engine.advance import advance_one, replay
from nilometer.engine.season_scores import outcome
from nilometer.engine.state import EngineState
from nilometer.errors import ConfigError, DataError
from nilometer.parsed_frames import Data
from nilometer.periods import MONTH
from nilometer.seasons import SEASON_COLUMNS, Season, require_monthly


@one_thread
def season_outlook(
    readings: Data,
    months: str | int,
    last: int | None = None,
    **options: Unpack[Keywords],
) -> pd.DataFrame:
    """The outlook of `months`, such as "4-7", after the last month: a sum, or with reading="rate" a mean.

    With `last`, those that the daemon would have issued in that many months, beside what was `measured`.
    Rows are indexed by the month of issue, and `season` is the season's first day.
    """
    if (reading := options.get("reading")) is None:
        raise ConfigError('Say what the readings are: reading="total" to add up, or "rate" to average.')
    spec, history, dated, _ = _prepare(readings, None, options)
    require_monthly(spec.period, 'Add period="month".')
    if not dated:
        raise DataError("A season needs dates. Give the readings a DatetimeIndex, or say when they `start`.")
    spec = replace(spec, seasons={"season": Season.parse(months)}, averaged=reading == "rate")
    if last is None:
        issued = [
            (history.end, one) for one in advance_one(spec, EngineState(), history, history.end)[1].seasons
        ]
    else:
        issued = [(each.origin, one) for each in replay(spec, history, last) for one in each.due_seasons]
    _warn(screened := spec.screened(history, history.end))
    index = pd.DatetimeIndex([MONTH.date_of(origin) for origin, _ in issued], name="issued")
    rows = [[*one.numbers, one.normal] for _, one in issued]
    table = pd.DataFrame(rows, index, [*SEASON_COLUMNS, "normal"], float)
    table.insert(0, "season", pd.DatetimeIndex([MONTH.date_of(one.start) for _, one in issued]))
    return table if last is None else table.assign(measured=[outcome(screened, *pair) for pair in issued])
