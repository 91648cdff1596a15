"""Run fitted learners forward: each lead's forecast is fed back to the filter for the next."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.course import Course
from nilometer.models.auto.design import GROUPS, NO_WEATHER
from nilometer.models.auto.learning import Fit
from nilometer.models.auto.spread import spread_at


class Run(NamedTuple):
    """Forecasts on the course's scale. Arrays end in the axes (leads, origins)."""

    path: FloatArray
    spread: FloatArray
    resamples: FloatArray
    """How far each bootstrap fit departs from the path."""
    signals: FloatArray
    tiers: IntArray
    contributions: FloatArray
    """What each of the `GROUPS` of terms adds."""


def run(course: Course, fits: Mapping[int, Fit], origins: list[int], leads: int) -> Run:
    """Forecast from each of the rising positions `origins`, which the course has not yet passed."""
    states, rows, limits = [], np.empty((len(origins), len(course.view.signals))), np.empty((2, len(origins)))
    for i, origin in enumerate(origins):
        rows[i], limits[:, i] = course.advance(origin), course.limits(origin)
        states.append(course.state.copy())
    positions = np.arange(leads)[:, None] + origins
    tiers = course.tiers(positions.ravel()).reshape(positions.shape)
    path, tables, outputs = (
        np.empty(positions.shape),
        [],
        np.empty((leads, len(origins), fits[NO_WEATHER].coefficients.shape[1])),
    )
    for lead in range(leads):
        tables.append(signals := course.signals(rows, positions[lead]))
        for fit, chosen in _by_tier(fits, tiers[lead]):
            outputs[lead, chosen] = fit.basis.at(signals[:, chosen]).T @ fit.coefficients
        path[lead] = np.minimum(
            np.maximum(signals[0] + signals[1] * outputs[lead, :, 0], limits[0]), limits[1]
        )
        if lead + 1 < leads:
            for i, origin in enumerate(origins):
                course.suppose(states[i], origin + lead, path[lead, i : i + 1], rows[i : i + 1])

    signals, outputs = np.concatenate(tables, axis=1), outputs.reshape(path.size, -1).T
    spread, contributions = np.empty(path.size), np.empty((len(GROUPS), path.size))
    for fit, chosen in _by_tier(fits, tiers.ravel()):
        design = fit.basis.design
        spread[chosen] = spread_at(fit.spread, signals[design.unrest][:, chosen], outputs[0, chosen])
    spread = (spread * signals[1]) ** 2
    lags = np.arange(leads)[:, None] - np.arange(leads)
    carried = np.tril(course.view.carry ** np.abs(lags))
    resamples = carried @ (outputs[1:] * signals[1]).reshape(-1, *path.shape)
    return Run(
        path, np.sqrt(carried**2 @ spread.reshape(path.shape)), resamples, signals, tiers, contributions
    )


def _by_tier(fits: Mapping[int, Fit], tiers: IntArray) -> Iterator[tuple[Fit, slice | IntArray]]:
    present = set(tiers.tolist())
    for tier in present:
        yield fits[tier], slice(None) if len(present) == 1 else np.flatnonzero(tiers == tier)
