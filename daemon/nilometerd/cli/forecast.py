"""`nilometer forecast`."""

import sys

import click

from nilometer.engine.replay import advance
from nilometer.engine.state import State
from nilometer.engine.step import COLUMNS
from nilometer.errors import TooFewReadingsError
from nilometer.periods import date_of
from nilometer.words import amount, counted
from nilometerd.cli.progress import progress_bar
from nilometerd.cli.target import Target, target_options
from nilometerd.specs import spec_for, with_holidays


@click.command()
@target_options
def command(target: Target) -> None:
    """Tune on a series and print its next forecast: a table on a terminal, and CSV anywhere else."""
    spec, origin = spec_for(target.series), target.window.end
    history = with_holidays(target.window, target.config, target.series, origin)
    try:
        with progress_bar("Tuning") as progress:
            _, outlook = advance(spec, State(), history, origin, progress)
    except TooFewReadingsError as error:
        raise TooFewReadingsError(f"{target.name}: no forecast, as {error}.") from None

    notes = [f"{target.name}: model {outlook.choice.label}, in {target.unit or 'the unit of the readings'}."]
    if outlook.choice.fallback:
        notes.append(f"A baseline stands in, as {outlook.choice.fallback}.")
    if outlook.data_age:
        notes.append(
            f"No sound reading for the last {counted(outlook.data_age, spec.period)}, so the intervals are wider."
        )
    click.echo(" ".join(notes), err=True)

    for_people = sys.stdout.isatty()
    rows = [["date", "lead", *COLUMNS]]
    for lead, numbers in enumerate(outlook.numbers.tolist()):
        cells = map(amount if for_people else repr, numbers)
        rows.append([date_of(origin + lead, spec.period).isoformat(), str(lead + 1), *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.rjust, row, widths)) if for_people else ",".join(row))
