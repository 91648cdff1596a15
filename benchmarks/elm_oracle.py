"""Check the ELM against hpelm, which is too heavy for the tests: pip install hpelm tables fasteners six."""

import hpelm
import numpy as np

from nilometer.learners import ridge
from nilometer.learners.elm import HiddenLayer


def main() -> None:
    generator = np.random.default_rng(0)
    rows, unseen = generator.normal(size=(2, 500, 6))
    targets = np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2]
    layer = HiddenLayer.draw(6, 40, seed=0)
    slopes, intercept = ridge.fit(layer.activate(rows), targets, 1e-9)
    ours = layer.activate(unseen) @ slopes + intercept

    oracle = hpelm.ELM(6, 1, norm=1e-9)
    # Its sigmoid is 1 / (1 + exp(+z)), and a neuron with no weights stands in for the intercept.
    oracle.add_neurons(41, "sigm", -np.pad(layer.weights, [(0, 0), (0, 1)]), -np.append(layer.biases, 0))
    oracle.train(rows, targets, "r")
    difference = np.abs(oracle.predict(unseen)[:, 0] - ours).max()
    print(f"Largest difference between the forecasts: {difference:.1e}")
    if not difference < 1e-5:
        raise SystemExit("The two disagree.")


if __name__ == "__main__":
    main()
