"""Fresh readings laid over the stored window."""

import numpy as np

from nilometer.window import Window, differing, span
from nilometerd.ingest.scan import Fetched
from nilometerd.state.checkpoints import History


def updated(history: History, fetched: Fetched, kept: int, origin: int) -> tuple[History, int | None]:
    """The history with what the source gave, and the earliest period whose value that changed."""
    window, changed_from = merge(history.window, fetched.window, kept, fetched.retained_from)
    # The source speaks for the flags of the periods that it has just read, unless they have begun to expire.
    start, earlier = fetched.window.start, history.flagged
    first = start if fetched.retained_from is None else max(start, fetched.retained_from)
    rows = np.flatnonzero(fetched.flags[: max(origin - start, 0)])
    fresh = np.column_stack([start + rows, fetched.flags[rows]])
    standing = (window.start <= earlier[:, 0]) & (earlier[:, 0] < first)
    flagged = np.concatenate([earlier[standing], fresh[fresh[:, 0] >= first]])
    edition, notes = history.edition + (changed_from is not None), " ".join(fetched.notes)
    return History(window, history.complete, edition, flagged, fetched.problem, notes), changed_from


def merge(
    stored: Window, fresh: Window, kept: int, retained_from: int | None = None
) -> tuple[Window, int | None]:
    """A gap in the source counts from its first value on, and from `retained_from`. Before, it has expired.

    The result holds `kept` periods up to its newest value, so a dead meter or a wrong clock pushes nothing out.
    """
    start = min(stored.start, fresh.start) if len(stored.values) else fresh.start
    stop = max(stored.end, fresh.end)
    before, values = (span(window.values, window.start, start, stop) for window in (stored, fresh))
    expired = np.isnan(values)
    if not expired.all():
        counts_from = max(int(expired.argmin()), (start if retained_from is None else retained_from) - start)
        expired[counts_from : fresh.end - start] = False
    np.copyto(values, before, where=expired)
    changed = np.flatnonzero(differing(values, before))

    covariates = span(fresh.covariates, fresh.start, start, fresh.start + len(fresh.covariates))
    if stored.covariates.shape[1] == covariates.shape[1]:
        # Past the stored readings lay weather forecasts, which must not linger as if observed.
        observed = covariates[: max(stored.end, fresh.start) - start]
        earlier = span(stored.covariates, stored.start, start, start + len(observed))
        np.copyto(observed, earlier, where=np.isnan(observed))

    present = np.flatnonzero(~np.isnan(values))
    length = int(present[-1]) + 1 if len(present) else 0
    first = max(length - kept, int(present[0])) if length else 0
    window = Window(stored.period, start + first, values[first:length], covariates[first:])
    return window, start + int(changed[0]) if len(changed) else None
