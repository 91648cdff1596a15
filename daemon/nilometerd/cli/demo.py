"""`nilometer demo`."""

import logging
import os
import signal
import sys
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from nilometerd.cli import demo_table
from nilometerd.cli.progress import progress_bar
from nilometerd.demo import utility, warm_up
from nilometerd.logs import start_logging
from nilometerd.watchdog import StoppingError, Watchdog


@click.command()
@click.option("--once", is_flag=True, help="Print the forecasts and exit.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=8765,
    show_default=True,
    help="The page's port. If it is taken, a free one is used.",
)
@click.option(
    "--day-seconds",
    type=click.IntRange(1, 86_400),
    default=15,
    show_default=True,
    help="How long a day lasts in the demo.",
)
@click.option("--no-browser", is_flag=True, help="Print the page's link without opening it.")
def command(once: bool, port: int, day_seconds: int, no_browser: bool) -> None:
    """Run the real daemon on bundled real data, and open its page. It needs no set-up, server or network."""
    start_logging(logging.WARNING)
    # Until the service takes the signals over, they set a flag: libraries may swallow a KeyboardInterrupt.
    watchdog = Watchdog()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: setattr(watchdog, "stopping", True))

    def opened(link: str) -> None:
        watchdog.beat()
        _say(f"A day passes every {day_seconds} s. Ctrl-C stops the demo. This link opens it signed in:")
        click.echo(link)
        if not no_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    _say(f"A demo on real readings, as of {utility.OPENING_DAY}.\n{utility.STAND_INS}\n{utility.CREDITS}\n")
    try:
        with TemporaryDirectory(prefix="nilometer-demo-") as folder:
            with progress_bar("Living through the weeks before") as progress:
                warm_up.live_through(Path(folder), watchdog, progress)
            if once:
                demo_table.show(Path(folder))
                return
            from nilometerd.demo import live

            live.run(Path(folder), port, day_seconds, opened)
    except StoppingError:
        raise click.Abort from None


def _say(words: str) -> None:
    click.echo(words, err=True)


def _has_screen() -> bool:
    """Without one, Python would start a text browser over our own output."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
