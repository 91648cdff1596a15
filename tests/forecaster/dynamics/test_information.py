import ennemi
import numpy as np
import pytest
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_regression

from nilometer.dynamics.information import input_information, local_information
from nilometer.dynamics.series import embed, standardise, unround
from tests.support.systems import autoregression


def conditional_information(x, y, given):
    return local_information(x, y, given).mean()


def lagged(values, lags):
    """The target, then the newest lag and older ones."""
    return embed(standardise(values), range(lags + 1))[lags:]


@pytest.mark.parametrize("conditions", [0, 1, 5])
def test_terms_match_the_definition_and_ennemi(conditions):
    table = lagged(autoregression(400), conditions + 1)
    y, x, given = table[:, 0], table[:, 1], table[:, 2:]
    apart = np.abs(table[:, None] - table)
    radii, in_z = np.sort(apart.max(axis=2))[:, [4]], apart[..., 2:].max(axis=2, initial=0)
    z, yz, xz = (
        digamma((d < radii).sum(axis=1)) for d in (in_z, *(np.maximum(in_z, apart[..., i]) for i in (0, 1)))
    )
    np.testing.assert_allclose(local_information(x, y, given), digamma(4) + z - xz - yz, atol=1e-12)
    theirs = ennemi.estimate_mi(y, x, cond=given if conditions else None, k=4, preprocess=False).item()
    assert conditional_information(x, y, given) == pytest.approx(theirs, abs=1e-4)


def test_without_conditions_it_agrees_with_scikit_learn():
    table = lagged(autoregression(1000), 1)
    theirs = mutual_info_regression(table[:, 1:], table[:, 0], n_neighbors=4, random_state=0)[0]
    assert conditional_information(table[:, 1], table[:, 0], table[:, 2:]) == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(
    ("column", "given", "exact"), [(1, [], 0.5108), (2, [], 0.2635), (1, [2], 0.2473), (2, [1], 0)]
)
def test_gaussian_answers(column, given, exact):
    tables = [lagged(autoregression(2000, seed), 2) for seed in range(10)]
    estimates = [conditional_information(table[:, column], table[:, 0], table[:, given]) for table in tables]
    assert np.mean(estimates) == pytest.approx(exact, abs=0.025)


def test_rounded_readings_lose_little():
    table = lagged(unround(np.round(standardise(autoregression(2000)) * 4)), 1)
    assert conditional_information(table[:, 1], table[:, 0], table[:, 2:]) == pytest.approx(0.49, abs=0.06)


def test_a_long_window_does_not_shrink_the_estimate():
    table = lagged(autoregression(1500), 45)
    first, *others = input_information(table[:, 1:], table[:, 0]).mean(axis=0)
    assert first > 0.2
    assert np.abs(others).max() < 0.05
