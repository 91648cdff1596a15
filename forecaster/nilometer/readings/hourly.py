"""Hours from totals and rates.

A reading stands for the interval that follows it or, if stamped at the end, the one before it. The intervals are cut
where hours begin, so readings need not be in step with the local hour. How long one stands is judged from the readings
before it alone, so that an hour has the same value when it has just ended as in a backtest.
"""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S, HOUR, HOUR_S, Calendar
from nilometer.readings import dated, habit
from nilometer.readings.edges import days_at, days_of, edges_s, periods_at
from nilometer.readings.flags import Flag
from nilometer.readings.metering import ALIKE, FEWEST_READINGS, LATE, Cutoff, Metering, PeriodValues
from nilometer.readings.subdaily import Subdaily
from nilometer.readings.thinning import thinning
from nilometer.readings.tidy import Tidy

COARSEST_S = (1 + ALIKE) * HOUR_S
"""A meter that reports less often says nothing of single hours."""
COARSEST_WEATHER_S = 6 * HOUR_S
"""The spacing to which weather forecasts thin out with their lead."""
_LEEWAY = 20
"""A stamp within this part of its interval from the hour is a logger's delay, and counts as on the hour."""


class _Stands(NamedTuple):
    """Each reading's value holds from `lefts` to `rights`, which lie within the time that it accounts for."""

    lefts: FloatArray
    rights: FloatArray
    known_from: FloatArray
    known_to: FloatArray
    bridged: BoolArray
    """Whether it stands in for a reading that was lost."""


def into_hours(
    readings: Tidy,
    _dates: IntArray,
    metering: Metering,
    hours: Calendar,
    first: int,
    stop: int,
    cutoff: Cutoff,
) -> PeriodValues:
    periods = PeriodValues.empty(first, stop)
    if len(readings.times_s) < 2:
        return periods
    readings = readings._replace(
        times_s=_on_the_hour(dated.read_times(readings.times_s, hours, metering), hours)
    )
    times_s, values, edges = readings.times_s, readings.values, edges_s(hours, first, stop)
    stamped = periods_at(times_s - metering.stamped_at_end, hours)
    if metering.kind is None:
        fine = _recent(np.diff(times_s)).min(axis=0) <= COARSEST_S
        return dated.place(readings._replace(values=np.where(fine, values, np.nan)), stamped, first, stop)

    stands, known = _stands(readings, metering, hours, cutoff, edges), ~np.isnan(values)
    reading, row, lengths = _pieces(stands.lefts, stands.rights, known, edges)
    _, known_row, known_lengths = _pieces(stands.known_from, stands.known_to, known, edges)
    whole, count = np.diff(edges), stop - first
    covered = np.bincount(known_row, known_lengths, count)
    if metering.kind in ("max", "min"):
        (np.fmax if metering.kind == "max" else np.fmin).at(periods.values, row, values[reading])
    elif metering.kind == "total" and metering.reports == "on_change":
        inside = known & (stamped >= first) & (stamped < stop)
        periods.values[:] = np.bincount(stamped[inside] - first, values[inside], count)
    else:
        over = covered[row] if metering.kind == "rate" else (stands.rights - stands.lefts)[reading]
        periods.values[:] = np.bincount(row, values[reading] * (lengths / over), count)
        if metering.kind == "total":
            periods.values[:] *= whole / np.maximum(covered, 1)

    short = covered < whole - 1e-6
    complete = (covered > 0) & (covered >= metering.min_coverage * whole - 1e-6)
    complete &= whole - covered <= metering.gap_limit_s(HOUR)
    # The last readings of the newest hour may be on their way, and the first of the oldest may have expired.
    complete &= ~short | (edges[1:] <= times_s[-1]) | (edges[1:] < cutoff.settled_until_s)
    complete &= ~short | (edges[:-1] >= times_s[0])
    periods.values[~complete] = np.nan
    periods.flags[~complete & (covered > 0)] = Flag.PARTIAL
    short[row[stands.bridged[reading]]] = True
    periods.flags[complete & short] = Flag.ESTIMATED
    periods.mark(stamped[readings.flags > 0], readings.flags[readings.flags > 0])
    # Totals that arrive ever more rarely look like those of longer intervals.
    sent = thinning(times_s, values, metering, hours, cutoff.began_s) if metering.kind == "total" else None
    if sent and sent.thinned.any():
        thinned = sent.thinned_at(days_at(edges[:-1], hours)) & (periods.values > 0)
        periods.values[thinned], periods.flags[thinned] = np.nan, Flag.THINNED
    periods.explain(edges[1:] > times_s[0] + 1, Flag.SILENT)
    return periods


def without_spread(periods: PeriodValues) -> PeriodValues:
    """A register's rise over several hours says nothing of any one of them, unless it is none."""
    periods.values[(periods.flags & np.uint16(Flag.SPREAD) > 0) & (periods.values != 0)] = np.nan
    return periods


