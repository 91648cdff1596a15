"""`nilometer retrain`."""

import shlex
from contextlib import closing
from pathlib import Path

import click

from nilometer.formatting import counted
from nilometerd import actions
from nilometerd.cli.access import explained
from nilometerd.cli.options import config_option
from nilometerd.cli.submission import Submission, carry_out
from nilometerd.cli.text import say
from nilometerd.config import load
from nilometerd.state import database
from nilometerd.web.client import listening


@click.command()
@config_option
@click.argument("series", nargs=-1)
@click.option("--wait", is_flag=True, help="Wait until it is done and written, and print what changed.")
@click.option("--force", is_flag=True, help="Use the new settings even if they do no better, or are held.")
@click.option("--cancel", is_flag=True, help="Cancel retraining of these series that is not yet done.")
def command(config_path: Path, series: tuple[str, ...], wait: bool, force: bool, cancel: bool) -> None:
    """Reread the history of SERIES, retune, and reissue their forecasts. With none given: all.

    SERIES are ids (demand/north), names from the config (demand) or quoted patterns ('demand/n*').
    A running daemon does the work and goes on forecasting meanwhile. With none, this does it and waits.
    """
    if cancel and (wait or force):
        raise click.UsageError("--cancel goes with neither --wait nor --force.")
    config = load(config_path)
    if cancel:
        _cancel(config.state_dir, series)
        return
    undo = shlex.join(["nilometer", "retrain", "--config", str(config_path), "--cancel", *series])
    asked = {"series": series, "force": force}
    carry_out(config, Submission("Retraining", actions.retrain, asked, f"To cancel it: {undo}"), wait=wait)


def _cancel(folder: Path, series: tuple[str, ...]) -> None:
    with explained(folder):
        if client := listening(folder):
            cancelled = client.post("retrain/cancel", series=series)["cancelled"]
        else:
            # With no cycle, which would first do the very work that is to be cancelled.
            with closing(database.connect(folder)) as db:
                cancelled = actions.cancel_retraining(db, series)
    if cancelled:
        say(f"Cancelled the retraining of {counted(cancelled, 'series')}. The serving models stay.")
    else:
        say("There was no retraining to cancel.")
