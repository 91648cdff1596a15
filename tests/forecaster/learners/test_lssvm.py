import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer

from nilometer.learners import lssvm
from nilometer.learners.cross_validation import Folds, held_out_mse
from nilometer.learners.kernels import Kernel
from tests.support.systems import FLOWS


def problem(n=60, name="rbf", sigma2=0.2):
    generator = np.random.default_rng(3)
    rows = generator.uniform(size=(n, 3))
    targets = np.sin(4 * rows[:, 0]) + rows[:, 1] + 0.1 * generator.normal(size=n)
    return Kernel(name, sigma2).gram(rows), targets


def refit_errors(gram, targets, gamma, train, test, weights=None):
    """The bordered system, solved plainly."""
    weights = np.ones(len(targets)) if weights is None else weights
    system = np.ones((len(train) + 1, len(train) + 1))
    system[0, 0] = 0
    system[1:, 1:] = gram[np.ix_(train, train)] + np.diag(1 / (gamma * weights[train]))
    bias, *alpha = np.linalg.solve(system, [0, *targets[train]])
    return targets[test] - gram[np.ix_(test, train)] @ alpha - bias


def test_known_answers_on_the_papers_flows():
    scaled = (FLOWS - 134) / 730
    rows, targets = np.lib.stride_tricks.sliding_window_view(scaled, 3), scaled[3:]
    kernel = Kernel("rbf", 0.25)
    gram, gammas = kernel.gram(rows[:-1]), np.array([10.0])
    machine = lssvm.fit(gram, targets, 10)
    assert machine.bias == pytest.approx(0.49477800, abs=1e-8)
    assert machine.alpha[0] == pytest.approx(-0.37152846, abs=1e-8)
    assert machine.predict(kernel.cross(rows[-1:], rows[:-1])) == pytest.approx([0.44226957], abs=1e-8)
    left_out = [refit_errors(gram, targets, 10, np.delete(np.arange(17), t), [t]) for t in range(17)]
    assert np.mean(np.square(left_out)) == pytest.approx(0.04471672, abs=1e-8)
    assert held_out_mse(gram, targets, gammas, None) == pytest.approx([0.04471672], abs=1e-8)
    folds = Folds.of(np.array_split(np.arange(17), 4))
    assert held_out_mse(gram, targets, gammas, folds) == pytest.approx([0.09541489], abs=1e-8)


def test_agrees_with_centred_kernel_ridge():
    gram, targets = problem()
    centred = KernelCenterer().fit_transform(gram)
    oracle = KernelRidge(alpha=1 / 952, kernel="precomputed").fit(centred, targets - targets.mean())
    expected = oracle.predict(centred) + targets.mean()
    np.testing.assert_allclose(lssvm.fit(gram, targets, 952).predict(gram), expected, atol=1e-10)


@pytest.mark.parametrize("name", ["rbf", "sigmoid"])
def test_weighted_fit_solves_the_bordered_system(name):
    (gram, targets), weights, rows = problem(name=name, sigma2=1), np.linspace(0.1, 2, 60), np.arange(60)
    expected = refit_errors(gram, targets, 50, rows, rows, weights)
    both = np.column_stack([targets, -targets])
    errors = both - lssvm.fit(gram, both, 50, weights).predict(gram)
    np.testing.assert_allclose(errors, np.column_stack([expected, -expected]), atol=1e-8)


def test_one_factor_holds_every_expanding_window():
    (gram, targets), weights = problem(), np.linspace(0.1, 2, 60)
    factor = lssvm.Factor(gram, 30, weights)
    expected = [refit_errors(gram, targets, 30, np.arange(t), [t], weights)[0] for t in range(1, 60)]
    np.testing.assert_allclose(factor.one_step_errors(targets), [np.nan, *expected], atol=1e-10)


@pytest.mark.parametrize(
    ("name", "sigma2"), [("rbf", 0.01), ("rbf", 5), ("linear", 1), ("polynomial", 1), ("sigmoid", 2)]
)
@pytest.mark.parametrize("count", [10, 123], ids=["ten_fold", "leave_one_out"])
def test_closed_form_folds_equal_refitting(name, sigma2, count):
    gram, targets = problem(123, name, sigma2)
    folds, gammas = Folds.shuffled(123, count, 2), np.array([0.1, 952, 1e5])
    parts = np.split(folds.rows, folds.edges[1:-1])
    splits = [(np.setdiff1d(np.arange(123), part), part) for part in parts]
    expected = [np.mean([np.mean(refit_errors(gram, targets, g, *s) ** 2) for s in splits]) for g in gammas]
    actual = held_out_mse(gram, targets, gammas, folds if count == 10 else None, definite=name != "sigmoid")
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
