"""What every model does for the engine.

A model is stateless. What it learns is plain data, so that it can be stored and sent to other machines.
Windows arrive screened, may hold gaps anywhere (the end too), and have exactly `horizon` rows of covariates
past their values in `predict_all` and `hindcast`, none in `tune` and `fit`. Equal arguments give equal results.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from nilometer.predictions import Hindcast, Prediction
from nilometer.progress import Progress
from nilometer.window import Window

Settings = dict[str, Any]
"""What tuning chose, as a few JSON values. Every version's settings are kept."""

Coefficients = Mapping[str, NDArray[Any]]
"""What fitting found, as numeric arrays. Only the serving model's are kept; no matrix factors."""

COEFFICIENTS_FORMAT = 3
"""Raise this when stored coefficients no longer suit a model's code. The daemon then refits before it forecasts."""


class Case(NamedTuple):
    """A series to forecast from `window.end` on. The window has rolled on since the fit."""

    window: Window
    settings: Settings
    coefficients: Coefficients


class Model(Protocol):
    """Any method may raise `TooFewReadingsError` or `LinAlgError`; the engine then uses a baseline."""

    def tune(self, window: Window, progress: Progress) -> Settings:
        """Choose the embedding, features and hyperparameters."""

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        """Fit the learner. This runs weekly or monthly, and more seldom on a long history."""

    def predict_all(self, cases: Sequence[Case], horizon: int) -> list[Prediction]:
        """Each is what it would be alone, to the last digit. If this raises, the engine finds the case at fault."""

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        """Replay the last periods in time order. This seeds the intervals and judges a candidate."""

    def describe(self, settings: Settings) -> str:
        """The settings in a few plain words, for an operator."""


class OneByOne(ABC):
    """For a model that gains nothing from seeing many series at once."""

    __slots__ = ()

    @abstractmethod
    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        """One `Case`."""

    def predict_all(self, cases: Sequence[Case], horizon: int) -> list[Prediction]:
        return [self.predict(*case, horizon) for case in cases]
