"""Surrogates that keep a series' values and spectrum and nothing else, and the test built on them."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.spatial import KDTree

from nilometer.arrays import FloatArray
from nilometer.dynamics.series import embed, readings, standardise, unround
from nilometer.errors import TooFewReadingsError
from nilometer.periods import DAYS, YEARS, Period
from nilometer.progress import Progress, silent

_SOLAR_YEAR = 365.25 * DAYS


@dataclass(frozen=True, slots=True)
class SurrogateTest:
    """The null is a stationary linear Gaussian process seen through a monotone transform."""

    p_value: float
    error: float
    """Of forecasts from similar past periods, in standard deviations."""
    surrogate_errors: FloatArray


def iaaft(values: FloatArray, count: int, seed: int = 0, rounds: int = 200) -> FloatArray:
    """(count, n) surrogates after Schreiber and Schmitz 1996, with gaps where the series has them."""
    present = np.isfinite(values)
    whole = np.interp(np.arange(len(values)), np.flatnonzero(present), values[present])
    amplitudes, ordered = np.abs(fft.rfft(whole)), np.sort(whole)
    generator = np.random.default_rng(seed)
    surrogates = np.array([generator.permutation(whole) for _ in range(count)])
    for surrogate in surrogates:
        for _ in range(rounds):
            spectrum = fft.rfft(surrogate)
            sizes = np.abs(spectrum)
            phases = np.divide(spectrum, sizes, out=np.ones_like(spectrum), where=sizes > 0)
            order = np.argsort(fft.irfft(amplitudes * phases, len(whole)))
            if np.array_equal(surrogate[order], ordered):
                break
            surrogate[order] = ordered
    surrogates[:, ~present] = np.nan
    return surrogates


def remove_calendar(values: FloatArray, period: Period) -> FloatArray:
    """What a trend and the weekday and time of year leave. Cycles alone would fail the test."""
    t, season = np.arange(len(values)), period.spans.season
    cycles = [t % season == phase for phase in range(season)]
    if period.durations.season < YEARS:
        turns = [2 * np.pi * harmonic * t / (_SOLAR_YEAR / period.length) for harmonic in (1, 2, 3)]
        cycles += [*np.sin(turns), *np.cos(turns)]
    terms, present = np.column_stack([*cycles, t / len(t)]), np.isfinite(values)
    return np.asarray(values - terms @ np.linalg.lstsq(terms[present], values[present])[0], float)


def analogue_error(values: FloatArray, dimension: int = 3, neighbours: int = 4, theiler: int = 10) -> float:
    """The RMS error of forecasting each value as the mean of what followed the most similar vectors."""
    table = embed(values, range(-1, dimension))
    times = np.flatnonzero(np.isfinite(table).all(axis=1))
    enough = neighbours + 2 * theiler + 1
    if len(times) < 2 * enough:
        raise TooFewReadingsError(
            f"the surrogate test needs {2 * enough} unbroken runs of {dimension + 1} readings, "
            f"and there are {len(times)}"
        )
    following, vectors = table[times, 0], table[times, 1:]
    found = np.asarray(KDTree(vectors).query(vectors, enough)[1])
    apart = np.abs(times[found] - times[:, None]) > theiler
    chosen = found[apart & (np.cumsum(apart, axis=1) <= neighbours)].reshape(-1, neighbours)
    return float(np.sqrt(np.mean((following - following[chosen].mean(axis=1)) ** 2)))


def surrogate_test(
    values: FloatArray, period: Period | None, count: int = 39, seed: int = 0, progress: Progress = silent
) -> SurrogateTest:
    """Is the series easier to forecast than its surrogates? With a period, its calendar is removed first."""
    spread = readings(values, 60, "the surrogate test").std()
    if period:
        if np.nanstd(remove_calendar(values, period)) < 1e-6 * spread:
            raise TooFewReadingsError(
                "the calendar and a trend explain every reading, so nothing is left to test"
            )
        values = remove_calendar(unround(values, seed), period)
    # Gaps are closed up. Bridging them would make the surrogates smoother than the series, and the test blind.
    scaled = standardise(unround(values[np.isfinite(values)], seed))
    error, errors = analogue_error(scaled), np.empty(count)
    for done, surrogate in enumerate(iaaft(scaled, count, seed)):
        errors[done] = analogue_error(surrogate)
        progress((done + 1) / count)
    return SurrogateTest((1 + int(np.sum(errors <= error))) / (count + 1), error, errors)
