"""Fresh readings laid over the stored window."""

from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.periods import DAYS
from nilometer.window import DAYS_OF_HOURS, Window, beside, coarsened, differing, last_reading, span, trimmed
from nilometerd.cycle.batch import Arrival
from nilometerd.ingest.scan import Fetched
from nilometerd.state.checkpoints import History

MATERIAL_CHANGE = 1.0
"""One period's worth, or of hours a day's. Less is like a single wild reading, which models and intervals withstand."""
FAR_WRONG = 0.25
"""A reading that was off by this share is several times the usual error of a forecast of demand."""
HOURS_KEPT = 24 * (DAYS_OF_HOURS + 2)
"""What an issue sees, with the day in progress and a clock change."""


class Correction(NamedTuple):
    first: int
    """The earliest period whose value, last days or predictors changed."""
    material: bool
    """Whether what was learned from the earlier values can no longer stand."""
    far_wrong: IntArray
    """The periods whose earlier value was far off, or has been withdrawn."""


def updated(history: History, arrival: Arrival, kept: int, origin: int) -> tuple[History, Correction | None]:
    """The history with what the source gave."""
    fetched = arrival.fetched
    assert fetched
    history, deleted_from = _tell_expiry(history, fetched, arrival, origin - kept)
    kept = max(kept, len(history.window.values))  # A lowered `window` only narrows what the model sees.
    window, changed_from = merge(history.window, fetched.window, kept, fetched.retained_from, deleted_from)
    # The source speaks for the flags of the periods that it has just read, unless they have begun to expire.
    start, earlier = fetched.window.start, history.flagged
    first = start if fetched.retained_from is None else max(start, fetched.retained_from)
    flagged = earlier
    if len(earlier) or np.count_nonzero(fetched.flags):
        rows = np.flatnonzero(fetched.flags[: max(origin - start, 0)])
        fresh = np.column_stack([start + rows, fetched.flags[rows]])
        standing = (window.start <= earlier[:, 0]) & (earlier[:, 0] < first)
        flagged = np.concatenate([earlier[standing], fresh[fresh[:, 0] >= first]])
    stored, notes = history.window, " ".join(fetched.notes)
    if history.covariate_problem and not notes and _lacks_inputs(window, start - 1):
        history = replace(history, complete=False)  # A feed is back, and may have the periods that it missed.
    same_words = (fetched.problem, notes) == (history.problem, history.covariate_problem)
    if changed_from is None and same_words and _same(flagged, earlier) and _same_window(window, stored):
        return history, None  # The very same, so that it is not stored again.
    history = replace(
        history, window=window, flagged=flagged, problem=fetched.problem, covariate_problem=notes
    )
    if (window.finer.size and not stored.finer.size) or (window.hours and not stored.hours):
        # The source may have the earlier periods' days or hours too.
        history = replace(history, complete=False)
    if changed_from is None:
        return history, None
    # New readings at the end are no correction, however late, and nor is what falls out of the window.
    changed = np.arange(
        max(changed_from, window.end - kept), stored.end if len(stored.values) else changed_from
    )
    if not len(changed):
        return replace(history, edition=history.edition + 1), Correction(changed_from, False, changed)
    shares = _shares_changed(stored, window, changed)
    material = history.corrected + shares.sum() > MATERIAL_CHANGE * max(window.period.count(DAYS), 1)
    # The newest periods are touched up all the time, so they do not add up from poll to poll.
    lasting = history.corrected + float(shares[changed < origin - window.period.spans.poll].sum())
    history = replace(history, edition=history.edition + 1, corrected=0.0 if material else lasting)
    return history, Correction(changed_from, bool(material), changed[shares > FAR_WRONG])


def _same(one: FloatArray | IntArray, other: FloatArray | IntArray) -> bool:
    return one.shape == other.shape and one.tobytes() == other.tobytes()


def _same_window(one: Window | None, other: Window | None) -> bool:
    if one is None or other is None:
        return one is other
    arrays = attrgetter("values", "covariates", "predictors", "finer")
    alike = (one.start, one.summed) == (other.start, other.summed)
    return alike and all(map(_same, arrays(one), arrays(other))) and _same_window(one.hours, other.hours)


def lacks_covariate(window: Window) -> bool:
    """Whether one has no value in any period that has ended."""
    return bool(np.isnan(window.covariates[: len(window.values)]).all(axis=0).any())


def _lacks_inputs(window: Window, index: int) -> bool:
    rows = (span(one, window.start, index, index + 1) for one in (window.covariates, window.predictors))
    return index >= window.start and any(np.isnan(row).any() for row in rows)


def _tell_expiry(
    history: History, fetched: Fetched, arrival: Arrival, asked_from: int
) -> tuple[History, int | None]:
    """Note what has expired, and say from which period on all that the source lacks was deleted.

    What has once been taken for expired stays so, also when the retention is raised later.
    """
    stored, held_from, expiry = history.window, fetched.retained_from, arrival.expiry
    if not len(stored.values) or held_from is None:
        return history, None
    ours = stored.start if history.expired_before is None else max(stored.start, history.expired_before)
    # A source that is left with too little to learn from was lost or replaced, and not corrected. It may
    # well have the last few days, from a logger's buffer. A short read cannot show that.
    least = stored.period.spans.least_history if arrival.complete else 0
    least = least if len(stored.values) > 2 * least else 0  # A young series has too little anyway.
    replaced = fetched.begins is not None and fetched.begins >= stored.end - least
    if (history.moved and arrival.complete) or replaced or (expiry is not None and ours <= expiry):
        return replace(history, expired_before=max(ours, min(held_from, stored.end))), None
    return history, None if expiry is None else max(ours, asked_from)


