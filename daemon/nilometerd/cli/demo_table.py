"""The demo's forecasts as text."""

from contextlib import closing
from pathlib import Path

from nilometer.errors import NilometerError
from nilometer.formatting import quantity
from nilometerd.cli.text import period_name, say, say_table
from nilometerd.demo import utility
from nilometerd.demo.clock import morning_s
from nilometerd.state import database
from nilometerd.views import fleet
from nilometerd.views.shapes import Forecast, Row

_HEADINGS = ("Series", "State", "For", "Forecast", "80% range", "Unit", "Error vs naive")
_NUMERIC = ("Forecast", "80% range", "Error vs naive")


def show(state_dir: Path) -> None:
    """The next two periods of every series, worst first, and a sentence on each that needs attention."""
    config = utility.config(state_dir)
    with closing(database.connect(state_dir)) as db:
        daemon = fleet.daemon(db, config.timezone, morning_s(utility.OPENING_DAY, config.zone))
        rows = fleet.fleet(db, daemon)["series"]
    say_table(_HEADINGS, (line for row in rows for line in _lines(row)), right=_NUMERIC)
    if details := [f"{row['series_id']}: {row['detail']}" for row in rows if row["detail"]]:
        for line in ("", *details):
            say(line)


def _lines(row: Row) -> list[tuple[str, ...]]:
    if row["next"] is None:
        raise NilometerError(f"The demo has no forecast for {row['series_id']}. {row['detail']}")
    skill = row["accuracy"]["skill"]
    return [
        (
            row["series_id"],
            row["status"],
            *_cells(row, row["next"]),
            "" if skill is None else f"{-skill:+.0%}",
        ),
        ("", "", *_cells(row, row["ahead"][0]), ""),
    ]


def _cells(row: Row, lead: Forecast) -> tuple[str, ...]:
    numbers = (lead["forecast"], lead["lower_80"], lead["upper_80"])
    forecast, lower, upper = map(quantity, numbers)
    period = period_name(lead["date"], row["period"])
    return period, forecast, f"{lower} to {upper}", row["unit"] or ""
