import numpy as np
import pytest

from nilometer.readings.flags import Flag
from tests.support.readings import (
    DAY,
    HOUR,
    MINUTE,
    ZONES,
    Converted,
    at,
    by_period,
    every,
    sums,
    usage,
    without,
)


@pytest.fixture
def hourly():
    times = every(HOUR, "2024-01-01", "2024-01-21")
    return times, usage(times)


def held_means(times, values, until):
    """The mean of each UTC day, minute by minute, of a value that stands until the next."""
    minutes = np.arange(times[0], until, MINUTE)
    days = by_period(minutes, values[np.searchsorted(times, minutes, "right") - 1])
    return {day: np.mean(held) for day, held in days.items() if len(held) == 1440}


@pytest.mark.parametrize("zone", [*ZONES, "Asia/Kolkata", "Australia/Lord_Howe"])
@pytest.mark.parametrize("day_start_h", [0, 6])
@pytest.mark.parametrize("stamped_at_end", [False, True])
def test_every_local_day_of_a_year_gets_its_own_readings(zone, day_start_h, stamped_at_end):
    times = every(30 * MINUTE, f"2024-01-01T{day_start_h:02}", f"2025-01-01T{day_start_h:02}", zone)
    values, stamps = usage(times), times + stamped_at_end * 30 * MINUTE
    days = by_period(times, values, zone, day_start_h=day_start_h)
    keys = {"day_start_h": day_start_h, "stamped_at_end": stamped_at_end}
    assert len(days) == 366
    assert Converted(stamps, values, "total", zone, **keys).values == {d: sum(v) for d, v in days.items()}
    means = {day: np.mean(readings) for day, readings in days.items()}
    assert Converted(stamps, values, "rate", zone, **keys).values == pytest.approx(means, rel=1e-12)


@pytest.mark.parametrize("kind", ["total", "rate"])
@pytest.mark.parametrize("hours", [("00", "06"), ("09", "12"), ("18", "23:59")])
def test_a_partly_covered_day_is_a_gap(hourly, kind, hours):
    found = Converted(*without(*hourly, *(f"2024-01-10T{hour}" for hour in hours)), kind)
    assert "2024-01-10" not in found.values
    assert found.flags("2024-01-10") == Flag.PARTIAL
    assert len(found.values) == 19


@pytest.mark.parametrize("kind", ["total", "rate"])
def test_outages_on_several_days_of_a_week_are_all_gaps(kind):
    times = every(HOUR, "2024-01-01", "2024-01-21")
    readings = times, 10.0 + times // HOUR % 24
    for day in (8, 10, 11, 13):
        readings = without(*readings, f"2024-01-{day:02}T08", f"2024-01-{day:02}T20")
    assert len(Converted(*readings, kind).values) == 16


@pytest.mark.parametrize("minute", [0, 30, 59])
@pytest.mark.parametrize("lost_hour", [0, 11, 23])
@pytest.mark.parametrize("stamped_at_end", [False, True])
def test_one_lost_reading_does_not_lower_a_total(minute, lost_hour, stamped_at_end):
    times = every(HOUR, "2024-01-01", "2024-01-21") + minute * MINUTE
    times = np.delete(times, 9 * 24 + lost_hour)
    found = Converted(times, np.full(len(times), 10.0), "total", stamped_at_end=stamped_at_end)
    inner = [f"2024-01-{day:02}" for day in range(2, 20)]
    assert [found.values[day] for day in inner] == pytest.approx([240] * 18)
    assert sum(found.flags(day) == Flag.ESTIMATED for day in inner) == 1


def test_a_late_logger_still_closes_the_day_at_midnight(hourly):
    times, values = hourly
    late = times + HOUR + np.random.default_rng(1).integers(0, 40, len(times))
    assert Converted(late, values, "total", stamped_at_end=True).values == sums(times, values)


def test_a_day_is_complete_as_it_ends_but_waits_for_a_late_last_reading(hourly):
    assert list(Converted(*hourly, "total", now="2024-01-10T23:30").values)[-1] == "2024-01-09"
    assert list(Converted(*hourly, "total", now="2024-01-11T00:00").values)[-1] == "2024-01-10"
    late = without(*hourly, "2024-01-10T23", "2024-02-01")
    assert "2024-01-10" not in Converted(*late, "total", now="2024-01-11T01:59").values
    assert Converted(*late, "total", now="2024-01-11T02:00").flags("2024-01-10") == Flag.ESTIMATED


def test_the_oldest_day_is_never_estimated(hourly):
    assert (
        next(iter(Converted(*without(*hourly, "2024-01-01", "2024-01-01T01"), "total").values))
        == "2024-01-02"
    )


@pytest.mark.parametrize("kind", ["total", "rate"])
def test_a_lone_reading_in_a_long_outage_is_not_a_daily_value(kind):
    times = every(HOUR, "2024-01-01", "2024-03-01")
    readings = without(
        *without(times, usage(times), "2024-01-10T01", "2024-01-25"), "2024-01-25T01", "2024-02-10T23"
    )
    assert not {"2024-01-10", "2024-01-25", "2024-02-10"} & set(Converted(*readings, kind).values)


