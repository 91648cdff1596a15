"""The `nilometer` command. A subcommand's module loads only when it is asked for, so help is instant."""

import atexit
import gc
import importlib
import os
import sys

import click

from nilometer.errors import ConfigError, NilometerError

BAD_CONFIG = 78
OBJECTS_PER_COLLECTION = 50_000
"""At Python's 700, searching the libraries for garbage as they load takes a tenth of a short command."""

COMMANDS = {
    "demo": ("demo", "Run the daemon on bundled real data, with no set-up."),
    "init": ("init", "Write a first config from what InfluxDB holds."),
    "run": ("run", "Run the daemon."),
    "check": ("check", "Validate the config, try InfluxDB and list what each series finds."),
    "status": ("status", "Show each series' state, next forecast and live accuracy."),
    "episodes": ("episodes", "List bursts and leaks, acknowledge one, or accept its level."),
    "adjust": ("adjust", "Change a span of forecasts, with a reason; list or undo such changes."),
    "what-if": ("what_if", "Preview the forecast under other weather. Nothing is stored."),
    "retrain": ("retrain", "Retune some or all series now."),
    "models": ("models", "List a series' model versions."),
    "rollback": ("rollback", "Restore a model version and hold it, or release the hold."),
    "report": ("report", "Write a one-page account of a month or year."),
    "export": ("export", "Write issued forecasts beside readings as CSV."),
    "import": ("import_", "Load a file's history into InfluxDB."),
    "backup": ("backup", "Copy the state, also while the daemon runs."),
    "read": ("read", "Print a series exactly as it is understood."),
    "forecast": ("forecast", "Tune on a series and print the next forecast."),
    "backtest": ("backtest", "Replay the last periods as the daemon would have lived them."),
    "analyze": ("analyze", "Find embeddings, test for chaos and rank the lags."),
}

_COMPUTING = (
    "demo",
    "init",
    "run",
    "check",
    "report",
    "export",
    "import",
    "read",
    "forecast",
    "backtest",
    "analyze",
    "adjust",
    "what-if",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name in _COMPUTING:
            from nilometerd import kernel_cache

            kernel_cache.prepare()
        command: click.Command = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has gone.
        except (NilometerError, OSError) as error:
            click.echo(f"nilometer: {error}", err=True)
            sys.exit(BAD_CONFIG if isinstance(error, ConfigError) else 1)
        except MemoryError:
            click.echo("nilometer: out of memory. Use fewer readings, or allow more memory.", err=True)
            sys.exit(1)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nilometer")
def group() -> None:
    """Forecasts of water demand and runoff, with honest intervals."""


def main() -> None:
    # One thread per fit is fastest at these sizes, and gives the same digits on any number of cores.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Nor need they be searched at the end.
    group(prog_name="nilometer")
