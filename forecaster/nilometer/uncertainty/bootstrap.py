"""Prediction intervals from resampled out-of-sample errors."""

from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.models.contract import Prediction
from nilometer.uncertainty.record import Record
from nilometer.window import Window, span


@dataclass(frozen=True, slots=True)
class Distribution:
    bounds: FloatArray
    """(horizon, 4): lower 80, upper 80, lower 95, upper 95. Ordered around the forecast, and finite."""
    paths: FloatArray
    """(draws, horizon) equally likely futures, which keep the errors' correlation across leads."""


def bootstrap(record: Record, window: Window, prediction: Prediction, floor: float) -> Distribution:
    """Spread the errors known at `window.end` around the prediction. Nothing falls below `floor`."""
    origins, horizon = record.forecast.shape
    actual = span(window.values, window.start, record.start, record.start + origins + horizon)
    errors = (actual[np.arange(origins)[:, None] + np.arange(horizon)] - record.forecast) / record.spread
    errors = errors[~np.isnan(errors).any(axis=1)]
    if len(errors) < 20:
        errors = np.repeat(np.linspace(-3, 3, 41)[:, None], horizon, axis=1)
    paths = np.maximum(prediction.forecast + errors * prediction.spread, floor)
    bounds = np.quantile(paths, [0.1, 0.9, 0.025, 0.975], axis=0).T
    bounds[:, ::2] = np.minimum(bounds[:, ::2], prediction.forecast[:, None])
    bounds[:, 1::2] = np.maximum(bounds[:, 1::2], prediction.forecast[:, None])
    return Distribution(bounds, paths)