def _shares_changed(before: Window, after: Window, periods: IntArray) -> FloatArray:
    """How far each period's value has moved, as a share of its size, or of the usual size if that is more.

    A withdrawn value counts in full. A gap that was filled misled nobody, so it takes a season of them.
    """
    old, new = (span(one.values, one.start, periods[0], periods[-1] + 1) for one in (before, after))
    usual = np.nanmedian(np.abs(after.values)) if len(after.values) else 0.0
    size = np.maximum(np.maximum(np.abs(old), np.abs(new)), max(usual, np.finfo(float).tiny))
    shares = np.minimum(np.abs(new - old) / size, 1)
    shares[np.isnan(new)] = 1
    shares[np.isnan(old)] = 1 / after.period.spans.season
    return np.where(differing(old, new), shares, 0)


def merge(
    stored: Window,
    fresh: Window,
    kept: int,
    retained_from: int | None = None,
    deleted_from: int | None = None,
) -> tuple[Window, int | None]:
    """A gap in the source counts from its first value on, and from `retained_from`. Before, it has expired,
    unless it is known to have been deleted: from `deleted_from` on.

    The result holds `kept` periods up to its newest value, so a dead meter or a wrong clock pushes nothing out.
    """
    start = min(stored.start, fresh.start) if len(stored.values) else fresh.start
    stop = max(stored.end, fresh.end)
    before, values = (span(window.values, window.start, start, stop) for window in (stored, fresh))
    expired = np.isnan(values)
    if len(expired) and not expired[oldest := int(expired.argmin())]:
        counts_from = max(start + oldest, start if retained_from is None else retained_from)
        counts_from = counts_from if deleted_from is None else min(counts_from, deleted_from)
        expired[counts_from - start : fresh.end - start] = False
    np.copyto(values, before, where=expired)
    changed = differing(values, before)

    finer = np.empty((0, 0))
    if width := max(stored.finer.shape[1], fresh.finer.shape[1]):
        earlier, finer = (_rows(one.finer, one.start, start, stop, width) for one in (stored, fresh))
        np.copyto(finer, earlier, where=expired[:, None])
        changed |= differing(finer, earlier).any(axis=1)

    predictors = np.empty((0, 0))
    if width := fresh.predictors.shape[1]:
        read_to = fresh.start + len(fresh.predictors)
        earlier, predictors = (
            _rows(coarsened(one.predictors, one.period), one.start, start, max(stop, read_to), width)
            for one in (stored, fresh)
        )
        unsaid = np.logical_and.accumulate(np.isnan(predictors))
        unsaid[read_to - start :] = True
        np.copyto(predictors, earlier, where=unsaid)
        begun = np.logical_or.accumulate(~np.isnan(values))  # Rows before the first value are not kept.
        changed |= begun & differing(predictors, earlier)[: len(values)].any(axis=1)

    covariates = span(fresh.covariates, fresh.start, start, fresh.start + len(fresh.covariates))
    if stored.covariates.shape[1] == covariates.shape[1] > 0:
        # Past the stored readings lay weather forecasts, which must not linger as if observed.
        observed = covariates[: max(stored.end, fresh.start) - start]
        earlier = span(stored.covariates, stored.start, start, start + len(observed))
        np.copyto(observed, earlier, where=np.logical_and.accumulate(np.isnan(observed)))

    length = last_reading(values) + 1
    first = max(length - kept, int(np.isnan(values).argmin())) if length else 0
    values = values[first:length]
    window = Window(
        stored.period,
        start + first,
        values,
        coarsened(covariates[first:], stored.period),
        predictors=coarsened(predictors[first:], stored.period),
        finer=beside(values, finer[first:length]),
        hours=_merged_hours(stored, fresh, retained_from, deleted_from),
        summed=fresh.summed if fresh.hours else stored.summed,
    )
    return window, start + int(changed.argmax()) if changed.any() else None


def _merged_hours(
    stored: Window, fresh: Window, retained_from: int | None, deleted_from: int | None
) -> Window | None:
    """Hours expire and are deleted with their days. A change in them alone is no correction."""
    if (read := fresh.hours) is None:
        if stored.hours is None or deleted_from is None:
            return stored.hours
        # The source has been read whole, and has only days left.
        expired = max(fresh.first_hour(deleted_from) - stored.hours.start, 0)
        return trimmed(replace(stored.hours, values=stored.hours.values[:expired]))
    days = (
        None if day is None else max(fresh.first_hour(day), read.start)
        for day in (retained_from, deleted_from)
    )
    merged, _ = merge(stored.hours or replace(read, values=np.empty(0)), read, HOURS_KEPT, *days)
    return trimmed(replace(merged, summed=read.summed))


def _rows(rows: FloatArray, begins: int, start: int, stop: int, width: int) -> FloatArray:
    """Periods `start` to `stop - 1`. Rows of another width count as gaps."""
    return span(rows if rows.shape[1] == width else np.empty((0, width)), begins, start, stop)
