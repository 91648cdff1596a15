import numpy as np
import pytest

from nilometer.learners import committee, fixed_size
from nilometer.learners.committee import Equations, Member, forward_forecasts, median_weights
from nilometer.learners.kernels import Kernel

GENERATOR = np.random.default_rng(3)
BASIS, TARGETS, WEIGHTS = GENERATOR.normal(size=(600, 5)), GENERATOR.normal(size=600), GENERATOR.random(600)
MEMBERS = [Member(0, np.full(3, 2.0), np.ones((2, 2))), Member(2, np.full(3, 9.0))]


def naive_fit(member, stop=None):
    chosen, coefficients, penalty = BASIS[:stop, member.run], np.zeros(5), np.diag(member.ridge)
    weighted = chosen.T * WEIGHTS[:stop]
    penalty += np.pad(member.kernel, (0, len(penalty) - len(member.kernel)))
    coefficients[member.run] = np.linalg.solve(weighted @ chosen + penalty, weighted @ TARGETS[:stop])
    return coefficients


@pytest.mark.parametrize(
    "members",
    [MEMBERS, MEMBERS[1:], [Member(0, np.ones(4)), Member(1, np.ones(4))]],
    ids=["apart", "one", "close"],
)
@pytest.mark.parametrize("order", "CF")
def test_each_member_is_its_own_weighted_ridge_regression(members, order, monkeypatch):
    monkeypatch.setattr(committee, "_BLOCK", 999)
    found = Equations(BASIS.copy(order), TARGETS, WEIGHTS, members).solve()
    np.testing.assert_allclose(found.T, [naive_fit(member) for member in members])


def test_forward_forecasts_equal_refitting_on_the_earlier_rows():
    expected = [np.append(BASIS[50:400] @ naive_fit(m, 50), BASIS[400:] @ naive_fit(m, 400)) for m in MEMBERS]
    np.testing.assert_allclose(forward_forecasts(BASIS, TARGETS, WEIGHTS, MEMBERS, [50, 400, 600]), expected)


def test_reweighting_leads_to_the_median():
    values, centre = np.exp(TARGETS), 0.0
    for _ in range(40):
        centre = np.average(values, weights=median_weights(values - centre, np.ones(600), 0.01))
    assert centre == pytest.approx(np.median(values), rel=0.02)


def test_a_singular_system_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        Equations(0 * BASIS, TARGETS, WEIGHTS, [Member(0, np.zeros(5))]).solve()


def test_with_every_row_a_landmark_the_fixed_size_machine_is_the_exact_one():
    rows, targets, kernel = BASIS[:80], TARGETS[:80], Kernel("rbf", 1.0)
    gram = kernel.gram(rows)
    member = Member(0, np.zeros(80), fixed_size.penalty_of(kernel, rows) / 10)
    fitted = gram @ Equations(gram, targets, np.ones(80), [member]).solve()[:, 0]
    np.testing.assert_allclose(fitted, gram @ np.linalg.solve(gram + np.eye(80) / 10, targets), atol=2e-3)
