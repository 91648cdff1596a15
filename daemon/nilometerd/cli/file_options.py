"""The options that say how to read a file, for every command that takes one."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def pairs(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    """The callback of a repeatable option of the form KEY=VALUE."""
    if malformed := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"write {option.metavar}, not {malformed[0]!r}")
    return {key.strip(): value for key, value in (text.split("=", 1) for text in given)} or None


def names(_context: click.Context, _option: click.Parameter, given: str | None) -> tuple[str, ...] | None:
    """The callback of an option that lists names with commas."""
    return tuple(name.strip() for name in (given or "").split(",") if name.strip()) or None


LAYOUT_KEYS = ("value", "time", "where", "sheet", "date_order", "decimal")
"""The parameters of `layout_options`. They are the config's keys, and None unless given."""

layout_options = stacked(
    click.option("--value", metavar="COLUMN", help="The column to read, where the file leaves it open."),
    click.option("--time", metavar="COLUMN[,COLUMN]", callback=names, help="The columns that give the time."),
    click.option(
        "--where",
        metavar="COLUMN=TEXT",
        multiple=True,
        callback=pairs,
        help="Keep only these rows; repeatable.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 03/04/05."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="How to read 1,234."),
)
