"""The two learners behind one face. They see scaled rows, and always fit a set of members.

`counts` has shape (members, n) and says how often each member drew each row. Without the bootstrap there is
one member that drew every row once.
"""

import math
from typing import Protocol, get_args

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.formatting import amount
from nilometer.learners import lssvm, ridge
from nilometer.learners.elm import HiddenLayer
from nilometer.learners.kernels import Kernel, KernelName
from nilometer.models.contract import Coefficients, Settings
from nilometer.models.studies.grid import Search, grid_search
from nilometer.models.studies.options import Options
from nilometer.progress import Progress, portion

RIDGES = (1e-6, 1e-4, 1e-2, 1.0)
"""The slides use none, which leaves slopes off the attractor free and ruins the sensitivities."""


class Learner(Protocol):
    def scaling(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each column's origin and unit."""

    def tune(
        self, rows: FloatArray, targets: FloatArray, options: Options, progress: Progress
    ) -> Settings: ...

    def fit(
        self, rows: FloatArray, targets: FloatArray, counts: FloatArray, settings: Settings
    ) -> Coefficients: ...

    def predict(self, rows: FloatArray, settings: Settings, fitted: Coefficients) -> FloatArray:
        """(members, n) forecasts from (members, n, inputs) rows."""

    def describe(self, settings: Settings) -> str: ...


class Lssvm:
    def scaling(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        return table.min(axis=0), np.ptp(table, axis=0)

    def searches(
        self, rows: FloatArray, targets: FloatArray, options: Options, progress: Progress
    ) -> list[Search]:
        """One search per kernel on offer."""
        kernels = get_args(KernelName) if options.kernel == "best" else (options.kernel,)
        parts = [portion(progress, i / len(kernels), (i + 1) / len(kernels)) for i in range(len(kernels))]
        return [grid_search(rows, targets, name, options, parts[i]) for i, name in enumerate(kernels)]

    def tune(self, rows: FloatArray, targets: FloatArray, options: Options, progress: Progress) -> Settings:
        return min(self.searches(rows, targets, options, progress), key=lambda search: search.error).settings

    def fit(
        self, rows: FloatArray, targets: FloatArray, counts: FloatArray, settings: Settings
    ) -> Coefficients:
        gram = self._kernel(settings).gram(rows)
        alphas, biases = np.zeros(counts.shape), np.empty(len(counts))
        for member, weights in enumerate(counts):
            drawn = np.flatnonzero(weights)
            part = gram if len(drawn) == len(gram) else gram[drawn][:, drawn]
            machine = lssvm.fit(part, targets[drawn], settings["gamma"], weights[drawn])
            alphas[member, drawn], biases[member] = machine
        return {"support": rows, "alphas": alphas, "intercepts": biases}

    def predict(self, rows: FloatArray, settings: Settings, fitted: Coefficients) -> FloatArray:
        kernel, members = self._kernel(settings), zip(rows, fitted["alphas"], strict=True)
        sums = [kernel.cross(own, fitted["support"]) @ alpha for own, alpha in members]
        return np.asarray(sums + fitted["intercepts"][:, None], float)

    def describe(self, settings: Settings) -> str:
        width = "" if settings["kernel"] == "linear" else f", sigma² {amount(settings['sigma2'])}"
        return f"LSSVM ({settings['kernel']} kernel, gamma {amount(settings['gamma'])}{width})"

    def _kernel(self, settings: Settings) -> Kernel:
        return Kernel(settings["kernel"], settings["sigma2"], settings["degree"])


class Elm:
    def scaling(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        return table.mean(axis=0), table.std(axis=0)

    def tune(self, rows: FloatArray, targets: FloatArray, options: Options, progress: Progress) -> Settings:
        """Every size up to the limit, by leave-one-out error on the training rows."""
        most = options.neurons or min(options.max_neurons, len(rows) // 2)
        # Members redraw the layer, so their size must not rest on the luck of one draw.
        draws = range(min(max(options.members, 1), 4))
        outputs = [self._layer(rows.shape[1], most, options.seed, draw).activate(rows) for draw in draws]
        nodes = []
        for penalty in [options.ridge] if options.ridge else RIDGES:
            left_out = [ridge.nested_leave_one_out_errors(each, targets, penalty) for each in outputs]
            errors = np.mean(np.square(left_out), axis=(0, 1))
            neurons = options.neurons or int(errors.argmin()) + 1
            nodes.append((errors[neurons - 1], neurons, penalty))
        _, neurons, penalty = min(nodes)
        return {"neurons": neurons, "ridge": penalty}

    def fit(
        self, rows: FloatArray, targets: FloatArray, counts: FloatArray, settings: Settings
    ) -> Coefficients:
        """Each member has its own hidden layer."""
        members = []
        for member, weights in enumerate(counts):
            layer = self._layer(rows.shape[1], settings["neurons"], settings["seed"], member)
            drawn = weights > 0
            line = ridge.fit(layer.activate(rows[drawn]), targets[drawn], settings["ridge"], weights[drawn])
            members.append((*layer, *line))
        stacked = map(np.array, zip(*members, strict=True))
        return dict(zip(("weights", "biases", "slopes", "intercepts"), stacked, strict=True))

    def predict(self, rows: FloatArray, settings: Settings, fitted: Coefficients) -> FloatArray:
        outputs = HiddenLayer(fitted["weights"], fitted["biases"][:, None]).activate(rows)
        sums = (outputs @ fitted["slopes"][..., None])[..., 0]
        return np.asarray(sums + fitted["intercepts"][:, None], float)

    def sensitivities(self, rows: FloatArray, fitted: Coefficients) -> FloatArray:
        """(members, inputs), on the scales of the rows and the targets."""
        members = zip(map(HiddenLayer, fitted["weights"], fitted["biases"]), fitted["slopes"], strict=True)
        return np.array([layer.sensitivity(rows, slopes) for layer, slopes in members])

    def describe(self, settings: Settings) -> str:
        return f"ELM ({settings['neurons']} neurons, ridge {settings['ridge']:g})"

    def _layer(self, inputs: int, neurons: int, seed: int, member: int) -> HiddenLayer:
        # Weights within ±1 would saturate the neurons of a long window.
        return HiddenLayer.draw(inputs, neurons, (seed, member), min(1.0, math.sqrt(2 / inputs)))


LEARNERS: dict[str, Learner] = {"lssvm": Lssvm(), "elm": Elm()}
