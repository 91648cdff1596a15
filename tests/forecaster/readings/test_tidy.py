import numpy as np
import pytest

from nilometer.readings.flags import Flag
from tests.support.readings import DAY, HOUR, Converted, at, every, sums, usage

TIMES = every(HOUR, "2024-01-01", "2024-01-11")
VALUES = usage(TIMES)


def merged(*meters):
    times, values = (np.concatenate(column) for column in zip(*meters, strict=True))
    senders = np.repeat(np.arange(len(meters)), [len(meter[0]) for meter in meters])
    order = np.argsort(times, kind="stable")
    return {"times_s": times[order], "values": values[order], "senders": senders[order]}


@pytest.mark.parametrize("sentinel", [-999, -9999, 3.4e38])
def test_a_sentinel_is_not_added_in(sentinel):
    found = Converted(TIMES, np.where(at("2024-01-05T12") == TIMES, sentinel, 10), "total")
    assert list(found.values.values()) == pytest.approx([240] * 10)
    assert found.flags("2024-01-05") == Flag.NO_VALUE | Flag.ESTIMATED


def test_repeated_readings_count_once():
    found = Converted(np.repeat(TIMES, 2), np.repeat(VALUES, 2), "total")
    assert found.values == sums(TIMES, VALUES)
    assert found.flags("2024-01-05") == Flag.DUPLICATE


def test_the_readings_themselves_are_not_altered():
    values = np.where(np.arange(len(TIMES)) == 50, -999.0, VALUES)
    kept = values.copy()
    for kind in ("total", "rate", "counter"):
        Converted(TIMES, values, kind, senders=np.arange(len(TIMES)) % 2)
    assert (values == kept).all()


@pytest.mark.parametrize("offset_s", [0, 3, 1800])
@pytest.mark.parametrize("kind", ["total", "rate", "counter"])
def test_two_meters_at_the_same_times_are_not_mixed(offset_s, kind):
    found = Converted(**merged((TIMES, VALUES.cumsum()), (TIMES + offset_s, 3 * VALUES.cumsum())), kind=kind)
    assert found.values == {}
    assert Flag.OVERLAP in found.flags("2024-01-05")


def test_a_daily_meter_among_an_hourly_one_is_noticed():
    found = Converted(**merged((TIMES, VALUES), (TIMES[::24] + 5, VALUES[::24])), kind="total")
    assert Flag.OVERLAP in found.flags("2024-01-05")


def test_two_daily_meters_are_not_mixed():
    days = every(DAY, "2024-01-01", "2024-02-01")
    assert (
        Converted(**merged((days + 60, usage(days)), (days + 95, usage(days, 1))), kind="total").values == {}
    )


@pytest.mark.parametrize("shared", [0, 1, 30])
def test_a_tag_that_changed_does_not_split_the_history(shared):
    meters = (TIMES[: 100 + shared], VALUES[: 100 + shared]), (TIMES[100:], VALUES[100:])
    assert Converted(**merged(*meters), kind="total").values == sums(TIMES, VALUES)


def test_a_tag_that_marks_the_odd_reading_is_one_meter():
    found = Converted(TIMES, VALUES, "total", senders=np.arange(len(TIMES)) % 5 == 3)
    assert found.values == sums(TIMES, VALUES)


@pytest.mark.parametrize(("step_s", "hosts"), [(HOUR, 1000), (DAY, 1000), (DAY, 2)])
def test_a_job_that_runs_on_another_host_each_time_is_one_meter(step_s, hosts):
    times = every(step_s, "2024-01-01", "2024-01-21")
    found = Converted(times, usage(times), "total", senders=np.arange(len(times)) % hosts)
    assert found.values == sums(times, usage(times))
