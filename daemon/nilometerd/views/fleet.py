"""All series at a glance, and how the daemon stands."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from nilometer.periods import Calendar
from nilometerd import statuses
from nilometerd.records import Series
from nilometerd.state import health
from nilometerd.state import series as series_table
from nilometerd.state.database import Database
from nilometerd.statuses import RANK, SEVERITY
from nilometerd.views.lookup import RefusedError
from nilometerd.views.shapes import Daemon, Fleet, Row, Scores
from nilometerd.views.values import dated, finite, iso_date, shaped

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
        for one in series_table.listing(db, worst):
            if words and not _mentions(one, display_names.get(one.series_id, ""), words):
                continue
            found, own = found + 1, {worst, *one.conditions}
            for condition in own:
                conditions[condition] += 1
            if not status or status in own:
                shown += [one.id] if offset <= matched < stop else []
                matched += 1
    return Fleet(
        daemon=about,
        counts=counts,
        total=sum(counts.values()),
        conditions=_worst_first(conditions),
        found=found,
        matched=matched,
        offset=offset,
        series=[row(series, about["now_s"]) for series in series_table.several(db, shown)],
    )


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


_current = lru_cache(maxsize=64)(Calendar.index_at)


def row(series: Series, now_s: int) -> Row:
    last, current = series.summary, _current(series.calendar, now_s)
    leads = []
    if last:
        known = [last.numbers, *last.ahead[: max(current + 1 - last.origin, 1)]]
        leads = [dated(series, *lead) for lead in enumerate(known, last.origin)]
    return Row(
        series_id=series.series_id,
        name=series.name,
        display_name=series.display_name,
        tags=series.tags,
        period=series.calendar.period.name,
        unit=series.unit,
        timezone=series.calendar.zone.key,
        active=series.active,
        status=series.status,
        severity=SEVERITY[series.status],
        detail=series.detail,
        conditions=statuses.current(series),
        model=last.model if last else None,
        version=last.version if last else None,
        held=last is not None and last.held,
        data_age=last.data_age if last else None,
        current=iso_date(series, current),
        next=leads[0] if leads else None,
        ahead=leads[1:],
        accuracy=Scores(
            scored=last.scored if last else 0,
            mae=finite(last.mae) if last else None,
            naive_mae=finite(last.naive_mae) if last else None,
            skill=finite(last.skill) if last else None,
            coverage_80=last.coverage_80 if last else None,
            coverage_95=last.coverage_95 if last else None,
        ),
        episodes=last.episodes if last else [],
        adjustments=last.adjustments if last else [],
        estimated_share=last.estimated_share if last else None,
        night_flow=last.night_flow if last else None,
        capacity_chance=finite(last.capacity_chance) if last else None,
        minimum_chance=finite(last.minimum_chance) if last else None,
    )
