"""Signals from covariates. Their names mean nothing here: how one is read follows from its values.

A daily covariate is `rain` if it comes in bursts, and otherwise a `level`, such as a temperature or an upstream
gauge. The first of each kind together drive a simple `soil` and snow store. A monthly covariate is read as its
`anomaly` from that month's mean. Signals are near zero in ordinary weather, and zero where it is unknown.
"""

import math

import numpy as np

from nilometer.arrays import BoolArray, FloatArray
from nilometer.compiled import kernel
from nilometer.periods import DAY, MONTH
from nilometer.window import Window, span

RAIN, LEVEL, GAUGE, ANOMALY = range(4)
"""A gauge is a level that is read on the log scale."""
KINDS = ("rain", "level", "level", "anomaly")
SIGNALS = {
    "rain": ("today", "depth", "heavy", "yesterday", "last_depth", "last_heavy", "earlier", "week", "month"),
    "level": ("today", "change", "anomaly", "last_change", "last_anomaly", "season"),
    "soil": ("change", "anomaly", "melt", "cold", "last_change", "last_melt", "warm", "season"),
    "anomaly": ("today", "yesterday", "earlier"),
}
SAME_PERIOD = ("today", "depth", "heavy", "change", "anomaly", "melt", "cold")
"""These need the covariate's value for the period that is forecast."""

FREEZING = -1.1
"""Where snow is looked for, in standard deviations: the unit of a temperature is not known."""
LEAST_VALUES = {DAY: 60, MONTH: 24}
SILENT_AFTER = {DAY: 14, MONTH: 3}


def study(window: Window) -> FloatArray:
    """A row per usable covariate: column, kind, offset, size, typical change, and its mean in each month."""
    columns = window.covariates[: len(window.values)].T
    known = ~np.isnan(columns)
    usable = [
        column
        for column, values in enumerate(columns)
        if known[column].sum() >= LEAST_VALUES[window.period] and np.ptp(values[known[column]]) > 0
    ]
    # One dead feed must not take the live ones with it.
    live = [column for column in usable if known[column, -SILENT_AFTER[window.period] :].any()]
    return np.array([[column, *_nature(columns[column], window)] for column in live or usable]).reshape(
        -1, 17
    )


def _nature(column: FloatArray, window: Window) -> list[float]:
    present = np.flatnonzero(~np.isnan(column))
    values = column[present]
    if window.period is MONTH:
        months = (window.start + present) % 12
        counts = np.bincount(months, minlength=12)
        means = np.where(counts, np.bincount(months, values, 12) / np.maximum(counts, 1), values.mean())
        return [ANOMALY, 0, max((values - means[months]).std(), 1e-3 * values.std()), 0, *means]
    kind, offset = LEVEL, 0.0
    if values.min() >= 0 and values.std() > 0.5 * values.mean() and np.median(values) < 0.9 * values.mean():
        if np.diff(values).std() > values.std() or np.median(values) == 0:
            return [RAIN, 0, values[values > 0].mean(), 0, *np.zeros(12)]
        kind, offset = GAUGE, 0.1 * values.mean()
        values = np.log(values + offset)
    return [
        kind,
        offset,
        values.std(),
        np.diff(values).std() / values.std() + 1e-3,
        *np.full(12, values.mean()),
    ]


def kinds_of(natures: FloatArray) -> tuple[str, ...]:
    """The kind of each block of columns that `weather_signals` returns."""
    kinds = tuple(KINDS[int(kind)] for kind in natures[:, 1].tolist())
    return (*kinds, "soil") if kinds and "anomaly" not in kinds else kinds


