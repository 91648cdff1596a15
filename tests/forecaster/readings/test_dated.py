import numpy as np
import pandas as pd
import pytest

from nilometer.readings.flags import Flag
from tests.support.readings import DAY, HOUR, ZONES, Converted, at, by_period, every, sums, usage, without

YEAR = [day.date().isoformat() for day in pd.date_range("2024-01-01", "2024-12-31")]
VALUES = np.random.default_rng(0).lognormal(5, 1, 366)
ALL_ZONES = [*ZONES, "Pacific/Auckland", "Europe/London"]


@pytest.mark.parametrize("zone", ALL_ZONES)
@pytest.mark.parametrize("kind", [None, "total", "rate"])
@pytest.mark.parametrize("stamp", ["UTC", "00:00", "07:30", "23:59:59"])
def test_daily_values_pass_through_exactly(zone, kind, stamp):
    times = [at(day) if stamp == "UTC" else at(f"{day}T{stamp}", zone) for day in YEAR]
    assert Converted(times, VALUES, kind, zone).values == dict(zip(YEAR, VALUES, strict=True))


@pytest.mark.parametrize("stamp_zone", ["UTC", "America/Toronto"])
def test_a_date_names_its_day_whenever_the_day_starts(stamp_zone):
    found = Converted(
        [at(day, stamp_zone) for day in YEAR], VALUES, "total", "America/Toronto", day_start_h=6
    )
    assert found.values == dict(zip(YEAR, VALUES, strict=True))


@pytest.mark.parametrize("zone", ALL_ZONES)
@pytest.mark.parametrize("stamp", ["UTC", -60, 0, 300])
def test_values_stamped_at_the_end_belong_to_the_day_before(zone, stamp):
    times = [at(day) if stamp == "UTC" else at(day, zone) + stamp for day in YEAR[1:]]
    found = Converted(times, VALUES[:-1], "total", zone, stamped_at_end=True)
    assert found.values == dict(zip(YEAR, VALUES[:-1], strict=False))


def test_a_daily_value_counts_once_its_day_has_ended_and_no_sooner():
    times = [at(day) for day in YEAR]
    for now, last in (("2024-03-05T23:59", "2024-03-04"), ("2024-03-06T00:00", "2024-03-05")):
        assert list(Converted(times, VALUES, "total", "America/Toronto", now=now).values)[-1] == last


def test_a_gauge_read_at_any_time_of_the_working_day_is_daily():
    times = np.array([at(day) for day in YEAR]) + np.random.default_rng(1).integers(7 * HOUR, 17 * HOUR, 366)
    weekdays = np.arange(366) % 7 < 5
    found = Converted(times[weekdays], VALUES[weekdays], "rate")
    assert found.values == dict(zip(np.array(YEAR)[weekdays], VALUES[weekdays], strict=True))


def test_missing_days_stay_missing_even_after_a_zero():
    times, values = np.array([at(day) for day in YEAR]), VALUES.copy()
    values[9] = 0
    assert len(Converted(*without(times, values, "2024-01-11", "2024-01-14"), "rate").values) == 363


@pytest.mark.parametrize(("again", "flag", "days"), [(5, Flag.DUPLICATE, 20), (6, Flag.CONFLICT, 19)])
def test_a_second_value_for_a_day_is_never_added(again, flag, days):
    times = np.sort(np.append(every(DAY, "2024-01-01", "2024-01-21"), at("2024-01-10T09")))
    found = Converted(times, np.where(times % DAY, again, 5), "total")
    assert list(found.values.values()) == [5] * days
    assert found.flags("2024-01-10") == flag


@pytest.mark.parametrize("zone", ALL_ZONES)
@pytest.mark.parametrize("kind", [None, "total", "rate"])
@pytest.mark.parametrize("stamps", ["first", "last", "local first", "local last", "next first"])
def test_every_way_to_stamp_a_month_gives_the_same_months(zone, kind, stamps):
    months = pd.date_range("1948-01-01", periods=300, freq="MS")
    days = months + {"first": pd.Timedelta(0), "last": pd.offsets.MonthEnd()}[stamps.split()[-1]]
    days = days + pd.offsets.MonthBegin() if stamps == "next first" else days
    times = [at(day.isoformat(), zone if "local" in stamps else "UTC") for day in days]
    found = Converted(times, VALUES[:300], kind, zone, "month", stamped_at_end=stamps == "next first")
    assert found.values == {f"{month:%Y-%m-%d}": value for month, value in zip(months, VALUES, strict=False)}


@pytest.mark.parametrize("zone", ZONES)
def test_months_are_calendar_months_of_the_local_clock(zone):
    times = every(HOUR, "2023-12-01", "2024-12-01", zone)
    months = by_period(times, usage(times), zone, "month")
    assert len(months["2024-02-01"]) == 29 * 24
    assert Converted(times, usage(times), "total", zone, "month").values == sums(
        times, usage(times), zone, "month"
    )
    means = {month: np.mean(values) for month, values in months.items()}
    assert Converted(times, usage(times), "rate", zone, "month").values == pytest.approx(means, rel=1e-12)


@pytest.mark.parametrize("step_s", [HOUR, DAY])
@pytest.mark.parametrize("missing", ["2024-02-01", "2024-02-14", "2024-02-29"])
def test_one_missing_day_does_not_void_or_lower_a_month(step_s, missing):
    times = every(step_s, "2024-01-01", "2024-04-01")
    readings = without(times, np.full(len(times), step_s / DAY), missing, f"{missing}T23:59")
    found = Converted(*readings, "total", period="month")
    assert list(found.values.values()) == pytest.approx([31, 29, 31])
    assert found.flags("2024-02-01") == Flag.ESTIMATED


@pytest.mark.parametrize("kept_days", [1, 5, 25])
def test_some_days_are_not_a_month(kept_days):
    times = every(DAY, "2024-01-01", "2024-07-01")
    readings = without(times, np.ones(len(times)), f"2024-03-{kept_days + 1:02}", "2024-05-31")
    assert list(Converted(*readings, "total", period="month").values) == [
        "2024-01-01",
        "2024-02-01",
        "2024-06-01",
    ]


def test_the_month_in_progress_is_never_complete():
    times = every(DAY, "2024-01-01", "2024-03-01")
    found = Converted(times, np.ones(60), "total", period="month", now="2024-02-29T23:00")
    assert found.values == {"2024-01-01": 31}


def test_monthly_history_may_be_followed_by_daily_readings():
    monthly = [at(f"2023-{month:02}-01") for month in range(1, 13)]
    daily = every(DAY, "2024-01-01", "2024-03-01")
    found = Converted([*monthly, *daily], [30.0] * 12 + [1.0] * 60, "total", period="month")
    assert list(found.values.values()) == [30] * 12 + [31, 29]


@pytest.mark.parametrize("zone", ALL_ZONES)
def test_daily_totals_that_skip_idle_days_keep_their_dates(zone):
    times = [at(f"2024-01-{day:02}") for day in (1, 2, 5)]
    found = Converted(times, [3, 4, 5], "total", zone, now="2024-01-07", reports="on_change")
    assert found.values == dict(zip(YEAR, [3, 4, 0, 0, 5, 0], strict=False))
