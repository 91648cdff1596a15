"""Where a view's named terms lie in a table of signals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import get_args

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.models.auto import calendar, weather
from nilometer.models.auto.view import TermGroup, View
from nilometer.periods import Period

NO_WEATHER, PAST_WEATHER, ALL_WEATHER = range(3)
"""Tiers: what is known of the covariates when a period is forecast. Each has a fit of its own."""
GROUPS: tuple[str, ...] = get_args(TermGroup)


@dataclass(frozen=True, slots=True, eq=False)
class Design:
    """Columns of a table of signals: the view's, the calendar's, then the weather's."""

    left: IntArray
    right: IntArray
    freedom: FloatArray
    expected: FloatArray
    groups: IntArray
    """For each term, its place in `GROUPS`."""
    inputs: IntArray
    input_weights: FloatArray
    unrest: IntArray
    expected_unrest: FloatArray
    constant: int
    """The term that is always one."""

    def freedoms(self, strengths: Mapping[str, float]) -> FloatArray:
        """Each term's freedom, times the strength that tuning gave its group."""
        return self.freedom * np.array([strengths.get(group, 1.0) for group in GROUPS], np.float64).take(
            self.groups
        )


def signal_names(view: View, period: Period, kinds: tuple[str, ...]) -> list[str]:
    covariates = [f"{kind}.{name}" for kind in kinds for name in weather.SIGNALS[kind]]
    return [*view.signals, *calendar.SIGNALS[period], *covariates]


@lru_cache(maxsize=256)
def design_of(view: View, period: Period, kinds: tuple[str, ...], tier: int) -> Design:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(signal_names(view, period, kinds)):
        _, covariate, signal = name.partition(".")
        needs = (
            NO_WEATHER if not covariate else ALL_WEATHER if signal in weather.SAME_PERIOD else PAST_WEATHER
        )
        if needs <= tier:
            places.setdefault(name, []).append(place)

    def find(names: str) -> list[int]:
        return [
            place
            for name in names.split()
            for place in (places.get(name, []) if "." in name else places[name])
        ]

    terms = [
        (left, right, GROUPS.index(each.group), each.freedom, each.expected)
        for each in view.terms
        for left, right in product(find(each.left), find(each.right))
    ]
    left, right, groups, freedom, expected = (np.array(column) for column in zip(*terms, strict=True))
    inputs = {place: weight for name, weight in view.inputs.items() for place in find(name)}
    weights = np.array(list(inputs.values()))
    constant = [term[:2] for term in terms].index((places["one"][0], places["one"][0]))
    unrest = np.array(find(view.unrest))
    slopes = np.array(
        [view.expected_unrest.get(name, 0.0) for name in view.unrest.split() for _ in find(name)]
    )
    return Design(
        left, right, freedom, expected, groups, np.array(list(inputs)), weights, unrest, slopes, constant
    )
