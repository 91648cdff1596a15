import doctest
from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nilometer import periods as periods_module
from nilometer.periods import DAY, MONTH, Calendar

periods = st.sampled_from([DAY, MONTH])
zones = st.sampled_from(["UTC", "Europe/Rome", "America/Santiago", "America/Toronto", "Australia/Lord_Howe"])


@given(st.dates(), periods)
def test_period_numbers_are_numpys(day, period):
    expected = np.datetime64(day).astype(period.dtype)
    assert period.index_of(day) == expected.astype(int)
    assert period.date_of(period.index_of(day)) == expected.astype("datetime64[D]").item()


@given(periods, zones, st.sampled_from([time(0), time(2, 30), time(6)]))
def test_periods_tile_the_clock_across_its_changes(period, zone, day_start):
    calendar = Calendar(period, ZoneInfo(zone), day_start)
    first = period.index_of(DAY.date_of(19_723))
    for index in range(first, first + 366):
        start_s = calendar.start_s(index)
        assert (calendar.index_at(start_s - 1), calendar.index_at(start_s)) == (index - 1, index)
        assert calendar.index_at(start_s + 2400) == index


@given(periods)
def test_every_span_is_a_whole_number_of_periods(period):
    assert [count * period.length for count in period.spans] == list(period.durations)


@given(
    periods,
    zones,
    st.sampled_from([time(0), time(6)]),
    st.dates(date(1800, 1, 1), date(2200, 1, 1)),
    st.integers(0, 99),
)
def test_dates_cover_the_periods_that_they_fall_in(period, zone, day_start, first, days):
    last = first + timedelta(days)
    covered = Calendar(period, ZoneInfo(zone), day_start).covering(first, last)
    assert covered == range(period.index_of(first), period.index_of(last) + 1)


@given(periods, zones)
def test_all_time_can_be_asked_for(period, zone):
    assert 0 in Calendar(period, ZoneInfo(zone)).covering(date.min, date.max)


def test_the_examples_in_its_docstrings():
    assert doctest.testmod(periods_module) == (0, 1)
