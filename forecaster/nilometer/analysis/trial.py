"""The studies' protocol: tune and fit once, then forecast each held-out period from the readings before it."""

from dataclasses import dataclass

import numpy as np

from nilometer import scores
from nilometer.analysis.band import Band
from nilometer.analysis.importance import sensitivity_band
from nilometer.arrays import FloatArray
from nilometer.dynamics.series import carry_forward
from nilometer.errors import TooFewReadingsError
from nilometer.models.contract import Settings
from nilometer.models.studies.grid import Search
from nilometer.models.studies.learners import Lssvm
from nilometer.models.studies.recipe import Recipe
from nilometer.progress import Progress, portion, silent
from nilometer.window import Window


@dataclass(frozen=True, slots=True)
class ModelTrial:
    """Without bootstrap members a band has no width."""

    description: str
    settings: Settings
    forecast: Band
    """One step ahead, for each held-out period."""
    scores: dict[str, float]
    outlook: Band
    """The periods after the window, from a refit to the newest readings."""
    sensitivity: Band | None
    """That refit's, if it is an ELM: one value per lag in `settings`, for each component in turn."""


@dataclass(frozen=True, slots=True)
class KernelTrial:
    search: Search
    scores: dict[str, float]


def study_scores(actual: FloatArray, forecast: FloatArray) -> dict[str, float]:
    relative = scores.relative_errors(actual, forecast)
    return {
        "mse": scores.mse(actual, forecast),
        "rmse": scores.rmse(actual, forecast),
        "efficiency": scores.efficiency(actual, forecast),
        "correlation": scores.correlation(actual, forecast),
        "least_relative_error": relative.least,
        "mean_relative_error": relative.mean,
        "greatest_relative_error": relative.greatest,
    }


@dataclass(frozen=True, slots=True)
class Split:
    """The last `held_out` periods of a window are the test; at most `training` before them are learnt from."""

    window: Window
    held_out: int
    training: int

    @property
    def actual(self) -> FloatArray:
        return self.window.values[-self.held_out :]

    @property
    def naive(self) -> FloatArray:
        """The last reading before each held-out period."""
        return np.append(np.nan, carry_forward(self.window.values))[-self.held_out - 1 : -1]

    @property
    def past(self) -> Window:
        if np.count_nonzero(np.isfinite(self.actual)) < 5:
            raise TooFewReadingsError(
                f"the last {self.held_out} periods hold too few readings to test a model on"
            )
        return self.window.before(self.window.end - self.held_out, self.training)

    def forecast(self, recipe: Recipe, settings: Settings) -> Band:
        origins = np.arange(len(self.window.values))[-self.held_out :]
        members = recipe.forecasts(self.window, settings, recipe.fit(self.past, settings), origins, 1)
        return Band.of(self._floored(members[..., 0]))

    def trial(self, recipe: Recipe, horizon: int = 1, progress: Progress = silent) -> ModelTrial:
        settings = recipe.tune(self.past, portion(progress, 0, 0.6))
        forecast = self.forecast(recipe, settings)
        progress(0.8)
        newest = self.window.before(self.window.end, self.training)
        fitted = recipe.fit(newest, settings)
        outlook = Band.of(self._floored(recipe.outlook(newest, settings, fitted, horizon)))
        sensitivity = None
        if settings["learner"] == "elm":
            sensitivity = sensitivity_band(recipe.sensitivities(newest, settings, fitted))
        scored = study_scores(self.actual, forecast.mean)
        return ModelTrial(recipe.describe(settings), settings, forecast, scored, outlook, sensitivity)

    def kernels(self, recipe: Recipe, progress: Progress = silent) -> dict[str, KernelTrial]:
        """Each kernel with its own grid search, on the recipe's inputs."""
        options = recipe.options.model_copy(update={"learner": "lssvm", "kernel": "best", "members": 0})
        recipe, trials = Recipe(options), {}
        settings = recipe.embed(self.past, silent)
        for search in Lssvm().searches(*recipe.scaled_examples(self.past, settings), options, progress):
            forecast = self.forecast(recipe, settings | search.settings)
            trials[str(search.kernel)] = KernelTrial(search, study_scores(self.actual, forecast.mean))
        return trials

    def _floored(self, forecasts: FloatArray) -> FloatArray:
        return forecasts if (self.past.values < 0).any() else np.maximum(forecasts, 0)
