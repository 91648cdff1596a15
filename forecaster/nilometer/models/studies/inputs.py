"""From the readings before a period to a learner's inputs: which lags, and of what."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nilometer.arrays import FloatArray, IntArray
from nilometer.dynamics import wavelets
from nilometer.dynamics.embedding import cao, false_neighbours, mutual_information_delay
from nilometer.dynamics.emd import emd
from nilometer.dynamics.entropy_ratio import entropy_ratio
from nilometer.dynamics.local_constant import local_constant
from nilometer.dynamics.series import carry_forward, lags_of
from nilometer.errors import TooFewReadingsError
from nilometer.models.contract import Settings
from nilometer.models.studies.options import Options
from nilometer.periods import Period
from nilometer.progress import Progress

EMBEDDING_PERIODS = 3650
"""Neighbour searches cost the square of the length, so they see only so many newest periods."""
EMD_LEAD_IN = 48
"""Periods decomposed before the oldest lag, so that the slower modes have extremes to go by."""
LEAST_ROWS = 12


def choose_lags(values: FloatArray, period: Period, options: Options, progress: Progress) -> IntArray:
    values, most = values[-EMBEDDING_PERIODS:], options.max_dimension
    delay = mutual_information_delay(values).delay if isinstance(options.delay, str) else options.delay
    if options.embedding == "entropy-ratio" and not (options.dimension and delay):
        ratio = entropy_ratio(
            values, most or 6, dimension=options.dimension, delay=delay, seed=options.seed, progress=progress
        )
        return lags_of(ratio.dimension, ratio.delay)
    delay = delay or 1
    if options.dimension:
        return lags_of(options.dimension, delay)
    if options.embedding == "local-constant":
        longest = most or period.spans.embedding
        return local_constant(values, longest, options.lcm_mode, options.theiler or 0, progress).lags
    method = cao if options.embedding == "cao" else false_neighbours
    theiler = 10 if options.theiler is None else options.theiler
    return lags_of(method(values, delay, most or 10, theiler).dimension, delay)


@dataclass(frozen=True, slots=True)
class Inputs:
    """A function of a *stretch*: the `length` values before the period forecast. Nothing later can leak."""

    lags: tuple[int, ...]
    kind: str
    wavelet: str
    levels: int

    @classmethod
    def of(cls, settings: Settings) -> "Inputs":
        return cls(tuple(settings["lags"]), settings["inputs"], settings["wavelet"], settings["levels"])

    @property
    def length(self) -> int:
        if self.kind == "lags":
            return self.lags[-1] + 1
        lead_in = EMD_LEAD_IN if self.kind == "emd" else wavelets.warm_up(self.wavelet, self.levels)
        return self.lags[-1] + 1 + lead_in

    def stretches(self, values: FloatArray) -> FloatArray:
        """Row t is the stretch before period t, up to t = len(values). Gaps repeat the last reading."""
        padded = np.append(np.full(self.length, np.nan), carry_forward(values))
        return sliding_window_view(padded, self.length)

    def rows(self, stretches: FloatArray) -> FloatArray:
        """(..., components * lags) inputs from finite (..., length) stretches."""
        columns = -1 - np.array(self.lags)
        if self.kind == "lags":
            return stretches[..., columns]
        if self.kind == "emd":
            modes = emd(stretches.reshape(-1, self.length), self.levels)
            return modes[..., columns].reshape(*stretches.shape[:-1], -1)
        return np.ascontiguousarray(stretches) @ _filters(self)

    def examples(self, values: FloatArray) -> tuple[IntArray, FloatArray]:
        """The periods to learn from, and their inputs: those with a reading, straight after another."""
        stretches, present = self.stretches(values), np.isfinite(values)
        periods = np.flatnonzero(present & np.append(False, present[:-1]) & np.isfinite(stretches[:-1, 0]))
        if len(periods) < LEAST_ROWS:
            raise TooFewReadingsError(
                f"inputs that reach back {self.length} periods leave {len(periods)} examples to learn from, "
                f"and {LEAST_ROWS} are needed"
            )
        return periods, self.rows(stretches[periods])

    def describe(self) -> str:
        steps, count = set(np.diff(self.lags).tolist()), len(self.lags)
        if steps <= {1}:
            lags = f"the last {count} readings" if count > 1 else "the last reading"
        elif len(steps) == 1:
            lags = f"{count} readings {steps.pop()} periods apart"
        else:
            lags = f"{count} of the last {self.lags[-1] + 1} readings"
        if self.kind == "lags":
            return lags
        split = "EMD" if self.kind == "emd" else f"the {self.wavelet} {self.kind} transform"
        return f"{lags}, split into {self.levels + 1} parts by {split}"


@lru_cache(maxsize=16)
def _filters(inputs: Inputs) -> FloatArray:
    """The (length, inputs) matrix that does the transform, read off its response to a single pulse."""
    transform = wavelets.modwt if inputs.kind == "modwt" else wavelets.a_trous
    pulse = np.zeros(3 * inputs.length)
    pulse[2 * inputs.length] = 1
    response = transform(pulse, inputs.wavelet, inputs.levels)
    ages = np.arange(inputs.length)[::-1, None] - np.array(inputs.lags)
    return np.hstack(list(response[:, 2 * inputs.length + ages]))
