"""Days' totals and peaks from hours."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from nilometer.day_outlook import FLAT_WIDTH, DayOutlook
from nilometer.days import Days
from nilometer.periods import DAY, HOUR, Calendar
from nilometer.wall_clock import wall_hours
from nilometer.window import Window

PAST = 24 * 20


def outlook(at, zone="Europe/Rome", leads=72, averaged=False, day_start=time(0), gaps=(), noise=0.0):
    """A meter that gives 10 in every hour but 30 at 19:00."""
    calendar = Calendar(HOUR, ZoneInfo(zone), day_start)
    origin = calendar.index_at(datetime.fromisoformat(at).replace(tzinfo=calendar.zone).timestamp())
    truth = np.where(wall_hours(calendar.zone, origin - PAST, origin + leads) % 24 == 19, 30.0, 10.0)
    rng = np.random.default_rng(0)
    values = truth[:PAST] + rng.normal(0, noise, PAST)
    values[list(gaps)] = np.nan
    window = Window(HOUR, origin - PAST, values, zone=calendar.zone, day_start=day_start)
    paths = truth[PAST:] + rng.normal(0, noise, (2000, leads))
    return calendar, Days(window, truth[PAST:], paths, averaged=averaged)


@pytest.mark.parametrize(
    ("at", "zone", "lengths"),
    [
        ("2024-10-26T15:00", "Europe/Rome", [24, 25, 24]),
        ("2024-03-31T15:00", "Europe/Rome", [23, 24, 24]),
        ("2024-11-02T00:00", "America/St_Johns", [24, 25]),
        ("2024-06-01T23:00", "Asia/Kolkata", [24, 24, 24]),
    ],
)
def test_days_follow_the_local_clock(at, zone, lengths):
    calendar, days = outlook(at, zone)
    assert [one.hours for one in days.outlooks] == lengths
    assert DAY.date_of(days.outlooks[0].day) == date.fromisoformat(at[:10])
    assert [one.numbers[0] for one in days.outlooks] == [10 * hours + 20 for hours in lengths]
    assert {(calendar.start(one.peak_hour).time(), one.peak[0]) for one in days.outlooks} == {(time(19), 30)}
    means = [one.numbers[0] for one in outlook(at, zone, averaged=True)[1].outlooks]
    assert means == pytest.approx([10 + 20 / hours for hours in lengths])


def test_a_day_may_begin_within_an_hour():
    today, tomorrow, *_ = outlook("2024-06-01T03:00", day_start=time(7, 30))[1].outlooks
    assert (DAY.date_of(today.day), today.numbers[0], tomorrow.numbers[0]) == (date(2024, 5, 31), 260, 260)


def test_only_the_hours_to_come_are_in_doubt():
    today, tomorrow, _ = outlook("2024-06-01T20:00", noise=1.0)[1].outlooks
    assert (today.measured, tomorrow.measured) == (20, 0)
    for one, hours in ((today, 4), (tomorrow, 24)):
        assert one.numbers[4] - one.numbers[3] == pytest.approx(2 * 1.96 * hours**0.5, rel=0.1)
    assert len(set(today.peak)) == 1 and today.peak_chance == 1
    assert DayOutlook.from_flat(today.flat()) == today and len(today.flat()) == FLAT_WIDTH


def test_a_gap_today_takes_the_shape_of_recent_days_and_widens_the_interval():
    today = outlook("2024-06-01T22:00", gaps=range(-6, 0))[1].outlooks[0]
    assert (today.measured, today.estimated, today.numbers[0], today.peak[0]) == (16, 6, 260, 30)
    whole, gappy = (
        outlook("2024-06-01T22:00", gaps=gaps, noise=1.0)[1].outlooks[0] for gaps in ((), range(-6, 0))
    )
    assert gappy.numbers[2] - gappy.numbers[1] > 1.5 * (whole.numbers[2] - whole.numbers[1])


def test_a_meter_that_is_silent_for_weeks_still_has_finite_days():
    assert np.isfinite(outlook("2024-06-01T22:00", gaps=range(-400, 0))[1].paths).all()


def test_a_day_that_ends_beyond_the_horizon_is_left_out():
    assert outlook("2024-06-01T10:00", leads=13)[1].outlooks == ()
    assert len(outlook("2024-06-01T10:00", leads=14)[1].outlooks) == 1
