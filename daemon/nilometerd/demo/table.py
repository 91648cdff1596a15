"""The demo's forecasts as text."""

from contextlib import closing
from pathlib import Path

from nilometer.errors import NilometerError
from nilometer.words import amount
from nilometerd.demo import utility
from nilometerd.demo.clock import morning_s
from nilometerd.state import database
from nilometerd.views import fleet
from nilometerd.views.shapes import Forecast, Row

_HEADINGS = ("Series", "State", "For", "Forecast", "80% range", "Unit", "Error vs naive")
_NUMERIC = ("Forecast", "80% range", "Error vs naive")


def forecasts(state_dir: Path) -> str:
    """The next two periods of every series, worst first, and a sentence on each that needs attention."""
    config = utility.config(state_dir)
    with closing(database.connect(state_dir)) as db:
        daemon = fleet.daemon(db, config.timezone, morning_s(utility.OPENING_DAY, config.zone))
        rows = fleet.fleet(db, daemon)["series"]
    table = [_HEADINGS, *(line for row in rows for line in _lines(row))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pads = [str.rjust if heading in _NUMERIC else str.ljust for heading in _HEADINGS]
    lines = [
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        for line in table
    ]
    details = [f"{row['series_id']}: {row['detail']}" for row in rows if row["detail"]]
    return "\n".join([*lines, "", *details]).rstrip()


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
    forecast, lower, upper = ("-" if number is None else amount(number) for number in numbers)
    period = lead["date"] if row["period"] == "day" else lead["date"][:7]
    return period, forecast, f"{lower} to {upper}", row["unit"] or ""
