import math

import numpy as np
import pytest

from nilometer import scores
from tests.support.systems import FLOWS, FORECAST_FLOWS

POINT_SCORES = [
    scores.mae,
    scores.rmse,
    scores.bias,
    scores.mape,
    scores.correlation,
    scores.efficiency,
    scores.peak_mae,
]


def test_the_runoff_papers_table():
    pair = FLOWS, FORECAST_FLOWS
    assert scores.correlation(*pair) == pytest.approx(0.97540, abs=1e-5)
    assert scores.relative_errors(*pair) == pytest.approx((0.00503, 0.08964, 0.19041), abs=1e-5)
    assert scores.mse(*pair) == pytest.approx(2506.65)
    assert scores.mae(*pair) == pytest.approx(32.65)
    assert scores.bias(*pair) == pytest.approx(-1.75)
    assert scores.efficiency(*pair) == pytest.approx(0.95105, abs=1e-5)
    assert scores.peak_mae(*pair) == (120 + 147) / 2


@pytest.mark.parametrize("score", POINT_SCORES)
def test_gaps_are_left_out_and_nothing_scores_nan(score):
    gappy = np.append(FLOWS, [np.nan, 5]), np.append(FORECAST_FLOWS, [5, np.nan])
    assert score(*gappy) == score(FLOWS, FORECAST_FLOWS)
    assert math.isnan(score(np.array([np.nan]), np.array([1.0])))


def test_a_constant_has_no_efficiency():
    assert math.isnan(scores.efficiency(np.full(7, 0.1), np.arange(7.0)))


def test_skill_compares_the_same_periods():
    assert scores.skill(np.zeros(2), np.array([1.0, 99]), np.array([4, np.nan])) == 0.75


def test_interval_scores():
    actual, lower, upper = np.array([0.0, 3, np.nan]), np.full(3, -1.0), np.full(3, 1.0)
    assert scores.coverage(actual, lower, upper) == 0.5
    assert scores.interval_score(actual, lower, upper, 0.8) == pytest.approx(12)
    combined = scores.weighted_interval_score(actual, np.zeros(3), {0.8: (lower, upper)})
    assert combined == pytest.approx((0.75 + 1.2) / 1.5)
