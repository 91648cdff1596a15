"""The two studies' figures. Each function fills the axes that it is given."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from nilometer.analysis import Analysis
from nilometer.analysis.chaos import Lyapunov
from nilometer.arrays import FloatArray, IntArray
from nilometer.dynamics.embedding import FALSE_SHARE, Cao, Delay, FalseNeighbours
from nilometer.dynamics.entropy_ratio import EntropyRatio
from nilometer.dynamics.local_constant import LocalConstant
from nilometer.dynamics.surrogates import SurrogateTest
from nilometer.models.studies.grid import Search
from nilometer.periods import YEARS, Period
from nilometerd.reports.page import BLUE, GREEN, GREY, INK, ORANGE, PURPLE

COLOURS = {"paper-lssvm": GREEN, "lcm-elm": BLUE, "er-elm": ORANGE}
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def _counting(axes: Axes, across: str, up: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set(xlabel=across, ylabel=up)


def _curve(
    axes: Axes, values: FloatArray, chosen: int | None, label: str = "", colour: str = BLUE, first: int = 1
) -> None:
    axes.plot(
        np.arange(len(values)) + first, values, color=colour, label=label, marker="." * (len(values) < 40)
    )
    if chosen is not None:
        axes.plot(
            chosen,
            values[chosen - first],
            "o",
            color=colour,
            markersize=11,
            fillstyle="none",
            markeredgewidth=2,
        )


def _dates(analysis: Analysis) -> np.ndarray:
    window = analysis.window
    return np.arange(window.start, window.end).astype(window.period.dtype)


def _amounts(axes: Axes, unit: str | None) -> None:
    axes.set_ylabel(unit or "reading")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))


def history(axes: Axes, analysis: Analysis, unit: str | None) -> None:
    dates = _dates(analysis)
    axes.plot(
        dates,
        analysis.window.values,
        color=INK,
        linewidth=0.7,
        marker=".",
        markersize=1.5 * (len(dates) < 500),
    )
    if analysis.models:
        axes.axvspan(
            dates[-analysis.held_out], dates[-1], color=BLUE, alpha=0.12, lw=0, label="held out for testing"
        )
    _amounts(axes, unit)


def forecasts(axes: Axes, analysis: Analysis, name: str, unit: str | None) -> None:
    dates, band = _dates(analysis)[-analysis.held_out :], analysis.models[name].forecast
    axes.plot(dates, analysis.window.values[-analysis.held_out :], ".", color=INK, label="reading", zorder=3)
    axes.plot(dates, band.mean, color=COLOURS[name], linewidth=1, label=name)
    if (band.upper > band.lower).any():
        axes.fill_between(
            dates, band.lower, band.upper, color=COLOURS[name], alpha=0.25, lw=0, label="95% confidence"
        )
    _amounts(axes, unit)


def _held_out_months(analysis: Analysis) -> IntArray:
    return _dates(analysis)[-analysis.held_out :].astype("M8[M]").astype(np.int64) % 12


def monthly_maxima(analysis: Analysis) -> dict[str, FloatArray]:
    """Per month of the year, the highest held-out reading and each model's highest forecast; NaN if none."""
    months = _held_out_months(analysis)
    actual = analysis.window.values[-analysis.held_out :]
    maxima = {}
    for name, values in (
        {"reading": actual} | {name: each.forecast.mean for name, each in analysis.models.items()}
    ).items():
        maxima[name] = np.full(12, np.nan)
        np.fmax.at(maxima[name], months, np.where(np.isnan(actual), np.nan, values))
    return maxima


def maxima(axes: Axes, analysis: Analysis, unit: str | None) -> None:
    months = _held_out_months(analysis)
    order = (
        list(dict.fromkeys(months.tolist()))
        if analysis.window.period.durations.backtest <= YEARS
        else sorted(set(months))
    )
    for name, values in monthly_maxima(analysis).items():
        axes.plot(
            values[order],
            "o-",
            color=COLOURS.get(name, INK),
            label=name,
            linewidth=1.2 if name in COLOURS else 2.4,
        )
    axes.set_xticks(range(len(order)), [MONTHS[month] for month in order])
    _amounts(axes, unit)


