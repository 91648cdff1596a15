"""Is the series chaotic? A positive exponent alone never says so, for noise has one too."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nilometer.analysis.band import Band
from nilometer.arrays import FloatArray
from nilometer.dynamics.embedding import FalseNeighbours
from nilometer.dynamics.lyapunov import rosenstein, wolf
from nilometer.dynamics.surrogates import SurrogateTest, iaaft
from nilometer.progress import Progress, silent

Verdict = Literal["untested", "linear", "nonlinear", "deterministic"]
SURROGATES = 19


@dataclass(frozen=True, slots=True)
class Lyapunov:
    """Exponents are in nats per period."""

    wolf: float
    rosenstein: float
    dimension: int
    delay: int
    divergence: FloatArray
    """The mean log distance between neighbours after 0, 1, 2... periods."""
    fitted: tuple[int, int]
    surrogate_divergence: Band
    surrogate_rosenstein: float
    """What noise with the same spectrum gives over the same steps."""


def lyapunov(values: FloatArray, dimension: int, delay: int, progress: Progress = silent) -> Lyapunov:
    theiler, steps = max(10, min(6 * delay, len(values) // 10)), min(20 * delay, len(values) // 6)
    own = rosenstein(values, dimension, delay, theiler, steps)
    others = []
    for surrogate in iaaft(values, SURROGATES):
        others.append(rosenstein(surrogate, dimension, delay, theiler, steps, own.fitted))
        progress(len(others) / SURROGATES)
    evolve = 1 if delay == 1 else max(min(3 * delay, len(values) // 30), 1)
    by_wolf = wolf(values, dimension, delay, evolve, theiler)
    noise = Band.of(np.array([other.curve for other in others]))
    noise_exponent = float(np.mean([other.exponent for other in others]))
    return Lyapunov(by_wolf, own.exponent, dimension, delay, own.curve, own.fitted, noise, noise_exponent)


def verdict(
    test: SurrogateTest | None, exponents: Lyapunov | None, unfolding: FalseNeighbours | None
) -> Verdict:
    """`deterministic` is as near to "chaotic" as a record can come; it takes every sign at once."""
    if test is None:
        return "untested"
    if test.p_value > 0.05:
        return "linear"
    predictable = test.error < 0.5 * np.median(test.surrogate_errors)
    diverges = exponents is not None and exponents.wolf > 0 and np.ptp(exponents.divergence) > 1
    return "deterministic" if predictable and diverges and unfolding and unfolding.settled else "nonlinear"
