"""`auto` on hours, and on the days that they make up."""

from dataclasses import replace
from datetime import date, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from nilometer.engine.advance import advance_one, replay
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.models.auto.smoothing import decayed, last_of
from nilometer.models.auto.timeline import Timeline
from nilometer.periods import DAY, HOUR
from nilometer.predictions import Hindcast, Prediction
from nilometer.screening import Rules
from nilometer.uncertainty.bootstrap import DRAWS, _order
from nilometer.uncertainty.past import PastForecasts
from nilometer.wall_clock import wall_hours
from nilometer.window import Window
from tests.forecaster.engine.test_replay import assert_sound

ROME, WEEK = ZoneInfo("Europe/Rome"), 168
SPRING = HOUR.index_of(date(2024, 3, 31))
"""The clocks go forward an hour later."""


def district(end, count, seed=0, noise=0.02, holidays=(), zone=ROME):
    """And its flow without the noise. Rest days have a later morning peak."""
    day, hour = np.divmod(wall_hours(zone, end - count, end), 24)
    rest = ((day + 3) % 7 >= 5) | np.isin(day, holidays)
    true = 20 + 15 * np.exp(-(((hour - 7 - 2 * rest) / 1.5) ** 2)) + 8 * np.exp(-(((hour - 19) / 2) ** 2))
    values = true * (1 + noise * np.random.default_rng(seed).normal(size=count))
    return Window(HOUR, end - count, values, holidays=np.array(holidays, np.int64), zone=zone), true


def forecast(window, origin, horizon=WEEK):
    return advance_one(replace(Spec.of(HOUR, horizon=horizon), watch=False), EngineState(), window, origin)[1]


def test_two_weeks_of_history_give_a_useful_week_across_a_clock_change():
    window, true = district(SPRING + 100, 3 * WEEK)
    outlook = forecast(window, window.end - WEEK)
    assert outlook.choice.settings["view"] == "rhythm"
    assert_sound(outlook.numbers)
    assert np.abs(outlook.numbers[:, 0] / true[-WEEK:] - 1).mean() < 0.025
    np.testing.assert_allclose(sum(outlook.parts.values()), outlook.numbers[:, 0])


def test_a_holiday_has_a_rest_days_hours_and_is_explained():
    wednesday = DAY.index_of(date(2024, 4, 3))
    window, true = district(SPRING + WEEK, 5 * WEEK, holidays=[wednesday])
    outlook = forecast(window, SPRING)
    seven = int(np.flatnonzero(wall_hours(ROME, SPRING, SPRING + WEEK) == 24 * wednesday + 7)[0])
    assert outlook.parts["holiday"][seven] < -8
    assert outlook.numbers[seven, 0] == pytest.approx(true[-WEEK + seven], rel=0.15)


@pytest.mark.parametrize("kind", ["gaps", "zero at night", "net flow", "silent for days"])
def test_awkward_meters_get_a_sound_forecast(kind):
    window, true = district(SPRING, 3 * WEEK)
    values, offset = window.values, {"zero at night": 22, "net flow": 25}.get(kind, 0)
    values -= offset
    true = true - offset
    if kind == "zero at night":
        values[:], true = np.maximum(values, 0), np.maximum(true, 0)
    values[1:][np.random.default_rng(1).random(3 * WEEK - 1) < 0.3 * (kind == "gaps")] = np.nan
    values[-120 : -24 if kind == "silent for days" else 0] = np.nan
    outlook = forecast(window, window.end - 24, 24)
    assert_sound(outlook.numbers)
    assert np.abs(outlook.numbers[:, 0] - true[-24:]).mean() < 1.2


