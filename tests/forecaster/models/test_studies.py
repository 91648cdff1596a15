import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilometer import scores
from nilometer.analysis.trial import Split
from nilometer.dynamics import wavelets
from nilometer.dynamics.series import embed
from nilometer.engine.advance import replay
from nilometer.engine.spec import Spec
from nilometer.errors import ConfigError, TooFewReadingsError
from nilometer.learners import lssvm
from nilometer.learners.kernels import Kernel
from nilometer.models import FACTORIES, model_named
from nilometer.models.studies import RECIPES, er_elm, lcm_elm, paper_lssvm
from nilometer.models.studies.grid import grid_search
from nilometer.models.studies.inputs import Inputs
from nilometer.periods import DAY, MONTH
from nilometer.progress import silent
from nilometer.window import Window
from tests.support.systems import FLOWS, autoregression, demand, henon, noise

INPUTS = ["lags", "modwt", "a-trous", "emd"]


def days(values):
    return Window(DAY, 19_000, values)


def forecast(recipe, window, horizon=1):
    settings = json.loads(json.dumps(recipe.tune(window, silent)))
    return recipe.predict(window, settings, recipe.fit(window, settings), horizon)


def test_the_papers_recipe_gives_the_known_forecast():
    recipe = paper_lssvm(dimension=3, gamma=10, sigma2=0.25)
    assert forecast(recipe, Window(MONTH, 0, FLOWS)).forecast == pytest.approx([134 + 730 * 0.44226957])


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_learns_the_henon_map(name):
    assert Split(days(henon(400)), 100, 300).trial(RECIPES[name]()).scores["efficiency"] > 0.999


@pytest.mark.parametrize("members", [0, 8])
@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("name", RECIPES)
def test_nothing_forecasts_white_noise(name, inputs, members):
    options = {"inputs": inputs, "members": members} | ({"wavelet": "db2"} if inputs == "modwt" else {})
    recipe = RECIPES[name](**options | ({"repeats": 1} if name == "paper-lssvm" else {}))
    assert -0.3 < Split(days(noise(665, 4)), 365, 300).trial(recipe).scores["efficiency"] < 0.05


@pytest.mark.parametrize("name", FACTORIES)
def test_no_model_forecasts_white_noise_through_the_engine(name):
    values = 100 + noise(450, 5)
    outlooks = replay(Spec.of(DAY, model=name, horizon=1, retune_every=100), days(values), 200)
    assert scores.efficiency(values[-200:], np.array([outlook.numbers[0, 0] for outlook in outlooks])) < 0.05


@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("learner", ["elm", "lssvm"])
def test_later_readings_change_no_earlier_forecast(inputs, learner):
    recipe, values = lcm_elm(inputs=inputs, learner=learner, members=3), demand(200)
    values[[100, 168, 169]] = np.nan
    settings, altered = recipe.tune(days(values[:120]), silent), np.append(values[:180], noise(20))
    honest, changed = (recipe.hindcast(days(each), settings, 60, 3).forecast for each in (values, altered))
    np.testing.assert_allclose(honest[:41], changed[:41], rtol=1e-12, equal_nan=False)
    assert not np.allclose(honest[41], changed[41])
    past = days(values[:140])
    np.testing.assert_allclose(
        honest[0], recipe.predict(past, settings, recipe.fit(past, settings), 3).forecast
    )


@pytest.mark.parametrize(("kind", "transform"), [("modwt", wavelets.modwt), ("a-trous", wavelets.a_trous)])
def test_wavelet_inputs_are_the_lagged_transform(kind, transform):
    values = noise(80)
    periods, rows = Inputs((0, 3), kind, "db2", 2).examples(values)
    expected = np.hstack([embed(part, [1, 4]) for part in transform(values, "db2", 2)])
    assert periods[0] == 13
    np.testing.assert_allclose(rows, expected[periods], atol=1e-12)


def test_missing_newest_readings_are_forecast_across():
    recipe, values = lcm_elm(dimension=7), demand(300)
    settings = recipe.tune(days(values), silent)
    fitted = recipe.fit(days(values), settings)
    fresh = recipe.predict(days(values), settings, fitted, 5)
    stale = recipe.predict(days(np.append(values, [np.nan] * 3)), settings, fitted, 2)
    np.testing.assert_allclose(stale.forecast, fresh.forecast[3:])
    assert stale.spread[0] > fresh.spread[0]


