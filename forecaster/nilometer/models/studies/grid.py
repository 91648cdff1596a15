"""The runoff paper's search: a 10 x 10 grid over gamma and sigma squared, then a finer one round the best."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.learners.cross_validation import Folds, held_out_mse
from nilometer.learners.kernels import Kernel, KernelName
from nilometer.learners.lssvm import Factor
from nilometer.models.contract import Settings
from nilometer.models.studies.options import Options
from nilometer.progress import Progress, silent

NODES = 10
GAMMAS = (1e-2, 1e6)
SIGMA2_PER_INPUT = {"rbf": (1e-3, 1e2), "polynomial": (1e-1, 1e2), "sigmoid": (1e-1, 1e2)}
"""For inputs within [0, 1]. Distances and products both grow with the number of inputs."""


@dataclass(frozen=True, slots=True)
class Grid:
    gammas: FloatArray
    sigma2s: FloatArray
    errors: FloatArray
    """(sigma2s, gammas) held-out mean squared errors; infinite where the system is singular."""


@dataclass(frozen=True, slots=True)
class Search:
    """The best node of all the grids."""

    kernel: KernelName
    gamma: float
    sigma2: float
    error: float
    on_edge: bool
    """The best node of the first grid lay on its edge."""
    grids: list[Grid]
    degree: int

    @property
    def settings(self) -> Settings:
        return {"kernel": self.kernel, "gamma": self.gamma, "sigma2": self.sigma2, "degree": self.degree}


def _time_ordered_mse(gram: FloatArray, targets: FloatArray, gamma: float) -> float:
    try:
        return float(np.mean(Factor(gram, gamma).one_step_errors(targets)[len(targets) // 3 :] ** 2))
    except np.linalg.LinAlgError:
        return np.inf


def _zoom(axis: FloatArray, best: int) -> FloatArray:
    if len(axis) == 1:
        return axis
    step = axis[1] / axis[0]
    return np.geomspace(axis[best] / step, axis[best] * step, NODES)


def grid_search(
    rows: FloatArray, targets: FloatArray, kernel: KernelName, options: Options, progress: Progress = silent
) -> Search:
    """Rows and targets are scaled to [0, 1]. Every node is scored on the same folds."""
    rows, targets = rows[-options.tuning_rows :], targets[-options.tuning_rows :]
    folds = None
    if isinstance(options.folds, int):
        folds = Folds.shuffled(len(rows), options.folds, options.repeats, options.seed)

    def score(sigma2: float, gammas: FloatArray) -> FloatArray:
        gram = Kernel(kernel, sigma2, options.degree).gram(rows)
        if options.folds == "time-ordered":
            return np.array([_time_ordered_mse(gram, targets, gamma) for gamma in gammas])
        return held_out_mse(gram, targets, gammas, folds, definite=kernel != "sigmoid")

    gammas = np.array([options.gamma]) if options.gamma else np.geomspace(*GAMMAS, NODES)
    sigma2s = np.array([options.sigma2 or 1.0])
    if kernel != "linear" and not options.sigma2:
        sigma2s = rows.shape[1] * np.geomspace(*SIGMA2_PER_INPUT[kernel], NODES)
    grids, bests = [], []
    for zoom in range(options.zooms + 1):
        errors = np.empty((len(sigma2s), len(gammas)))
        for row, sigma2 in enumerate(sigma2s):
            errors[row] = score(sigma2, gammas)
            progress((zoom + (row + 1) / len(sigma2s)) / (options.zooms + 1))
        row, column = divmod(int(errors.argmin()), len(gammas))
        edge = any(len(axis) > 1 and at in (0, NODES - 1) for axis, at in [(sigma2s, row), (gammas, column)])
        grids.append(Grid(gammas, sigma2s, errors))
        bests.append((float(errors[row, column]), float(gammas[column]), float(sigma2s[row]), edge))
        gammas, sigma2s = _zoom(gammas, column), _zoom(sigma2s, row)
    error, gamma, sigma2, _ = min(bests)
    if not np.isfinite(error):
        raise np.linalg.LinAlgError(f"no gamma and sigma squared make the {kernel} kernel solvable")
    return Search(kernel, gamma, sigma2, error, bests[0][3], grids, options.degree)
