"""The points of an hourly series' issues.

With `lead` and `revision` as tags, a meter would make 840 InfluxDB series. Here they are fields, and a point is
stamped at its hour or day plus a nanosecond for each second of `issued_at`, counted from `_FURTHEST_S` before. That is
under a millisecond, so it does not show, and a later issue's point always follows an earlier one's.
"""

from collections.abc import Iterator

from nilometer.columns import COLUMNS
from nilometer.day_outlook import PEAK_COLUMNS
from nilometer.periods import DAY, DAYS, HOUR
from nilometer.readings.edges import days_of, edges_s
from nilometerd.connectors.influx.lines import NS, Integer, Value, line, point, prefix
from nilometerd.records import Issue, Series

HOURS = "forecast_hour"
DAYS_OF_HOURS = "forecast_day"
MEASUREMENTS = (HOURS, DAYS_OF_HOURS)

_FURTHEST_S = int((HOUR.durations.longest_horizon + DAYS).total_seconds())


def render(series: Series, issue: Issue, leads: list[str]) -> Iterator[str]:
    """`leads` holds the `field_text` of each hour that is to be written."""
    tags, calendar = {"series_id": series.series_id}, series.calendar
    hours, days = prefix(HOURS, series.tags | tags), days_of(calendar)

    def time_ns(start_s: int) -> int:
        return start_s * NS + issue.issued_s - (start_s - _FURTHEST_S)

    *starts_s, end_s = edges_s(calendar, issue.origin, issue.origin + len(leads)).tolist()
    for lead, (text, start_s) in enumerate(zip(leads, starts_s, strict=True), 1):
        yield point(hours, f"{text},revision={issue.revision}i,lead={lead}i", time_ns(start_s))
    for lead, one in enumerate(issue.days, 1):
        if days.start_s(one.day + 1) > end_s:
            break
        fields: dict[str, Value] = {
            **dict(zip((*COLUMNS, *PEAK_COLUMNS), (*one.numbers, *one.peak), strict=True)),
            "date": DAY.date_of(one.day).isoformat(),
            "statistic": "mean" if one.averaged else "sum",
            "peak_at": Integer(calendar.start_s(one.peak_hour)),
            "peak_time": f"{calendar.start(one.peak_hour):%H:%M}",
            "peak_chance": one.peak_chance,
            "hours": one.hours,
            "measured": one.measured,
            "estimated": one.estimated,
            "unit": series.unit,
            "issued_at": Integer(issue.issued_s),
            "lead": Integer(lead),
            "revision": Integer(issue.revision),
        }
        yield line(prefix(DAYS_OF_HOURS, tags), fields, time_ns(days.start_s(one.day)))
