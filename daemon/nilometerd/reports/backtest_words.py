"""A backtest in words and cells, for the terminal and the page alike."""

import math
from collections.abc import Callable

from nilometer.engine.backtest import Backtest, LeadScores
from nilometer.periods import date_of
from nilometer.words import amount, counted

HEADS = (
    *("Lead", "Scored", "MAE", "RMSE", "MAPE", "Efficiency", "Skill", "Bias", "Peak MAE"),
    *("In 80%", "In 95%", "Interval score"),
)
KEY = (
    "MAE is the mean error, and MAPE the same as a share of each reading. RMSE stresses large errors. "
    "Efficiency (Nash-Sutcliffe) is 1 at best, and 0 for the readings' own mean. Skill is the share of the error "
    "of repeating the last reading that is avoided. Bias is above zero when forecasts run high. Peak MAE is for "
    "the highest tenth of the readings. The interval score adds up width and misses; lower is better."
)


def cells(lead: LeadScores) -> list[str]:
    share, ratio = "{:.0%}".format, "{:.3f}".format
    styles: list[Callable[[float], str]] = [str, str, amount, amount, "{:.1%}".format, ratio, share]
    styles += [amount, amount, share, share, amount]
    return ["-" if math.isnan(score) else style(score) for style, score in zip(styles, lead, strict=True)]


def summary(backtest: Backtest, last: int, unit: str | None) -> str:
    period, issued = backtest.period, len(backtest.origins)
    first, newest = (date_of(int(backtest.origins[end]), period) for end in (0, -1))
    models = ", ".join(
        name if count == issued else f"{name} for {count:,}" for name, count in backtest.models.items()
    )
    sentences = [
        f"{counted(issued, period)} from {first} to {newest}, forecast by {models}.",
        f"Errors are in {unit or 'the unit of the readings'}.",
    ]
    if issued < last:
        sentences.append(f"{counted(last - issued, period)} had no forecast, for want of recent readings.")
    if backtest.faulty:
        sentences.append(
            f"Not scored: {counted(backtest.faulty, 'reading')} set aside as faulty or excluded."
        )
    return " ".join(sentences)
