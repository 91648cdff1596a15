"""Fresh readings laid over the stored window."""

from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.window import Window, span


class Merged(NamedTuple):
    window: Window
    changed_from: int | None
    """The earliest period whose value is not what it was."""


def merge(stored: Window, fresh: Window, kept: int) -> Merged:
    """The source has the last word from its first value on. What has expired before that stays.

    The result holds `kept` periods up to its newest value, so a dead meter or a wrong clock pushes nothing out.
    """
    start = min(stored.start, fresh.start) if len(stored.values) else fresh.start
    before = span(stored.values, stored.start, start, max(stored.end, fresh.end))
    values, ended = before.copy(), fresh.end - start
    values[:ended] = _overlay(before[:ended], span(fresh.values, fresh.start, start, fresh.end), ended)
    changed = np.flatnonzero((values != before) & ~(np.isnan(values) & np.isnan(before)))

    stop = fresh.start + len(fresh.covariates)
    covariates = span(fresh.covariates, fresh.start, start, stop)
    if stored.covariates.shape[1] == covariates.shape[1]:
        earlier = span(stored.covariates, stored.start, start, stop)
        for column in range(covariates.shape[1]):
            # Past the stored readings lay weather forecasts, which must not linger as if observed.
            observed = max(stored.end, fresh.start) - start
            covariates[:, column] = _overlay(earlier[:, column], covariates[:, column], observed)

    present = np.flatnonzero(~np.isnan(values))
    length = int(present[-1]) + 1 if len(present) else 0
    first = max(length - kept, int(present[0])) if length else 0
    window = Window(stored.period, start + first, values[first:length], covariates[first:])
    return Merged(window, start + int(changed[0]) if len(changed) else None)


def _overlay(stored: FloatArray, fresh: FloatArray, latest: int) -> FloatArray:
    """`fresh`, but for the stretch before its first value, which is `stored` as far as position `latest`."""
    present = np.flatnonzero(~np.isnan(fresh))
    boundary = max(min(int(present[0]) if len(present) else len(fresh), latest), 0)
    return np.concatenate([stored[:boundary], fresh[boundary:]])
