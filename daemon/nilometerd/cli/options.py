"""Options that several commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    default="/etc/nilometer/nilometer.yaml",
    envvar="NILOMETER_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The config file.",
)
