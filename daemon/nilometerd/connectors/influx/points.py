"""The InfluxDB schema. Times are in nanoseconds.

No point is rewritten. A forecast has a `revision` tag for that. A reading or event is stamped at its time plus
one nanosecond for each second of `written_at`, which sets later writes apart without adding series.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from nilometer.columns import COLUMNS
from nilometer.periods import MONTH
from nilometer.readings.edges import edges_s
from nilometer.seasons import EXCEEDANCE_COLUMNS, SEASON_COLUMNS, SeasonOutlook
from nilometerd import statuses
from nilometerd.connectors.influx import hour_points
from nilometerd.connectors.influx.lines import NS as NS
from nilometerd.connectors.influx.lines import Integer, Value, field_text, line, number_rows, point, prefix
from nilometerd.connectors.sink import Writer
from nilometerd.records import (
    LEADS_WRITTEN,
    Changes,
    EpisodeReport,
    Heartbeat,
    Issue,
    IssuedForecast,
    Output,
    Series,
    Status,
)

FORECAST = "forecast"
SEASON = "forecast_season"
READING = "forecast_reading"
EVENT = "forecast_event"
EPISODE = "forecast_episode"
NIGHT_FLOW = "forecast_night_flow"
IMPORTANCE = "forecast_importance"
STATUS = "forecast_status"
DAEMON = "forecast_daemon"

MEASUREMENTS = (FORECAST, SEASON, READING, EVENT, EPISODE, NIGHT_FLOW, IMPORTANCE, STATUS, DAEMON)
SIDE_MEASUREMENTS = (READING, EVENT, IMPORTANCE, STATUS)
"""Each adds one InfluxDB series per series of ours."""
WATCH_SERIES = 3
"""One that is watched also has its night flow, bursts and leaks."""

_ALERTS = {
    "stale": "stale",
    "skill_lost": "skill lost",
    "at_risk": "at risk",
    "unusual": "unusual",
    "meter_fault": "meter fault",
    "unit_changed": "unit changed",
}
_SCORES = ("scored", "mae", "naive_mae", "skill", "coverage_80", "coverage_95")
_SUMMARISED = ("model", "data_age", "version", *_SCORES, "capacity_chance", "minimum_chance", "night_flow")


def render(record: Output, writer: Writer | None = None) -> list[bytes]:
    """A line for each of a record's points. A heartbeat names its writer, and a rehearsal marks every point."""
    match record:
        case IssuedForecast(series, issue):
            text = "".join([*_forecast(series, issue), *_seasons(series, issue)])
        case Changes():
            text = "".join(_changes(record))
        case Status(series, time_s):
            text = _status(series, time_s)
        case Heartbeat(counts, time_s):
            # One without counts only claims the output, which a daemon whose cycles all fail does too.
            text = line(
                prefix(DAEMON),
                {"alive": 1.0 if counts else None, **counts, **_signature(writer)},
                int(time_s * NS),
            )
    lines = text.encode().split(b"\n")[:-1]
    if writer and writer.rehearsal:
        return [b",rehearsal=1.0 ".join(one.rsplit(b" ", 1)) for one in lines]
    return lines


def _signature(writer: Writer | None) -> dict[str, Value]:
    if writer is None:
        return {}
    fields: dict[str, Value] = {
        "writer": writer.place,
        "state_id": writer.state_id,
        "claim": Integer(writer.claim),
    }
    return fields if writer.rehearsal else fields | {"live": 1.0}


def _forecast(series: Series, issue: Issue) -> Iterator[str]:
    leads = _leads(series, issue)
    if series.calendar.period.subdaily:
        yield from hour_points.render(series, issue, leads)
        return
    tagged = prefix(FORECAST, {**series.tags, "series_id": series.series_id, "revision": str(issue.revision)})
    starts_s = edges_s(series.calendar, issue.origin, issue.origin + len(leads) - 1).tolist()
    for lead, (fields, start_s) in enumerate(zip(leads, starts_s, strict=True), 1):
        yield point(f"{tagged},lead={lead}", fields, start_s * NS)


def _leads(series: Series, issue: Issue) -> list[str]:
    """The `field_text` of each lead that is written."""
    overall = {name: value for name, value in issue.overall.items() if name != LEADS_WRITTEN}
    shared: dict[str, Value] = {
        "model": issue.model,
        "data_age": issue.data_age,
        "issued_at": Integer(issue.issued_s),
        "unit": series.unit,
        "capacity": overall.pop("capacity", None),
        "minimum": overall.pop("minimum", None),
    }
    rows, text = list(zip(*issue.leads.values(), strict=True))[: issue.leads_written], field_text(shared)
    leads = [numbers + text for numbers in number_rows(tuple(issue.leads), rows)]
    for ahead in range(len(leads)) if issue.notes else ():
        leads[ahead] += field_text({"adjustment": issue.note(ahead)})
    leads[0] += field_text(overall)
    return leads


