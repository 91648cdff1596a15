"""How far back a short read must reach to give the same values as a long one."""

from dataclasses import replace
from datetime import time
from zoneinfo import ZoneInfo

from nilometer.arrays import IntArray
from nilometer.periods import DAY_S, Calendar
from nilometer.readings import wild
from nilometer.readings.convert import usable
from nilometer.readings.differences import changes, silences
from nilometer.readings.edges import days_of
from nilometer.readings.flags import Flag
from nilometer.readings.metering import ALIKE, FEWEST_READINGS, LATE, WEEK_S, YEAR_S, Metering, Readings
from nilometer.readings.standstill import standstills
from nilometer.readings.thinning import SOUND_DAYS, thinning
from nilometer.readings.tidy import tidy

CLOSING_READINGS = 8
"""How many readings of the period in progress can bear on the ended ones, once a meter is a week old."""

_MARGIN_READINGS = 3  # A glitch is told by its neighbours, and so on.
_REACH_S = YEAR_S + 30 * DAY_S
"""No reading older than this bears on a period, unless a fault has lasted since."""


def lookbacks_s(metering: Metering) -> list[int]:
    """How far before the first period to read: the first suits most meters, the others sparse or faulty ones."""
    usual = int(max(WEEK_S, metering.longest_gap_s or 0)) + 3 * DAY_S
    return [usual, *(deeper for deeper in (45 * DAY_S, _REACH_S, 100 * YEAR_S) if deeper > usual)]


def earliest_stamp_s(calendar: Calendar, first: int) -> int:
    """The earliest that a reading of period `first` can be stamped, since midnight names a date in any zone."""
    utc_midnight_s = replace(calendar, zone=ZoneInfo("UTC"), day_start=time(0)).start_s(first)
    return min(utc_midnight_s, replace(calendar, day_start=time(0)).start_s(first))


def first_affected(readings: Readings, metering: Metering, calendar: Calendar, first: int) -> int:
    """`first`, or an earlier period if a reading since then ended a long silence or a register's fault."""
    times_s, first_s = readings.times_s, calendar.start_s(first)
    after, from_s = int(times_s.searchsorted(first_s)), first_s
    if 0 < after < len(times_s) and times_s[after] - times_s[after - 1] > LATE * DAY_S:
        from_s = int(times_s[after - 1])
    if _stalls(readings, metering) and (rises := changes(usable(readings, metering), metering, calendar)):
        # From a sound day on, or the new gaps would pass for expired readings.
        from_s = min([from_s, *(start_s - DAY_S for start_s, end_s in rises.revised_s if end_s >= first_s)])
    return first if from_s == first_s else calendar.index_at(from_s)


def has_context(readings: Readings, from_s: int, metering: Metering, calendar: Calendar, first: int) -> bool:
    """Whether readings fetched from `from_s` on are enough for the periods from `first` on."""
    times_s, first_s = readings.times_s, calendar.start_s(first)
    before, far = int(times_s.searchsorted(first_s)), from_s <= first_s - _REACH_S
    if not far and (
        before < FEWEST_READINGS + _MARGIN_READINGS or times_s[before - 1] - WEEK_S - DAY_S < from_s
    ):
        return False
    if not _stands_explained(readings, from_s, metering, calendar, first_s):
        return False
    if far or metering.kind in (None, "level") or (not _uneven(times_s) and readings.values.all()):
        return True
    if metering.kind != "counter" and wild.looks_back_to_s(tidy(readings), first_s) < from_s:
        return False
    clean = usable(readings, metering)
    if days := thinning(clean.times_s, clean.values, metering, calendar, int(times_s[-1])):
        # A short read takes its first days for sound, so they must come before those that are asked for.
        asked = int(days.numbers.searchsorted(days_of(calendar).index_at(first_s)))
        enough = SOUND_DAYS if _uneven(times_s) else 1
        return not days.wet[asked:].any() or int(days.wet[:asked].sum()) >= enough
    return True


def _stands_explained(
    readings: Readings, from_s: int, metering: Metering, calendar: Calendar, first_s: int
) -> bool:
    """Whether each standstill since `first_s` is known to be idle, or has the year before it in view."""
    if not _stalls(readings, metering) or not (
        rises := changes(usable(readings, metering), metering, calendar)
    ):
        return True
    _, silent = silences(rises.times_s, rises.amounts, metering, calendar)
    if not (found := standstills(rises, silent, metering, from_s)):
        return True
    # The read that ends a standstill is in doubt too.
    ends_s = rises.times_s[(found.lasts + 1).clip(max=len(rises.amounts))]
    starts_s = rises.times_s[found.firsts[~found.idle & (ends_s >= first_s)]]
    return bool((starts_s - YEAR_S - WEEK_S >= from_s).all())


def _stalls(readings: Readings, metering: Metering) -> bool:
    """Whether it is a register that does anything but rise at even intervals."""
    values = readings.values
    return (
        metering.kind == "counter"
        and len(values) > 1
        and (_uneven(readings.times_s) or not (values[1:] > values[:-1]).all())
    )


def _uneven(times_s: IntArray) -> bool:
    steps = times_s[1:] - times_s[:-1]
    return len(steps) > 0 and bool(steps.max() > (1 + ALIKE) * steps.min())


def thinned_since(flagged: IntArray, first: int) -> int | None:
    """When the thinning began that still bears on periods from `first` on, if any does.

    Readings that were thinned long ago look sound to a short read, so it has to be told. `flagged` holds the
    number and the flags of each period that had any in earlier reads, oldest first.
    """
    since, reach = None, first
    if (flagged[:, 1] & Flag.THINNED.value).any():
        for period, flags in flagged[::-1].tolist():
            if period < reach - 2 * SOUND_DAYS:
                break
            reach, since = min(reach, period), period if flags & Flag.THINNED else since
    return since