def test_limits_on_gaps_and_coverage_can_be_set(hourly):
    six_lost = without(*hourly, "2024-01-10T06", "2024-01-10T12")
    assert "2024-01-10" not in Converted(*six_lost, "rate", longest_gap_s=6 * HOUR).values
    assert "2024-01-10" in Converted(*six_lost, "rate", longest_gap_s=6 * HOUR, min_coverage=0.75).values
    one_lost = without(*hourly, "2024-01-10T06", "2024-01-10T07")
    assert "2024-01-10" not in Converted(*one_lost, "rate", min_coverage=1).values


@pytest.mark.parametrize("mean_step_s", [10 * MINUTE, HOUR, 3 * HOUR])
def test_uneven_rates_are_weighted_by_time(mean_step_s):
    rng = np.random.default_rng(2)
    steps = MINUTE * rng.integers(1, 2 * mean_step_s // MINUTE, 30 * DAY // mean_step_s)
    times = at("2024-01-01") + np.cumsum(steps) - steps[0]
    values = usage(times)
    expected = held_means(times, values, times[-1])
    found = Converted(times, values, "rate").values
    assert {day: found.get(day) for day in expected} == pytest.approx(expected)
    totals = Converted(times, values, "total").values
    assert [totals.get(day) for day in expected] == [sums(times, values)[day] for day in expected]


@pytest.mark.parametrize("kind", ["total", "rate"])
def test_an_outage_of_an_uneven_meter_is_a_gap(kind):
    times = at("2024-01-01") + np.cumsum(np.random.default_rng(3).integers(5, 50, 1500) * MINUTE)
    found = Converted(*without(times, usage(times), "2024-01-15T06", "2024-01-15T18"), kind).values
    assert "2024-01-15" not in found
    assert {"2024-01-14", "2024-01-16"} <= set(found)


def test_totals_that_lose_half_their_readings_are_not_taken_as_low():
    times = every(15 * MINUTE, "2024-01-01", "2024-02-01")
    kept = np.random.default_rng(4).random(len(times)) < 0.5
    assert Converted(times[kept], usage(times)[kept], "total").values == {}
    found = Converted(times[kept], np.ones(kept.sum()), "total", min_coverage=0.3, longest_gap_s=6 * HOUR)
    assert len(found.values) > 25
    assert list(found.values.values()) == pytest.approx([96] * len(found.values))


def test_totals_over_uneven_whole_quarter_hours_are_added_up():
    steps = np.random.default_rng(5).integers(1, 5, 1000) * 15 * MINUTE
    times = at("2024-01-01") + np.cumsum(steps) - steps
    expected = sums(times, steps / 60)
    expected.popitem()
    assert Converted(times, steps / 60, "total").values.items() >= expected.items()


def test_a_meter_with_a_dead_band_is_not_full_of_gaps():
    times = every(HOUR, "2024-01-01", "2024-02-01")
    hour = times // HOUR % 24
    values = np.where((hour >= 6) & (hour < 22), 20.0 + hour % 3, 5.0)
    changed = np.diff(values, prepend=0) != 0
    found = Converted(times[changed], values[changed], "rate", now="2024-02-01")
    assert found.values == pytest.approx(held_means(times, values, at("2024-02-01")))


def test_a_pump_that_reports_starts_and_stops_may_stand_idle_for_weeks():
    days = np.array([*range(10), *range(40, 50)])
    starts = at("2024-01-01T05") + days * DAY + np.random.default_rng(6).integers(0, 120, 20) * MINUTE
    times = np.column_stack((starts, starts + 6 * HOUR)).ravel()
    found = Converted(times, np.tile([40.0, 0.0], 20), "rate", now="2024-02-23").values
    assert list(found.values()) == [10] * 9 + [0] * 30 + [10] * 10 + [0] * 3


@pytest.mark.parametrize(("kind", "running_day"), [("rate", 10), ("total", 1440)])
def test_a_logger_that_sleeps_after_reporting_zero_is_idle(kind, running_day):
    run = np.arange(37) * 10 * MINUTE
    times = np.concatenate([at("2024-01-01T06") + day * DAY + run for day in (*range(8), 11, 12)])
    found = Converted(times, np.tile([40.0] * 36 + [0.0], 10), kind, now="2024-01-14").values
    assert list(found.values()) == [running_day] * 7 + [0] * 3 + [running_day] * 2


def test_a_meter_that_dies_on_a_zero_is_not_idle(hourly):
    times, values = without(*hourly, "2024-01-10T04", "2024-01-13")
    values[times == at("2024-01-10T03")] = 0
    assert not {"2024-01-10", "2024-01-11", "2024-01-12"} & set(Converted(times, values, "rate").values)


def test_a_silent_pump_counts_as_idle_for_a_week_and_then_as_missing():
    times = np.array([at(text) for text in ("2024-01-01", "2024-01-01T07", "2024-01-02T03", "2024-01-02T12")])
    found = Converted(times, [5, 0, 5, 0], "rate", now="2024-02-01", reports="on_change").values
    assert list(found)[-1] == "2024-01-08"
    assert (
        len(
            Converted(
                times, [5, 0, 5, 0], "rate", now="2024-02-01", reports="on_change", longest_gap_s=60 * DAY
            ).values
        )
        == 31
    )


def test_declared_on_change_holds_rates_and_adds_events():
    times = np.array([at(text) for text in ("2024-01-01", "2024-01-03T12", "2024-01-03T18", "2024-01-05")])
    keys = {"reports": "on_change", "now": "2024-01-07"}
    assert list(Converted(times, [8, 4, 12, 6], "rate", **keys).values.values()) == [8, 8, 8, 12, 6, 6]
    assert list(Converted(times, [8, 4, 12, 6], "total", **keys).values.values()) == [8, 0, 16, 0, 6, 0]


@pytest.mark.parametrize(
    ("before_s", "after_s"), [(15 * MINUTE, HOUR), (HOUR, 5 * MINUTE), (DAY, HOUR), (HOUR, DAY)]
)
def test_a_change_of_spacing_costs_no_day(before_s, after_s):
    times = np.append(every(before_s, "2024-01-01", "2024-01-15"), every(after_s, "2024-01-15", "2024-02-01"))
    found = Converted(times, np.diff(times, append=at("2024-02-01")) / HOUR, "total").values
    # Lone readings after an hourly meter's are first taken for what is left of an outage.
    assert len(found) >= (24 if after_s == DAY else 31)
    assert list(found.values()) == pytest.approx([24] * len(found))


@pytest.mark.parametrize("hour", range(3, 24))
def test_the_day_on_which_hourly_readings_take_over_is_not_low(hour):
    daily = every(DAY, "2024-01-01", "2024-01-15")
    hours = every(HOUR, f"2024-01-15T{hour:02}", "2024-01-25")
    found = Converted(np.append(daily, hours), [24.0] * len(daily) + [1.0] * len(hours), "total").values
    assert set(found.values()) == {24}
    assert len(found) == 23


def test_extremes_of_a_day(hourly):
    days = by_period(*hourly)
    assert Converted(*hourly, "max").values == {day: max(values) for day, values in days.items()}
    assert Converted(*hourly, "min").values == {day: min(values) for day, values in days.items()}


@pytest.mark.parametrize("days", [2, 20])
@pytest.mark.parametrize(
    ("fast_s", "slow_s"), [(5 * MINUTE, HOUR), (15 * MINUTE, HOUR), (10 * MINUTE, 3 * HOUR)]
)
def test_a_logger_that_speeds_up_during_events_has_no_gaps(days, fast_s, slow_s):
    daily = np.append(np.arange(0, 6 * HOUR, fast_s), np.arange(6 * HOUR, DAY, slow_s))
    times = np.concatenate([at("2024-01-01") + day * DAY + daily for day in range(days)])
    values = np.where(times % DAY < 6 * HOUR, 100.0, 20.0)
    assert list(Converted(times, values, "rate").values.values())[: days - 1] == [40] * (days - 1)
    totals = list(Converted(times, values, "total").values.values())
    assert totals[: days - 1] == [values[: len(daily)].sum()] * (days - 1)


def test_a_gauge_read_three_times_a_day_holds_through_the_night():
    times = np.concatenate([at("2024-01-01T06") + day * DAY + np.arange(3) * 6 * HOUR for day in range(20)])
    values = usage(times) + np.random.default_rng(7).random(60)
    found, expected = Converted(times, values, "rate").values, held_means(times, values, times[-1])
    assert {day: found.get(day) for day in expected} == pytest.approx(expected)
    hours = np.diff(times, append=times[-1] + 12 * HOUR) / HOUR
    assert list(Converted(times, hours, "total").values.values())[:18] == [24] * 18


@pytest.mark.parametrize("kind", ["total", "rate"])
def test_a_logger_that_fails_every_night_gives_no_low_days(kind):
    times = every(HOUR, "2024-01-01", "2024-02-01")
    times = times[times % DAY >= 8 * HOUR]
    assert Converted(times, usage(times) + np.random.default_rng(8).random(len(times)), kind).values == {}


def test_a_total_that_is_sent_again_seconds_later_counts_once(hourly):
    times, values = hourly
    twice = np.sort(np.append(times, times[200:260] + 3))
    found = Converted(twice, values[times.searchsorted(twice, "right") - 1], "total")
    assert found.values == sums(times, values)
    assert found.flags("2024-01-10") == Flag.DUPLICATE


@pytest.mark.parametrize("step_s", [HOUR, DAY])
def test_a_clock_that_is_seconds_out_either_way_moves_no_total_to_another_day(step_s):
    times = every(step_s, "2024-01-01", "2024-03-01")
    stamps = times + np.resize([2, -7, -1, 12, -15], len(times))
    assert Converted(stamps, usage(times), "total").values == sums(times, usage(times))


def test_the_last_second_of_an_hour_stays_in_it(hourly):
    times, values = hourly
    assert Converted(times + HOUR - 1, values, "total").values.items() >= set(
        list(sums(times, values).items())[1:]
    )
