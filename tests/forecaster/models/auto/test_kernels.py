"""The parts of `auto`, each against its definition."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from nilometer.learners import network
from nilometer.models.auto import covariates, runoff
from nilometer.models.auto.calendar import days_of, month_lengths
from nilometer.models.auto.fit import RBF, outputs_of
from nilometer.models.auto.inputs import SLIGHT
from nilometer.models.auto.learning import Problem, thinned
from nilometer.models.auto.model import VIEWS
from nilometer.models.auto.scale import Scale
from nilometer.models.auto.smoothing import decayed
from nilometer.models.auto.spread import fit_spread
from nilometer.models.auto.structural import DIFFUSE, Bank, Pace, Structure, circular
from nilometer.models.auto.tiers import Pairs, Tier, tiers_of
from nilometer.models.auto.timeline import Timeline
from nilometer.models.auto.training import Lessons
from nilometer.periods import DAY, MONTH
from nilometer.window import Window
from tests.support.systems import demand, noise
from tests.support.waters import days, gardens, rain, river, temperature


def test_a_running_mean_is_plain_while_young_and_then_exponential():
    values = noise(60)
    means = decayed(np.insert(values, 30, np.nan), 8.0)
    np.testing.assert_allclose(means[:8], np.cumsum(values[:8]) / np.arange(1, 9))
    later = pd.Series([means[7], *values[8:]]).ewm(alpha=1 / 8, adjust=False).mean()
    np.testing.assert_allclose(np.delete(means, 30)[7:], later)
    assert means[30] == means[29]


def test_one_wild_error_hardly_moves_the_typical_size():
    line = Timeline([days(np.append(np.ones(50), 1e6))])
    sizes = line.typical_size(line.readings, 10.0, np.zeros(1))
    assert sizes[-2:] == pytest.approx([1, 1.15])


def test_without_its_robust_rules_the_filter_is_the_textbook_kalman_filter():
    pace, count = Pace(level=0.2, profile=0.01, noise=0.4, persistence=0.6), 80
    values, phases, sizes = demand(count) / 10, np.arange(count) % 7, 1 + np.arange(count) % 3 / 4
    values[[20, 21, 50]], blends = np.nan, 0.7 * (np.arange(count) % 11 == 3)
    structure = Structure((pace,), 7, 3.0, 1.0, np.inf, np.inf, 3, np.inf)
    bank = Bank(structure, Timeline([days(values)]), values, phases, sizes, blends, np.ones(1))

    state, moves, shocks = np.append(values[0], np.zeros(8)), np.diag([1, 0.6, *np.ones(7)]), np.zeros((9, 9))
    covariance = np.diag([DIFFUSE, 1 / (1 - 0.36), *np.zeros(7)])
    covariance[2:, 2:], shocks[2:, 2:] = 3 * circular(7, 1.0), 0.01 * circular(7, 1.0)
    shocks[0, 0], shocks[1, 1] = 0.2, 1
    for t, value in enumerate(values):
        seen = np.append([1, sizes[t]], (1 - blends[t]) * np.eye(7)[phases[t]] + blends[t] * np.eye(7)[6])
        assert bank.expected[t, 0] == pytest.approx(seen @ state)
        if not np.isnan(value):
            gain = covariance @ seen / (seen @ covariance @ seen + 0.4 * sizes[t] ** 2)
            state, covariance = (
                state + gain * (value - seen @ state),
                covariance - np.outer(gain, seen @ covariance),
            )
        np.testing.assert_allclose(bank.states[t, 0], state, atol=1e-7)
        state, covariance = moves @ state, moves @ covariance @ moves.T + shocks


def test_covariates_are_told_apart_by_their_values():
    columns = np.column_stack([temperature(400), rain(400), river(400)[0] ** 2, np.ones(400)])
    natures = covariates.study_covariates(columns, DAY, live=True)
    assert natures[:, :2].tolist() == [[0, covariates.LEVEL], [1, covariates.RAIN], [2, covariates.GAUGE]]


def test_the_runoff_model_keeps_its_water():
    wet, heat = rain(3000) / rain(3000).mean(), (temperature(3000) - 14) / 7
    dry_air = runoff.USUAL._replace(evaporation=-30.0, runoff_ratio=0.0)
    out = runoff.simulate(wet, heat, np.array(dry_air), DAY)
    assert out.min() >= 0 and out[:, runoff.SNOW].max() > 5
    assert out[:, runoff.FLOW].sum() == pytest.approx(wet.sum(), rel=0.03)


def test_calibration_recovers_a_catchment():
    wet, heat = rain(2000) / rain(2000).mean(), (temperature(2000) - 14) / 7
    truth = runoff.USUAL._replace(soil_capacity=3.3, freezing=-0.6, routing_capacity=2.2, same_day_share=-2.0)
    flow = runoff.simulate(wet, heat, np.array(truth), DAY)[:, runoff.FLOW]
    found = runoff.calibrate(wet, heat, flow, np.ones(2000, bool), 0.02, DAY)
    errors = [
        np.abs(runoff.simulate(wet, heat, np.array(p), DAY)[:, 0] - flow).mean()
        for p in (found, runoff.USUAL)
    ]
    assert errors[0] < 0.1 * errors[1]


def test_the_network_learns_the_median_of_a_product():
    rows = np.random.default_rng(0).normal(size=(4000, 4))
    median = np.maximum(rows[:, 0], 0) * rows[:, 1]
    skewed = np.random.default_rng(1).exponential(0.3, 4000) - 0.3 * np.log(2)
    errors = network.predict(network.train(rows, median + skewed, np.ones(4000)), rows) - median
    assert np.abs(errors).mean() < 0.2 * np.abs(median).mean() and abs(errors.mean()) < 0.03


def arrays(pairs, tier):
    return np.column_stack([*pairs.rows[:-1], *(each.values for each in pairs.inputs(tier))])


@pytest.mark.parametrize("view", VIEWS.values())
@pytest.mark.parametrize("lead", [1, 2, 12])
def test_no_input_sees_what_its_tier_does_not_know(view, lead):
    generator, newest = np.random.default_rng(0), 440
    (values, weather), finer = gardens(500), generator.uniform(0.5, 1.5, (500, 10))
    window = Window(view.period, 0, values, weather, np.arange(3, 500, 17), weather[::-1].copy(), finer)
    frame = view.study(window.before(400, 400), 0.0)
    for tier in tiers_of(view(Timeline([window]), [frame])):
        later = np.arange(500)[:, None] > np.array([newest, newest + lead * (tier is Tier.WEATHER)])
        readings, sky = (1 + later * generator.uniform(size=(500, 1))).T[..., None]
        changed = values * readings[:, 0], weather * sky, window.holidays, window.predictors * readings
        other = Window(view.period, 0, *changed, finer * readings)
        ours, theirs = (
            Pairs(view(Timeline([w]), [frame]), np.array([newest]), np.array([newest + lead]))
            for w in (window, other)
        )
        np.testing.assert_array_equal(arrays(ours, tier), arrays(theirs, tier))


def test_the_calendar_knows_bridge_days_and_the_turn_of_the_year():
    start = DAY.index_of(date(2024, 12, 23))
    found = days_of(Timeline([Window(DAY, start, np.ones(1), holidays=start + np.array([2, 3]))], 13))
    assert [np.flatnonzero(column).tolist() for column in found.quiet.T] == [[2, 3], [4], list(range(1, 11))]
    assert np.flatnonzero(found.weekday == 0).tolist() == [0, 7]
    assert month_lengths(MONTH.index_of(date(2024, 1, 1)) + np.arange(3)) * 365.25 / 12 == pytest.approx(
        [31, 29, 31]
    )


def test_with_a_landmark_at_every_row_the_fit_is_the_exact_lssvm():
    window = days(demand(90))
    view = VIEWS["habit"].studied(window, 0.0)
    examples = Lessons.of_band(view, 0).examples(Tier.READINGS)[0]
    # Half of the rows become landmarks, so each is given eight times, at an eighth of its weight.
    rows = np.tile(np.arange(len(examples.targets)), 8)
    repeated = examples._replace(
        table=examples.table.take(rows), targets=examples.targets[rows], weights=np.full(len(rows), 1 / 8)
    )
    problem = Problem(repeated, view.learning._replace(landmarks=len(rows)))
    weights, once = 8 * problem.weights[: len(rows) // 8], problem.standard[: len(rows) // 8]
    fitted = outputs_of(
        problem.fit(0, with_network=False)[:1], 0 * examples.targets.astype(int), examples.table
    ).learners[:, 0]

    terms = np.column_stack([examples.table.linear * examples.slopes, once * SLIGHT])
    gram = terms @ terms.T + view.learning.amplitude**2 * RBF.gram(once / np.sqrt(once.shape[1]))
    exact = gram @ np.linalg.solve(gram + np.diag(problem.unexplained**2 / weights), examples.targets)
    np.testing.assert_allclose(fitted, exact, atol=2e-3)


def test_thinning_keeps_the_important_rows_and_the_total_weight():
    importance = np.random.default_rng(0).lognormal(0, 1.5, 20_000)
    rows, stands_for = thinned(importance, 3000, 28)
    assert len(rows) == pytest.approx(3000, rel=0.15) and stands_for.sum() == pytest.approx(20_000, rel=0.1)
    assert {*np.argsort(importance)[-100:], *range(19_972, 20_000)} <= set(rows)


def test_the_spread_model_finds_what_makes_errors_large():
    inputs = np.random.default_rng(0).normal(size=(20_000, 2))
    errors = noise(20_000, 1) * np.exp(0.4 * inputs[:, 0])
    slopes = fit_spread(np.ones((20_000, 1)), inputs, np.zeros(20_000), errors, np.ones(20_000))
    assert slopes[1:3] == pytest.approx([0.4, 0], abs=0.05)


@pytest.mark.parametrize("power", [0.0, 0.25, 1.0])
def test_a_scale_can_be_undone_and_knows_its_slope(power):
    scale, values = Scale(power, 40.0, 0.02), np.array([-90, 0, 1e-3, 3, 40, 5e4])
    np.testing.assert_allclose(scale.back(scale.forward(values)), values, rtol=1e-12)
    np.testing.assert_allclose(
        (scale.back(scale.forward(values) + 1e-7) - values) / 1e-7, scale.slope(values), 1e-4
    )


def test_the_network_draws_the_rows_that_numpy_would():
    shares = np.random.default_rng(0).lognormal(0, 4, 3000) * (np.arange(3000) % 7 > 0)
    shares /= shares.sum()
    drawn = network._drawn(shares, np.random.default_rng(1).random((50, 256)))
    np.testing.assert_array_equal(drawn, np.random.default_rng(1).choice(3000, (50, 256), p=shares))
