"""One HTML page from a list of blocks. It needs no script and no network, and all text stays text."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import matplotlib
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, GREY, BLUE, ORANGE, GREEN, PURPLE = "#1b2733", "#8593a1", "#0b6bb5", "#d9700a", "#12896b", "#9457a8"

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nilometer",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, PURPLE]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-7, 13),
    "grid.color": "#e8ecf0",
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "date.converter": "concise",
}


class Heading(NamedTuple):
    text: str


class Fact(NamedTuple):
    label: str
    value: str
    detail: str = ""


class Facts(NamedTuple):
    """A row of headline figures."""

    facts: Sequence[Fact]


class Table(NamedTuple):
    """The first `labels` columns hold words; the others hold numbers and are aligned right."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    caption: str
    svg: Markup
    wide: bool


Block = Heading | Facts | Table | Chart | str
"""A string is a paragraph."""


def chart(title: str, caption: str, draw: Callable[[Axes], object], *, wide: bool = True) -> Chart:
    """Have `draw` fill the axes; what it labels gets a legend. Two charts that are not wide share a line."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser sets the text, so a glyph that Matplotlib's own font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(9.6, 3.3) if wide else (4.7, 3.3), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        if axes.get_legend_handles_labels()[0] and not axes.get_legend():
            axes.legend(
                loc="lower left", bbox_to_anchor=(0, 1), ncols=5 if wide else 2, frameon=False, borderpad=0
            )
        drawing = io.StringIO()
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawing.getvalue()
    return Chart(title, caption, Markup(svg[svg.index("<svg") :]), wide)


def render(title: str, subtitle: str, blocks: Iterable[Block]) -> str:
    """The page, to be saved as UTF-8."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        title=title, subtitle=subtitle, blocks=[(type(block).__name__, block) for block in blocks]
    )
