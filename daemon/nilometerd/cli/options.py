"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from nilometer.errors import ConfigError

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


def instant_s(text: str, zone: ZoneInfo) -> int:
    """The value of --now."""
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        raise ConfigError(f"--now: {text!r} is not a time. Write it like 2024-08-15T06:00.") from None
    return int((instant if instant.tzinfo else instant.replace(tzinfo=zone)).timestamp())
