"""Each compiled part of `auto` beside a plain statement of what it computes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from nilometer.learners import lssvm
from nilometer.models.auto import weather
from nilometer.models.auto.basis import RBF, Basis, hidden_layer
from nilometer.models.auto.calendar import SIGNALS, calendar_signals
from nilometer.models.auto.course import Course, Frame
from nilometer.models.auto.design import ALL_WEATHER, NO_WEATHER, PAST_WEATHER, design_of, signal_names
from nilometer.models.auto.flow import FLOW
from nilometer.models.auto.habit import HABIT
from nilometer.models.auto.learning import Examples, Problem
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.season import SEASON
from nilometer.models.auto.spread import fit_spread
from nilometer.periods import DAY
from nilometer.window import Window
from tests.support.systems import demand, noise
from tests.support.waters import MONDAY, days, gardens, rain, river, runoff, temperature


def walked(view, values, period=0, holidays=None, step=1.0):
    """Row t holds the signals known after value t."""
    rows, marks = np.empty((len(values), len(view.signals))), np.zeros(len(values) + 1)
    marks[holidays or []] = 1
    view.walk(view.start(values, period, step), np.zeros(len(marks)), marks, 0, period, values, True, rows)
    return pd.DataFrame(rows, columns=view.signals)


def smoothed(values, rate, first):
    """A running mean that begins with `first` and turns into exponential smoothing."""
    means = [first]
    for count, value in enumerate(values, start=2):
        means.append(means[-1] + max(rate, 1 / count) * (value - means[-1]))
    return np.array(means[1:])


def naive_habit(values, holidays):
    """Holt-Winters with a persistent departure: rows of (base, scale, profile, miss) before each value."""
    level = last = values[:14].mean()
    week, counts, quick, usual, typical, seen, rows = np.zeros(7), np.ones(7), 1.0, 1.0, 1.0, 1, []
    for t, value in enumerate(values):
        day, holiday = t % 7, t in holidays
        cycle = 0.3 * week[day] + 0.7 * week[6] if holiday else week[day]
        base, scale = (level + last) / 2 + cycle, 0.7 * quick + 0.3 * usual + 0.001
        rows.append([base, scale, week[day], np.clip((value - base) / scale, -4, 4)])
        last = (base if np.isnan(value) else value) - cycle
        if not np.isnan(value):
            seen += 1
            quick += max(0.1, 1 / seen) * (abs(value - base) - quick)
            usual += max(0.01, 1 / seen) * (abs(value - base) - usual)
            limit = 1.5 * max(typical, scale / 5)
            typical = 0.95 * typical + 0.05 * min(abs(value - base), limit)
            if not holiday:
                counts[day] += 1
                week[day] += max(0.06, 1 / counts[day]) * 0.65 * np.clip(last - level, -limit, limit)
                week -= week.mean()
        level += (0.175 if holiday and not np.isnan(value) else 0.35) * (last - level)
    return np.array(rows)


def test_the_habit_filter():
    values, holidays = demand(420) / 10, [16, 45, 46, 381, 400]
    values[[30, 31, 200]] = np.nan
    rows, naive = walked(HABIT, values, MONDAY, holidays), naive_habit(values, holidays)
    np.testing.assert_allclose(rows[["base", "scale", "cycle"]][:-1], naive[1:, :3], atol=1e-9)
    misses, next_day = np.nan_to_num(naive[:, 3]), rows.shift(1)
    for lag in (6, 8, 13, 21):
        np.testing.assert_allclose(next_day[f"miss_{lag}"][lag:], misses[:-lag], atol=1e-9)
    assert next_day["year_ago"][400] == pytest.approx(misses[35] + misses[36])
    assert next_day["weeks_ago"][400] == pytest.approx(misses[33:40].mean())
    assert next_day["same_holiday"][[381, 400]].tolist() == pytest.approx([misses[16], 0])


def test_the_flow_filter():
    values = np.log(river(300)[0])
    rows, series = walked(FLOW, values, step=0.2)[10:], pd.Series(values)
    change = series.diff() / 0.2
    naive = {
        "base": series,
        "change": change,
        "rise_2": change.shift(1).clip(lower=0),
        "change_4": change.shift(3),
        "mild_change": change / np.sqrt(1 + change**2 / 4),
        "above_week": (series - smoothed(values, 0.1, values[0])) / 0.2,
        "above_month": (series - smoothed(values, 0.03, values[0])) / 0.2,
        "above_week_low": (series - series.rolling(7).min()) / 0.2,
        "jolt": np.log(pd.Series(lfilter([0.4], [1, -0.6], change.abs().fillna(0), zi=[0.6])[0]) + 0.05),
    }
    np.testing.assert_allclose(rows[list(naive)], pd.DataFrame(naive)[10:], atol=1e-9)


def test_a_change_across_a_gap_is_spread_over_its_days():
    rows = walked(FLOW, np.array([5, 5, 5, np.nan, np.nan, 11.0]))
    assert rows[["change", "change_2", "change_3", "change_4"]].iloc[-1].tolist() == [2, 2, 2, 0]


def naive_season(values):
    """Rows of (base, profile, last departure) before each value."""
    first = values[:36].reshape(3, 12)
    level, year = first.mean(), first.mean(axis=0) - first.mean()
    spreads = np.full(12, np.abs(first - first.mean(axis=0)).mean() / np.sqrt(2 / 3))
    counts, last, rows = np.ones(12), 0.0, []
    for t, value in enumerate(values):
        month = t % 12
        steady = (
            0.6 * spreads + 0.15 * (np.roll(spreads, 1) + np.roll(spreads, -1)) + 0.1 * spreads.mean() + 0.001
        )
        base = level + year[month] + 0.4 * last * np.sqrt(steady[month] * steady[month - 1])
        rows.append([base, year[month], last])
        away = (base if np.isnan(value) else value) - level - year[month]
        last, level = away / steady[month], level + 0.03 * away
        if not np.isnan(value):
            counts[month] += 1
            spreads[month] += max(0.05, 1 / (counts[month] + 2)) * (abs(away) - spreads[month])
            year[month] += max(0.04, 1 / counts[month]) * 0.97 * away
            level, year = level + year.mean(), year - year.mean()
    return np.array(rows)


def test_the_season_filter():
    values = np.log(runoff(400))
    values[[50, 51, 300]] = np.nan
    rows = walked(SEASON, values)
    np.testing.assert_allclose(rows[["base", "cycle", "last"]][:-1], naive_season(values)[1:], atol=1e-9)
    np.testing.assert_allclose(rows["middle"][2:], rows["last"].rolling(3).median()[2:], atol=1e-9)


def test_covariates_are_told_apart_by_their_values():
    columns = [temperature(700), rain(700), river(700)[0] ** 2, np.ones(700), np.full(700, np.nan)]
    natures = weather.study(days(demand(700), np.column_stack(columns)))
    assert natures[:, :2].tolist() == [[0, weather.LEVEL], [1, weather.RAIN], [2, weather.GAUGE]]


def test_weather_signals():
    window = days(*gardens(500))
    natures = weather.study(window)
    names = signal_names(HABIT, DAY, weather.kinds_of(natures))
    table, known = weather.weather_signals(window, natures, 502)
    signals = pd.DataFrame(table[:500], columns=[name for name in names if "." in name])
    heat, wet = window.covariates.T
    heat, depth = (heat - heat.mean()) / heat.std(), wet / wet[wet > 0].mean()

    def before(values, rate, first):
        return lfilter([0, rate], [1, rate - 1], values, zi=[first])[0]

    season, gain = before(heat, 0.12, 0), 0.7 / (np.diff(heat).std() + 1e-3)
    warm, dryness, snow, melt = 0.5 + 0.75 * season / np.sqrt(1 + 2.25 * season**2), [0], 0, []
    for warmth, fall, thaw in zip(warm, depth, heat + 1.1, strict=True):
        dryness.append((0.8 * dryness[-1] + 0.6 * warmth) / (1 + fall + fall**2 / 2))
        snow += fall * np.clip(0.5 - 1.2 * thaw, 0, 1)
        melt.append(snow * np.clip(thaw / 4, 0, 1))
        snow -= melt[-1]
    naive = {
        "level.change": gain * np.diff(heat, prepend=heat[0]),
        "level.anomaly": gain * (heat - before(heat, 0.3, heat[0])),
        "rain.today": np.sqrt(depth) - before(np.sqrt(depth), 0.03, 0.3),
        "rain.last_depth": np.append(0, depth[:-1]),
        "rain.month": 2 * np.sqrt(before(depth, 0.05, 0.3)) - 1.4,
        "soil.change": np.diff(dryness),
        "soil.melt": melt,
    }
    np.testing.assert_allclose(signals[list(naive)], pd.DataFrame(naive), atol=1e-9)
    assert known.tolist() == [True] * 500 + [False] * 2


@pytest.mark.parametrize("view", [HABIT, FLOW])
def test_lower_tiers_use_nothing_of_the_days_own_weather(view):
    values, known = gardens(300)
    natures = weather.study(days(values, known))
    other = np.vstack([known[:-1], known[-1] + 9])
    honest, altered = (weather.weather_signals(days(values, c), natures, 300)[0][-1] for c in (known, other))
    kinds = weather.kinds_of(natures)
    first = len(signal_names(view, DAY, ()))
    moved = set(first + np.flatnonzero(honest != altered))
    none, past, whole = (
        design_of(view, DAY, kinds, tier) for tier in (NO_WEATHER, PAST_WEATHER, ALL_WEATHER)
    )
    assert max(*none.left, *none.right, *none.inputs, *none.unrest) < first
    assert not moved & {*past.left, *past.right, *past.inputs, *past.unrest}
    assert moved & {*whole.left}


def test_the_calendar_knows_bridge_days_and_the_turn_of_the_year():
    start = DAY.index_of(date(2024, 12, 23))
    table, holidays = calendar_signals(Window(DAY, start, np.ones(1), holidays=start + np.array([2, 3])), 14)
    marked = {
        name: np.flatnonzero(column).tolist() for name, column in zip(SIGNALS[DAY], table.T, strict=True)
    }
    assert np.flatnonzero(holidays).tolist() == marked["day_off"] == [2, 3]
    assert (marked["monday"], marked["bridge"], marked["year_end"]) == ([0, 7], [4], list(range(1, 11)))


@pytest.fixture
def examples_and_design():
    window = days(*gardens(200))
    course = Course(window, HABIT, Frame.of(window, HABIT, 0.0))
    return Examples.of(course), course.design(ALL_WEATHER)


def test_the_basis_is_the_terms_the_rbf_kernel_and_the_hidden_layer(examples_and_design):
    (_, signals, *_), design = examples_and_design
    basis, points = Basis.over(signals, design, 20, 9), signals[:, design.inputs] * design.input_weights
    terms = signals[:, design.left] * signals[:, design.right]
    naive = [
        terms,
        RBF.cross(points, basis.landmarks.T),
        hidden_layer(points.shape[1], 9).activate(points) - 0.5,
    ]
    np.testing.assert_allclose(basis.at(signals), np.hstack(naive), atol=1e-12)


def test_the_exact_fit_is_the_lssvm_of_a_linear_plus_an_rbf_kernel(examples_and_design):
    examples, design = examples_and_design
    problem = Problem(examples, Basis.over(examples.signals, design, 20), {})
    fit = problem.fit_exactly(0.5)
    points, scaled = examples.signals[:, design.inputs] * design.input_weights, problem.terms * design.freedom
    gram = scaled @ scaled.T + 0.25 * RBF.gram(points)
    expected = lssvm.fit(gram, problem.targets, 1.0, problem.weights).predict(gram) + problem.expected
    np.testing.assert_allclose(fit.basis.at(examples.signals) @ fit.coefficients[:, 0], expected, atol=1e-5)


def test_the_spread_model_finds_what_makes_errors_large():
    unrest = np.random.default_rng(0).normal(size=(20_000, 2))
    slopes = fit_spread(unrest, np.zeros(20_000), noise(20_000, 1) * np.exp(0.4 * unrest[:, 0]), np.zeros(2))
    assert slopes[:2] == pytest.approx([0.4, 0], abs=0.05)


def test_with_few_errors_the_spread_model_keeps_its_expected_slopes():
    unrest = np.random.default_rng(0).normal(size=(10, 2))
    slopes = fit_spread(unrest, np.zeros(10), noise(10, 1), np.array([-0.3, 0.2]))
    assert slopes[:2] == pytest.approx([-0.3, 0.2], abs=0.05)


@pytest.mark.parametrize("power", [0.0, 0.25, 1.0])
def test_a_scale_can_be_undone_and_knows_its_slope(power):
    scale, values = Scale(power, 40.0), np.array([-90, 0, 1e-3, 3, 40, 5e4])
    np.testing.assert_allclose(scale.back(scale.forward(values)), values, rtol=1e-12)
    np.testing.assert_allclose(
        (scale.back(scale.forward(values) + 1e-7) - values) / 1e-7, scale.slope(values), 1e-4
    )
