"""`nilometer rollback`."""

from pathlib import Path

import click

from nilometerd import actions
from nilometerd.cli.options import config_option
from nilometerd.cli.submission import Submission, carry_out
from nilometerd.config import load


@click.command()
@config_option
@click.argument("series")
@click.argument("version", type=click.IntRange(min=1), required=False)
@click.option("--release", is_flag=True, help="End the hold, so that retunes resume.")
def command(config_path: Path, series: str, version: int | None, release: bool) -> None:
    """Restore the settings of a VERSION of SERIES, reissue its forecast, and hold them until released.

    Without VERSION, go back to the last one that had other settings. `nilometer models` lists them.
    """
    if release and version is not None:
        raise click.UsageError("--release takes no VERSION.")
    if release:
        submission = Submission("Releasing", actions.release, {"series": series})
    else:
        submission = Submission("Rolling back", actions.rollback, {"series": series, "version": version})
    carry_out(load(config_path), submission)
