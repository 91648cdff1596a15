from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from nilometer.engine import schedule
from nilometer.engine.advance import advance_one
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState, Job, ModelChoice
from nilometer.engine.step import step
from nilometer.engine.track_record import TrackRecord
from nilometer.engine.training import train
from nilometer.models.auto.training import Lessons
from nilometer.models.baselines import Repeat
from nilometer.periods import DAY
from nilometer.predictions import Hindcast, Prediction
from nilometer.window import Window
from tests.support.systems import demand

HISTORY = Window(DAY, 0, demand(400))


class Offset(Repeat):
    """The last reading plus a setting, so that a test can make a candidate better or worse at will."""

    def __init__(self, offset, fails=()):
        super().__init__(seasonal=False)
        self.__dict__.update(offset=offset, fails=fails, tuned_before=[])

    def tune(self, window, progress):
        self.tuned_before.append(window.end)
        if "tune" in self.fails:
            raise np.linalg.LinAlgError("no factor")
        return {"offset": self.offset}

    def fit(self, window, settings):
        if "fit" in self.fails:
            raise np.linalg.LinAlgError("no factor")
        return {}

    def predict(self, window, settings, coefficients, horizon):
        plain = super().predict(window, settings, coefficients, horizon)
        return Prediction(
            plain.forecast + (np.nan if "predict" in self.fails else settings["offset"]), plain.spread
        )

    def hindcast(self, window, settings, origins, horizon):
        plain = super().hindcast(window, settings, origins, horizon)
        return Hindcast(plain.forecast + settings["offset"], plain.spread)


def spec_with(model):
    class Custom(Spec):
        def model_for(self, name):
            return model if name == "offset" else Spec.model_for(self, name)

    return Custom(DAY, 2, 1095, 30, 730, "offset")


@pytest.mark.parametrize(
    ("candidate", "force", "served", "words"),
    [
        (0, False, 0, "Took the new"),
        (90, False, 40, "Kept the serving"),
        (90, True, 90, "Forced the new"),
        (40, False, 40, "the same ones again"),
        (39.999, False, 39.999, "(less by under 0.05%)"),
    ],
)
def test_a_candidate_serves_only_if_it_wins_its_trial(candidate, force, served, words):
    model = Offset(candidate)
    job = Job("operator", 400, ModelChoice("offset", {"offset": 40}), force=force)
    training = train(spec_with(model), HISTORY, job)
    assert training.choice.settings == {"offset": served}
    assert words in training.trial.verdict
    assert model.tuned_before == [400 - 56]


def test_failed_tuning_leaves_the_champion():
    champion = ModelChoice("offset", {"offset": 40})
    training = train(spec_with(Offset(0, ["tune"])), HISTORY, Job("schedule", 400, champion))
    assert training.choice == champion
    assert "tuning failed: no factor" in training.trial.verdict


@pytest.mark.parametrize("stage", ["tune", "fit", "predict"])
def test_a_model_that_fails_gives_way_to_a_labelled_baseline(stage):
    _, outlook = advance_one(spec_with(Offset(0, [stage])), EngineState(), HISTORY, 400)
    assert outlook.choice.label == "seasonal-naive (fallback)"
    assert outlook.numbers[0, 0] == round(HISTORY.values[-7], 5)


def jobs_of(spec, history, origins, state=None):
    state, jobs = state or EngineState(), []
    for origin in origins:
        state, _ = advance_one(spec, state, history, origin)
        if state.job:
            jobs.append((state.job.trigger, state.job.cutoff))
    return jobs


def test_refits_are_weekly_and_retunes_monthly():
    jobs = jobs_of(Spec.of(DAY, model="naive"), HISTORY, range(300, 340))
    assert jobs == [*(("refit", day) for day in (307, 314, 321, 328)), ("schedule", 330), ("refit", 337)]


def test_a_held_model_is_only_refitted():
    spec = Spec.of(DAY, model="naive")
    state, _ = advance_one(spec, EngineState(), HISTORY, 300)
    assert {trigger for trigger, _ in jobs_of(spec, HISTORY, range(301, 380), replace(state, held=True))} == {
        "refit"
    }


def test_it_does_not_matter_when_in_its_period_a_job_is_done():
    spec, early, late = Spec.of(DAY, retune_every=5), EngineState(), EngineState()
    for origin in range(380, 400):
        early, first = advance_one(spec, early, HISTORY, origin)
        late, second = advance_one(spec, late, HISTORY, origin)
        if early.job:
            early = schedule.finish(early, train(spec, spec.screened(HISTORY, origin).sound, early.job))
            np.testing.assert_array_equal(step(spec, early, HISTORY, origin)[1].numbers, first.numbers)
        np.testing.assert_array_equal(first.numbers, second.numbers)


def test_lost_skill_triggers_a_retune_but_does_not_flap():
    spec = replace(spec_with(Offset(200)), retune_every=1000, window=200)
    drifts = [day for trigger, day in jobs_of(spec, HISTORY, range(250, 400)) if trigger == "drift"]
    assert 250 + 21 <= drifts[0] <= 250 + 28
    assert np.diff(drifts).tolist() == [56, 56]


def test_the_forecast_of_record_is_the_first_informed_one_or_else_the_first():
    blind = TrackRecord().including(5, np.ones(6), False, DAY)
    informed = blind.including(5, np.ones(6), True, DAY)
    assert [blind.accepts(5, False), blind.accepts(5, True)] == [False, True]
    assert [informed.accepts(5, True), informed.accepts(6, False), informed.accepts(4, True)] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("held", [False, True])
def test_after_a_change_of_history_the_forecast_is_that_of_a_fresh_start(held):
    spec = Spec.of(DAY, model="seasonal-naive")
    wrong = replace(HISTORY, values=HISTORY.values * 1000)
    origin = HISTORY.start + 300
    state, _ = advance_one(spec, EngineState(), wrong, origin - 1)
    state = schedule.history_changed(replace(state, held=held))
    assert schedule.needed(state, origin).retune is not held
    state, outlook = advance_one(spec, state, HISTORY, origin)
    np.testing.assert_array_equal(
        outlook.numbers, advance_one(spec, EngineState(), HISTORY, origin)[1].numbers
    )
    assert (state.held, schedule.needed(state, origin)) == (held, None)


def test_a_replayed_job_fits_later_leads_only_when_asked_and_gives_the_same(monkeypatch):
    spec = Spec.of(DAY)
    job = Job("schedule", HISTORY.end, train(spec, HISTORY, Job("first", HISTORY.end)).choice)
    whole = train(spec, HISTORY, job)
    monkeypatch.setattr(Lessons, "of_band", bands := Mock(wraps=Lessons.of_band))
    replayed = train(spec, HISTORY, job, replayed=True)
    assert "0 0 bounds" in replayed.coefficients
    assert {call.args[1] for call in bands.call_args_list} == {0}
    assert (replayed.choice, replayed.trial.promoted) == (whole.choice, whole.trial.promoted)
    np.testing.assert_equal(dict(replayed.coefficients), whole.coefficients)
