"""The line protocol that state format 1 queued, read back into records that are written the same."""

import math
import re
from typing import Any

from nilometer.columns import COLUMNS
from nilometerd.connectors.influx import points
from nilometerd.connectors.influx.lines import original
from nilometerd.records import Changes, Event, PeriodReading

_LINE = re.compile(r"(\w+)((?:\\.|[^ ])*) (.*) (-?\d+)")
_TAG = re.compile(r",((?:\\.|[^=])*)=((?:\\.|[^,])*)")
_FIELD = re.compile(r'(\w+)=(?:"((?:\\.|[^"])*)"|([^,]*))')
_ESCAPE = re.compile(r"\\([ ,=])")


def read_lines(lines: bytes) -> tuple[list[Changes], set[tuple[str, int, int]]]:
    """The changes, and the `series_id`, revision and `issued_s` of each issue that has a point among them."""
    changes: dict[tuple[str, int], Changes] = {}
    issues = set()
    for measurement, tag_set, field_set, time_ns in _LINE.findall(lines.decode()):
        tags = {key: original(_ESCAPE.sub(r"\1", value)) for key, value in _TAG.findall(tag_set)}
        fields: dict[str, Any] = {
            name: float(number.rstrip("i")) if number else re.sub(r"\\(.)", r"\1", text)
            for name, text, number in _FIELD.findall(field_set)
        }
        if measurement == points.FORECAST:
            issues.add((tags["series_id"], int(tags["revision"]), int(fields["issued_at"])))
            continue
        key = (tags["series_id"], int(fields.get("written_at", int(time_ns) // points.NS)))
        one, time_s = changes.setdefault(key, Changes(*key, [], [], [])), (int(time_ns) - key[1]) // points.NS
        if measurement == points.IMPORTANCE:
            one.importance.extend(fields.values())
        elif measurement == points.EVENT:
            one.events.append(Event(time_s, fields["kind"], fields["text"]))
        else:
            raw, value, *errors = (fields.get(n, math.nan) for n in ("raw", "value", "error", "naive_error"))
            numbers = [fields.get(name, math.nan) for name in COLUMNS]
            one.readings.append(PeriodReading(time_s, raw, value, fields["flag"], numbers, *errors))
    return list(changes.values()), issues