def _seasons(series: Series, issue: Issue) -> Iterator[str]:
    for one in issue.seasons:
        tags = {"series_id": series.series_id, "season": one.name, "revision": str(issue.revision)}
        fields: dict[str, Value] = {
            **dict(zip(SEASON_COLUMNS, one.numbers, strict=True)),
            "normal": one.normal,
            "normal_years": one.normal_years,
            "first_day": MONTH.date_of(one.start).isoformat(),
            "months": one.length,
            "measured": one.measured,
            "estimated": one.estimated,
            "statistic": "mean" if one.averaged else "sum",
            "unit": series.unit,
            "issued_at": Integer(issue.issued_s),
        }
        yield line(prefix(SEASON, tags), fields, series.calendar.start_s(issue.origin) * NS)


def season_outlook(name: str, stored: dict[str, Any]) -> SeasonOutlook | None:
    """The inverse of `_seasons`. None for a point that another program wrote."""
    with suppress(KeyError, TypeError, ValueError):
        return SeasonOutlook(
            name,
            MONTH.index_of(date.fromisoformat(stored["first_day"])),
            int(stored["months"]),
            stored["statistic"] == "mean",
            [float(stored[column]) for column in EXCEEDANCE_COLUMNS],
            None if stored.get("normal") is None else float(stored["normal"]),
            *(int(stored[count]) for count in ("normal_years", "measured", "estimated")),
        )
    return None


def _changes(changes: Changes) -> Iterator[str]:
    tags, written_s = {"series_id": changes.series_id}, changes.written_s
    stamp, readings = {"written_at": Integer(written_s)}, prefix(READING, tags)
    for one in changes.readings:
        fields: dict[str, Value] = {"value": one.value, "raw": one.raw, "flag": one.flag}
        fields["estimated_share"] = one.estimated_share
        fields |= dict(zip(COLUMNS, one.numbers, strict=False), error=one.error, naive_error=one.naive_error)
        yield line(readings, fields | stamp, one.start_s * NS + written_s)
    for event in changes.events:
        fields = {"kind": event.kind, "text": event.text, **stamp}
        yield line(prefix(EVENT, tags), fields, event.time_s * NS + written_s)
    for episode in changes.episodes:
        times = {
            "started_at": episode["started_s"],
            "ended_at": episode["ended_s"],
            "number": episode["number"],
        }
        fields = {name: None if whole is None else Integer(whole) for name, whole in times.items()}
        fields |= {"state": episode["state"], "text": episode["text"], **_amounts(episode), **stamp}
        yield line(
            prefix(EPISODE, tags | {"kind": episode["kind"]}), fields, episode["raised_s"] * NS + written_s
        )
    for night_s, flow in changes.night_flows:
        yield line(prefix(NIGHT_FLOW, tags), {"flow": flow, **stamp}, int(night_s) * NS + written_s)
    if changes.importance:
        shares = {f"lag_{lag:02}": share for lag, share in enumerate(changes.importance, 1)}
        yield line(prefix(IMPORTANCE, tags), shares, written_s * NS)


def _amounts(episode: EpisodeReport) -> dict[str, Value]:
    return {
        "size": episode["size"],
        "unit": episode["unit"],
        "lost": episode["lost"],
        "lost_unit": episode["lost_unit"],
    }


def _status(series: Series, now_s: float) -> str:
    fields: dict[str, Value] = {
        "status": series.status,
        "severity": statuses.SEVERITY[series.status],
        "detail": series.detail,
        "display_name": series.label,
        "period": series.calendar.period.name,
        "unit": series.unit or "",
    }
    found = statuses.conditions(series.summary, series.calendar.period) if series.summary else {}
    fields |= {name: float(condition in found) for name, condition in _ALERTS.items()}
    still_open = series.summary.episodes if series.summary else []
    for kind in ("burst", "leak"):
        fields[kind] = float(any(one["kind"] == kind and not one["acknowledged"] for one in still_open))
    fields["excess_flow"] = float(sum(one["size"] for one in still_open))
    fields["water_lost"] = float(sum(one["lost"] for one in still_open))
    fields["failing"] = float(series.status in statuses.WITHOUT_FORECAST)
    if series.summary:
        fields |= {name: getattr(series.summary, name) for name in (*_SUMMARISED, "estimated_share")}
        fields["adjustments"] = float(len(series.summary.adjustments))
        # By the clock, so that an old forecast is never shown as the present period's.
        rows = dict(enumerate([series.summary.numbers, *series.summary.ahead], series.summary.origin))
        current = series.calendar.index_at(now_s)
        for head, index in (("", current), ("next_", current + 1)):
            fields |= zip((head + name for name in COLUMNS[:3]), rows.get(index, ()), strict=False)
    return line(prefix(STATUS, {"series_id": series.series_id}), fields, int(now_s * NS))
