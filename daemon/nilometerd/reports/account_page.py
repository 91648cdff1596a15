"""A manager's account on one sheet: one series in depth, or several side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from nilometer.periods import date_of
from nilometer.words import amount, counted
from nilometerd.reports.account import Account, Term
from nilometerd.reports.page import BLUE, INK, ORANGE, Block, Fact, Facts, Heading, Table, chart, render

MOST_MISSES, FEW_MISSES = 5, 3
MOST_ROWS = 12
"""What fits on a sheet, beside the worst misses."""

_LEGEND = (
    "Error and bias are shares of the mean reading; a bias above zero means that forecasts ran high. "
    "Skill is the share of error avoided, against repeating the last reading. "
    "About 80% of readings should fall within their 80% range."
)


def account_page(accounts: Sequence[Account], term: Term, lead: int) -> str:
    """At least one of the accounts must have a scored period."""
    periods = {one.series.calendar.period for one in accounts}
    period = periods.pop() if len(periods) == 1 else "period"
    when = f"as each {period} began" if lead == 1 else f"{counted(lead - 1, period)} before"
    subtitle = f"Forecasts as they were issued {when}, against the readings that followed"
    if len(accounts) > 1:
        return render(f"Forecast accuracy, {term.name}", subtitle, _fleet(accounts))
    return render(f"{accounts[0].series.series_id}, {term.name}", subtitle, _single(accounts[0]))


def _single(one: Account) -> list[Block]:
    period = one.series.calendar.period
    facts = [
        Fact("Typical error", _percent(one.share(one.mae), 1), f"{_quantity(one, one.mae)}. {_skill(one)}"),
        Fact("Bias", _percent(one.share(one.bias), 1, "+"), _lean(one)),
        Fact(
            "Within the 80% range",
            _percent(one.coverage(80)),
            f"Within the 95% range: {_percent(one.coverage(95))}",
        ),
    ]
    blocks: list[Block] = [
        Facts(facts),
        chart("Readings and forecasts", _scope(one), lambda axes: _draw(axes, one)),
    ]
    months = _by_month(one) if period == "day" and len(one.periods) > 31 else []
    misses = [_miss(one, place) for place in one.worst(FEW_MISSES if months else MOST_MISSES)]
    return [*blocks, *months, *_miss_table([period.capitalize()], misses)]


def _fleet(accounts: Sequence[Account]) -> list[Block]:
    scored = [one for one in accounts if one.count]
    ranked = sorted(accounts, key=lambda one: (not one.count, -np.nan_to_num(one.share(one.mae))))
    errors = [share for one in scored if math.isfinite(share := one.share(one.mae))]
    within = np.average([one.coverage(80) for one in scored], weights=[one.count for one in scored])
    facts = [
        Fact(
            "Typical error",
            _percent(float(np.median(errors)) if errors else math.nan, 1),
            f"The middle one of {len(scored):,} scored series",
        ),
        Fact(
            "Within the 80% range",
            _percent(float(within)),
            f"Of {counted(sum(one.count for one in scored), 'reading')}",
        ),
        Fact(
            "Unusual readings",
            f"{sum(one.unusual for one in accounts):,}",
            f"Left out as faulty or excluded: {sum(int(one.left_out.sum()) for one in accounts):,}",
        ),
    ]
    rows = [
        [
            _name(one),
            f"{one.count} of {len(one.periods)}",
            _quantity(one, one.mean_reading),
            _percent(one.share(one.mae), 1),
            _percent(one.share(one.bias), 1, "+"),
            _percent(one.skill),
            _percent(one.coverage(80)),
        ]
        for one in ranked[:MOST_ROWS]
    ]
    misses = [(one, place) for one in scored for place in one.worst(1)]
    misses.sort(key=lambda miss: -np.nan_to_num(miss[0].share(abs(_error(*miss)))))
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


def _by_month(one: Account) -> list[Table]:
    """Half a year to a table, as no more fits across a sheet."""
    months = np.array([date_of(index, "day").month for index in one.periods])
    parts = {
        f"{date_of(month - 1, 'month'):%b}": one.only(months == month) for month in np.unique(months).tolist()
    }
    columns = [
        (name, _percent(part.share(part.mae), 1), _percent(part.share(part.bias), 1, "+"))
        for name, part in parts.items()
    ]
    halves = (
        zip(("Month", "Error", "Bias"), *half, strict=True) for half in (columns[:6], columns[6:]) if half
    )
    return [Table(heads, rows) for heads, *rows in halves]


def _miss_table(labels: list[str], rows: list[list[str]]) -> list[Block]:
    columns = [*labels, "Reading", "Forecast", "Forecast was", "95% range"]
    return [Heading("Worst misses"), Table(columns, rows, len(labels))] if rows else []


def _error(one: Account, place: int) -> float:
    return float(one.forecast[place] - one.readings[place])


def _miss(one: Account, place: int) -> list[str]:
    period, error = one.series.calendar.period, _error(one, place)
    day = date_of(one.periods[place], period)
    return [
        f"{day:%a} {day.day} {day:%b}" if period == "day" else f"{day:%B}",
        _quantity(one, one.readings[place]),
        amount(one.forecast[place]),
        f"{amount(abs(error))} too {'high' if error > 0 else 'low'}",
        " to ".join(amount(one.issued[bound][place]) for bound in ("lower_95", "upper_95")),
    ]


def _draw(axes: Axes, one: Account) -> None:
    period = one.series.calendar.period
    days = np.array([date_of(index, period) for index in one.periods], "datetime64[D]")
    crowded = len(days) > 31
    alone = np.convolve(np.isfinite(one.forecast), [1, 4, 1])[1:-1] == 4
    for level, opacity in ((95, 0.12), (80, 0.22)):
        bounds = one.issued[f"lower_{level}"], one.issued[f"upper_{level}"]
        axes.fill_between(days, *bounds, color=BLUE, alpha=opacity, linewidth=0, label=f"{level}% range")
        # A period between two gaps has no area to fill.
        axes.vlines(days[alone], *(bound[alone] for bound in bounds), color=BLUE, alpha=opacity, linewidth=8)
    axes.plot(
        days,
        one.forecast,
        color=BLUE,
        lw=1 if crowded else 1.5,
        marker="" if crowded else "_",
        label="Forecast",
    )
    axes.plot(days, one.readings, "o", color=INK, markersize=2 if crowded else 4, label="Reading")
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
    by_day = period == "day" and not crowded
    ticks = days[::7] if by_day else days[days == days.astype("datetime64[M]")]
    axes.set_xticks(ticks, [f"{day.day} {day:%b}" if by_day else f"{day:%b}" for day in ticks.tolist()])
    margin = np.timedelta64(1 if by_day else 5, "D")
    axes.set_xlim(days[0] - margin, days[-1] + margin)
    axes.yaxis.set_major_formatter("{x:,.12g}")
    axes.set_ylabel(one.series.unit or "")


def _scope(one: Account) -> str:
    """Why any period is not scored, so that the figures hide nothing."""
    period, unread = one.series.calendar.period, np.isnan(one.readings)
    reasons = {
        "had no reading": (unread & ~one.left_out).sum(),
        "had a faulty or excluded reading": one.left_out.sum(),
        "had no forecast": (~unread & np.isnan(one.forecast)).sum(),
    }
    missing = "".join(f"; {count} {reason}" for reason, count in reasons.items() if count)
    unusual = f" Flagged as unusual: {counted(one.unusual, 'reading')}." if one.unusual else ""
    reading, forecast = (_quantity(one, one.mean_reading + shift) for shift in (0, one.bias))
    return (
        f"Mean reading {reading}, mean forecast {forecast}. "
        f"Scored: {one.count} of {counted(len(one.periods), period)}{missing}.{unusual}"
    )


def _skill(one: Account) -> str:
    if math.isnan(one.skill):
        return ""
    return f"{_percent(abs(one.skill))} {'less' if one.skill >= 0 else 'more'} than by repeating the last reading"


def _lean(one: Account) -> str:
    if not one.bias or round(one.share(one.bias), 3) == 0:
        return "Forecasts ran neither high nor low"
    return f"Forecasts ran {_quantity(one, abs(one.bias))} {'high' if one.bias > 0 else 'low'} on average"


def _name(one: Account) -> str:
    name = one.series.series_id
    return name if len(name) <= 32 else f"{name[:15]}…{name[-16:]}"


def _quantity(one: Account, value: float) -> str:
    return f"{amount(value)} {one.series.unit or ''}".rstrip() if math.isfinite(value) else "-"


def _percent(share: float, decimals: int = 0, sign: str = "") -> str:
    return f"{share:{sign}z.{decimals}%}" if math.isfinite(share) else "-"
