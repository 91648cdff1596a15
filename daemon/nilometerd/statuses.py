"""A series' state in one word, and what it means in a sentence."""

from nilometer.formatting import chance, counted
from nilometer.periods import Period
from nilometerd.records import Series, Summary

SEVERITY = {
    "ok": 0,
    "waiting": 1,
    "fallback": 2,
    "no weather": 3,
    "estimated": 4,
    "late": 4,
    "unusual": 5,
    "unit changed": 5,
    "at risk": 6,
    "leak": 6,
    "skill lost": 7,
    "burst": 7,
    "stale": 8,
    "meter fault": 8,
    "no data": 9,
    "error": 10,
}
"""Higher is worse. A released number never changes, so a newer status shares that of its nearest kin."""

RANK = {status: rank for rank, status in enumerate(SEVERITY)}
"""A series to which several statuses apply shows the highest, and names all in its detail."""

WITHOUT_FORECAST = ("no data", "error")
RISK_CHANCE = 0.2


def conditions(summary: Summary, period: Period, horizon: int = 1) -> dict[str, str]:
    """Every status that applies to a forecast, with its sentence. `horizon` only words the sentences."""
    found = {}
    if age := summary.data_age:
        missing = f"The last {age} {period}s have" if age > 1 else f"The last {period} has"
        status = "stale" if age >= period.spans.stale else "late"
        found[status] = f"{missing} no sound reading, so the intervals are wider."
    for one in summary.episodes:
        found[one["kind"]] = f"{found.get(one['kind'], '')} {one['text']}".strip()
    if summary.estimated:
        found["estimated"] = summary.estimated
    if summary.meter_fault:
        found["meter fault"] = summary.meter_fault
    if summary.unit_changed:
        found["unit changed"] = summary.unit_changed
    if summary.drift:
        found["skill lost"] = f"Forecasts have been poor: {summary.drift}."
    chances = {"above capacity": summary.capacity_chance, "below the minimum": summary.minimum_chance}
    if risks := [
        f"{chance(p).capitalize()} chance of going {way} within {counted(horizon, period)}."
        for way, p in chances.items()
        if p and p >= RISK_CHANCE
    ]:
        found["at risk"] = " ".join(risks)
    if summary.unusual:
        found["unusual"] = summary.unusual
    if weather := no_weather(summary.missing_covariates, summary.unforecast_covariates):
        found["no weather"] = weather
    if summary.unvaried:
        found["no weather"] = f"{weather} {summary.unvaried}".strip()
    if summary.fallback:
        found["fallback"] = f"A baseline stands in, as {summary.fallback}."
    return found


def current(series: Series) -> dict[str, str]:
    """Every status that applies to a stored series, with its sentence, worst first. `series.status` leads."""
    found = series.summary.conditions if series.summary else {}
    if series.status != "ok":
        found = {series.status: series.detail} | found
    if len(found) < 2:
        return dict(found)
    return {status: found[status] for status in sorted(found, key=RANK.__getitem__, reverse=True)}


def no_weather(stopped: list[str], unforecast: list[str]) -> str:
    """Of the covariates whose observations have stopped too, and of those that only lack a forecast."""
    sentences = []
    if stopped:
        sentences.append(f"Forecast without {', '.join(stopped)}: the feed is late or has stopped.")
    if unforecast:
        sentences.append(
            f"There are observations of {', '.join(unforecast)} but no forecast, and this series depends on "
            "that. Name a weather forecast under the covariate's `forecast:`, or mend its feed."
        )
    return " ".join(sentences)


def worst(found: dict[str, str]) -> tuple[str, str]:
    """The status and its detail."""
    ranked = sorted(found, key=RANK.__getitem__, reverse=True)
    return (ranked[0] if ranked else "ok"), " ".join(found[status] for status in ranked)
