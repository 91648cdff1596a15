import neurokit2
import numpy as np
import pytest

from nilometer.dynamics.embedding import cao, false_neighbours, mutual_information_delay
from nilometer.dynamics.entropy_ratio import entropies, entropy_ratio
from nilometer.dynamics.local_constant import local_constant
from nilometer.dynamics.neighbours import nearest_distances
from nilometer.dynamics.series import embed, lags_of
from tests.support.systems import FLOWS, autoregression, demand, henon, logistic, lorenz, noise, rossler


@pytest.mark.parametrize(
    ("make", "delay", "shares", "e1", "dimension"),
    [
        (lambda: logistic(5000), 1, [0, 0, 0, 0], [0.89, 0.97, 0.99, 1], 1),
        (lambda: henon(5000), 1, [0.78, 0, 0, 0], [0, 0.95, 0.99, 0.99], 2),
        (lambda: lorenz(10000, 0.01), 17, [0.99, 0.07, 0, 0], [0, 0.23, 0.92, 0.95], 3),
        (lambda: rossler(10000, 0.1), 14, [0.98, 0.07, 0, 0], [0, 0.19, 0.93, 0.98], 3),
    ],
    ids=["logistic", "henon", "lorenz", "rossler"],
)
def test_known_delays_and_dimensions(make, delay, shares, e1, dimension):
    values = make()
    false, ratios = false_neighbours(values, delay, 4), cao(values, delay, 4)
    assert mutual_information_delay(values).delay == pytest.approx(delay, rel=0.1)
    assert false.shares == pytest.approx(shares, abs=0.045)
    assert ratios.e1 == pytest.approx(e1, abs=0.06)
    assert (false.dimension, ratios.dimension, false.settled) == (dimension, dimension, True)


def test_noise_has_no_dimension():
    assert not false_neighbours(noise(3000)).settled
    assert cao(noise(3000)).e2 == pytest.approx(1, abs=0.05)


def test_curves_agree_with_neurokit():
    values = henon(1000) + 0.01 * noise(1000)
    _, false = neurokit2.complexity_dimension(values, delay=2, dimension_max=4, method="fnn")
    _, ratios = neurokit2.complexity_dimension(values, delay=2, dimension_max=4, method="afnn")
    assert false_neighbours(values, 2, 4).shares == pytest.approx(false["f3"], abs=0.005)
    assert cao(values, 2, 3).e1 == pytest.approx(ratios["E1"][:3])
    assert cao(values, 2, 3).e2 == pytest.approx(ratios["E2"][:3])


def test_entropy_of_the_papers_flows():
    assert entropies(FLOWS, lags_of(2, 1), 1, 0)[0] == pytest.approx([8.3131282139], abs=1e-9)
    assert entropies(FLOWS, lags_of(3, 2), 1, 0)[0] == pytest.approx([9.1179144711], abs=1e-9)


def test_distances_give_neurokits_entropy():
    distances = nearest_distances(embed(FLOWS, [0, 1])[1:])[:, 1]
    # In two dimensions: 2 mean(ln 2 rho) + psi(n) - psi(1) + ln pi.
    ours = 2 * np.log(2 * distances).mean() + np.sum(1 / np.arange(1, 19)) + np.log(np.pi)
    assert ours == pytest.approx(neurokit2.entropy_kl(FLOWS, delay=1, dimension=2)[0])


@pytest.mark.parametrize("delay", [1, 4, 7])
@pytest.mark.parametrize("unit", [0.001, 1000])
def test_entropy_ratio_finds_the_henon_delay_in_any_unit(delay, unit):
    found = entropy_ratio(unit * henon(500, 1, delay))
    assert (found.dimension, found.delay, found.clear) == (3, delay, True)
    assert 0.5 < found.ratio < 0.68


@pytest.mark.parametrize(
    "values", [autoregression(1000), np.round(demand(1000), -1)], ids=["linear", "rounded"]
)
def test_entropy_ratio_admits_a_flat_surface(values):
    found = entropy_ratio(values)
    assert not found.clear
    assert found.surface == pytest.approx(1.02, abs=0.07)


@pytest.mark.parametrize(
    ("mode", "errors", "lengths"),
    [
        ("all", [43380.9412, 65416.6875, 79481.9333], [137.4496, 141.6313, 143.4358]),
        ("greedy", [42598.2353, 38093.0, 70780.0], [137.2948, 137.3053, 142.5661]),
    ],
)
def test_local_constant_on_the_papers_flows(mode, errors, lengths):
    found = local_constant(FLOWS, 5, mode)
    assert found.errors == pytest.approx([73313.7895, 41803.6667, *errors], abs=1e-4)
    assert found.description_lengths == pytest.approx([141.2426, 136.7398, *lengths], abs=1e-4)
    assert (found.window, found.at_limit) == (2, False)


@pytest.mark.parametrize("mode", ["all", "greedy"])
def test_local_constant_windows_of_maps(mode):
    assert local_constant(logistic(1000), 30, mode).window == 1
    assert local_constant(1000 * henon(1000), 30, mode).window == 2


def test_only_the_greedy_mode_finds_a_distant_lag():
    values = henon(1000, 0, 4)
    assert {3, 7} <= set(local_constant(values, 30, "greedy").lags)
    assert local_constant(values, 30).window == 4


def test_an_exact_cycle_has_a_finite_description():
    assert np.isfinite(local_constant(np.tile([2.0, 1, 3], 30)).description_lengths).all()
