"""`nilometer rollback`."""

from pathlib import Path

import click

from nilometerd.cli.options import config_option
from nilometerd.cli.ordering import Errand, carry_out
from nilometerd.config import load
from nilometerd.web import orders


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
        errand = Errand(
            "Releasing",
            lambda client: client.post("release", series=series),
            lambda db, now_s: orders.release(db, series, now_s),
        )
    else:
        errand = Errand(
            "Rolling back",
            lambda client: client.post("rollback", series=series, version=version),
            lambda db, now_s: orders.rollback(db, series, version, now_s),
        )
    carry_out(load(config_path), errand)
