"""From a file to a table of readings."""

from pathlib import Path

import numpy as np

from nilometer.errors import DataError
from nilometerd.files.table import Layout, Table


def read_table(path: Path, layout: Layout) -> Table:
    """Read a comma-separated file whose first column holds ISO times."""
    import pandas as pd

    frame = pd.read_csv(path, float_precision="round_trip")
    column = layout.value or ("value" if "value" in frame else str(frame.columns[1]))
    for name in (column, *layout.covariates):
        if name not in frame:
            raise DataError(f"{path.name} has no column {name!r}; it has {', '.join(frame.columns)}.")
    times = pd.to_datetime(frame.iloc[:, 0], format="ISO8601", utc=True).dt.as_unit("s")
    times_s = times.astype("int64").to_numpy()
    order = np.argsort(times_s, kind="stable")
    numbers = frame[[column, *layout.covariates]].apply(pd.to_numeric, errors="coerce").to_numpy(float)[order]
    dates = not (times_s % 86400).any()
    zoned = not dates and pd.Timestamp(frame.iloc[:, 0].iloc[0]).tzinfo is not None
    offsets_s = np.zeros_like(times_s) if zoned else None
    resolution = "day" if dates else "time"
    return Table(times_s[order], zoned, numbers[:, 0].copy(), numbers[:, 1:], column, resolution, offsets_s)
