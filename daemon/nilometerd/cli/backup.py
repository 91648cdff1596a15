"""`nilometer backup`."""

import sqlite3
from pathlib import Path

import click

from nilometerd.atomic import replacing
from nilometerd.cli.options import config_option
from nilometerd.config import load
from nilometerd.connectors.weather import store as weather
from nilometerd.state import database
from nilometerd.state.folder import StateError


@click.command()
@config_option
@click.argument("target", type=click.Path(path_type=Path))
def command(config_path: Path, target: Path) -> None:
    """Copy the state to TARGET, a file or a folder, also while the daemon runs. The copy holds no secret.

    To restore: stop the daemon, move state.db* out of the state folder, and put the copy there as state.db.
    The weather that has been kept goes beside the copy, as a tar to unpack in the state folder.
    """
    folder = load(config_path).state_dir
    target = target / database.FILE_NAME if target.is_dir() else target
    if target.resolve().parent == folder.resolve() and target.name.startswith(database.FILE_NAME):
        raise StateError(f"{target} would be taken for the state itself. Choose another name or folder.")
    writing = target
    try:
        database.back_up(folder, target)
        click.echo(f"Copied the state to {target}.", err=True)
        if (folder / weather.FOLDER).is_dir():
            with replacing(writing := target.with_name(f"{target.stem}-weather.tar")) as partial:
                weather.archive(folder, partial)
            click.echo(f"Copied the weather to {writing}.", err=True)
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, sqlite3.Error) and not database.is_circumstance(error):
            words = database.explain(error, folder)
        else:
            words = (
                f"{str(getattr(error, 'strerror', error)).capitalize()}. Check that {target.parent} exists and has "
                f"room, and that this user may write there and in {folder}."
            )
        raise StateError(f"No backup was written to {writing}. {words}") from error
