"""A model's forecast, checked and kept above the series' floor."""

import math
from dataclasses import replace

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.engine.batching import Request, Steps
from nilometer.engine.spec import Spec
from nilometer.engine.state import ModelChoice
from nilometer.models.contract import Case, Coefficients
from nilometer.predictions import Prediction
from nilometer.window import Window


def floor_of(window: Window) -> float:
    """Only a series that has been negative may be forecast so."""
    return -math.inf if np.count_nonzero(window.values < 0) else 0.0


def predict(
    spec: Spec, window: Window, choice: ModelChoice, fitted: Coefficients, floor: float, leads: int
) -> Steps[Prediction]:
    prediction = yield Request(spec.model_for(choice.model), leads, Case(window, choice.settings, fitted))
    forecast = prediction.forecast.tolist()  # Lists are quicker than arrays on so few.
    if not math.isfinite(sum(forecast) + sum(prediction.spread.tolist())):
        raise FloatingPointError("its numbers were not finite")
    return moved(prediction, np.maximum(prediction.forecast, floor)) if min(forecast) < floor else prediction


def moved(prediction: Prediction, forecast: FloatArray) -> Prediction:
    """With another forecast. The recent readings explain the difference."""
    parts = dict(prediction.parts)
    if parts:
        parts["recent"] = parts.get("recent", 0.0) + forecast - prediction.forecast
    return replace(prediction, forecast=forecast, parts=parts)
