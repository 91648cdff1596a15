"""`nilometer status`."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from nilometer.errors import NilometerError
from nilometer.formatting import counted, moment, percent, quantity
from nilometer.periods import period_named
from nilometerd.cli.access import explained
from nilometerd.cli.options import config_option
from nilometerd.cli.text import duration, period_name, say, say_table
from nilometerd.config import Config, load
from nilometerd.state.database import snapshot
from nilometerd.state.folder import in_use
from nilometerd.views import fleet
from nilometerd.views.shapes import Daemon, Fleet, Row
from nilometerd.web import address

USUAL_ROWS = 25
ANSWER_PATIENCE_S = 5.0

_HEADS = (
    "Series",
    "Status",
    "For",
    "Forecast",
    "80% range",
    "Next",
    "Data age",
    "Skill",
    "In range",
    "Model",
)


@click.command()
@config_option
@click.argument("words", nargs=-1)
@click.option("--only", default="", metavar="STATUS", help="Show only series to which this applies.")
@click.option("--all", "show_all", is_flag=True, help=f"Show every series, not just the worst {USUAL_ROWS}.")
@click.option("--json", "as_json", is_flag=True, help="Print every series as JSON, as the API gives them.")
def command(config_path: Path, words: tuple[str, ...], only: str, show_all: bool, as_json: bool) -> None:
    """Show each series' state, newest forecasts and live accuracy, worst first. WORDS narrow it by name.

    Skill is the share of error saved against repeating the last reading. "In range" is how often readings
    fell within the 80% range. Both cover the last 2 weeks of hours, 90 days or 36 months.
    """
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every installed package.
    config, search = load(config_path), " ".join(words)
    with explained(config.state_dir):
        about = _daemon(config)
        # The series come from the state itself, so that they show however the daemon is faring.
        with snapshot(config.state_dir) as db:
            limit = None if show_all else USUAL_ROWS
            picture = (
                fleet.as_json(db, about, search, only)
                if as_json
                else fleet.fleet(db, about, search, only, limit=limit)
            )
    if isinstance(picture, list):
        for piece in picture:
            click.echo(piece, nl=False)
    else:
        _show(picture)


def _daemon(config: Config) -> Daemon:
    folder, failure = config.state_dir, None
    if address.find(folder):
        from nilometerd.web.client import listening

        try:
            if client := listening(folder, ANSWER_PATIENCE_S):
                answer: Fleet = client.get("series", limit=0)
                return answer["daemon"]
        except NilometerError as error:
            failure = str(error)
    with snapshot(folder) as db:
        about = fleet.daemon(db, config.timezone, time.time())
    if failure:
        return about | {"running": True, "failure": failure}
    if in_use(folder):
        return about | {"notice": "A command, or a daemon that is starting, is working on the state."}
    return about


def _show(picture: Fleet) -> None:
    rows = picture["series"]
    for sentence in _daemon_words(picture["daemon"]):
        say(sentence)
    counts = ", ".join(f"{count:,} {status}" for status, count in picture["counts"].items())
    say(f"{counted(picture['total'], 'series')}: {counts}." if counts else "No series has been found yet.")
    if not rows:
        if counts:
            say("None of them matches.")
        return
    say()
    words = {period_named(row["period"]).neighbours[2] for row in rows}
    following = words.pop() if len(words) == 1 else "Next"
    heads = [following if head == "Next" else head for head in _HEADS]
    say_table(heads, map(_cells, rows), right=("Forecast", following, "Data age", "Skill", "In range"))
    if more := picture["matched"] - len(rows):
        say(f"... and {more:,} more, none worse. Narrow it with a word or --only STATUS, or use --all.")
    if adjusted := [f"{row['series_id']}: {text}" for row in rows for text in row["adjustments"]]:
        for line in ["", *adjusted]:
            say(line)
    alike = defaultdict(list)
    for row in rows:
        if row["detail"]:
            alike[row["detail"]].append(row["series_id"])
    if alike:
        say()
    for detail, names in alike.items():
        others = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        say(f"{', '.join(names[:3])}{others}: {detail}")


def _daemon_words(daemon: Daemon) -> Iterator[str]:
    cycle_s, running = daemon["cycle_s"], daemon["running"]
    opening = "The daemon is running." if running else "The daemon is not running."
    if cycle_s is None:
        yield f"{opening} No cycle has finished yet."
    else:
        local = datetime.fromtimestamp(cycle_s, ZoneInfo(daemon["timezone"]))
        when = f"{moment(local)} {local:%Z}"
        age = duration(daemon["now_s"] - cycle_s)
        if running:
            yield f"{opening} Its last cycle was {age} ago."
        elif daemon["rehearsal"]:
            yield f"{opening} This picture is from `run --now`, as at {when}."
        else:
            yield f"{opening} This picture is {age} old, from {when}."
    yield from filter(None, (daemon["notice"], daemon["failure"]))
    if running and not daemon["healthy"] and not daemon["failure"]:
        yield "Its work has stalled. See its log, and restart it."
    if running and daemon["training"]:
        yield f"Training {counted(daemon['training'], 'series')}."
    if daemon["output_failure"]:
        yield f"Output waits in the state, and nothing is lost. {daemon['output_failure']}"
    if warning := daemon.get("output_warning"):  # A daemon that awaits its restart after an upgrade has none.
        yield warning
    if failure := daemon.get("notify_failure"):
        yield f"Notifications are not getting through. {failure}"
    if daemon["refused"]:
        yield "InfluxDB refused some points; the log says why."


def _cells(row: Row) -> list[str]:
    lead, period, age, scores = row["next"], row["period"], row["data_age"], row["accuracy"]
    name = row["series_id"] + (f" ({row['display_name']})" if row["display_name"] else "")
    if lead is None:
        return [name, row["status"], *"-" * (len(_HEADS) - 2)]
    after = {one["date"]: later["forecast"] for one, later in pairwise([lead, *row["ahead"]])}
    lead = next((later for later in row["ahead"] if later["date"] == row["current"]), lead)
    past = datetime.fromisoformat(lead["date"]) < datetime.fromisoformat(row["current"])
    return [
        name,
        row["status"],
        period_name(lead["date"], period) + (" (past)" if past else ""),
        quantity(lead["forecast"], row["unit"]),
        f"{quantity(lead['lower_80'])} to {quantity(lead['upper_80'])}",
        quantity(after.get(row["current"]), row["unit"]),
        counted(age, period) if age else "fresh",
        percent(scores["skill"]),
        percent(scores["coverage_80"]),
        (f"{row['model']} v{row['version']}" if row["version"] else f"{row['model']}")
        + (", held" if row["held"] else ""),
    ]