def too_coarse_s(times_s: IntArray, metering: Metering) -> float | None:
    """The usual spacing of the newest readings, if that is why they make no hours."""
    steps = np.diff(times_s[-24:])
    if len(steps) == 0 or metering.weather or metering.reports == "on_change":
        return None
    return float(usual) if (usual := np.median(steps)) > COARSEST_S else None


def _recent(steps: IntArray) -> IntArray:
    """(FEWEST_READINGS, readings): the intervals that led up to each reading. The first borrow those after them."""
    ends = np.maximum(np.arange(len(steps) + 1), min(FEWEST_READINGS, len(steps)))
    return np.take(steps, np.maximum(ends - np.arange(1, FEWEST_READINGS + 1)[:, None], 0))


def _on_the_hour(times_s: IntArray, hours: Calendar) -> IntArray:
    steps = np.diff(times_s)
    leeway = (
        np.minimum(np.minimum(np.append(steps[0], steps), np.append(steps, steps[-1])), HOUR_S) // _LEEWAY
    )
    edges = edges_s(hours, hours.index_at(int(times_s[0])), hours.index_at(int(times_s[-1])) + 1)
    nearest = edges[edges.searchsorted(times_s + leeway, "right") - 1]
    return np.where(nearest >= times_s - leeway, nearest, times_s)


def _stands(readings: Tidy, metering: Metering, hours: Calendar, cutoff: Cutoff, edges: IntArray) -> _Stands:
    """Of readings that lie wholly outside the edges, the stands are not worked out."""
    times_s, values, backwards = readings.times_s, readings.values, metering.stamped_at_end
    stamps = times_s.astype(np.float64)
    opens = np.append(-np.inf, stamps[:-1]) if backwards else stamps
    closes = stamps if backwards else np.append(stamps[1:], np.inf)
    lengths, recent = closes - opens, _recent(np.diff(times_s))
    usual = recent.min(axis=0)
    # Most meters keep time, and need no habit learnt.
    even = (recent.max(axis=0) <= (1 + ALIKE) * usual) & (usual <= COARSEST_S) & (lengths <= LATE * usual)
    if metering.weather:
        even |= lengths <= (COARSEST_WEATHER_S if metering.kind != "total" else 0)
    covers, rests = np.where(even, lengths, 0.0), np.zeros(len(values), np.bool_)

    subdaily = Subdaily(readings, metering, cutoff)
    (uneven,) = (~even & (closes > edges[0]) & (opens < edges[-1])).nonzero()
    days = days_at(times_s[uneven], hours).tolist() if len(uneven) else []
    for day, same_day in groupby(zip(days, uneven.tolist(), strict=True), itemgetter(0)):
        rows = np.array([row for _, row in same_day])
        learnt = _habit_before(days_of(hours).start_s(day), readings, metering)
        if metering.weather or not learnt.regular or learnt.spacing_s <= COARSEST_S:
            covers[rows], rests[rows] = subdaily.standing(opens[rows], closes[rows], values[rows], learnt)
        if metering.weather:
            covers[rows] = np.maximum(covers[rows], np.minimum(lengths[rows], usual[rows]))
    # One lost reading in four would void an hour, though a rate changes little meanwhile.
    bridged = (metering.kind == "rate") & ~rests & (covers > 0) & (covers < lengths)
    bridged &= lengths <= (1 + ALIKE) * HOUR.longest_gap.total_seconds()
    covers = np.where(bridged, lengths, np.minimum(covers, lengths))
    lefts, rights = (closes - covers, closes) if backwards else (opens, opens + covers)
    return _Stands(lefts, rights, np.where(rests, opens, lefts), np.where(rests, closes, rights), bridged)


def _habit_before(start_s: int, readings: Tidy, metering: Metering) -> habit.Habit:
    """That of the week before a day or, where the readings only just begin, of their first."""
    times_s = readings.times_s
    (low,), (high,) = habit.stretches(times_s, np.array([start_s, start_s]))
    yesterday = times_s[slice(*times_s.searchsorted((start_s - DAY_S, start_s + 1)))]
    return habit.learn(times_s[low : high + 1], readings.values[low : high + 1], np.diff(yesterday), metering)


def _pieces(
    lefts: FloatArray, rights: FloatArray, known: BoolArray, edges: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """The known stretches, cut at the edges: for each piece its reading, its hour's row and its length."""
    lefts, rights = np.maximum(lefts, edges[0]), np.minimum(rights, edges[-1])
    chosen = np.flatnonzero(known & (lefts < rights))
    firsts = edges.searchsorted(lefts[chosen], "right") - 1
    counts = edges.searchsorted(rights[chosen]) - firsts
    reading = np.repeat(chosen, counts)
    row = np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(len(reading))
    return reading, row, np.minimum(rights[reading], edges[row + 1]) - np.maximum(lefts[reading], edges[row])
