"""What every model does for the engine.

A model is stateless. What it learns is plain data, so that it can be stored and sent to other machines.
Windows arrive screened, may hold gaps anywhere (the end too), and have exactly `horizon` rows of covariates
past their values in `predict` and `hindcast`, none in `tune` and `fit`. Equal arguments give equal results.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from nilometer.arrays import FloatArray
from nilometer.progress import Progress
from nilometer.window import Window

Settings = dict[str, Any]
"""What tuning chose, as a few JSON values. Every version's settings are kept."""

Coefficients = dict[str, NDArray[Any]]
"""What fitting found, as numeric arrays. Only the serving model's are kept; no matrix factors."""

COEFFICIENTS_FORMAT = 1
"""Raise this when stored coefficients no longer suit a model's code. The daemon then refits before it forecasts."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's view of the next `horizon` periods, in the series' unit. Arrays have shape (horizon,)."""

    forecast: FloatArray
    spread: FloatArray
    """The likely size of each lead's error, above zero, and wider when the newest readings are missing.
    Only ratios matter, between leads, days and refits: the intervals learn the factor from past errors."""
    members: FloatArray | None = None
    """(resamples, horizon) forecasts of models fitted to resampled rows."""
    parts: dict[str, FloatArray] = field(default_factory=dict)
    """What `recent`, `weekday`, `season`, `holiday` and `weather` each add. They sum to the forecast."""


@dataclass(frozen=True, slots=True)
class Hindcast:
    """Out-of-sample forecasts, shape (origins, horizon), NaN where none could be made.

    Row i is issued as period `window.end - origins + i` begins, from coefficients fitted before it.
    """

    forecast: FloatArray
    spread: FloatArray

    @classmethod
    def empty(cls, origins: int, horizon: int) -> "Hindcast":
        return cls(np.full((origins, horizon), np.nan), np.full((origins, horizon), np.nan))


class Model(Protocol):
    """Any method may raise `TooFewReadingsError` or `LinAlgError`; the engine then uses a baseline."""

    def tune(self, window: Window, progress: Progress) -> Settings:
        """Choose the embedding, features and hyperparameters."""

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        """Fit the learner. This runs weekly, or every month for monthly data."""

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        """Forecast from `window.end` on. The window has rolled on since the fit."""

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        """Replay the last periods in time order. This seeds the intervals and judges a candidate."""

    def describe(self, settings: Settings) -> str:
        """The settings in a few plain words, for an operator."""
