"""Time the studies' methods beside the packages that also offer them: CPU seconds on one core, both sides warm.

Where the two compute the same thing, their answers are compared first. Needs the dev extra. The slowest peer,
GridSearchCV on 730 rows, takes two minutes.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import ennemi
import neurokit2
import nolds
import numpy as np
from scipy.signal import lfilter
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from nilometer.dynamics.embedding import false_neighbours
from nilometer.dynamics.entropy_ratio import entropy_ratio
from nilometer.dynamics.information import local_information
from nilometer.dynamics.lyapunov import rosenstein
from nilometer.dynamics.series import embed, standardise
from nilometer.learners.cross_validation import Folds
from nilometer.models.studies import paper_lssvm
from nilometer.models.studies.grid import grid_search

POINTS = 3650


def demand(days: int, seed: int) -> np.ndarray:
    t, week = np.arange(days), np.array([10, 12, 11, 9, 5, -20, -27])
    noise = lfilter([1], [1, -0.7], np.random.default_rng(seed).normal(size=days))
    return 500 + 60 * np.sin(2 * np.pi * t / 365.25) + week[t % 7] + 10 * noise


def timed(work: Callable[[], object]) -> tuple[float, object]:
    """The best of five runs. A run of over five seconds stands alone, as warming up is lost in it."""
    times = []
    while len(times) < 5 and (not times or times[-1] < 5):
        start = time.process_time()
        answer = work()
        times.append(time.process_time() - start)
    return min(times), answer


def race(
    name: str, target: int, ours: Callable, peers: dict[str, Callable], tolerance: float | None = None
) -> None:
    ours()
    own_s, answer = timed(ours)
    results = {peer: timed(work) for peer, work in peers.items()}
    if tolerance:
        for _, theirs in results.values():
            np.testing.assert_allclose(answer, theirs, atol=tolerance)
    peer = min(results, key=lambda peer: results[peer][0])
    ratio = results[peer][0] / own_s
    verdict = "met" if ratio >= target else "MISSED"
    print(
        f"{name:26}{own_s:9.4f}  {peer:13}{results[peer][0]:9.4f}{ratio:9.1f}{target:8}  {verdict}",
        flush=True,
    )


def race_grids(rows: int, target: int, seed: int) -> None:
    """The same 10 x 10 nodes and 10 x 10 folds. KernelRidge has no bias, so its scores differ slightly."""
    values = demand(rows + 3, seed)
    table = embed((values - values.min()) / np.ptp(values), range(4))[3:]
    options = paper_lssvm(zooms=0, tuning_rows=rows).options
    ours = partial(grid_search, table[:, 1:], table[:, 0], "rbf", options)
    grid, folds = ours().grids[0], Folds.shuffled(rows, options.folds, options.repeats, options.seed)
    splits = [(np.setdiff1d(np.arange(rows), held), held) for held in np.split(folds.rows, folds.edges[1:-1])]
    nodes = {"alpha": 1 / grid.gammas, "gamma": 0.5 / grid.sigma2s}
    search = GridSearchCV(
        KernelRidge(kernel="rbf"), nodes, scoring="neg_mean_squared_error", cv=splits, refit=False
    )
    race(
        f"Grid search, {rows} rows",
        target,
        ours,
        {"scikit-learn": partial(search.fit, table[:, 1:], table[:, 0])},
    )


def conditional_information(x, y, given):
    return local_information(x, y, given).mean()


def race_dynamics(x: np.ndarray) -> None:
    # The peer is left its default of shuffled surrogates, which cost less than our iAAFT ones.
    peer = partial(neurokit2.complexity_delay, x, method="gautama2003", delay_max=10, dimension_max=6)
    race("Entropy Ratio", 2, partial(entropy_ratio, x), {"neurokit2": peer})
    peers = {
        "nolds": lambda: nolds.lyap_r(x, emb_dim=3, lag=1, min_tsep=10, trajectory_len=6, fit="poly"),
        "neurokit2": lambda: neurokit2.complexity_lyapunov(
            x, delay=1, dimension=3, separation=10, len_trajectory=6
        )[0],
    }
    race("Rosenstein", 2, lambda: rosenstein(x, 3, steps=5, fitted=(0, 5)).exponent, peers, 1e-9)
    peers = {
        "neurokit2": lambda: neurokit2.complexity_dimension(x, delay=1, dimension_max=10, method="fnn")[1][
            "f3"
        ]
    }
    race("False neighbours", 2, lambda: false_neighbours(x).shares, peers, 0.03)
    for conditions in (1, 3, 13):
        table = embed(standardise(x), range(conditions + 2))[conditions + 1 :]
        y, lag, given = table[:, 0], table[:, 1], table[:, 2:]
        peer = partial(ennemi.estimate_mi, y, lag, cond=given, k=4, preprocess=False, max_threads=1)
        ours = partial(conditional_information, lag, y, given)
        race(f"CMI, {conditions} given", 2, ours, {"ennemi": peer}, 1e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-grids", action="store_true", help="leave out the slow grid searches")
    arguments = parser.parse_args()
    print(f"{'Work':26}{'Ours, s':>9}  {'Fastest peer':13}{'Peer, s':>9}{'Ratio':>9}{'Target':>8}")
    race_dynamics(demand(POINTS, arguments.seed))
    if not arguments.no_grids:
        race_grids(83, 500, arguments.seed)
        race_grids(730, 100, arguments.seed)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
