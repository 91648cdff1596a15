"""`nilometer read`: a series exactly as it is understood."""

import csv
import math
import sys

import click
import numpy as np

from nilometer.formatting import counted
from nilometer.readings.flags import Flag
from nilometer.screening import Cause, screen
from nilometerd.cli.target import Target, target_options
from nilometerd.cli.text import say
from nilometerd.spreadsheet import inert


@click.command()
@click.option("--screened", is_flag=True, help="Add what screening left out, and notes on the raw readings.")
@target_options
def command(target: Target, screened: bool) -> None:
    """Print `date,value` for each day or month of FILE, or of SERIES with --config.

    Values are as before screening. A gap has an empty value. Covariates follow as further columns.
    """
    window = target.window
    count = len(window.values)
    # Fifteen digits drop the noise of adding up. Values that only pass through keep all of theirs.
    digits = 15 if target.definition.entry.reading or target.definition.entry.output_unit else 17
    columns = {
        "date": [target.definition.calendar.isoformat(index) for index in range(window.start, window.end)],
        "value": [_number(value, digits) for value in window.values.tolist()],
    }
    headings, cells = list(columns), list(columns.values())
    for name, values in zip(target.definition.entry.covariates, window.covariates.T, strict=True):
        headings.append(inert(name))
        cells.append([_number(value, digits) for value in values[:count].tolist()])
    if screened:
        headings += ["left_out", "note"]
        cells += [_causes(target), [Flag(flags).words for flags in target.flags.tolist()]]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([headings, *zip(*cells, strict=True)])

    gaps = int(np.isnan(window.values).sum())
    unit = f", in {target.unit}" if target.unit else ""
    column = f" of {target.column!r}" if target.column else ""
    say(
        f"{target.name}: {counted(count, window.period)}{column}, {gaps:,} without a value{unit}.", aside=True
    )


def _number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else repr(float(f"{value:.{digits}g}") + 0.0)


def _causes(target: Target) -> list[str]:
    window = target.window
    causes = screen(window.values, window.start, window.period, target.definition.spec.rules)
    return [Cause(cause).words if cause else "" for cause in causes.tolist()]
