"""A view is one way to read a series: a filter that turns readings into signals, and terms made of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from nilometer.arrays import FloatArray

TermGroup = Literal["recent", "calendar", "holiday", "weather"]

HEAD = ("base", "scale", "cycle", "holiday_part")
"""Every filter's first signals: its own forecast, the size of its errors, and what the weekday (or month)
and a holiday add to that forecast. The learners predict (reading - base) / scale."""

Walk = Callable[[FloatArray, FloatArray, FloatArray, int, int, FloatArray, bool, FloatArray], None]
"""walk(state, memory, holidays, position, period, values, observed, rows) takes in `values`, of which the
first has that position in the window and that period number. It writes the signals known after each of the
last `len(rows)` values into `rows`. Values that are not `observed` are the model's own forecasts: they move
the level, but teach the filter nothing. `memory` and `holidays` have one entry per position."""


class Terms(NamedTuple):
    """Every product of a signal in `left` with one in `right`. Names are separated by spaces.

    Each coefficient is drawn toward `expected`, and `freedom` is how far from it the coefficient is likely to
    lie. A name such as `rain.today` stands for that signal of every covariate of that kind.
    """

    group: TermGroup
    left: str
    right: str
    freedom: float
    expected: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class View:
    name: str
    words: str
    cycle: Literal["weekday", "season"]
    """What the filter's profile and the calendar terms are called in an explanation."""
    signals: tuple[str, ...]
    start: Callable[[FloatArray, int, float], FloatArray]
    """start(values, period, step) is the state before the first value. `step` is a typical change."""
    walk: Walk
    terms: tuple[Terms, ...]
    inputs: Mapping[str, float]
    """The signals that the LSSVM's kernel and the ELM's hidden layer see, each with its weight."""
    bend: float
    """The likely size of what the kernel or the hidden layer adds."""
    unrest: str
    """The signals that tell how large the next error will be."""
    powers: tuple[float, ...]
    """The scales to try, the usual one first."""
    softness: float
    """Errors below this share of the mean error are fitted as squares, and larger ones as distances."""
    rounds: int
    """Further rounds of reweighting toward the median, which heavy tails need."""
    momentum: float
    """In series that suit the view, how far a rise makes another rise likely, from -1 to 1."""
    carry: float
    """The share of one period's error that is still there in the next."""
    warm_up: int
    """The first readings only start the filter."""
    least_readings: int
    expected_unrest: Mapping[str, float] = field(default_factory=dict)
    """The slopes that signals of `unrest` are drawn toward, where those are not zero."""


def first_cycle(values: FloatArray, phase: int, length: int, cycles: int) -> tuple[float, FloatArray, float]:
    """The level, the profile and the typical departure from both, over the first few cycles of readings."""
    present = np.flatnonzero(~np.isnan(values))[: cycles * length]
    first, phases = values[present], (phase + present) % length
    level, counts = first.sum() / len(first), np.bincount(phases, minlength=length)
    profile = np.bincount(phases, first - level, length) / np.maximum(counts, 1)
    # The profile was fitted to these same readings, which makes their departures look smaller.
    free = max(1 - np.count_nonzero(counts) / len(first), 0.1)
    return level, profile, np.abs(first - level - profile[phases]).sum() / len(first) / math.sqrt(free)
