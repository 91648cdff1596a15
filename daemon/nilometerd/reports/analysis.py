"""The page of `nilometer analyze --report`: answers first, then the evidence."""

from collections.abc import Iterator

import numpy as np

from nilometer.analysis import Analysis
from nilometer.analysis.band import Band
from nilometer.formatting import amount, counted, quantity
from nilometer.periods import YEARS
from nilometerd.reports import analysis_charts as draw
from nilometerd.reports import analysis_text as say
from nilometerd.reports.page import Block, Fact, Heading, PageTable, chart, render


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
        error = quantity(analysis.models[best].scores["rmse"], unit)
        detail = f"RMSE of {best}; repeating the last reading: {amount(analysis.naive_scores['rmse'])}"
        facts.append(Fact(f"Error one {period} ahead", error, detail))
    if (ranking := analysis.importance) and (ranking.cmi_lower > 0).any():
        lags = say.strongest(ranking, period, by_model=True)
        facts.append(Fact("Readings that matter most", lags, "Strongest first"))
    if constant := analysis.local_constant:
        detail = "Local Constant Modelling; noise can lengthen it"
        facts.append(Fact("Suggested look-back", counted(constant.window, period), detail))
    detail = f"Surrogate test, p = {test.p_value:.3g}" if (test := analysis.surrogate_test) else ""
    yield [*facts, Fact("Chaos", say.VERDICTS[analysis.verdict], detail)]
    gaps = int(np.isnan(analysis.window.values).sum())
    left_out = f"Left out as missing or faulty: {counted(gaps, period)}."
    caption = left_out if gaps else "None is missing or faulty."
    yield chart("The readings", caption, draw.history, analysis, unit)
    yield from say.skipped(analysis)


def _importance(analysis: Analysis) -> Iterator[Block]:
    if not (found := analysis.importance):
        return
    period, wide = analysis.window.period, len(found.cmi) > 50
    yield Heading("Which past readings matter?")
    yield say.importance(found, period)
    title = "According to the model (ELM sensitivity)"
    caption = (
        "A bar of 0.5 means that raising that reading by 10 moves the forecast by about 5. "
        "Thin lines are 95% confidence intervals. Chance alone gives every reading a low bar."
    )
    band = Band(found.sensitivity, found.sensitivity_lower, found.sensitivity_upper)
    yield chart(title, caption, draw.bars, band, period, "effect on the forecast", wide=wide)
    title = "Without a model (conditional mutual information)"
    caption = (
        "What each reading adds to the most telling others. One whose thin line reaches zero may add nothing."
    )
    band = Band(found.cmi, found.cmi_lower, found.cmi_upper)
    yield chart(title, caption, draw.bars, band, period, "information added (nats)", wide=wide)


def _models(analysis: Analysis, unit: str | None) -> Iterator[Block]:
    if not analysis.models:
        return
    period = analysis.window.period
    yield Heading(f"How well do past readings foretell the next {period}?")
    yield (
        f"{say.models(analysis, unit)} These are the studies' models, which know nothing of the calendar or the "
        "weather. Nilometer's default model does; try it with nilometer backtest."
    )
    yield PageTable(*say.score_table(analysis))
    yield (
        "RMSE is the typical miss, with large misses counting most. An efficiency of 1 is perfect, and 0 is no "
        "better than the average. The last three columns are misses as shares of the reading."
    )
    for name, trial in sorted(analysis.models.items(), key=lambda item: item[1].scores["rmse"]):
        caption = f"{trial.description}. It missed by an RMSE of {quantity(trial.scores['rmse'], unit)}."
        yield chart(f"Readings against forecasts: {name}", caption, draw.forecasts, analysis, name, unit)
    highest = draw.monthly_maxima(analysis)
    misses = {name: float(np.nanmean(np.abs(highest[name] - highest["reading"]))) for name in analysis.models}
    closest = min(misses, key=lambda name: misses[name])
    low = int(np.sum(highest[closest] < highest["reading"]))
    peak = f"{period} of each month" if period.durations.backtest <= YEARS else "value of each calendar month"
    caption = (
        f"{closest} came closest to the peaks, missing them by {amount(misses[closest])} on average. "
        f"Its highest forecast fell short of the highest reading in {counted(low, 'month')}."
    )
    yield chart(f"Peaks: the highest {peak}", caption, draw.maxima, analysis, unit)
    yield (
        "The next forecasts follow. Brackets and the shading above are 95% confidence intervals: they show how "
        "much a model depends on the readings it happened to learn from. Readings stray much further, so plan "
        "with the intervals of nilometer forecast."
    )
    yield PageTable(*say.outlook_table(analysis))


