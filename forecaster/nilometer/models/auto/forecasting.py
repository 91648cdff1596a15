"""Run fitted learners forward: each lead's forecast is fed back to the filter for the next."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto.course import Course
from nilometer.models.auto.learning import RESAMPLES, Fit
from nilometer.models.auto.spread import spread_at

Share = tuple[Fit, slice | IntArray]
"""A fit, and the rows that it serves."""


class Run(NamedTuple):
    """Forecasts in the series' unit, shape (leads, origins), and what they were made from."""

    forecast: FloatArray
    spread: FloatArray
    members: FloatArray
    """Shape (resamples, leads, origins)."""
    signals: FloatArray
    """Shape (leads * origins, signals)."""
    shares: list[Share]


def run(course: Course, fit_of: Callable[[int], Fit], origins: list[int], leads: int) -> Run:
    """Forecast from each of the rising positions `origins`, which the course has not yet passed."""
    positions = np.arange(leads)[:, None] + origins
    table, tiers = course.table(positions), course.tiers(positions)
    states, limits = [], []
    for i, origin in enumerate(origins):
        course.advance(origin, table[0, i : i + 1])
        states.append(course.state.copy())
        limits.append(course.limits())

    path, outputs = np.empty(positions.shape), np.empty((*positions.shape, 1 + RESAMPLES))
    shares = _shares(fit_of, tiers.ravel())
    for lead, signals in enumerate(table):
        for fit, rows in shares if len(shares) == 1 else _shares(fit_of, tiers[lead]):
            outputs[lead, rows] = fit.basis.at(signals[rows]) @ fit.coefficients
        for i, (low, high) in enumerate(limits):
            forecast = signals.item(i, 0) + signals.item(i, 1) * outputs.item(lead, i, 0)
            path[lead, i] = low if forecast < low else high if forecast > high else forecast
            if lead + 1 < leads:
                course.suppose(
                    states[i], origins[i] + lead, path[lead, i : i + 1], table[lead + 1, i : i + 1]
                )

    signals, corrections = table.reshape(path.size, -1), outputs[..., 0].ravel()
    own = np.empty(path.size)
    for fit, rows in shares:
        own[rows] = spread_at(fit.spread, signals[rows].take(fit.basis.design.unrest, 1), corrections[rows])
    scale, carried = table[..., 1], carry_over(course.view.carry, leads)
    spread = np.sqrt(carried**2 @ (own.reshape(path.shape) * scale) ** 2)
    departures = carried @ (outputs[..., 1:].transpose(2, 0, 1) * scale)
    forecasts = course.frame.scale.back(path)
    slope = course.frame.scale.slope(forecasts)
    return Run(forecasts, spread * slope, forecasts + departures * slope, signals, shares)


@cache
def carry_over(carry: float, leads: int) -> FloatArray:
    """Entry (a, b) is the share of a surprise at lead b that is still there at lead a."""
    return np.asarray(np.tril(carry ** np.abs(np.arange(leads)[:, None] - np.arange(leads))), float)


def _shares(fit_of: Callable[[int], Fit], tiers: IntArray) -> list[Share]:
    present = set(tiers.tolist())
    return [
        (fit_of(tier), slice(None) if len(present) == 1 else np.flatnonzero(tiers == tier))
        for tier in present
    ]
