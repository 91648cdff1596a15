"""All series at a glance, and how the daemon stands."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from pydantic_core import to_json

from nilometer.periods import Calendar
from nilometerd import statuses
from nilometerd.records import SUMMARISED_LEADS, Series
from nilometerd.state import health
from nilometerd.state import series as series_table
from nilometerd.state.database import Database
from nilometerd.statuses import RANK, SEVERITY
from nilometerd.views.lookup import RefusedError
from nilometerd.views.shapes import Daemon, Fleet, Row
from nilometerd.views.values import finite, forecast_on, shaped

_ROWS_AT_A_TIME = 100

# Unicode's combining diacritical marks, and the Latin letters whose stroke or ligature it does not split off.
_PLAIN_LETTERS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\N{LATIN SMALL LETTER DOTLESS I}": "i", "æ": "ae", "œ": "oe"}
)


def daemon(db: Database, timezone: str, now_s: float, **live: object) -> Daemon:
    """All that the state can tell. What only a running daemon knows comes as `live`."""
    last, stopped = health.load(db), {"running": False, "healthy": False, "failure": None, "notice": None}
    cycle_s = last.cycle_s or None
    return shaped(Daemon, last, now_s=int(now_s), cycle_s=cycle_s, timezone=timezone, **(stopped | live))


def fleet(
    db: Database, about: Daemon, search: str = "", status: str = "", offset: int = 0, limit: int | None = None
) -> Fleet:
    """Each word of `search` must occur in a series' id, display name or tags. `status` is any condition."""
    page, shown = _outline(db, about, search, status, offset, limit)
    return page | {"series": _rows(db, shown, about["now_s"])}


def as_json(db: Database, about: Daemon, search: str, status: str) -> list[bytes]:
    """The pieces of a whole `fleet`'s JSON. Making its rows a few at a time is quicker, and takes less memory."""
    page, shown = _outline(db, about, search, status, 0, None)
    pieces = [to_json(page).removesuffix(b"]}")]
    for first in range(0, len(shown), _ROWS_AT_A_TIME):
        rows = to_json(_rows(db, shown[first : first + _ROWS_AT_A_TIME], about["now_s"]))
        pieces += b"," if first else b"", rows[1:-1]
    return [*pieces, b"]}\n"]


def _rows(db: Database, numbers: list[int], now_s: int) -> list[Row]:
    return [row(series, now_s) for series in series_table.several(db, numbers)]


def _outline(
    db: Database, about: Daemon, search: str, status: str, offset: int, limit: int | None
) -> tuple[Fleet, list[int]]:
    """The fleet with its `series` left empty, and their numbers."""
    if status and status not in SEVERITY:
        raise RefusedError(f"There is no status {status!r}. Choose one of {', '.join(SEVERITY)}.")
    counts, words = _worst_first(series_table.counts(db)), _folded(search).split()
    display_names = series_table.display_names(db) if words else {}
    conditions: Counter[str] = Counter()
    stop, found, matched, shown = sys.maxsize if limit is None else offset + limit, 0, 0, []
    for worst, count in counts.items():
        if worst == "ok" and not words:  # These have no other condition, so they need only be counted.
            found, conditions[worst] = found + count, count
            if status in ("", worst):
                first = max(offset - matched, 0)
                shown += series_table.with_status(db, worst, first, max(stop - matched - first, 0))
                matched += count
            continue
        for one in series_table.listing(db, worst, max(words, key=len, default="")):
            if words and not _mentions(one, display_names.get(one.series_id, ""), words):
                continue
            found, own = found + 1, {worst, *one.conditions}
            for condition in own:
                conditions[condition] += 1
            if not status or status in own:
                shown += [one.id] if offset <= matched < stop else []
                matched += 1
    page = Fleet(
        daemon=about,
        counts=counts,
        total=sum(counts.values()),
        conditions=_worst_first(conditions),
        found=found,
        matched=matched,
        offset=offset,
        series=[],
    )
    return page, shown


def _worst_first(counts: Mapping[str, int]) -> dict[str, int]:
    return {status: counts[status] for status in sorted(counts, key=RANK.__getitem__, reverse=True)}


def _mentions(one: series_table.Listed, display_name: str, words: list[str]) -> bool:
    # An id escapes some characters of its tag values, and people search for the values as they know them.
    text = _folded(" ".join([one.series_id, display_name, *one.tags.values()]))
    return all(map(text.__contains__, words))


def _folded(text: str) -> str:
    """Without case or accents.

    >>> _folded("Zürich Straße Łódź")
    'zurich strasse lodz'
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)


@lru_cache(maxsize=256)
def _dates(calendar: Calendar, now_s: int, origin: int | None) -> tuple[str, list[str]]:
    """That of the period in progress, and those of the leads to show."""
    current = calendar.index_at(now_s)
    leads = range(0) if origin is None else range(origin, max(current, origin) + 2)[:SUMMARISED_LEADS]
    return calendar.isoformat(current), list(map(calendar.isoformat, leads))


def row(series: Series, now_s: int) -> Row:
    last, calendar, status = series.summary, series.calendar, series.status
    current, dates = _dates(calendar, now_s, last.origin if last else None)
    leads = list(map(forecast_on, dates, [last.numbers, *last.ahead])) if last else []
    return {
        "series_id": series.series_id,
        "name": series.name,
        "display_name": series.display_name,
        "tags": series.tags,
        "period": calendar.period.name,
        "unit": series.unit,
        "timezone": calendar.zone.key,
        "active": series.active,
        "status": status,
        "severity": SEVERITY[status],
        "detail": series.detail,
        "conditions": statuses.current(series),
        "model": last.model if last else None,
        "version": last.version if last else None,
        "held": last is not None and last.held,
        "data_age": last.data_age if last else None,
        "current": current,
        "next": leads[0] if leads else None,
        "ahead": leads[1:],
        "accuracy": {
            "scored": last.scored if last else 0,
            "mae": finite(last.mae) if last else None,
            "naive_mae": finite(last.naive_mae) if last else None,
            "skill": finite(last.skill) if last else None,
            "coverage_80": last.coverage_80 if last else None,
            "coverage_95": last.coverage_95 if last else None,
        },
        "episodes": last.episodes if last else [],
        "adjustments": last.adjustments if last else [],
        "estimated_share": last.estimated_share if last else None,
        "night_flow": last.night_flow if last else None,
        "capacity_chance": finite(last.capacity_chance) if last else None,
        "minimum_chance": finite(last.minimum_chance) if last else None,
    }
