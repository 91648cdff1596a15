"""Periods as the change in a counter's register or a tank's level between their two ends."""

import numpy as np

from nilometer.arrays import BoolArray, FloatArray, IntArray
from nilometer.periods import DAY_S, Calendar
from nilometer.readings import register
from nilometer.readings.dated import ON_TIME_S, read_times
from nilometer.readings.edges import edges_s, periods_at
from nilometer.readings.flags import Flag
from nilometer.readings.habit import FEWEST_READINGS
from nilometer.readings.metering import HOUR_S, WEEK_S, Cutoff, Metering, PeriodValues
from nilometer.readings.tidy import Tidy

_LONGEST_SPREAD_S = 190 * DAY_S  # Half-yearly rounds.
_SHORTEST_OUTAGE_S = 6 * HOUR_S


def differences(
    readings: Tidy, metering: Metering, calendar: Calendar, first: int, stop: int, cutoff: Cutoff
) -> PeriodValues:
    periods = PeriodValues.empty(first, stop)
    mixed_s = readings.times_s[:0]
    if readings.flags.any():
        periods.mark(periods_at(readings.times_s, calendar), readings.flags)
        unknown = np.isnan(readings.values)
        mixed_s = readings.times_s[unknown & (readings.flags & np.uint16(Flag.OVERLAP) > 0)]
        readings = readings.take(~unknown)
    if len(readings.times_s) < 2:
        return periods
    times_s, values = read_times(readings.times_s, calendar, metering), readings.values
    doubtful_s = times_s[:0]
    if metering.kind == "level":
        amounts = np.diff(values)
    else:
        odd = register.glitches(times_s, values, metering.rollover) | register.stale(times_s, values)
        if odd.any():
            periods.mark(periods_at(times_s[odd], calendar), Flag.GLITCH)
            times_s, values = times_s[~odd], values[~odd]
        amounts, flags, doubtful = register.rises(times_s, values, metering.rollover)
        doubtful_s = times_s[1:][doubtful] - 1
        if flags.any():
            periods.mark(periods_at(times_s[1:] - 1, calendar), flags)
    if len(mixed_s):
        # The reads on either side of a stretch with several meters may not be the same meter's.
        amounts[times_s.searchsorted(mixed_s[(mixed_s > times_s[0]) & (mixed_s < times_s[-1])]) - 1] = np.nan
    if metering.reports == "on_change" and (silence := cutoff.began_s - int(times_s[-1])) > 0:
        times_s = np.append(times_s, times_s[-1] + min(silence, int(metering.longest_gap_s or WEEK_S)))
        amounts = np.append(amounts, 0.0)
    periods = _share_out(periods, times_s, amounts, metering, calendar, cutoff)
    if len(doubtful_s):
        voided = np.isin(np.arange(first, stop), periods_at(doubtful_s, calendar))
        periods.values[voided] = np.nan
        periods.flags[voided] &= ~np.uint16(Flag.ESTIMATED)
    return periods


def _silences(
    times_s: IntArray, amounts: FloatArray, metering: Metering, calendar: Calendar
) -> tuple[BoolArray, BoolArray]:
    """Which intervals are too long to share out, and which were idle until the read that ends them."""
    steps = np.diff(times_s)
    if metering.reports == "on_change":
        return np.zeros(len(steps), np.bool_), np.ones(len(steps), np.bool_)
    too_long = (steps > (metering.longest_gap_s or _LONGEST_SPREAD_S)) & (amounts != 0)
    idle = np.zeros(len(steps), np.bool_)
    # Manual reads are uneven by nature. Telemetry that falls silent has either failed or had nothing to say.
    for interval in np.flatnonzero(steps[FEWEST_READINGS:] > _SHORTEST_OUTAGE_S) + FEWEST_READINGS:
        recent = slice(interval - FEWEST_READINGS, interval)
        usual = steps[recent].max()
        if usual <= _SHORTEST_OUTAGE_S and steps[interval] > 6 * usual:
            rise = amounts[interval] if metering.kind == "counter" else np.inf
            idle[interval] = rise <= 2 * amounts[recent].max()
            # Sharing out no more than passes in two busy intervals cannot go far wrong.
            day_before = amounts[times_s.searchsorted(times_s[interval] - DAY_S) : interval]
            slight = rise <= 2 * np.fmax.reduce(day_before)
            too_long[interval] = not slight and steps[interval] > metering.gap_limit_s(calendar.period)
    return too_long, idle


def _share_out(
    periods: PeriodValues,
    times_s: IntArray,
    amounts: FloatArray,
    metering: Metering,
    calendar: Calendar,
    cutoff: Cutoff,
) -> PeriodValues:
    """Cut the intervals at the periods' edges and add up the pieces."""
    count = len(periods.values)
    edges = edges_s(calendar, periods.start, periods.start + count)
    steps = np.diff(times_s)
    too_long, idle = _silences(times_s, amounts, metering, calendar)
    cuts = np.concatenate((times_s, edges))
    cuts = np.sort(
        cuts[(cuts >= max(edges[0], times_s[0])) & (cuts <= min(edges[-1], times_s[-1]))], kind="stable"
    )
    lengths = np.diff(cuts)
    opens, lengths = cuts[:-1][lengths > 0], lengths[lengths > 0]
    interval, row = times_s.searchsorted(opens, "right") - 1, edges.searchsorted(opens, "right") - 1
    shares = np.where(idle[interval], opens + lengths == times_s[interval + 1], lengths / steps[interval])
    pieces = amounts[interval] * shares
    cut = lengths < steps[interval]
    known = ~np.isnan(pieces) & ~(too_long[interval] & cut)

    whole = np.diff(edges)
    covered = np.bincount(row[known], lengths[known], count)
    complete = (covered >= metering.min_coverage * whole - 1e-6) & (edges[:-1] >= times_s[0] - ON_TIME_S)
    complete &= whole - covered <= metering.gap_limit_s(calendar.period)
    complete &= (edges[1:] <= times_s[-1]) | (edges[1:] < cutoff.settled_until_s)
    totals = np.bincount(row[known], pieces[known], count)
    periods.values[complete] = totals[complete] * (whole[complete] / covered[complete])
    periods.flags[complete & (covered < whole)] |= np.uint16(Flag.ESTIMATED)
    periods.flags[~complete & (covered > 0)] |= np.uint16(Flag.PARTIAL)
    spread = known & cut & ~idle[interval] & (steps[interval] > 1.5 * whole[row])
    periods.flags[row[spread]] |= np.uint16(Flag.SPREAD)

    if metering.reports == "on_change":
        return periods
    closing_s = times_s[np.minimum(times_s.searchsorted(edges[1:]), len(times_s) - 1)]
    delays = np.maximum(edges.searchsorted(closing_s, "right") - np.arange(2, count + 2), 0) * complete
    return periods._replace(delays=delays) if delays.any() else periods
