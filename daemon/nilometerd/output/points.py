"""The InfluxDB schema. Times are in nanoseconds.

No point is rewritten. A forecast has a `revision` tag for that. A reading or event is stamped at its time plus
one nanosecond for each second of `written_at`, which sets later writes apart without adding series.
"""

from collections.abc import Mapping

from nilometerd import statuses
from nilometerd.influx.lines import Integer, Value, line, prefix
from nilometerd.state.events import Event
from nilometerd.state.issues import CORE, Issue
from nilometerd.state.series import Series

NS = 1_000_000_000

FORECAST = "forecast"
READING = "forecast_reading"
EVENT = "forecast_event"
IMPORTANCE = "forecast_importance"
STATUS = "forecast_status"
DAEMON = "forecast_daemon"

SIDE_MEASUREMENTS = (READING, EVENT, IMPORTANCE, STATUS)
"""Each adds one InfluxDB series per series of ours."""

_ALERTS = {"stale": "stale", "skill_lost": "skill lost", "at_risk": "at risk", "unusual": "unusual"}
_SUMMARISED = (
    "model",
    "data_age",
    "version",
    "scored",
    "mae",
    "naive_mae",
    "skill",
    "coverage_80",
    "coverage_95",
    "capacity_chance",
    "minimum_chance",
)


def forecast(series: Series, issue: Issue) -> str:
    tagged = prefix(FORECAST, {**series.tags, "series_id": series.series_id, "revision": str(issue.revision)})
    shared: dict[str, Value] = {
        "model": issue.model,
        "data_age": issue.data_age,
        "issued_at": Integer(issue.issued_s),
        "unit": series.unit,
        "capacity": issue.overall.get("capacity"),
        "minimum": issue.overall.get("minimum"),
    }
    lines = []
    for lead, values in enumerate(zip(*issue.leads.values(), strict=True)):
        fields = {
            **dict(zip(issue.leads, values, strict=True)),
            **shared,
            **(issue.overall if lead == 0 else {}),
        }
        lines.append(
            line(f"{tagged},lead={lead + 1}", fields, series.calendar.start_s(issue.origin + lead) * NS)
        )
    return "".join(lines)


def readings(series: Series, periods: Mapping[int, dict[str, Value]], written_s: int) -> str:
    tagged, start_s = _prefix(READING, series), series.calendar.start_s
    return "".join(_appended(tagged, fields, start_s(index), written_s) for index, fields in periods.items())


def event(series: Series, happened: Event, written_s: int) -> str:
    fields: dict[str, Value] = {"kind": happened.kind, "text": happened.text}
    return _appended(_prefix(EVENT, series), fields, happened.time_s, written_s)


def importance(series: Series, shares: list[float], written_s: int) -> str:
    fields = {f"lag_{lag:02}": share for lag, share in enumerate(shares, 1)}
    return line(_prefix(IMPORTANCE, series), fields, written_s * NS)


def status(series: Series, now_s: float) -> str:
    fields: dict[str, Value] = {
        "status": series.status,
        "severity": statuses.SEVERITY[series.status],
        "detail": series.detail,
        "period": series.calendar.period,
        "unit": series.unit or "",
    }
    found = statuses.conditions(series.summary, series.calendar.period) if series.summary else {}
    fields |= {name: float(condition in found) for name, condition in _ALERTS.items()}
    fields["failing"] = float(series.status in statuses.WITHOUT_FORECAST)
    if series.summary:
        fields |= {name: getattr(series.summary, name) for name in _SUMMARISED}
        # By the clock, so that an old forecast is never shown as the present period's.
        rows = dict(enumerate([series.summary.numbers, *series.summary.ahead], series.summary.origin))
        current = series.calendar.index_at(now_s)
        for head, index in (("", current), ("next_", current + 1)):
            fields |= {head + name: value for name, value in zip(CORE[:3], rows.get(index, ()), strict=False)}
    return line(_prefix(STATUS, series), fields, int(now_s * NS))


def heartbeat(counts: Mapping[str, Value], now_s: float) -> str:
    return line(prefix(DAEMON), {"alive": 1.0, **counts}, int(now_s * NS))


def _prefix(measurement: str, series: Series) -> str:
    return prefix(measurement, {"series_id": series.series_id})


def _appended(tagged: str, fields: dict[str, Value], time_s: int, written_s: int) -> str:
    return line(tagged, {**fields, "written_at": Integer(written_s)}, time_s * NS + written_s)
