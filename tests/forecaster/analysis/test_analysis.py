import json

import numpy as np
import pytest

from nilometer.analysis import analyze
from nilometer.analysis.importance import importance, lag_sensitivity
from nilometer.errors import ConfigError, TooFewReadingsError
from nilometer.periods import DAY
from nilometer.window import Window
from tests.support.systems import autoregression, demand, henon, noise

QUICK = {
    "paper-lssvm": {"folds": "leave-one-out", "zooms": 0},
    "lcm-elm": {"members": 20},
    "er-elm": {"members": 20},
}


def days(values):
    return Window(DAY, 19_000, values)


def test_the_henon_map():
    shares = []
    found = analyze(days(henon(500)), options=QUICK, progress=shares.append)
    assert (found.entropy_ratio.dimension, found.entropy_ratio.delay) == (3, 1)
    assert (found.local_constant.window, found.false_neighbours.dimension) == (2, 2)
    assert [found.lyapunov.wolf, found.lyapunov.rosenstein] == pytest.approx([0.419, 0.419], abs=0.06)
    assert found.importance.sensitivity == pytest.approx([1.9, 0.3], abs=0.1)
    assert found.verdict == "deterministic"
    assert (
        found.kernels["linear"].scores["efficiency"] < 0.3 < 0.99 < found.kernels["rbf"].scores["efficiency"]
    )
    assert np.diff(shares).min() > -1e-9
    assert shares[-1] == 1


@pytest.mark.parametrize("values", [noise(500), demand(500)], ids=["noise", "demand"])
def test_a_positive_exponent_is_not_called_chaos(values):
    found = analyze(days(values), options=QUICK)
    assert found.lyapunov.wolf > 0
    assert found.lyapunov.rosenstein > 0
    assert found.verdict == "linear"


def test_both_elms_have_confidence_intervals_for_forecasts_and_sensitivities():
    found = analyze(days(demand(300)), options=QUICK, horizon=3)
    for trial in (found.models["lcm-elm"], found.models["er-elm"]):
        lengths = 75, 3, len(trial.settings["lags"])
        for band, length in zip((trial.forecast, trial.outlook, trial.sensitivity), lengths, strict=True):
            assert len(band.mean) == length
            assert ((band.lower < band.mean) & (band.mean < band.upper)).all()


def test_both_measures_find_the_one_lag_that_matters_in_any_unit():
    found = importance(days(1e6 + 1e4 * autoregression(1500)), 4, 40)
    assert found.sensitivity == pytest.approx([0.8, 0, 0, 0], abs=0.08)
    assert found.cmi == pytest.approx([0.24, 0, 0, 0], abs=0.05)
    assert found.cmi_lower[0] > found.cmi_upper[1:].max()
    assert found.agreement > 0.95


def test_the_quick_measure_finds_yesterday_and_last_week():
    assert lag_sensitivity(days(demand(1095))).argsort()[::-1][:2].tolist() == [0, 6]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.full(400, 7.0), "all are 7"),
        (demand(10), "needs 20 readings and there are 10"),
        (np.full(9, np.nan), "are 0"),
    ],
)
def test_a_hopeless_series_is_explained(values, words):
    with pytest.raises(TooFewReadingsError, match=words):
        analyze(days(values))


def test_a_skipped_part_keeps_its_keys_and_gives_its_reason():
    plain = json.loads(json.dumps(analyze(days(demand(25))).to_dict(), allow_nan=False))
    assert plain["lyapunov"]["wolf"] is None
    assert "needs 50 readings" in plain["skipped"]["lyapunov"]


def test_options_for_an_unknown_model_are_refused():
    with pytest.raises(ConfigError, match="lcm-elm"):
        analyze(days(demand(100)), options={"auto": {}})