def test_a_river_rises_after_the_rain_that_is_forecast():
    random, count = np.random.default_rng(2), 20 * WEEK
    rain = np.repeat(random.exponential(2, count // 6) * (random.random(count // 6) < 0.08), 6)
    rain[-96:], rain[-20:-14] = 0, 4
    flow = 1 + 40 * decayed(decayed(np.append(np.zeros(50), rain), 4.0), 20.0)[50:]
    window = Window(HOUR, SPRING - count, flow * np.exp(0.005 * random.normal(size=count)), rain[:, None])
    outlook = forecast(window, window.end - 24, 24)
    assert outlook.choice.settings["view"] == "hydrograph"
    assert outlook.numbers[12, 0] > 0.4 * flow[-12] > 2 * flow[-25]


def test_a_rivers_daily_cycle_is_followed_soon_after_it_sets_in():
    rng, hours = np.random.default_rng(0), np.arange(20 * WEEK)
    rain = rng.exponential(1, len(hours)) * (rng.random(len(hours)) < 0.01) * (hours < 16 * WEEK)
    flow = (1 + lfilter([1], [1, -0.98], rain)) * np.exp(rng.normal(0, 0.003, len(hours)))
    flow *= 1 + 0.05 * np.sin(2 * np.pi * hours / 24) * (hours > 18 * WEEK)
    window = Window(HOUR, SPRING, flow)
    outlook = forecast(window, window.end - 18, 18)
    assert outlook.choice.settings["view"] == "hydrograph"
    assert np.abs(outlook.numbers[:, 0] - flow[-18:]).mean() < 0.3 * np.abs(flow[-19] - flow[-18:]).mean()


def test_later_hours_change_no_earlier_forecast():
    window, _ = district(SPRING + 20, 2 * WEEK)
    altered = replace(window, values=np.append(window.values[:-10], window.values[-10:] * 1.5))
    spec = Spec.of(HOUR, horizon=30, retune_every=12)
    honest, other = (np.array([each.numbers for each in replay(spec, one, 30)]) for one in (window, altered))
    np.testing.assert_array_equal(honest[:21], other[:21])
    assert (honest[21:, 0, 0] != other[21:, 0, 0]).all()


@pytest.fixture(scope="module")
def days():
    """Daily sums, with a model that has been trained before the last three."""
    first = DAY.index_of(date(2024, 1, 1))
    hours, _ = district(24 * (first + 42), 24 * 42, zone=ZoneInfo("UTC"))
    hours.values[:] *= 1 + 0.3 * decayed(np.random.default_rng(3).normal(size=24 * 42), 24.0)
    window = Window(
        DAY, first, hours.values.reshape(-1, 24).sum(1), hours=replace(hours, summed=True), summed=True
    )
    spec, origin = replace(Spec.of(DAY, horizon=3), watch=False), window.end - 3
    return spec, advance_one(spec, EngineState(), window.until(origin, 3), origin)[0], window, origin


def issued_at(days, hour, hours=None, spec=None):
    own, state, window, origin = days
    window = replace(
        window, hours=replace(window.hours, values=window.hours.values if hours is None else hours)
    )
    return advance_one(spec or own, state, window.until(origin, 3, 24 * origin + hour), origin)[1]


def test_intervals_narrow_as_the_day_is_measured(days):
    outlooks = [issued_at(days, hour) for hour in (0, 8, 15, 23)]
    widths = [each.numbers[0, 2] - each.numbers[0, 1] for each in outlooks]
    assert (np.diff(widths) < 0).all() and widths[-1] < widths[0] / 8
    assert outlooks[-1].numbers[0, 0] == pytest.approx(days[2].at(days[3]), rel=0.003)
    for each in outlooks:
        assert_sound(each.numbers)
        np.testing.assert_allclose(sum(each.parts.values()), each.numbers[:, 0])


def test_a_morning_of_high_flow_lifts_today_and_tomorrow(days):
    hours = days[2].hours.values.copy()
    hours[-68:] *= 1.5
    usual, lifted = issued_at(days, 15).numbers[:, 0], issued_at(days, 15, hours).numbers[:, 0]
    assert lifted[0] > 1.25 * usual[0] and lifted[1] > 1.02 * usual[1]


def test_later_days_intervals_know_of_a_morning_of_high_flow(days):
    hours = days[2].hours.values.copy()
    hours[-68:] *= 1.5
    # These hours reach only today, so the later days are the daily model's.
    spec, state, window, origin = days
    short = replace(state, hourly=replace(state.hourly, past=state.hourly.past.shortened(24)))
    usual, lifted = (issued_at((spec, short, window, origin), 15, each).numbers[1] for each in (None, hours))
    assert lifted[2] - lifted[1] > 1.5 * (usual[2] - usual[1])


def daily_means(flow):
    first = DAY.index_of(date(2024, 1, 1))
    return Window(DAY, first, flow.reshape(-1, 24).mean(1), hours=Window(HOUR, 24 * first, flow))


def test_a_reissue_does_not_widen_the_monday_after_an_idle_sunday():
    flow = district(24 * 70, 24 * 70)[0].values * np.repeat(np.where(np.arange(70) % 7 < 5, 1, 0.05), 24)
    window, spec = daily_means(flow), replace(Spec.of(DAY, horizon=10), watch=False)
    sunday, state, widths = window.end - 1, EngineState(), []
    for hour in (0, 3):
        state, outlook = advance_one(spec, state, window.until(sunday, 10, 24 * sunday + hour), sunday)
        widths.append(outlook.numbers[1:, 2] - outlook.numbers[1:, 1])
    assert (widths[1] < 2 * widths[0]).all()


def test_hours_without_the_rain_do_not_overrule_days_that_have_it():
    random = np.random.default_rng(1)
    rain = random.exponential(10, 400) * (random.random(400) < 0.2)
    rain[-20:], rain[-2] = 0, 30
    flow = 1 + lfilter([0.03], [1, -0.97], np.repeat(rain * random.lognormal(0, 0.3, 400), 24))
    window = replace(daily_means(flow * random.lognormal(0, 0.01, len(flow))), covariates=rain[:, None])
    spec, origin = replace(Spec.of(DAY, horizon=3), watch=False), window.end - 3
    state, outlook = advance_one(spec, EngineState(), window.until(origin, 3), origin)
    daily = advance_one(spec, state, replace(window, hours=None), origin)[1]
    assert outlook.numbers[1, 0] > 0.8 * daily.numbers[1, 0] > 3 * flow[-73]


def test_hours_in_another_unit_than_their_days_are_not_used(days):
    spec, state, window, origin = days
    daily = advance_one(spec, state, replace(window, hours=None), origin)[1]
    np.testing.assert_array_equal(issued_at(days, 15, window.hours.values * 3.6).numbers, daily.numbers)


def test_the_hours_of_an_excluded_day_are_not_used(days):
    spec, _, window, origin = days
    spec, hours = replace(spec, rules=Rules(excluded=((origin - 2, origin - 2),))), window.hours.values.copy()
    hours[-120:-96] *= 1.3
    np.testing.assert_array_equal(
        issued_at(days, 9, hours, spec).numbers, issued_at(days, 9, None, spec).numbers
    )


def test_a_reissue_leaves_the_forecast_of_record(days):
    spec, _, window, _ = days
    first, later = (list(replay(spec, window, 2, at=at)) for at in (None, time(15)))
    assert later[1].numbers[0, 0] != first[1].numbers[0, 0]
    state = days[1]
    assert (
        advance_one(spec, state, window.until(days[3], 3, 24 * days[3] + 15), days[3])[0].track is state.track
    )


@settings(max_examples=25)
@given(end=st.integers(1000, 2000), origins=st.integers(1, 60), steps=st.integers(0, 40))
def test_sampled_forecasts_stay_with_their_origins(end, origins, steps):
    table = np.arange(end - origins, end, dtype=float)[:, None]
    past = PastForecasts.seeded(end, Hindcast(table, table).sampled(end, 13))
    for origin in range(end, end + steps):
        past = past.including(origin, Prediction(np.array([float(origin)]), np.ones(1)), HOUR)
    expected = [origin for origin in range(end - origins, end + steps) if origin % 13 == 0]
    assert past.forecast[:, 0].tolist() == expected == [past.start + 13 * i for i in range(len(expected))]


@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_for_groups_match_their_definitions(seed):
    random = np.random.default_rng(seed)
    groups, newest, wanted = (
        random.integers(0, 5, 40),
        random.integers(-1, 40, 9),
        random.integers(0, 6, (9, 2)),
    )
    naive = [
        [max((t for t in range(end + 1) if groups[t] == group), default=-1) for group in row]
        for end, row in zip(newest, wanted, strict=True)
    ]
    assert last_of(groups, newest, wanted).tolist() == naive
    values = random.normal(size=40)
    own = values[groups == groups[-1]]
    assert Timeline([Window(HOUR, 0, values)]).decayed_within(values, groups, 4.0)[-1] == pytest.approx(
        own @ (0.75 ** np.arange(len(own))[::-1]) / 4
    )
    rows = (random.permutation(3 * DRAWS).reshape(3, -1) - DRAWS).astype(np.float32)
    np.testing.assert_array_equal(_order(rows), rows.argsort())
