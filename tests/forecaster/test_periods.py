from datetime import time
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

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
