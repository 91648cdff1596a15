"""A series' model versions."""

from nilometerd import records
from nilometerd.records import Series
from nilometerd.state import versions
from nilometerd.state.database import Database
from nilometerd.views.shapes import Version, Versions
from nilometerd.views.values import finite


def history(db: Database, series: Series) -> Versions:
    """Newest first. Every retune and rollback adds a version, so the newest is the one that serves."""
    known, summary = versions.of(db, series), series.summary
    return Versions(
        series_id=series.series_id,
        unit=series.unit,
        held=summary is not None and summary.held,
        versions=[_version(series, stored, known) for stored in known],
    )


def _version(series: Series, stored: records.Version, known: list[records.Version]) -> Version:
    number = series.summary.version if series.summary else None
    current = next((version for version in known if version.number == number), known[0])
    return Version(
        number=stored.number,
        created_s=stored.created_s,
        trigger=stored.trigger,
        first=stored.first,
        last=stored.last,
        readings=stored.readings,
        model=stored.model,
        description=stored.description,
        settings=stored.settings,
        fallback=stored.fallback,
        promoted=stored.promoted,
        verdict=stored.verdict,
        candidate_settings=stored.candidate_settings,
        candidate_mae=finite(stored.candidate_mae),
        champion_mae=finite(stored.champion_mae),
        naive_mae=finite(stored.naive_mae),
        serving=series.active and stored.number == number,
        restorable=series.active and stored.recipe_key == current.recipe_key,
    )