def _embeddings(analysis: Analysis) -> Iterator[Block]:
    period = analysis.window.period
    yield Heading("How much of the past is needed?")
    yield (
        "Each method finds stretches of history that look alike and asks whether they go on alike. Its choice is "
        "marked. They often differ on real readings, and even noise gets an answer, so trust the test above first. "
        "The models above chose from their training readings alone, so their choices may differ from these."
    )
    if constant := analysis.local_constant:
        caption = say.local_constant(constant, period)
        if greedy := analysis.local_constant_greedy:
            kept = counted(len(greedy.lags), "reading")
            caption += f" The greedy search keeps {kept} of the last {greedy.window}."
        yield chart("Local Constant Modelling", caption, draw.local_constant, constant, greedy, period)
    if ratio := analysis.entropy_ratio:
        caption = say.entropy_ratio(ratio, period)
        yield chart("Entropy Ratio", caption, draw.entropy_ratio, ratio, period, wide=False)
    if delay := analysis.delay:
        caption = say.delay(delay, period)
        yield chart("Delay by mutual information", caption, draw.delay, delay, period, wide=False)
    if false := analysis.false_neighbours:
        caption = say.false_neighbours(false)
        yield chart("False nearest neighbours", caption, draw.false_neighbours, false, wide=False)
    if cao := analysis.cao:
        yield chart("Cao's method", say.cao(cao), draw.cao, cao, wide=False)


def _chaos(analysis: Analysis) -> Iterator[Block]:
    yield Heading("Is it chaotic?")
    yield "A chaotic series follows fixed rules, yet small differences grow until long forecasts are impossible."
    if found := analysis.lyapunov:
        period, caption = analysis.window.period, say.exponents(analysis)
        yield chart("How fast look-alikes drift apart", caption, draw.divergence, found, period, wide=False)
    if test := analysis.surrogate_test:
        yield chart("Surrogate test", say.chaos(analysis), draw.surrogate_test, test, wide=False)
    else:
        yield say.chaos(analysis)


def _kernels(analysis: Analysis) -> Iterator[Block]:
    if not (kernels := analysis.kernels):
        return
    chosen = min(kernels, key=lambda name: kernels[name].search.error)
    best = min(kernels, key=lambda name: kernels[name].scores["rmse"])
    yield Heading("How was the LSSVM tuned?")
    yield f"Cross-validation favours the {chosen} kernel; on the held-out readings the {best} kernel erred least."
    columns = ["Kernel", "gamma", "sigma²", "Cross-validated MSE (0-1 scale)", "Held-out RMSE", "Efficiency"]
    rows = []
    for name, trial in kernels.items():
        search, held_out = trial.search, say.score_cells(trial.scores)[:2]
        sigma2 = "-" if name == "linear" else amount(search.sigma2)
        rows.append([name, amount(search.gamma), sigma2, f"{search.error:.3g}", *held_out])
    yield PageTable(columns, rows)
    search = kernels["rbf"].search
    if min(search.grids[0].errors.shape) > 1:
        near = np.mean(search.grids[0].errors <= 1.05 * search.error)
        caption = "Darker is better, and the dot is the choice after zooming in."
        caption += f" {near:.0%} of the grid comes within 5% of it."
        if search.on_edge:
            caption += " The best lies on the grid's edge, so settings beyond it may be as good."
        yield chart("Grid search for the RBF kernel", caption, draw.grid, search)