def test_members_differ_and_narrow_with_more_readings():
    recipe = er_elm(dimension=2, delay=1, members=40, neurons=10)
    short, long = (forecast(recipe, days(autoregression(3000)[-n:])) for n in (100, 3000))
    assert long.members.shape == (40, 1)
    assert long.forecast == pytest.approx(long.members.mean(axis=0))
    assert 0 < long.members.std() < short.members.std() / 2


def test_the_grid_is_scored_as_refitting_would_score_it_and_zooms_in():
    table = embed((henon(63) + 1.3) / 2.6 + 0.03 * noise(63), range(4))[3:]
    rows, targets = table[:, 1:], table[:, 0]
    search = grid_search(rows, targets, "rbf", paper_lssvm(folds="leave-one-out").options)
    first, second = search.grids
    assert first.errors.shape == second.errors.shape == (10, 10)
    assert search.error == second.errors.min() < first.errors.min()
    gram, errors = Kernel("rbf", search.sigma2).gram(rows), []
    for row, others in enumerate(~np.eye(60, dtype=bool)):
        machine = lssvm.fit(gram[others][:, others], targets[others], search.gamma)
        errors.append(targets[row] - machine.predict(gram[row, others]))
    assert search.error == pytest.approx(np.mean(np.square(errors)), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("paper-lssvm", {"kernel": "best", "folds": 5, "repeats": 2}, "kernel"),
        ("paper-lssvm", {"kernel": "sigmoid", "embedding": "cao", "folds": "leave-one-out"}, "sigmoid"),
        ("paper-lssvm", {"delay": "mutual-information", "folds": "time-ordered", "dimension": 3}, "apart"),
        ("lcm-elm", {"lcm_mode": "greedy", "members": 5, "resampling": "pairs"}, "5 bootstrap"),
        ("er-elm", {"dimension": 4, "delay": 7, "neurons": 6}, "6 neurons"),
        ("er-elm", {"learner": "lssvm", "inputs": "a-trous", "wavelet": "sym4", "levels": 2}, "sym4"),
    ],
)
def test_options_reach_the_engine(name, options, words):
    values, spec = demand(220), Spec.of(DAY, model=name, options=options)
    outlooks = list(replay(spec, days(values), 21))
    assert outlooks[-1].choice.fallback is None
    assert words in model_named(name, options).describe(outlooks[-1].choice.settings)
    assert scores.mape(values[-21:], np.array([outlook.numbers[0, 0] for outlook in outlooks])) < 0.06


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dimention": 3}, "no option dimention.*dimension"),
        ({"delay": "weekly"}, "delay is 'weekly'.*mutual-information"),
        ({"members": 10**6}, "members.*500"),
        ({"kernel": "linear"}, "no effect with learner elm"),
        ({"wavelet": "db2"}, "set inputs to modwt or a-trous"),
        ({"inputs": "modwt", "wavelet": "morlet"}, "no wavelet"),
        ({"delay": 7}, "fixes the delay"),
    ],
)
def test_a_wrong_option_is_explained(options, words):
    with pytest.raises(ConfigError, match=words):
        model_named("lcm-elm", options)


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(list(RECIPES)),
    st.sampled_from(INPUTS),
    st.integers(1, 150),
    st.sampled_from([1e-3, 10, 60, 1e4]),
    st.sampled_from([0, 0.1, 0.6]),
)
def test_awkward_series_give_a_forecast_or_a_reason(name, inputs, length, step, gaps):
    values = np.round(demand(length) / step) * step
    values[np.random.default_rng(length).random(length) < gaps] = np.nan
    try:
        prediction = forecast(RECIPES[name](inputs=inputs), days(values), 7)
    except TooFewReadingsError as reason:
        assert length < 120 or gaps > 0.5 or step > 50, reason
    else:
        assert np.isfinite(prediction.forecast).all()
        assert (prediction.spread > 0).all()
