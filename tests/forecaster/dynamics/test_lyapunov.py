import math

import neurokit2
import nolds
import numpy as np
import pytest

from nilometer.dynamics.lyapunov import rosenstein, wolf
from nilometer.dynamics.series import embed
from nilometer.dynamics.surrogates import analogue_error, iaaft, surrogate_test
from nilometer.periods import DAY
from tests.support.systems import autoregression, demand, henon, logistic, lorenz, noise, rossler


@pytest.mark.parametrize(
    ("make", "step", "settings", "fitted", "exponent", "tolerance"),
    [
        (lambda: logistic(5000), 1, (1, 1, 1, 10), (0, 4), math.log(2), 0.04),
        (lambda: henon(5000), 1, (2, 1, 1, 10), (0, 5), 0.419, 0.05),
        (lambda: lorenz(10000, 0.02), 0.02, (3, 6, 20, 40), (30, 100), 0.906, 0.2),
        # Rosenstein's method reads low on this flow: 0.04 to 0.065, depending on the stretch.
        (lambda: rossler(10000, 0.1), 0.1, (3, 14, 60, 60), (30, 240), 0.071, 0.45),
    ],
    ids=["logistic", "henon", "lorenz", "rossler"],
)
def test_known_exponents(make, step, settings, fitted, exponent, tolerance):
    values, (dimension, delay, evolve, theiler) = make(), settings
    estimates = [
        wolf(values, dimension, delay, evolve, theiler),
        rosenstein(values, dimension, delay, theiler, fitted[1], fitted).exponent,
        rosenstein(values, dimension, delay, theiler, 20 * delay).exponent,
    ]
    assert np.array(estimates) / step == pytest.approx(exponent, rel=tolerance)


def test_rosenstein_agrees_with_nolds_and_neurokit():
    values = henon(1000)
    ours = rosenstein(values, 2, steps=5, fitted=(0, 5)).exponent
    assert ours == pytest.approx(
        nolds.lyap_r(values, emb_dim=2, lag=1, min_tsep=10, trajectory_len=6, fit="poly"), abs=1e-10
    )
    theirs, _ = neurokit2.complexity_lyapunov(values, delay=1, dimension=2, separation=10, len_trajectory=6)
    assert ours == pytest.approx(theirs, abs=1e-8)


def naive_wolf(values, reach):
    vectors, extent = embed(values, [0, 1])[1:], np.ptp(values)
    partner, total = None, 0
    for t in range(len(vectors) - 1):
        apart = vectors[:-1] - vectors[t]
        distances = np.linalg.norm(apart, axis=1)
        allowed = np.flatnonzero((np.abs(np.arange(len(apart)) - t) > 10) & (distances >= 0.001 * extent))
        closest = allowed[distances[allowed].argmin()]
        if partner is not None:
            direction = vectors[partner] - vectors[t]
            cosines = np.abs(apart[allowed] @ direction) / distances[allowed] / np.linalg.norm(direction)
            for angle, zoom in [(angle, zoom) for angle in (0.3, 0.6, 1.2, 2.4) for zoom in range(1, 6)]:
                fit = (distances[allowed] < zoom * reach * extent) & (cosines >= math.cos(angle))
                if fit.any():
                    partner = allowed[fit][cosines[fit].argmax()]
                    break
        partner = closest if partner in (None, len(apart)) else partner
        total += math.log(math.dist(vectors[t + 1], vectors[partner + 1]) / distances[partner])
        partner += 1
    return total / (len(vectors) - 1)


@pytest.mark.parametrize("values", [henon(300), noise(300)], ids=["henon", "noise"])
def test_wolf_matches_its_twin(values):
    assert wolf(values, 2) == pytest.approx(naive_wolf(values, 0.02))


def test_noise_has_positive_exponents_too():
    assert 0.65 < wolf(noise(3000), 3, reach=0.1) < 0.82
    assert 0.95 < wolf(noise(3000), 3) < 1.13
    assert rosenstein(noise(3000), 3, steps=5, fitted=(0, 5)).exponent == pytest.approx(0.46, abs=0.02)


def test_surrogates_keep_values_and_memory_as_neurokits_do():
    values = autoregression(2000)
    ours, theirs = iaaft(values, 1)[0], neurokit2.signal_surrogate(values, method="IAAFT", random_state=0)
    np.testing.assert_array_equal(np.sort(ours), np.sort(values))
    memory = [np.corrcoef(each[1:], each[:-1])[0, 1] for each in (ours, theirs, values)]
    assert np.ptp(memory) < 0.005
    assert abs(np.corrcoef(ours, values)[0, 1]) < 0.2


def test_surrogates_of_a_series_that_sums_to_zero():
    surrogate = iaaft(np.random.default_rng(0).permutation(np.arange(-100.0, 101)), 1)[0]
    assert abs(np.corrcoef(surrogate, np.arange(201))[0, 1]) < 0.3


def test_analogue_error_matches_the_definition():
    values = noise(120)
    table, errors = embed(values, range(-1, 3))[2:-1], []
    for t, row in enumerate(table):
        others = table[np.abs(np.arange(len(table)) - t) > 10]
        errors.append(
            row[0] - others[np.linalg.norm(others[:, 1:] - row[1:], axis=1).argsort()[:4], 0].mean()
        )
    assert analogue_error(values) == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def rejections(make, period, gaps=0.0):
    series = [np.where(np.random.default_rng(s).random(730) < gaps, np.nan, make(730, s)) for s in range(10)]
    return sum(surrogate_test(values, period, 19).p_value <= 0.05 for values in series)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_surrogate_test_rejects_chaos_and_not_linear_demand(gaps):
    assert rejections(henon, DAY, gaps) == 10
    assert rejections(demand, DAY, gaps) <= 2


def test_the_calendar_alone_would_fail_the_surrogate_test():
    assert (
        surrogate_test(demand(3650), None, 19).p_value <= 0.05 < surrogate_test(demand(3650), DAY, 19).p_value
    )
