from datetime import time
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nilometer.periods import Calendar, date_of, index_of

periods = st.sampled_from(["day", "month"])
zones = st.sampled_from(["UTC", "Europe/Rome", "America/Santiago", "America/Toronto", "Australia/Lord_Howe"])


@given(st.dates(), periods)
def test_period_numbers_are_numpys(day, period):
    expected = np.datetime64(day, period[0].upper())
    assert index_of(day, period) == expected.astype(int)
    assert date_of(index_of(day, period), period) == expected.astype("datetime64[D]").item()


@given(periods, zones, st.sampled_from([time(0), time(2, 30), time(6)]))
def test_periods_tile_the_clock_across_its_changes(period, zone, day_start):
    calendar = Calendar(period, ZoneInfo(zone), day_start)
    first = index_of(date_of(19_723, "day"), period)
    for index in range(first, first + 366):
        start_s = calendar.start_s(index)
        assert (calendar.index_at(start_s - 1), calendar.index_at(start_s)) == (index - 1, index)
        assert calendar.index_at(start_s + 2400) == index
