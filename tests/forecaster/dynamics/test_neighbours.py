import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilometer.dynamics.neighbours import nearest, nearest_distances
from nilometer.dynamics.series import carry_forward, embed, resolution
from tests.support.systems import noise


def naive_nearest(vectors, usable, theiler, max_norm, distinct):
    usable = usable & np.isfinite(vectors).all(axis=1)
    positions, distances = np.full(len(vectors), -1), np.full(len(vectors), np.nan)
    for t in np.flatnonzero(usable):
        apart = np.linalg.norm(vectors - vectors[t], np.inf if max_norm else 2, axis=1)
        allowed = usable & (np.abs(np.arange(len(vectors)) - t) > theiler) & (apart > (0 if distinct else -1))
        if allowed.any():
            distances[t] = apart[allowed].min()
            positions[t] = np.flatnonzero(allowed & (apart == distances[t]))[-1]
    return positions, distances


def gappy_integers(n, seed):
    generator = np.random.default_rng(seed)
    return np.where(generator.random(n) < 0.1, np.nan, generator.integers(0, 9, n))


@given(st.sampled_from([1, 5, 40, 300]), st.integers(0, 99), st.integers(0, 5), st.booleans(), st.booleans())
def test_neighbours_match_the_definition_through_gaps_and_ties(n, seed, theiler, max_norm, distinct):
    values, lags, usable = gappy_integers(n, seed), np.array([0, 2, 7]), noise(n, seed) < 1
    found = nearest(values, lags, usable, theiler=theiler, max_norm=max_norm, distinct=distinct)
    for depth in range(3):
        positions, distances = naive_nearest(
            embed(values, lags[: depth + 1]), usable, theiler, max_norm, distinct
        )
        np.testing.assert_array_equal(found.positions[depth], positions)
        np.testing.assert_allclose(found.distances[depth], distances)


@pytest.mark.parametrize("values", [gappy_integers(900, 0), noise(900)], ids=["ties_and_gaps", "noise"])
def test_the_sweep_finds_the_same_distances(values):
    vectors = embed(values, [0, 1, 2, 3])
    for depth, found in enumerate(nearest_distances(vectors).T):
        _, expected = naive_nearest(vectors[:, : depth + 1], np.ones(900, bool), 0, False, True)
        np.testing.assert_allclose(
            np.sort(found[np.isfinite(found)]), np.sort(expected[np.isfinite(expected)])
        )


def test_vectors_and_bridged_gaps():
    values = np.array([np.nan, 1, np.nan, 3])
    np.testing.assert_array_equal(carry_forward(values), [np.nan, 1, 1, 3])
    np.testing.assert_array_equal(embed(np.arange(3.0), [-1, 1]), [[1, np.nan], [2, 0], [np.nan, 1]])


def test_resolution_is_the_meters_step():
    assert resolution(np.round(noise(500), 1)) == pytest.approx(0.1)
    assert resolution(noise(500)) == 0
