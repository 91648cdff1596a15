"""Many series at once, and checkpoints, change no digit of a forecast."""

from dataclasses import replace

import numpy as np
import pytest

from nilometer.engine.advance import advance, advance_one, replay
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.models.auto import auto, model
from nilometer.models.auto.memory import walk
from nilometer.models.auto.model import VIEWS
from nilometer.models.auto.training import frame_of
from nilometer.models.contract import Case
from nilometer.periods import DAY, HOUR, MONTH
from nilometer.window import Window
from tests.support.systems import demand, noise
from tests.support.waters import days, gardens, river

LENGTHS = {DAY: (45, 150, 420, 500, 1150), MONTH: (30, 60, 200, 90), HOUR: (200, 1000, 1300)}


def case(view, length, seed, inputs):
    """A series with gaps, perhaps at its end, that has rolled on since its fit."""
    random, period = np.random.default_rng(seed), VIEWS[view].period
    values, weather = gardens(length + 20, seed)
    if view in ("flow", "hydrograph"):
        values = river(length + 20, seed)[0]
    values = np.where(random.random(length) < 0.03, np.nan, values[:length]) * 10.0 ** random.integers(-2, 3)
    values[0], values[length - seed % 3 :] = np.nanmean(values), np.nan
    holidays = np.arange(3, 3000, 19)
    window = Window(period, 2000 - length, values, holidays=holidays)
    if inputs:
        window = replace(window, covariates=weather, predictors=noise(length, seed)[:, None])
    settings = {"view": view, "power": VIEWS[view].powers[0]}
    fitted = dict(auto().fit(window.before(window.end - 2 - seed % 4, length), settings))
    return window, settings, fitted


def numbers(cases, horizon):
    cases = [Case(window.before(window.end, 9999, horizon), *rest) for window, *rest in cases]
    found = auto().predict_all(cases, horizon)
    return [np.array([one.forecast, one.spread, *one.parts.values()]).tolist() for one in found]


@pytest.mark.parametrize("inputs", [False, True], ids=["readings", "weather"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_series_gets_the_same_forecast_in_any_company(view, inputs, monkeypatch):
    cases = [case(view, length, seed, inputs) for seed, length in enumerate(LENGTHS[VIEWS[view].period])]
    for horizon in (1, 3, 12):
        alone = [numbers([one], horizon)[0] for one in cases]
        assert np.isfinite(np.concatenate(alone)).all()
        assert numbers(cases, horizon) == alone
        assert numbers(2 * cases[::-1], horizon) == 2 * alone[::-1]
    monkeypatch.setattr(model, "MOST_POSITIONS", 200)
    assert numbers(cases, horizon) == alone


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("view", VIEWS)
def test_the_first_readings_after_a_long_silence_owe_nothing_to_the_series_before(view, count):
    length = LENGTHS[VIEWS[view].period][2]
    neighbour, (window, *fitted) = (case(view, length, seed, True) for seed in (0, 3))
    values, weather = window.values[~np.isnan(window.values)][-count:], window.covariates[-40:]
    back = replace(window, start=window.end + 50, values=values, covariates=weather)
    # Both are walked from their start, and so share a timeline.
    cases = [(one, settings, without_checkpoint(own)) for one, settings, own in (neighbour, (back, *fitted))]
    assert numbers(cases, 3)[1:] == numbers(cases[1:], 3)


def without_checkpoint(fitted):
    return {name: values for name, values in fitted.items() if name != "frame checkpoint"}


def resumes(window, fitted):
    return walk(VIEWS["habit"], window, frame_of(fitted), window.end).resumed


@pytest.mark.parametrize("inputs", [False, True], ids=["readings", "weather"])
@pytest.mark.parametrize("length", [150, 420, 1150])
def test_a_checkpoint_only_saves_time(length, inputs):
    window, settings, fitted = case("habit", length, 3, inputs)
    window = replace(window, holidays=np.array([1636, 1638, 1700, 1990, 2000, 2003]))
    fitted = dict(auto().fit(window.before(window.end - 5, length), settings))
    assert resumes(window, fitted) and not resumes(window, without_checkpoint(fitted))
    assert numbers([(window, settings, fitted)], 7) == numbers(
        [(window, settings, without_checkpoint(fitted))], 7
    )


@pytest.mark.parametrize("changed", ["values", "covariates", "predictors", "holidays", "start"])
def test_a_change_before_the_checkpoint_counts_at_once(changed):
    window, settings, fitted = case("habit", 420, 3, True)
    if changed == "start":
        window = window.before(window.end, 400, 20)
    elif changed == "holidays":
        window = replace(window, holidays=window.holidays[::2])
    else:
        getattr(window, changed)[360] *= 1.2
    assert not resumes(window, fitted)
    assert numbers([(window, settings, fitted)], 7) == numbers(
        [(window, settings, without_checkpoint(fitted))], 7
    )


def test_a_model_that_fails_for_one_series_still_serves_the_rest():
    spec, panel = Spec.of(DAY), [days(demand(90, seed)) for seed in range(5)]
    origin = panel[0].end
    states = [one.state for one in advance(spec, [EngineState()] * 5, panel, origin - 1)]
    before = advance(spec, states, panel, origin)
    states[1] = replace(states[1], coefficients={})
    states[3] = replace(states[3], coefficients={**states[3].coefficients, "record": np.zeros(3)})
    after = advance(spec, states, panel, origin)
    assert after[1].outlook.choice.fallback and isinstance(after[3].outlook, ValueError)
    for sound in (0, 2, 4):
        np.testing.assert_array_equal(after[sound].outlook.paths, before[sound].outlook.paths)


@pytest.mark.parametrize("horizon", [1, 4])
def test_a_replay_that_looks_ahead_issues_what_single_steps_do(horizon):
    values, weather = gardens(260)
    values[[215, 216, 230]], values[240:] = np.nan, values[240:] * 1000
    spec, window, state = Spec.of(DAY, horizon=horizon), days(values, weather), EngineState()
    outlooks = list(replay(spec, window, 60))
    assert len(outlooks) == 60
    for outlook in outlooks:
        state, single = advance_one(spec, state, window, outlook.origin)
        np.testing.assert_array_equal(outlook.numbers, single.numbers)
