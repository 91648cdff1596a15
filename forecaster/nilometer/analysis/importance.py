"""Which past readings matter, by the ELM's sensitivity and by conditional mutual information."""

from dataclasses import dataclass

import numpy as np

from nilometer.analysis.band import Band
from nilometer.arrays import FloatArray
from nilometer.dynamics.information import input_information
from nilometer.dynamics.series import readings, standardise, unround
from nilometer.models.studies import lcm_elm
from nilometer.models.studies.inputs import Inputs
from nilometer.models.studies.resampling import block_length, draw_counts
from nilometer.progress import Progress, portion, silent
from nilometer.window import Window

NEWEST = 1825
# Both estimates lean towards zero, which no resampling shows. benchmarks/band_coverage.py checks these factors.
SENSITIVITY_WIDENING = 1.3
CMI_WIDENING = 1.8


@dataclass(frozen=True, slots=True)
class Importance:
    """Arrays run from the newest lag to the oldest. Bounds are 95% confidence intervals."""

    sensitivity: FloatArray
    """How far the forecast moves, on average, per unit of that reading."""
    sensitivity_lower: FloatArray
    sensitivity_upper: FloatArray
    cmi: FloatArray
    """What the reading tells of the next one beyond the three most telling others, in nats."""
    cmi_lower: FloatArray
    cmi_upper: FloatArray
    agreement: float | None
    """The correlation of the two measures over the lags; None under four lags."""


def lag_sensitivity(window: Window) -> FloatArray:
    """A small ELM's sensitivity to each of the last 14 days or 12 months, newest first, in milliseconds."""
    recipe = lcm_elm(dimension=window.period.spans.lags, neurons=60, ridge=0.1)
    settings = recipe.tune(window, silent)
    return np.asarray(recipe.sensitivities(window, settings, recipe.fit(window, settings))[0], float)


def sensitivity_band(members: FloatArray) -> Band:
    return Band.of(members).widened(SENSITIVITY_WIDENING, floor=0.0)


def importance(window: Window, lags: int, members: int, progress: Progress = silent) -> Importance:
    window = window.before(window.end, NEWEST)
    readings(window.values, 36, "ranking the lags")
    recipe = lcm_elm(dimension=lags, members=members)
    settings = recipe.tune(window, portion(progress, 0, 0.1))
    sensitivity = sensitivity_band(recipe.sensitivities(window, settings, recipe.fit(window, settings)))
    progress(0.4)

    values = standardise(unround(window.values))
    periods, rows = Inputs.of(settings).examples(values)
    terms = input_information(rows, values[periods], progress=portion(progress, 0.4, 1))
    # Resampled rows would be each other's neighbours, so the rows' terms are resampled instead.
    counts = draw_counts(len(rows), 1000, block_length(len(rows), window.period), seed=0)
    cmi, band = terms.mean(axis=0), Band.of(counts @ terms / len(rows)).widened(CMI_WIDENING)
    comparable = lags > 3 and cmi.std() > 0 and sensitivity.mean.std() > 0
    agreement = float(np.corrcoef(cmi, sensitivity.mean)[0, 1]) if comparable else None
    return Importance(
        sensitivity.mean, sensitivity.lower, sensitivity.upper, cmi, band.lower, band.upper, agreement
    )
