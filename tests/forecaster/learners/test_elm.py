import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge

from nilometer.learners import ridge
from nilometer.learners.elm import HiddenLayer
from tests.support.systems import henon

ROWS = np.random.default_rng(1).normal(size=(50, 4))
TARGETS = 3 + np.sin(ROWS[:, 0]) + ROWS[:, 1]


def predict(line, rows):
    return rows @ line.slopes + line.intercept


def test_weighted_ridge_agrees_with_scikit_learn():
    weights, both = np.linspace(0, 2, 50), np.column_stack([TARGETS, TARGETS**2])
    for targets in (TARGETS, both):
        expected = Ridge(alpha=0.7).fit(ROWS, targets, sample_weight=weights).predict(ROWS)
        np.testing.assert_allclose(predict(ridge.fit(ROWS, targets, 0.7, weights), ROWS), expected)


def test_nested_errors_equal_refitting_at_every_size():
    def error(row, size):
        line = ridge.fit(np.delete(ROWS[:, :size], row, 0), np.delete(TARGETS, row), 0.3)
        return TARGETS[row] - predict(line, ROWS[row, :size])

    expected = [[error(row, size) for size in range(1, 5)] for row in range(50)]
    np.testing.assert_allclose(ridge.nested_leave_one_out_errors(ROWS, TARGETS, 0.3), expected)


def test_a_larger_layer_begins_with_the_smaller():
    small, large = HiddenLayer.draw(4, 5, seed=2), HiddenLayer.draw(4, 30, seed=2)
    np.testing.assert_allclose(large.activate(ROWS)[:, :5], expit(ROWS @ small.weights + small.biases))


def test_gradients_equal_finite_differences():
    layer, slopes = HiddenLayer.draw(4, 9, seed=2), np.arange(9.0)
    steps = [(layer.activate(ROWS + h) - layer.activate(ROWS - h)) @ slopes / 2e-5 for h in 1e-5 * np.eye(4)]
    np.testing.assert_allclose(layer.gradients(ROWS, slopes), np.transpose(steps), atol=1e-7)


def test_sensitivity_finds_the_henon_maps_slopes():
    x = henon(2000)
    z = (x - x.mean()) / x.std()
    rows, layer = np.column_stack([z[1:-1], z[:-2]]), HiddenLayer.draw(2, 30, seed=0)
    line = ridge.fit(layer.activate(rows), z[2:], 1e-8)
    assert layer.sensitivity(rows, line.slopes) == pytest.approx([2.8 * np.abs(x).mean(), 0.3], abs=0.01)
