"""The page of `nilometer analyze --report`: answers first, then the evidence."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nilometer.analysis import Analysis
from nilometer.formatting import amount, counted
from nilometer.periods import YEARS
from nilometerd.reports import analysis_charts as draw
from nilometerd.reports import analysis_text as say
from nilometerd.reports.page import Block, Fact, Facts, Heading, Table, chart, render


def analysis_page(analysis: Analysis, name: str, unit: str | None) -> str:
    blocks = [
        *_summary(analysis, unit),
        *_importance(analysis),
        *_models(analysis, unit),
        *_embeddings(analysis),
        *_chaos(analysis),
        *_kernels(analysis),
    ]
    return render(f"What the past says about {name}", say.span(analysis), blocks)


def _summary(analysis: Analysis, unit: str | None) -> Iterator[Block]:
    period, facts = analysis.window.period, []
    if analysis.models:
        best = say.best_model(analysis)
        error = f"{amount(analysis.models[best].scores['rmse'])} {unit or ''}"
        naive = amount(analysis.naive_scores["rmse"])
        facts.append(
            Fact(f"Error one {period} ahead", error, f"RMSE of {best}; repeating the last reading: {naive}")
        )
    if (ranking := analysis.importance) and (ranking.cmi_lower > 0).any():
        facts.append(
            Fact(
                "Readings that matter most", say.strongest(ranking, period, by_model=True), "Strongest first"
            )
        )
    if constant := analysis.local_constant:
        facts.append(
            Fact(
                "Suggested look-back",
                counted(constant.window, period),
                "Local Constant Modelling; noise can lengthen it",
            )
        )
    test = analysis.surrogate_test
    facts.append(
        Fact(
            "Chaos", say.VERDICTS[analysis.verdict], f"Surrogate test, p = {test.p_value:.3g}" if test else ""
        )
    )
    yield Facts(facts)
    gaps = int(np.isnan(analysis.window.values).sum())
    caption = (
        f"Left out as missing or faulty: {counted(gaps, period)}." if gaps else "None is missing or faulty."
    )
    yield chart("The readings", caption, lambda axes: draw.history(axes, analysis, unit))
    yield from say.skipped(analysis)


def _importance(analysis: Analysis) -> Iterator[Block]:
    if not (found := analysis.importance):
        return
    period = analysis.window.period
    yield Heading("Which past readings matter?")
    yield say.importance(found, period)
    yield chart(
        "According to the model (ELM sensitivity)",
        "A bar of 0.5 means that raising that reading by 10 moves the forecast by about 5. "
        "Thin lines are 95% confidence intervals. Chance alone gives every reading a low bar.",
        lambda axes: draw.bars(
            axes,
            found.sensitivity,
            found.sensitivity_lower,
            found.sensitivity_upper,
            period,
            "effect on the forecast",
        ),
        wide=len(found.cmi) > 50,
    )
    yield chart(
        "Without a model (conditional mutual information)",
        "What each reading adds to the most telling others. One whose thin line reaches zero may add nothing.",
        lambda axes: draw.bars(
            axes, found.cmi, found.cmi_lower, found.cmi_upper, period, "information added (nats)"
        ),
        wide=len(found.cmi) > 50,
    )


def _models(analysis: Analysis, unit: str | None) -> Iterator[Block]:
    if not analysis.models:
        return
    period = analysis.window.period
    yield Heading(f"How well do past readings foretell the next {period}?")
    yield (
        f"{say.models(analysis, unit)} These are the studies' models, which know nothing of the calendar or the "
        "weather. Nilometer's default model does; try it with nilometer backtest."
    )
    yield Table(*say.score_table(analysis))
    yield (
        "RMSE is the typical miss, with large misses counting most. An efficiency of 1 is perfect, and 0 is no "
        "better than the average. The last three columns are misses as shares of the reading."
    )
    for name in sorted(analysis.models, key=lambda name: analysis.models[name].scores["rmse"]):
        trial = analysis.models[name]
        yield chart(
            f"Readings against forecasts: {name}",
            f"{trial.description}. It missed by an RMSE of {amount(trial.scores['rmse'])} {unit or ''}".strip()
            + ".",
            partial(draw.forecasts, analysis=analysis, name=name, unit=unit),
        )
    highest = draw.monthly_maxima(analysis)
    misses = {name: float(np.nanmean(np.abs(highest[name] - highest["reading"]))) for name in analysis.models}
    closest = min(misses, key=lambda name: misses[name])
    low = int(np.sum(highest[closest] < highest["reading"]))
    peak = f"{period} of each month" if period.durations.backtest <= YEARS else "value of each calendar month"
    yield chart(
        f"Peaks: the highest {peak}",
        f"{closest} came closest to the peaks, missing them by {amount(misses[closest])} on average. "
        f"Its highest forecast fell short of the highest reading in {counted(low, 'month')}.",
        lambda axes: draw.maxima(axes, analysis, unit),
    )
    yield (
        "The next forecasts follow. Brackets and the shading above are 95% confidence intervals: they show how "
        "much a model depends on the readings it happened to learn from. Readings stray much further, so plan "
        "with the intervals of nilometer forecast."
    )
    yield Table(*say.outlook_table(analysis))


def _embeddings(analysis: Analysis) -> Iterator[Block]:
    period = analysis.window.period
    yield Heading("How much of the past is needed?")
    yield (
        "Each method finds stretches of history that look alike and asks whether they go on alike. Its choice is "
        "marked. They often differ on real readings, and even noise gets an answer, so trust the test above first. "
        "The models above chose from their training readings alone, so their choices may differ from these."
    )
    if constant := analysis.local_constant:
        greedy = analysis.local_constant_greedy
        picked = (
            f" The greedy search keeps {counted(len(greedy.lags), 'reading')} of the last {greedy.window}."
            if greedy
            else ""
        )
        yield chart(
            "Local Constant Modelling",
            say.local_constant(constant, period) + picked,
            lambda axes: draw.local_constant(axes, constant, greedy, period),
        )
    if ratio := analysis.entropy_ratio:
        caption = say.entropy_ratio(ratio, period)
        yield chart(
            "Entropy Ratio", caption, lambda axes: draw.entropy_ratio(axes, ratio, period), wide=False
        )
    if delay := analysis.delay:
        caption = say.delay(delay, period)
        yield chart(
            "Delay by mutual information", caption, lambda axes: draw.delay(axes, delay, period), wide=False
        )
    if false := analysis.false_neighbours:
        caption = say.false_neighbours(false)
        yield chart(
            "False nearest neighbours", caption, lambda axes: draw.false_neighbours(axes, false), wide=False
        )
    if cao := analysis.cao:
        yield chart("Cao's method", say.cao(cao), lambda axes: draw.cao(axes, cao), wide=False)


def _chaos(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Is it chaotic?")
    yield "A chaotic series follows fixed rules, yet small differences grow until long forecasts are impossible."
    if found := analysis.lyapunov:
        period, caption = analysis.window.period, say.exponents(analysis)
        yield chart(
            "How fast look-alikes drift apart",
            caption,
            lambda axes: draw.divergence(axes, found, period),
            wide=False,
        )
    if test := analysis.surrogate_test:
        yield chart(
            "Surrogate test", say.chaos(analysis), lambda axes: draw.surrogate_test(axes, test), wide=False
        )
    else:
        yield say.chaos(analysis)


def _kernels(analysis: Analysis) -> Iterator[Block]:
    if not (kernels := analysis.kernels):
        return
    chosen = min(kernels, key=lambda name: kernels[name].search.error)
    best = min(kernels, key=lambda name: kernels[name].scores["rmse"])
    yield Heading("How was the LSSVM tuned?")
    yield f"Cross-validation favours the {chosen} kernel; on the held-out readings the {best} kernel erred least."
    rows = [
        [
            name,
            amount(each.search.gamma),
            "-" if name == "linear" else amount(each.search.sigma2),
            f"{each.search.error:.3g}",
            *say.score_cells(each.scores)[:2],
        ]
        for name, each in kernels.items()
    ]
    yield Table(
        ["Kernel", "gamma", "sigma²", "Cross-validated MSE (0-1 scale)", "Held-out RMSE", "Efficiency"], rows
    )
    search = kernels["rbf"].search
    if min(search.grids[0].errors.shape) > 1:
        near = np.mean(search.grids[0].errors <= 1.05 * search.error)
        edge = (
            " The best lies on the grid's edge, so settings beyond it may be as good."
            if search.on_edge
            else ""
        )
        caption = (
            f"Darker is better, and the dot is the choice after zooming in. "
            f"{near:.0%} of the grid comes within 5% of it.{edge}"
        )
        yield chart("Grid search for the RBF kernel", caption, lambda axes: draw.grid(axes, search))
