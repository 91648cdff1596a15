"""What `auto` does with series whose causes are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nilometer.engine.advance import advance_one, replay
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.errors import TooFewReadingsError
from nilometer.models.auto import auto, elm, lssvm
from nilometer.models.contract import Case
from nilometer.periods import DAY
from nilometer.progress import silent
from nilometer.screening import Rules
from nilometer.window import Window
from tests.support.systems import demand, noise
from tests.support.waters import MONDAY, days, gardens, issued, months, rain, river, runoff

UNSCREENED = Rules(automatic=False)


def replayed(window, last, factory=auto):
    """Lead-1 forecasts with settings tuned before the last periods."""
    tuned = factory().tune(window.before(window.end - last, 9999), silent)
    return factory().hindcast(window.before(window.end, 9999, 1), tuned, last, 1).forecast[:, 0]


def error(window, last=90, factory=auto):
    return np.abs(replayed(window, last, factory) - window.values[-last:]).mean()


def trained(window, factory=auto):
    """A function from a later window and a horizon to the prediction."""
    past = window.before(window.end, 9999)
    tuned = factory().tune(past, silent)
    fitted = factory().fit(past, tuned)
    return lambda later, h: factory().predict_all([Case(later.before(later.end, 9999, h), tuned, fitted)], h)[
        0
    ]


@pytest.mark.parametrize("factory", [auto, lssvm, elm])
def test_errors_come_near_the_noise(factory):
    surprises = 10 * noise(800)[-200:]  # What `demand` was made from.
    assert error(days(demand(700)), 200, factory) < 1.1 * np.abs(surprises).mean()


def test_tuning_tells_a_river_from_a_district():
    district, flow = (auto().tune(days(values), silent) for values in (demand(500), river(500)[0]))
    assert (district["view"], flow["view"]) == ("habit", "flow")
    assert json.loads(json.dumps(district)) == district
    assert "weekday profile" in auto().describe(district)


def test_a_holiday_is_forecast_like_a_sunday_and_explained():
    holidays = np.array([d for d in range(9, 520, 23) if d % 7 < 5] + [500])
    values = demand(500)
    values[holidays[holidays < 500]] -= 36
    ordinary, marked = (days(values, holidays=MONDAY + np.unique(h)) for h in (holidays[:-1], holidays))
    predict = trained(marked)
    assert predict(marked, 1).forecast - predict(ordinary, 1).forecast == pytest.approx(-36, abs=10)
    assert predict(marked, 1).parts["holiday"] == pytest.approx(-36, abs=10)


def test_weather_helps_and_useless_columns_do_no_harm():
    values, weather = gardens(600)
    plain = error(days(values))
    assert error(days(values, weather)) < 0.7 * plain
    assert error(days(values, np.random.default_rng(1).normal(size=(600, 6)))) < 1.04 * plain


def test_neither_the_order_nor_the_unit_of_covariates_matters():
    values, weather = gardens(500)
    other = np.column_stack([weather[:, 1] / 25.4, 32 + 1.8 * weather[:, 0]])
    assert error(days(values, other)) == pytest.approx(error(days(values, weather)), rel=0.02)


def test_an_upstream_gauge_is_used():
    upstream = river(600)[0]
    values = 5 + 3 * np.roll(upstream, 1) + 0.2 * noise(600)
    assert error(days(values, upstream)) < 0.4 * error(days(values))


def test_monthly_covariates_are_used():
    wetness = noise(300, 5)
    values = runoff(300) * np.exp(0.3 * wetness)
    assert error(months(values, wetness), 60) < 0.7 * error(months(values), 60)


def test_useless_covariates_cost_monthly_demand_little():
    ratios = []
    for seed in range(6):
        values = 100 + 25 * np.sin(np.arange(84) * np.pi / 6) + 4 * noise(84, seed)
        useless = noise(3 * 84, seed + 10).reshape(84, 3)
        ratios.append(error(months(values, useless), 24) / error(months(values), 24))
    assert np.mean(ratios) < 1.07


def test_intervals_hold_when_a_dry_creek_flows_again():
    flow, _ = river(1000)
    flow[-340:-50] = np.round(flow[-341] * 0.7 ** np.arange(290), 2)
    numbers = issued(days(flow), 45, rules=UNSCREENED)[:, 0]
    assert np.mean((numbers[:, 1] <= flow[-45:]) & (flow[-45:] <= numbers[:, 2])) > 0.65


def test_a_dead_weather_feed_costs_no_more_than_never_having_had_one():
    values, weather = gardens(520)
    weather[-30:] = np.nan
    dead, never = (issued(window, 28)[:, 0, 0] for window in (days(values, weather), days(values)))
    assert np.abs(dead - values[-28:]).mean() < 1.03 * np.abs(never - values[-28:]).mean()


def test_one_dead_covariate_does_not_silence_the_others():
    values, weather = gardens(520)
    weather[-120:, 0] = np.nan
    assert error(days(values, weather), 60) < 0.85 * error(days(values), 60)


def test_yesterdays_rain_is_used_when_there_is_no_forecast_of_todays():
    flow, wet = river(560)
    with_rain, without = trained(days(flow[:500], wet[:500])), trained(days(flow[:500]))
    informed = [with_rain(days(flow[:t], wet[:t]), 1).forecast[0] for t in range(500, 560)]
    blind = [without(days(flow[:t]), 1).forecast[0] for t in range(500, 560)]
    assert np.abs(informed - flow[500:]).mean() < 0.5 * np.abs(blind - flow[500:]).mean()


def test_rain_is_explained_as_weather_and_lingers():
    flow, wet = river(500)
    predict = trained(days(flow, wet))
    dry, storm = (predict(days(flow, np.append(wet, [depth, 0, 0])), 3) for depth in (0, 20))
    gain = storm.forecast - dry.forecast
    assert gain[1] == pytest.approx(0.5 * 20 + 0.085 * 20, rel=0.3)
    assert (storm.parts["weather"] - dry.parts["weather"])[1:] == pytest.approx(gain[1:], rel=0.5)
    np.testing.assert_allclose(sum(storm.parts.values()), storm.forecast)


@pytest.mark.parametrize("factor", [0.5, 1.3, 5])
def test_a_new_level_is_followed_within_four_days(factor):
    values = demand(500)
    values[-14:] *= factor
    forecasts = issued(days(values), 14, horizon=7, rules=UNSCREENED)[:, :, 0]
    assert forecasts[4:, 0] == pytest.approx(values[-10:], rel=0.06)
    assert forecasts[4] == pytest.approx(values[-10:-3], rel=0.08)


@pytest.mark.parametrize("factor", [0.5, 1.5, 2])
def test_a_new_monthly_level_is_followed_from_the_third_month(factor):
    truth = (100 + 20 * np.sin(np.arange(140) * np.pi / 6)) * np.where(np.arange(140) < 128, 1, factor)
    numbers = issued(months(truth * np.exp(0.03 * noise(140))), 13)[:, 0]
    assert numbers[3:, 0] == pytest.approx(truth[-10:], rel=0.08)
    widths = (numbers[:, 4] - numbers[:, 3]) / numbers[:, 0]
    assert widths[2:4].min() > 2 * widths[0] > widths[-1]


@pytest.mark.parametrize("idle", [150, 400])
def test_intervals_hold_from_the_second_day_of_a_zone_that_comes_into_use(idle):
    held = []
    for seed in range(4):
        values = demand(40, seed)
        numbers = issued(days(np.append(np.zeros(idle), values)), 50)[-39:, 0]
        held.append((numbers[:, 3] <= values[1:]) & (values[1:] <= numbers[:, 4]))
    assert np.mean(held) > 0.93 and np.mean(np.array(held)[:, :14]) > 0.95


def test_a_plant_that_stops_for_three_weeks_is_followed_down_and_up():
    values = demand(500)
    values[-35:-14] = 0
    numbers = issued(days(values), 36)[1:, 0]
    assert numbers[4:21, 0].max() < 25 and numbers[25:, 0] == pytest.approx(values[-10:], rel=0.08)
    assert np.mean((numbers[22:, 3] <= values[-13:]) & (values[-13:] <= numbers[22:, 4])) > 0.9


@pytest.mark.parametrize("with_rain", [False, True])
def test_a_flood_after_a_drought_does_not_run_away(with_rain):
    flow, wet = river(1300)
    flow[-200:-3], wet[-200:-3], flow[-3:], wet[-4:] = 0.01, 0, [0.5, 9, flow.max()], 60
    window = days(np.append(flow, 20), np.append(wet, np.full(15, 60)) if with_rain else None)
    assert issued(window, 4, 14, rules=UNSCREENED)[..., 0].max() <= 1.1 * flow.max()


def test_a_covariate_that_turns_to_nonsense_soon_loses_its_say():
    values, weather = gardens(560)
    broken = weather.copy()
    broken[-50:, 0] += 10 * noise(50, 3)
    misled, plain = (issued(window, 50)[-30:, 0, 0] for window in (days(values, broken), days(values)))
    assert np.abs(misled - values[-30:]).mean() < 1.15 * np.abs(plain - values[-30:]).mean()


@pytest.mark.parametrize("window", [days(*gardens(400)), days(*river(400)), months(runoff(200))])
def test_lead_one_does_not_depend_on_the_horizon(window):
    np.testing.assert_allclose(issued(window, 4, 1)[:, 0], issued(window, 4, 12)[:, 0], rtol=1e-7)


@pytest.mark.parametrize("window", [days(demand(400)), days(river(400)[0]), months(runoff(200))])
def test_each_missing_reading_widens_the_spread(window):
    predict = trained(window)
    now = predict(window, 3)
    late = predict(replace(window, values=np.append(window.values, [np.nan] * 2)), 1)
    assert late.forecast[0] == pytest.approx(now.forecast[2])
    assert late.spread[0] == pytest.approx(now.spread[2]) and late.spread[0] > now.spread[0]


@pytest.mark.parametrize("window", [days(*gardens(400)), days(river(400)[0]), months(runoff(200))])
def test_the_hindcast_is_what_predict_would_have_said(window):
    past, tuned = window.before(window.end - 9, 9999), auto().tune(window, silent)
    fitted, padded = auto().fit(past, tuned), window.before(window.end, 9999, 3)
    live = auto().predict_all(
        [Case(window.before(t, 9999, 3), tuned, fitted) for t in range(past.end, window.end)], 3
    )
    hindcast = auto().hindcast(padded, tuned, 9, 3)
    np.testing.assert_allclose(hindcast.forecast, [one.forecast for one in live], rtol=1e-5)


def test_the_hindcast_of_a_young_series_never_looks_ahead():
    values, tuned = runoff(50), auto().tune(months(runoff(50)), silent)
    altered = np.append(values[:30], 3 * values[30:])
    honest, other = (auto().hindcast(months(v), tuned, 50, 2).forecast for v in (values, altered))
    assert np.isfinite(honest[24:]).all()
    np.testing.assert_array_equal(honest[:31], other[:31])


def test_the_unit_does_not_matter():
    np.testing.assert_allclose(
        issued(days(1e6 * demand(300)), 3, 7), 1e6 * issued(days(demand(300)), 3, 7), 1e-5
    )


def test_a_net_flow_may_be_negative():
    assert issued(days(demand(300) - 700), 3)[..., 4].max() < 0


def test_a_plant_that_shuts_on_sundays_is_forecast_to():
    values = demand(406)
    values[6::7] = 0
    assert error(days(values)) < 10


def test_what_is_stored_does_not_grow_with_the_window():
    windows = [days(*gardens(n)) for n in (400, 3000)]
    sizes = {sum(a.nbytes for a in auto().fit(w, auto().tune(w, silent)).values()) for w in windows}
    assert len(sizes) == 1 and sizes.pop() < 40_000


@pytest.mark.parametrize("values", [demand(27), np.full(200, 7.0), np.zeros(200), np.full(50, np.nan), []])
def test_a_baseline_is_asked_for_when_there_is_nothing_to_learn(values):
    with pytest.raises(TooFewReadingsError):
        auto().tune(days(values), silent)


SHAPES = {
    "demand": demand,
    "river": lambda n, seed: river(n, seed)[0],
    "intermittent": rain,
    "one event": lambda n, seed: 1.0 * (np.arange(n) == n - 1 - seed % 10),
    "signed": noise,
    "steps": lambda n, seed: np.repeat(np.exp(3 * noise(n, seed)), 13)[:n],
    "growth": lambda n, seed: 1.03 ** np.arange(n),
    "nearly flat": lambda n, seed: 7 + 1e-7 * noise(n, seed),
}


@pytest.mark.filterwarnings("error")
@settings(max_examples=120)
@given(
    shape=st.sampled_from(list(SHAPES)),
    calendar=st.sampled_from([days, months]),
    length=st.integers(30, 420),
    gaps=st.sampled_from([0, 0.1, 0.6]),
    silence=st.sampled_from([0, 0, 3, 40]),
    covariate=st.sampled_from([None, *SHAPES]),
    seed=st.integers(0, 99),
)
def test_any_series_gets_sound_numbers_near_its_range(
    shape, calendar, length, gaps, silence, covariate, seed
):
    values, generator = SHAPES[shape](length, seed), np.random.default_rng(seed)
    values[1:][generator.random(length - 1) < gaps] = np.nan
    column = covariate and np.where(
        generator.random(length + 5) < gaps, np.nan, SHAPES[covariate](length + 5, 7)
    )
    window = calendar(np.append(values, [np.nan] * silence), column)
    _, outlook = advance_one(
        Spec.of(window.period, horizon=12, rules=UNSCREENED), EngineState(), window, window.end
    )
    assert "needs" in (reason := outlook.choice.fallback or "needs") or "do not vary" in reason
    assert np.isfinite(outlook.paths).all() and (np.diff(outlook.numbers[:, [3, 1, 0, 2, 4]]) >= 0).all()
    low, high = np.nanmin(values), np.nanmax(values)
    assert (np.abs(outlook.numbers[:, 0] - (low + high) / 2) <= 1.6 * (high - low) + 1e-9).all()
    assert low < 0 or outlook.numbers.min() >= 0


def test_intervals_narrow_again_soon_after_a_level_shift():
    values = 500 + 7 * noise(414)
    values[400:] *= 0.6
    widths = [np.ptp(outlook.numbers[0, 1:3]) for outlook in replay(Spec.of(DAY), Window(DAY, 0, values), 15)]
    assert np.mean(widths[-7:]) < 1.6 * widths[0]
