"""An embedding, inputs, a learner and its tuner, as one model."""

import math
from dataclasses import dataclass

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.dynamics.series import newest_readings, readings
from nilometer.errors import TooFewReadingsError
from nilometer.models.baselines import naive
from nilometer.models.contract import Coefficients, OneByOne, Settings
from nilometer.models.studies.inputs import LEAST_ROWS, Inputs, choose_lags
from nilometer.models.studies.learners import LEARNERS, Elm
from nilometer.models.studies.options import Options
from nilometer.models.studies.resampling import block_length, draw_counts
from nilometer.periods import DAY, HOUR, MONTH, Period
from nilometer.predictions import Hindcast, Prediction
from nilometer.progress import Progress, portion
from nilometer.window import Window

MOST_ROWS = 3650
"""The exact LSSVM costs the cube of its rows, so a longer window gives only its newest."""
FEWEST_PER_FIT = {HOUR: 168, DAY: 28, MONTH: 6}
"""A hindcast forecasts at least this many periods from each of its fits."""
HINDCAST_FITS = 6


@dataclass(frozen=True, slots=True)
class Recipe(OneByOne):
    """Meets `Model`. Options steer tuning alone: the settings hold all that a fit needs."""

    options: Options

    def tune(self, window: Window, progress: Progress) -> Settings:
        settings = self.embed(window, portion(progress, 0, 0.3))
        rows, targets = self.scaled_examples(window, settings)
        learner = LEARNERS[settings["learner"]]
        return settings | learner.tune(rows, targets, self.options, portion(progress, 0.3, 1))

    def embed(self, window: Window, progress: Progress) -> Settings:
        """The settings that come before the learner's own."""
        readings(window.values, LEAST_ROWS, "learning")
        lags = choose_lags(window.values, window.period, self.options, progress)
        kept = {"inputs", "wavelet", "levels", "learner", "members", "resampling", "seed"}
        return {"lags": lags.tolist()} | self.options.model_dump(include=kept)

    def scaled_examples(self, window: Window, settings: Settings) -> tuple[FloatArray, FloatArray]:
        periods, rows = Inputs.of(settings).examples(window.values)
        return _scale(rows, window.values[periods], settings)[:2]

    def fit(self, window: Window, settings: Settings) -> Coefficients:
        periods, rows = Inputs.of(settings).examples(window.values)
        return _fit(rows, window.values[periods], window.period, settings)

    def predict(
        self, window: Window, settings: Settings, coefficients: Coefficients, horizon: int
    ) -> Prediction:
        members = self.outlook(window, settings, coefficients, horizon)
        if np.isnan(members).any():
            raise TooFewReadingsError(f"the inputs need a history of {Inputs.of(settings).length} periods")
        forecast, spread = members.mean(axis=0), naive().predict(window, {}, {}, horizon).spread
        return Prediction(forecast, spread, members if len(members) > 1 else None, parts={"recent": forecast})

    def hindcast(self, window: Window, settings: Settings, origins: int, horizon: int) -> Hindcast:
        periods, rows = Inputs.of(settings).examples(window.values)
        first, forecast = len(window.values) - origins, np.full((origins, horizon), np.nan)
        # A fit to a sliver of the history would make the model seem worse than it is.
        start = max(first, periods[max(LEAST_ROWS, len(periods) // 4) - 1] + 1)
        run = max(math.ceil((len(window.values) - start) / HINDCAST_FITS), FEWEST_PER_FIT[window.period])
        for cutoff in range(start, len(window.values), run):
            known, ahead = periods < cutoff, np.arange(cutoff, min(cutoff + run, len(window.values)))
            fitted = _fit(rows[known], window.values[periods[known]], window.period, settings)
            forecast[ahead - first] = self.forecasts(window, settings, fitted, ahead, horizon).mean(axis=0)
        spread = naive().hindcast(window, {}, origins, horizon).spread
        return Hindcast(forecast, np.where(np.isnan(forecast), np.nan, spread))

    def describe(self, settings: Settings) -> str:
        bagged = f", the mean of {settings['members']} bootstrap members" if settings["members"] > 1 else ""
        learner = LEARNERS[settings["learner"]]
        return f"{learner.describe(settings)} on {Inputs.of(settings).describe()}{bagged}"

    def outlook(self, window: Window, settings: Settings, fitted: Coefficients, horizon: int) -> FloatArray:
        """(members, horizon) forecasts of the periods after the window."""
        return self.forecasts(window, settings, fitted, np.array([len(window.values)]), horizon)[:, 0]

    def forecasts(
        self, window: Window, settings: Settings, fitted: Coefficients, origins: IntArray, horizon: int
    ) -> FloatArray:
        """(members, origins, horizon), for origins counted within the window; NaN where history is too short.

        Each member feeds on its own forecasts, from the newest reading on: across a gap, then to the horizon.
        """
        inputs, members = Inputs.of(settings), len(fitted["intercepts"])
        origin, unit = fitted["origin"], fitted["unit"]
        starts = np.append(0, newest_readings(window.values) + 1)[origins]
        stretches = inputs.stretches(window.values)[starts]
        ages, length = origins - starts, inputs.length
        paths = np.full((members, len(origins), length + ages.max() + horizon), np.nan)
        paths[..., :length] = stretches
        whole = np.isfinite(stretches[:, 0])
        for step in range(ages[whole].max() + horizon if whole.any() else 0):
            live = np.flatnonzero(whole & (step < ages + horizon))
            rows = (inputs.rows(paths[:, live, step : step + length]) - origin[1:]) / unit[1:]
            scaled = LEARNERS[settings["learner"]].predict(rows, settings, fitted)
            paths[:, live, length + step] = np.clip(origin[0] + unit[0] * scaled, *fitted["limits"])
        return paths[:, np.arange(len(origins))[:, None], length + ages[:, None] + np.arange(horizon)]

    def sensitivities(self, window: Window, settings: Settings, fitted: Coefficients) -> FloatArray:
        """(members, inputs): how far an ELM's forecast moves, on average, per unit of each input."""
        rows = (Inputs.of(settings).examples(window.values)[1] - fitted["origin"][1:]) / fitted["unit"][1:]
        return np.asarray(Elm().sensitivities(rows, fitted) * fitted["unit"][0] / fitted["unit"][1:], float)


def _scale(
    rows: FloatArray, targets: FloatArray, settings: Settings
) -> tuple[FloatArray, FloatArray, Coefficients]:
    table = np.column_stack([targets, rows])[-MOST_ROWS:]
    origin, unit = LEARNERS[settings["learner"]].scaling(table)
    # A column that is constant but for rounding must not be blown up into noise.
    size = np.abs(table).max() or 1.0
    unit = np.where(unit > 1e-10 * size, unit, size)
    scaled = (table - origin) / unit
    return np.ascontiguousarray(scaled[:, 1:]), scaled[:, 0].copy(), {"origin": origin, "unit": unit}


def _fit(rows: FloatArray, targets: FloatArray, period: Period, settings: Settings) -> Coefficients:
    # Fed on its own forecasts, a polynomial or an ELM can run away; it is held near the range it has seen.
    limits = np.array([targets.min(), targets.max()]) + np.ptp(targets) * np.array([-0.5, 0.5])
    rows, targets, scaling = _scale(rows, targets, settings)
    counts = np.ones((1, len(rows)))
    if settings["members"] > 1:
        block = block_length(len(rows), period) if settings["resampling"] == "blocks" else 1
        counts = draw_counts(len(rows), settings["members"], block, settings["seed"])
    return {**LEARNERS[settings["learner"]].fit(rows, targets, counts, settings), **scaling, "limits": limits}
