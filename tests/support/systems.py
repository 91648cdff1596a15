"""Series whose dynamics are known, and the test months of Liu, Zhou and Zou's Table 1."""

import numpy as np
from scipy.signal import lfilter

FLOWS = np.array(
    [144, 211, 412, 560, 498, 236, 171, 185, 224, 365, 597, 864, 772, 681, 597, 179, 134, 136, 212, 311.0]
)
FORECAST_FLOWS = np.array(
    [164, 216, 334, 520, 491, 270, 141, 171, 259, 360, 594, 984, 625, 690, 577, 201, 139, 142, 235, 341.0]
)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def autoregression(n, seed=0, memory=0.8):
    return lfilter([1], [1, -memory], noise(n + 100, seed))[100:]


def demand(n, seed=0):
    """Linear, with a weekly and a yearly cycle."""
    t = np.arange(n)
    week = np.array([10, 12, 11, 9, 5, -20, -27])
    return 500 + 60 * np.sin(2 * np.pi * t / 365.25) + week[t % 7] + 10 * autoregression(n, seed, 0.7)


def henon(n, seed=0, delay=1):
    x = list(np.random.default_rng(seed).uniform(0, 0.1, 2 * delay))
    for _ in range(n + 500):
        x.append(1 - 1.4 * x[-delay] ** 2 + 0.3 * x[-2 * delay])
    return np.array(x[-n:])


def logistic(n, seed=0):
    x = [np.random.default_rng(seed).uniform(0.1, 0.4)]
    for _ in range(n + 100):
        x.append(4 * x[-1] * (1 - x[-1]))
    return np.array(x[-n:])


def _flow(slope, n, step, seed):
    state, xs = np.random.default_rng(seed).uniform(1, 2, 3), []
    for _ in range(n + 2000):
        a = slope(*state)
        b = slope(*(state + step / 2 * a))
        c = slope(*(state + step / 2 * b))
        state = state + step / 6 * (a + 2 * b + 2 * c + slope(*(state + step * c)))
        xs.append(state[0])
    return np.array(xs[-n:])


def lorenz(n, step, seed=0):
    return _flow(lambda x, y, z: np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]), n, step, seed)


def rossler(n, step, seed=0):
    return _flow(lambda x, y, z: np.array([-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)]), n, step, seed)
