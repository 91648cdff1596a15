"""A series' state in one word, and what it means in a sentence."""

from nilometer.periods import Period
from nilometerd.records import Summary

SEVERITY = {
    "ok": 0,
    "waiting": 1,
    "fallback": 2,
    "no weather": 3,
    "late": 4,
    "unusual": 5,
    "at risk": 6,
    "skill lost": 7,
    "stale": 8,
    "no data": 9,
    "error": 10,
}
"""Higher is worse. A series to which several apply shows the worst, and names all in its detail."""

WITHOUT_FORECAST = ("no data", "error")
RISK_CHANCE = 0.2


def conditions(summary: Summary, period: Period) -> dict[str, str]:
    """Every status that applies to a forecast, with its sentence."""
    found = {}
    if age := summary.data_age:
        missing = f"The last {age} {period}s have" if age > 1 else f"The last {period} has"
        status = "stale" if age >= period.spans.stale else "late"
        found[status] = f"{missing} no sound reading, so the intervals are wider."
    if summary.drift:
        found["skill lost"] = f"Forecasts have been poor: {summary.drift}."
    chances = {"above capacity": summary.capacity_chance, "below the minimum": summary.minimum_chance}
    if risks := [
        f"{'Over 99%' if p > 0.99 else f'{p:.0%}'} chance of going {way} within the horizon."
        for way, p in chances.items()
        if p and p >= RISK_CHANCE
    ]:
        found["at risk"] = " ".join(risks)
    if summary.unusual:
        found["unusual"] = summary.unusual
    if absent := ", ".join(summary.missing_covariates):
        found["no weather"] = f"Forecast without {absent}: the feed is late or has stopped."
    if summary.fallback:
        found["fallback"] = f"A baseline stands in, as {summary.fallback}."
    return found


def worst(found: dict[str, str]) -> tuple[str, str]:
    """The status and its detail."""
    ranked = sorted(found, key=SEVERITY.__getitem__, reverse=True)
    return (ranked[0] if ranked else "ok"), " ".join(found[status] for status in ranked)
