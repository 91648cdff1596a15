"""Split a forecast into what the weather, holidays, the weekday or season, and recent readings add."""

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.models.auto.course import Course
from nilometer.models.auto.design import GROUPS
from nilometer.models.auto.forecasting import Run, carry_over

_HOLIDAY, _CALENDAR = GROUPS.index("holiday"), GROUPS.index("calendar")


def explain(course: Course, result: Run) -> dict[str, FloatArray]:
    """Parts for each lead of a run from one origin. They sum to the forecast.

    The weather's part is what would be lost on an ordinary day without rain. The other two are the filter's
    own, plus their terms. Each includes what lingers from earlier leads; the rest is the recent readings' doing.
    """
    signals, forecast = result.signals, result.forecast[:, 0]
    effects = np.zeros((3, len(signals)))
    for fit, rows in result.shares:
        design, coefficients, functions = (
            fit.basis.design,
            fit.coefficients[:, 0],
            fit.basis.at(signals[rows]),
        )
        terms = functions[:, : len(design.groups)] * coefficients[: len(design.groups)]
        effects[1, rows], effects[2, rows] = (
            terms @ (design.groups == _HOLIDAY),
            terms @ (design.groups == _CALENDAR),
        )
        if course.kinds:
            effects[0, rows] = (
                functions - fit.basis.at(course.without_weather(signals[rows]))
            ) @ coefficients
    effects = effects * signals[:, 1] @ carry_over(course.view.carry, len(signals)).T
    effects[1] += signals[:, 3]
    effects[2] += signals[:, 2]

    scale = course.frame.scale
    unweathered, ordinary, recent = scale.back(scale.forward(forecast) - effects.cumsum(axis=0))
    parts = {"recent": recent, course.view.cycle: ordinary - recent}
    if course.view.cycle == "weekday":
        parts["holiday"] = unweathered - ordinary
    if course.kinds:
        parts["weather"] = forecast - unweathered
    return parts