def weather_signals(window: Window, natures: FloatArray, count: int) -> tuple[FloatArray, BoolArray]:
    """The (count, signals) table from the window's start, and whether each period has every covariate."""
    kinds, known = kinds_of(natures), np.ones(count, bool)
    table = np.zeros((count, sum(len(SIGNALS[kind]) for kind in kinds)))
    at, rain_at, heat_at = 0, -1, -1
    for column, kind, offset, size, change, *means in natures.tolist():
        values = span(window.covariates[:, int(column) : int(column) + 1].ravel(), 0, 0, count)
        known &= ~np.isnan(values)
        if kind == RAIN:
            _rain(values / size, table, at)
            rain_at = at if rain_at < 0 else rain_at
        elif kind == ANOMALY:
            anomaly = (values - np.take(means, (window.start + np.arange(count)) % 12)) / size
            anomaly = np.where(np.isnan(anomaly), 0, np.clip(anomaly, -4, 4))
            table[:, at], table[1:, at + 1], table[2:, at + 2] = anomaly, anomaly[:-1], anomaly[:-2]
        else:
            values = np.log(np.maximum(values, 0) + offset) if kind == GAUGE else values
            _level((values - means[0]) / size, 0.7 / change, table, at)
            heat_at = at if heat_at < 0 and kind == LEVEL else heat_at
        at += len(SIGNALS[KINDS[int(kind)]])
    if "soil" in kinds:
        _soil(rain_at, heat_at, table, at)
    return table, known


@kernel
def _rain(depths: FloatArray, out: FloatArray, at: int) -> None:
    """Depths are in units of the mean rainy day."""
    usual = week = month = 0.3
    last = earlier = last_depth = 0.0
    for t in range(len(depths)):
        depth = 0.0 if math.isnan(depths[t]) else min(max(depths[t], 0.0), 30.0)
        root = usual if math.isnan(depths[t]) else math.sqrt(depth)
        signals = (
            root - usual, depth, max(depth - 1.5, 0.0), last - usual, last_depth, max(last_depth - 1.5, 0.0),
            earlier - usual, 2 * (week - usual), 2 * math.sqrt(month) - 1.4,
        )  # fmt: skip
        for k in range(len(signals)):
            out[t, at + k] = signals[k]
        usual += 0.03 * (root - usual)
        week += 0.25 * (root - week)
        month += 0.0 if math.isnan(depths[t]) else 0.05 * (depth - month)
        earlier, last, last_depth = last, root, depth


@kernel
def _level(values: FloatArray, gain: float, out: FloatArray, at: int) -> None:
    """Values are standardised, and `gain` brings their daily changes to a common size."""
    last = quick = slow = last_change = 0.0
    followed = False
    for t in range(len(values)):
        value = last if math.isnan(values[t]) else min(max(values[t], -6.0), 6.0)
        if not followed:
            last = quick = value
        followed = not math.isnan(values[t])
        change = gain * (value - last)
        signals = (value, change, gain * (value - quick), last_change, gain * (last - slow), slow)
        for k in range(len(signals)):
            out[t, at + k] = min(max(signals[k], -8.0), 8.0)
        quick += 0.3 * (value - quick)
        slow += 0.12 * (value - slow)
        last, last_change = value, change


@kernel
def _soil(rain_at: int, heat_at: int, out: FloatArray, at: int) -> None:
    """Gardens dry out in warm spells until it rains; snow gathers on cold days and melts on mild ones.

    `rain_at` and `heat_at` are where those covariates' signals begin, or -1.
    """
    dryness = usual = last_change = snow = last_melt = 0.0
    for t in range(len(out)):
        depth = out[t, rain_at + 1] if rain_at >= 0 else 0.0
        heat, season = (out[t, heat_at], out[t, heat_at + 5]) if heat_at >= 0 else (0.0, 0.0)
        thaw = heat - FREEZING
        warm = 0.5 + 0.75 * season / math.sqrt(1 + 2.25 * season**2)
        cold = 0.5 - thaw / math.sqrt(1 + 4 * thaw**2)
        change = (dryness + 0.2 * (3 * warm - dryness)) / (1 + depth + depth**2 / 2) - dryness
        dryness += change
        snow += depth * min(max(0.5 - 1.2 * thaw, 0.0), 1.0)
        melt = snow * min(0.25 * max(thaw, 0.0), 1.0)
        snow -= melt
        signals = (change, dryness - usual, melt, cold, last_change, last_melt, warm, season)
        for k in range(len(signals)):
            out[t, at + k] = signals[k]
        usual += 0.3 * (dryness - usual)
        last_change, last_melt = change, melt
