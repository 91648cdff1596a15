"""`nilometer analyze`."""

import shutil
import textwrap
from dataclasses import replace
from pathlib import Path

import click

from nilometer.analysis import LONGEST, Analysis, analyze
from nilometer.models.studies import RECIPES
from nilometerd.cli import text
from nilometerd.cli.outputs import require_safe
from nilometerd.cli.progress import progress_bar
from nilometerd.cli.target import Target, target_options
from nilometerd.reports import analysis_text as say


@click.command("analyze")
@target_options
@click.option("--json", "as_json", is_flag=True, help="Print every result and curve as JSON.")
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Write an HTML page with charts."
)
def command(target: Target, as_json: bool, report: Path | None) -> None:
    """Find embeddings, test for chaos and rank the lags.

    The studies' three models are tried on the newest readings. To change one, name it with --model and add
    --option.
    """
    require_safe(report, target.config)
    spec = replace(target.definition.spec, window=LONGEST)
    options = {spec.model: spec.options} if spec.model in RECIPES else {}
    with progress_bar("Analysing") as progress:
        window = spec.screened(target.window, target.window.end).sound
        analysis = analyze(window, options=options, horizon=spec.horizon, progress=progress)
    if as_json:
        text.say_json({"series": target.name, "unit": target.unit} | analysis.to_dict())
    else:
        _print(analysis, target)
    if report:
        from nilometerd.reports.analysis import analysis_page  # Matplotlib is slow to load.

        report.write_text(analysis_page(analysis, target.name, target.unit), "utf-8")
        text.say(f"Wrote {report}", aside=True)


def _print(analysis: Analysis, target: Target) -> None:
    period = analysis.window.period
    findings = {
        "Lag importance": analysis.importance and say.importance(analysis.importance, period),
        "Local constant": analysis.local_constant and say.local_constant(analysis.local_constant, period),
        "Entropy Ratio": analysis.entropy_ratio and say.entropy_ratio(analysis.entropy_ratio, period),
        "False neighbours": analysis.false_neighbours and say.false_neighbours(analysis.false_neighbours),
        "Cao": analysis.cao and say.cao(analysis.cao),
        "Lyapunov": say.exponents(analysis),
        "Chaos": say.chaos(analysis),
        "Models": say.models(analysis, target.unit) if analysis.models else None,
    }
    text.say(f"{target.name}: {say.span(analysis)}")
    text.say()
    width = min(max(shutil.get_terminal_size().columns, 60), 110)
    for topic, sentence in [*findings.items(), *(("Skipped", reason) for reason in say.skipped(analysis))]:
        head = f"{topic:18}"
        for line in textwrap.wrap(sentence or "", width, initial_indent=head, subsequent_indent=" " * 18):
            text.say(line)
    if analysis.models:
        _table("One step ahead, on the held-out readings:", *say.score_table(analysis))
        title = "Next forecasts and 95% confidence intervals (readings stray much further):"
        _table(title, *say.outlook_table(analysis))


def _table(title: str, columns: list[str], rows: list[list[str]]) -> None:
    text.say()
    text.say(title)
    text.say_table(columns, rows, right=columns[1:])
