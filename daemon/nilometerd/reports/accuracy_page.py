"""A manager's report of accuracy on one sheet: one series in depth, or several side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from nilometer.formatting import amount, counted, percent, quantity
from nilometer.periods import MONTH, MONTHS, WEEKS
from nilometer.scores import Scorecard
from nilometerd.reports.accuracy import ReportSpan, SeriesAccuracy
from nilometerd.reports.page import BLUE, INK, ORANGE, Block, Fact, Facts, Heading, Table, chart, render

MOST_MISSES, FEW_MISSES = 5, 3
MOST_ROWS = 12
"""What fits on a sheet, beside the worst misses."""

_LEGEND = (
    "Error and bias are shares of the mean reading; a bias above zero means that forecasts ran high. "
    "Skill is the share of error avoided, against repeating the last reading. "
    "About 80% of readings should fall within their 80% range."
)


def accuracy_page(accuracies: Sequence[SeriesAccuracy], span: ReportSpan, lead: int) -> str:
    """At least one of the series must have a scored period."""
    periods = {one.series.calendar.period.name for one in accuracies}
    period = periods.pop() if len(periods) == 1 else "period"
    when = f"as each {period} began" if lead == 1 else f"{counted(lead - 1, period)} before"
    subtitle = f"Forecasts as they were issued {when}, against the readings that followed"
    if len(accuracies) > 1:
        return render(f"Forecast accuracy, {span.name}", subtitle, _fleet(accuracies))
    return render(f"{accuracies[0].series.series_id}, {span.name}", subtitle, _single(accuracies[0]))


def _single(one: SeriesAccuracy) -> list[Block]:
    period, unit, card = one.series.calendar.period, one.series.unit, one.card
    facts = [
        Fact(
            "Typical error",
            percent(card.relative(card.mae), 1),
            f"{quantity(card.mae, unit)}. {_skill(card)}",
        ),
        Fact("Bias", percent(card.relative(card.bias), 1, "+"), _lean(card, unit)),
        Fact(
            "Within the 80% range",
            percent(card.coverage(80)),
            f"Within the 95% range: {percent(card.coverage(95))}",
        ),
    ]
    blocks: list[Block] = [
        Facts(facts),
        chart("Readings and forecasts", _scope(one), lambda axes: _draw(axes, one)),
    ]
    months = _by_month(one) if _crowded(one) else []
    misses = [_miss(one, place) for place in one.worst(FEW_MISSES if months else MOST_MISSES)]
    return [*blocks, *months, *_miss_table([period.name.capitalize()], misses)]


def _fleet(accuracies: Sequence[SeriesAccuracy]) -> list[Block]:
    scored = [one for one in accuracies if one.card.count]
    ranked = sorted(
        accuracies, key=lambda one: (not one.card.count, -np.nan_to_num(one.card.relative(one.card.mae)))
    )
    errors = [share for one in scored if math.isfinite(share := one.card.relative(one.card.mae))]
    within = np.average([one.card.coverage(80) for one in scored], weights=[one.card.count for one in scored])
    facts = [
        Fact(
            "Typical error",
            percent(float(np.median(errors)) if errors else math.nan, 1),
            f"The middle one of {len(scored):,} scored series",
        ),
        Fact(
            "Within the 80% range",
            percent(float(within)),
            f"Of {counted(sum(one.card.count for one in scored), 'reading')}",
        ),
        Fact(
            "Unusual readings",
            f"{sum(one.unusual for one in accuracies):,}",
            f"Left out as faulty or excluded: {sum(int(one.left_out.sum()) for one in accuracies):,}",
        ),
    ]
    rows = [
        [
            _name(one),
            f"{one.card.count} of {len(one.periods)}",
            quantity(one.mean_reading, one.series.unit),
            percent(one.card.relative(one.card.mae), 1),
            percent(one.card.relative(one.card.bias), 1, "+"),
            percent(one.card.skill),
            percent(one.card.coverage(80)),
        ]
        for one in ranked[:MOST_ROWS]
    ]
    misses = [(one, place) for one in scored for place in one.worst(1)]
    misses.sort(key=lambda miss: -np.nan_to_num(miss[0].card.relative(abs(_error(*miss)))))
    return [
        Facts(facts),
        Heading(
            "Series, least accurate first"
            if len(rows) == len(ranked)
            else f"The {len(rows)} least accurate of {len(ranked):,} series"
        ),
        Table(["Series", "Scored", "Mean reading", "Error", "Bias", "Skill", "Within 80%"], rows),
        *_miss_table(
            ["Series", "Date"], [[_name(one), *_miss(one, place)] for one, place in misses[:FEW_MISSES]]
        ),
        _LEGEND,
    ]


def _crowded(one: SeriesAccuracy) -> bool:
    """Whether it has several months, of many periods each."""
    length = one.series.calendar.period.length
    return length < MONTHS and len(one.periods) * length > MONTH.longest


def _by_month(one: SeriesAccuracy) -> list[Table]:
    """Half a year to a table, as no more fits across a sheet."""
    months = np.array([one.series.calendar.start(index).month for index in one.periods])
    parts = {
        f"{MONTH.date_of(month - 1):%b}": one.card.only(months == month)
        for month in np.unique(months).tolist()
    }
    columns = [
        (name, percent(part.relative(part.mae), 1), percent(part.relative(part.bias), 1, "+"))
        for name, part in parts.items()
    ]
    halves = (
        zip(("Month", "Error", "Bias"), *half, strict=True) for half in (columns[:6], columns[6:]) if half
    )
    return [Table(heads, rows) for heads, *rows in halves]


def _miss_table(labels: list[str], rows: list[list[str]]) -> list[Block]:
    columns = [*labels, "Reading", "Forecast", "Forecast was", "95% range"]
    return [Heading("Worst misses"), Table(columns, rows, len(labels))] if rows else []


def _error(one: SeriesAccuracy, place: int) -> float:
    return float(one.card.forecast[place] - one.card.readings[place])


def _miss(one: SeriesAccuracy, place: int) -> list[str]:
    calendar, error = one.series.calendar, _error(one, place)
    return [
        calendar.period.label(calendar.start(one.periods[place]), "short"),
        quantity(one.card.readings[place], one.series.unit),
        amount(one.card.forecast[place]),
        f"{amount(abs(error))} too {'high' if error > 0 else 'low'}",
        " to ".join(amount(bound[place]) for bound in one.card.bounds(95)),
    ]


def _draw(axes: Axes, one: SeriesAccuracy) -> None:
    period = one.series.calendar.period
    days = np.array(one.periods).astype(period.dtype).astype("datetime64[s]")
    crowded = _crowded(one)
    alone = np.convolve(np.isfinite(one.card.forecast), [1, 4, 1])[1:-1] == 4
    for level, opacity in ((95, 0.12), (80, 0.22)):
        bounds = one.card.bounds(level)
        axes.fill_between(days, *bounds, color=BLUE, alpha=opacity, linewidth=0, label=f"{level}% range")
        # A period between two gaps has no area to fill.
        axes.vlines(days[alone], *(bound[alone] for bound in bounds), color=BLUE, alpha=opacity, linewidth=8)
    axes.plot(
        days,
        one.card.forecast,
        color=BLUE,
        lw=1 if crowded else 1.5,
        marker="" if crowded else "_",
        label="Forecast",
    )
    axes.plot(days, one.card.readings, "o", color=INK, markersize=2 if crowded else 4, label="Reading")
    if one.left_out.any():
        # Along the foot, since a faulty value can be a thousand times the others.
        foot = np.full(one.left_out.sum(), 0.03)
        axes.plot(
            days[one.left_out],
            foot,
            "x",
            color=ORANGE,
            transform=axes.get_xaxis_transform(),
            label="Left out",
        )
    by_day = period.length < MONTHS and not crowded
    ticks = days[:: period.count(WEEKS)] if by_day else days[days == days.astype("datetime64[M]")]
    axes.set_xticks(ticks, [f"{day.day} {day:%b}" if by_day else f"{day:%b}" for day in ticks.tolist()])
    margin = np.timedelta64(1 if by_day else 5, "D")
    axes.set_xlim(days[0] - margin, days[-1] + margin)
    axes.yaxis.set_major_formatter("{x:,.12g}")
    axes.set_ylabel(one.series.unit or "")


def _scope(one: SeriesAccuracy) -> str:
    """Why any period is not scored, so that the figures hide nothing."""
    period, unread = one.series.calendar.period, np.isnan(one.card.readings)
    reasons = {
        "had no reading": (unread & ~one.left_out).sum(),
        "had a faulty or excluded reading": one.left_out.sum(),
        "had no forecast": (~unread & np.isnan(one.card.forecast)).sum(),
    }
    missing = "".join(f"; {count} {reason}" for reason, count in reasons.items() if count)
    unusual = f" Flagged as unusual: {counted(one.unusual, 'reading')}." if one.unusual else ""
    reading, forecast = (quantity(one.mean_reading + shift, one.series.unit) for shift in (0, one.card.bias))
    return (
        f"Mean reading {reading}, mean forecast {forecast}. "
        f"Scored: {one.card.count} of {counted(len(one.periods), period)}{missing}.{unusual}"
    )


def _skill(card: Scorecard) -> str:
    if math.isnan(skill := card.skill):
        return ""
    return f"{percent(abs(skill))} {'less' if skill >= 0 else 'more'} than by repeating the last reading"


def _lean(card: Scorecard, unit: str | None) -> str:
    if not (bias := card.bias) or round(card.relative(bias), 3) == 0:
        return "Forecasts ran neither high nor low"
    return f"Forecasts ran {quantity(abs(bias), unit)} {'high' if bias > 0 else 'low'} on average"


def _name(one: SeriesAccuracy) -> str:
    name = one.series.series_id
    return name if len(name) <= 32 else f"{name[:15]}…{name[-16:]}"
