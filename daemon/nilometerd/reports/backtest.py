"""The page of `nilometer backtest --report`."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from nilometer import scores
from nilometer.arrays import FloatArray
from nilometer.engine.backtest import Backtest
from nilometer.scores import Scorecard
from nilometerd.reports.backtest_text import HEADS, KEY, rows
from nilometerd.reports.page import BLUE, GREY, INK, ORANGE, Block, Fact, Facts, Heading, Table, chart, render


def backtest_page(backtest: Backtest, name: str, summary: str, unit: str | None) -> str:
    leads, period = backtest.scorecards(), backtest.period
    first = dict(zip(HEADS, rows(leads)[0], strict=True))
    facts = [
        Fact(
            f"Mean error, 1 {period} ahead", f"{first['MAE']} {unit or ''}", f"{first['MAPE']} of the reading"
        ),
        Fact("Skill", first["Skill"], "less error than repeating the last reading"),
        Fact("Within the 80% interval", first["In 80%"], "of the readings"),
        Fact("Within the 95% interval", first["In 95%"], "of the readings"),
    ]
    history, caption = partial(_history, backtest, unit), f"Each forecast was issued as its {period} began."
    blocks: list[Block] = [Facts(facts), chart("Forecasts and readings", caption, partial(history, 0))]
    if len(backtest.origins) > 1.5 * (recent := period.spans.close_up):
        blocks.append(chart(f"The last {recent} {period}s", "", partial(history, -recent)))
    blocks += [
        chart(
            "Forecast against reading",
            "Points on the line were exactly right.",
            partial(_scatter, backtest),
            wide=False,
        ),
        chart(
            "Errors",
            "Forecast less reading: above zero is too high.",
            partial(_errors, backtest, unit),
            wide=False,
        ),
    ]
    if len(leads) > 1:
        blocks += [
            chart("Error by lead", "", partial(_error_by_lead, backtest, leads, unit), wide=False),
            chart(
                "Readings within the intervals",
                "Dotted lines are the aim.",
                partial(_coverage, backtest, leads),
                wide=False,
            ),
        ]
    blocks += [Heading("Scores by lead"), Table(HEADS, rows(leads), labels=0), KEY]
    return render(f"Backtest of {name}", summary, blocks)


def _history(backtest: Backtest, unit: str | None, first: int, axes: Axes) -> None:
    origins = backtest.origins[first:]
    # Periods without a forecast stay visible as gaps.
    table = np.full((origins[-1] + 1 - origins[0], 6), np.nan)
    table[origins - origins[0]] = np.column_stack([backtest.numbers[first:, 0], backtest.readings[first:, 0]])
    dates = np.arange(origins[0], origins[-1] + 1).astype(backtest.period.dtype)
    forecast, lower_80, upper_80, lower_95, upper_95, readings = table.T
    axes.plot(
        dates, readings, ".", color=INK, markersize=3 if len(dates) > 150 else 5, label="Reading", zorder=3
    )
    axes.plot(dates, forecast, color=BLUE, linewidth=1, label="Forecast")
    axes.fill_between(dates, lower_80, upper_80, color=BLUE, alpha=0.25, linewidth=0, label="80% interval")
    axes.fill_between(dates, lower_95, upper_95, color=BLUE, alpha=0.12, linewidth=0, label="95% interval")
    axes.set(ylabel=unit or "", xmargin=0.01)


def _scatter(backtest: Backtest, axes: Axes) -> None:
    forecast = backtest.numbers[:, 0, 0]
    axes.plot(backtest.readings[:, 0], forecast, ".", alpha=0.6)
    axes.axline((forecast[0], forecast[0]), slope=1, color=GREY, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set(xlabel="Reading", ylabel="Forecast")


def _errors(backtest: Backtest, unit: str | None, axes: Axes) -> None:
    errors: FloatArray = backtest.numbers[:, 0, 0] - backtest.readings[:, 0]
    axes.hist(errors[~np.isnan(errors)], bins=31)
    axes.axvline(0, color=INK, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set(xlabel=unit or "", ylabel=f"{backtest.period.name.capitalize()}s")


def _error_by_lead(backtest: Backtest, leads: list[Scorecard], unit: str | None, axes: Axes) -> None:
    numbers = range(1, len(leads) + 1)
    axes.plot(numbers, [lead.mae for lead in leads], "o-", label="MAE")
    axes.plot(
        numbers, [scores.peak_mae(lead.readings, lead.forecast) for lead in leads], "o-", label="MAE on peaks"
    )
    axes.plot(numbers, [lead.naive_mae for lead in leads], "o-", color=GREY, label="MAE of the last reading")
    axes.set(
        xlabel=f"{backtest.period.name.capitalize()}s ahead",
        ylabel=unit or "",
        xticks=numbers,
        ylim=(0, None),
    )


def _coverage(backtest: Backtest, leads: list[Scorecard], axes: Axes) -> None:
    numbers = range(1, len(leads) + 1)
    held = {0.8: [lead.coverage(80) for lead in leads], 0.95: [lead.coverage(95) for lead in leads]}
    for (level, shares), colour in zip(held.items(), (BLUE, ORANGE), strict=True):
        axes.plot(numbers, shares, "o-", color=colour, label=f"{level:.0%} interval")
        axes.axhline(level, color=colour, linestyle=":", linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(
        xlabel=f"{backtest.period.name.capitalize()}s ahead",
        xticks=numbers,
        ylim=(min(0.6, axes.get_ylim()[0]), 1.01),
    )
