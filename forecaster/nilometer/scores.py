"""How good forecasts were.

Arguments are arrays of one shape. A period counts only if every argument has it, and a score that is
undefined (no periods, or nothing to divide by) is NaN. Shares are fractions, not percentages.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.columns import COLUMNS, LEVELS


def _complete(first: FloatArray, *others: FloatArray) -> list[FloatArray]:
    present = np.isfinite(first)
    for other in others:
        present &= np.isfinite(other)
    return [array[present] for array in (first, *others)]


def _mean(values: FloatArray) -> float:
    return float(np.add.reduce(values, None)) / len(values) if len(values) else math.nan


def _ratio(above: float, below: float) -> float:
    return above / below if below > 0 else math.nan


def _variance(values: FloatArray) -> float:
    # Shifting first makes a constant's variance exactly zero.
    return float(np.var(values - values[0])) if len(values) else math.nan


def _errors(actual: FloatArray, forecast: FloatArray) -> FloatArray:
    errors = forecast - actual
    return errors[np.isfinite(errors)]


def mae(actual: FloatArray, forecast: FloatArray) -> float:
    return _mean(np.abs(_errors(actual, forecast)))


def mse(actual: FloatArray, forecast: FloatArray) -> float:
    return _mean(_errors(actual, forecast) ** 2)


def rmse(actual: FloatArray, forecast: FloatArray) -> float:
    return math.sqrt(mse(actual, forecast))


def bias(actual: FloatArray, forecast: FloatArray) -> float:
    """The mean of forecast minus reading: above zero when forecasts run high."""
    return _mean(_errors(actual, forecast))


class RelativeErrors(NamedTuple):
    least: float
    mean: float
    greatest: float


def relative_errors(actual: FloatArray, forecast: FloatArray) -> RelativeErrors:
    """Absolute errors as shares of their readings. Readings of zero are left out."""
    actual, forecast = _complete(np.where(actual == 0, np.nan, actual), forecast)
    if not len(actual):
        return RelativeErrors(math.nan, math.nan, math.nan)
    shares = np.abs((forecast - actual) / actual)
    return RelativeErrors(float(shares.min()), _mean(shares), float(shares.max()))


def mape(actual: FloatArray, forecast: FloatArray) -> float:
    return relative_errors(actual, forecast).mean


def correlation(actual: FloatArray, forecast: FloatArray) -> float:
    """Pearson's r."""
    actual, forecast = _complete(actual, forecast)
    covariance = _mean((actual - _mean(actual)) * (forecast - _mean(forecast)))
    return _ratio(covariance, math.sqrt(_variance(actual) * _variance(forecast)))


def efficiency(actual: FloatArray, forecast: FloatArray) -> float:
    """Nash-Sutcliffe: 1 is perfect, and 0 is no better than the mean of these readings."""
    actual, forecast = _complete(actual, forecast)
    return 1 - _ratio(mse(actual, forecast), _variance(actual))


def skill(actual: FloatArray, forecast: FloatArray, reference: FloatArray) -> float:
    """The share of a reference forecast's MAE that is saved, on the periods that both have."""
    actual, forecast, reference = _complete(actual, forecast, reference)
    return 1 - _ratio(mae(actual, forecast), mae(actual, reference))


def peak_mae(actual: FloatArray, forecast: FloatArray, share: float = 0.1) -> float:
    """MAE on the highest `share` of the readings."""
    actual, forecast = _complete(actual, forecast)
    if not len(actual):
        return math.nan
    peaks = actual >= np.quantile(actual, 1 - share)
    return mae(actual[peaks], forecast[peaks])


def coverage(actual: FloatArray, lower: FloatArray, upper: FloatArray) -> float:
    """The share of readings within their bounds."""
    complete = np.isfinite(actual + lower + upper)
    within = np.count_nonzero((lower <= actual) & (actual <= upper) & complete)
    return _ratio(int(within), int(np.count_nonzero(complete)))


def interval_score(actual: FloatArray, lower: FloatArray, upper: FloatArray, level: float) -> float:
    """Width plus a penalty for misses (Gneiting and Raftery 2007), for a level such as 0.8."""
    actual, lower, upper = _complete(actual, lower, upper)
    missed_by = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    return _mean(upper - lower + 2 / (1 - level) * missed_by)


def weighted_interval_score(
    actual: FloatArray, forecast: FloatArray, bounds: dict[float, tuple[FloatArray, FloatArray]]
) -> float:
    """The forecast and its (lower, upper) bounds per level in one figure, comparable with the MAE."""
    everything = [actual, forecast, *(bound for pair in bounds.values() for bound in pair)]
    actual = np.where(np.isfinite(everything).all(axis=0), actual, np.nan)
    intervals = sum((1 - level) / 2 * interval_score(actual, *pair, level) for level, pair in bounds.items())
    return (mae(actual, forecast) / 2 + intervals) / (len(bounds) + 0.5)


@dataclass(frozen=True, slots=True)
class Scorecard:
    """Forecasts beside their readings. Every score that is shown anywhere comes from one of these."""

    readings: FloatArray
    """(n,). NaN where there is no sound reading."""
    numbers: FloatArray
    """(n, `COLUMNS`). NaN where there was no forecast."""
    naive: FloatArray
    """(n,). The newest sound reading when each forecast was issued."""

    @property
    def forecast(self) -> FloatArray:
        return self.numbers[:, 0]

    @property
    def scored(self) -> BoolArray:
        return np.isfinite(self.readings + self.forecast)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.scored))

    @property
    def mae(self) -> float:
        return mae(self.readings, self.forecast)

    @property
    def relative_mae(self) -> float:
        return self.relative(self.mae)

    @property
    def naive_mae(self) -> float:
        return mae(self.readings, np.where(np.isfinite(self.forecast), self.naive, np.nan))

    @property
    def skill(self) -> float:
        return skill(self.readings, self.forecast, self.naive)

    @property
    def bias(self) -> float:
        return bias(self.readings, self.forecast)

    @property
    def interval_score(self) -> float:
        bounds = {level / 100: self.bounds(level) for level in LEVELS}
        return weighted_interval_score(self.readings, self.forecast, bounds)

    def bounds(self, level: int) -> tuple[FloatArray, FloatArray]:
        lower = COLUMNS.index(f"lower_{level}")
        return self.numbers[:, lower], self.numbers[:, lower + 1]

    def coverage(self, level: int) -> float:
        return coverage(self.readings, *self.bounds(level))

    def headline(self) -> dict[str, Any]:
        """The live scores, named as the status and the API name them. None is a score that is undefined."""
        found = {"mae": self.mae, "naive_mae": self.naive_mae, "skill": self.skill}
        found |= {f"coverage_{level}": self.coverage(level) for level in LEVELS}
        return {"scored": self.count} | {name: x if math.isfinite(x) else None for name, x in found.items()}

    def relative(self, amount: float) -> float:
        """As a share of the mean size of the scored readings. Days near zero would swamp a mean of percentages."""
        return _ratio(amount, _mean(np.abs(self.readings[self.scored])))

    def only(self, chosen: BoolArray) -> "Scorecard":
        return Scorecard(self.readings[chosen], self.numbers[chosen], self.naive[chosen])
