"""The Python functions, in CPU time on one core."""

import numpy as np
import pandas as pd
from benchmarks.speed.measuring import Row, slices, timed

import nilometer

SERIES, HISTORY, SAMPLE = 1000, 1095, 40


def long_table(values):
    """From a row for each series."""
    count, days = np.shape(values)
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame(
        {"unique_id": np.arange(count).repeat(days), "ds": np.tile(dates, count), "y": np.ravel(values)}
    )


def many_series(series):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    table = long_table(list(slices(series, SERIES, HISTORY)))
    peer, options = StatsForecast([AutoETS(season_length=7)], freq="D"), {"h": 7, "level": [80, 95]}
    assert not nilometer.forecast(table[: 2 * HISTORY], country="IT").attrs["failed"]
    peer.forecast(df=table[:HISTORY], **options)
    yield Row(
        f"`nilometer.forecast` of {SERIES:,} series in one table, tuning included",
        timed(nilometer.forecast, table, country="IT"),
        f"`StatsForecast([AutoETS])`, from a sample of {SAMPLE}",
        timed(peer.forecast, df=table[: SAMPLE * HISTORY], **options) * SERIES / SAMPLE,
    )
