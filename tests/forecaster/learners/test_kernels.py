import math

import numpy as np
import pytest

from nilometer.learners.kernels import Kernel, exponentiate

TWINS = {
    "linear": lambda u, v: u @ v,
    "polynomial": lambda u, v: (u @ v / 2.5 + 1) ** 3,
    "rbf": lambda u, v: math.exp(-(math.dist(u, v) ** 2) / 5),
    "sigmoid": lambda u, v: math.tanh(u @ v / 2.5 + 1),
}


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 4), (40, 7)])
def test_kernels_match_their_definitions(name, shape):
    generator = np.random.default_rng(7)
    rows, others = generator.normal(size=shape), generator.normal(size=(9, shape[1]))
    kernel = Kernel(name, 2.5)
    for actual, columns in [(kernel.gram(rows), rows), (kernel.cross(rows, others), others)]:
        expected = [[TWINS[name](u, v) for v in columns] for u in rows]
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-14)


def test_large_similar_volumes_keep_their_digits():
    rows = 1e8 + np.random.default_rng(7).normal(size=(20, 7))
    expected = [[TWINS["rbf"](u, v) for v in rows] for u in rows]
    np.testing.assert_allclose(Kernel("rbf", 2.5).gram(rows), expected, rtol=1e-12)


def test_exponentials_are_accurate_and_safe_at_the_extremes():
    exponents = np.linspace(-79, 80, 10_001)
    np.testing.assert_allclose(exponentiate(exponents.copy(), 1), np.exp(exponents), rtol=3e-14)
    low, zero, high, gap = exponentiate(np.array([-1e9, 0, 1e9, np.nan]), 1)
    assert (low, zero) == (0, 1)
    assert 1e300 < high < np.inf
    assert np.isnan(gap)