def bars(
    axes: Axes, values: FloatArray, lower: FloatArray, upper: FloatArray, period: Period, up: str
) -> None:
    back = np.arange(len(values)) + 1
    axes.bar(back, values, color=BLUE, width=0.75)
    axes.vlines(back, lower, upper, color=INK, linewidth=1)
    axes.set_xlim(0.3, max(len(values), 4) + 0.7)
    _counting(axes, f"{period}s back", up)


def delay(axes: Axes, found: Delay, period: Period) -> None:
    _curve(axes, found.information[1:], found.delay)
    _counting(axes, f"{period}s apart", "shared information (nats)")


def false_neighbours(axes: Axes, found: FalseNeighbours) -> None:
    _curve(axes, 100 * found.shares, found.dimension)
    axes.axhline(100 * FALSE_SHARE, color=GREY, linestyle=":")
    _counting(axes, "readings used", "false matches (%)")


def cao(axes: Axes, found: Cao) -> None:
    _curve(axes, found.e1, found.dimension, "E1")
    _curve(axes, found.e2, None, "E2", PURPLE)
    _counting(axes, "readings used", "ratio")


def entropy_ratio(axes: Axes, found: EntropyRatio, period: Period) -> None:
    edges = (np.append(axis, axis[-1] + 1) - 0.5 for axis in (found.delays, found.dimensions))
    # A scale that always reaches 0.9 lets a flat surface look flat.
    low, high = min(found.ratio, 0.9), max(float(np.nanmax(found.surface)), 1)
    mesh = axes.pcolormesh(*edges, found.surface, cmap="Blues_r", vmin=low, vmax=high)
    axes.figure.colorbar(mesh, label="entropy ratio")
    axes.plot(found.delay, found.dimension, "o", color=ORANGE, markersize=10, markeredgecolor="white")
    axes.set_yticks(found.dimensions)
    axes.grid(False)
    _counting(axes, f"{period}s apart", "readings used")


def local_constant(axes: Axes, found: LocalConstant, greedy: LocalConstant | None, period: Period) -> None:
    _curve(axes, found.description_lengths, found.window, "all lags")
    if greedy:
        _curve(axes, greedy.description_lengths, greedy.window, "greedy: only lags that help", PURPLE)
    _counting(axes, f"{period}s looked back", "description length (nats)")


def grid(axes: Axes, search: Search) -> None:
    first = search.grids[0]
    excess = 100 * (np.minimum(first.errors / max(search.error, 1e-300), 10) - 1)
    contours = axes.contourf(
        first.gammas,
        first.sigma2s,
        excess,
        [0, 1, 2, 5, 10, 25, 50, 100],
        extend="both",
        colors=[
            "#08306b",
            "#08306b",
            "#08519c",
            "#2171b5",
            "#4292c6",
            "#6baed6",
            "#9ecae1",
            "#c6dbef",
            "#eff6fc",
        ],
    )
    axes.figure.colorbar(contours, label="error above the best (%)")
    axes.plot(
        search.gamma, search.sigma2, "o", color=ORANGE, markersize=10, markeredgecolor="white", clip_on=False
    )
    axes.set(
        xscale="log", yscale="log", xlabel="gamma (how closely it fits)", ylabel="sigma² (how smooth it is)"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
        axis.set_minor_locator(NullLocator())
    axes.grid(False)


def divergence(axes: Axes, found: Lyapunov, period: Period) -> None:
    steps, noise = np.arange(len(found.divergence)), found.surrogate_divergence
    axes.fill_between(
        steps, noise.lower, noise.upper, color=GREY, alpha=0.4, lw=0, label="noise with the same cycles"
    )
    axes.plot(steps, found.divergence, color=BLUE, label="this series")
    straight = steps[found.fitted[0] : found.fitted[1] + 1]
    line = found.divergence[straight].mean() + found.rosenstein * (straight - straight.mean())
    axes.plot(straight, line, "--", color=ORANGE, label="fitted slope")
    _counting(axes, f"{period}s later", "log distance between look-alikes")


def surrogate_test(axes: Axes, found: SurrogateTest) -> None:
    axes.hist(found.surrogate_errors, 10, color=GREY, label="linear noise")
    axes.axvline(found.error, color=BLUE, linewidth=3, label="this series")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="error of look-alike forecasts (standard deviations)", ylabel="surrogates")
