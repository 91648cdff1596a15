"""How often the 95% bands of lag importance hold the true value, on a process where that is known.

    python benchmarks/band_coverage.py [--runs 100] [--days 730]

The process is Gaussian and autoregressive. A lag's true sensitivity is the size of its weight, and its true
information follows from its partial correlation with the next value.
"""

import argparse

import numpy as np
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from nilometer.analysis.findings import MEMBERS
from nilometer.analysis.importance import importance
from nilometer.periods import DAY
from nilometer.window import Window

WEIGHTS = np.array([0.5, -0.3, 0.2, 0.0])
FILTER = ([1.0], [1.0, *-WEIGHTS])


def true_information():
    response = lfilter(*FILTER, np.eye(1, 500)[0])
    covariances = [response[: len(response) - lag] @ response[lag:] for lag in range(len(WEIGHTS) + 1)]
    precision = np.linalg.inv(toeplitz(covariances))
    return -0.5 * np.log(1 - precision[0, 1:] ** 2 / (precision[0, 0] * np.diag(precision)[1:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--days", type=int, default=730)
    options = parser.parse_args()
    truths = {"sensitivity": np.abs(WEIGHTS), "cmi": true_information()}
    held = {name: [] for name in truths}
    for seed in range(options.runs):
        values = lfilter(*FILTER, np.random.default_rng(seed).normal(size=options.days + 100))[100:]
        found = importance(Window(DAY, 0, values), len(WEIGHTS), MEMBERS)
        for name, truth in truths.items():
            lower, upper = (getattr(found, f"{name}_{side}") for side in ("lower", "upper"))
            held[name].append((lower <= truth) & (truth <= upper))
    print(f"{'weight':12}", *(f"{weight:5.1f}" for weight in WEIGHTS))
    for name, runs in held.items():
        print(f"{name:12}", *(f"{share:5.0%}" for share in np.mean(runs, axis=0)))


if __name__ == "__main__":
    main()
