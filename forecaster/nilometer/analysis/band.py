"""An estimate with its confidence interval."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray


@dataclass(frozen=True, slots=True)
class Band:
    """A 95% *confidence* interval says how sure the estimate is. Readings scatter far more widely."""

    mean: FloatArray
    lower: FloatArray
    upper: FloatArray

    @classmethod
    def of(cls, members: FloatArray) -> "Band":
        """From bootstrap members along the first axis."""
        lower, upper = np.quantile(members, [0.025, 0.975], axis=0)
        return cls(members.mean(axis=0), lower, upper)

    def widened(self, factor: float, floor: float = -np.inf) -> "Band":
        lower, upper = (self.mean + factor * (bound - self.mean) for bound in (self.lower, self.upper))
        return Band(self.mean, np.maximum(lower, floor), upper)
