"""All that the daemon knows of one series between cycles. It is large, so it is loaded only to be worked on."""

import logging
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import attrgetter, is_not
from typing import Any, Literal, cast

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.composition import Composition
from nilometer.engine.state import EngineState, HourlyModel, Job, ModelChoice, TrainingResult, TrialResult
from nilometer.engine.track_record import TrackRecord
from nilometer.periods import period_named
from nilometer.predictions import Hindcast, Prediction
from nilometer.uncertainty.past import PastForecasts
from nilometer.watch.state import Episode, Progress, Watch
from nilometer.window import Window
from nilometerd.records import Adjustment, Issue, Series, Version
from nilometerd.state import adjustments, issues, requests, versions
from nilometerd.state.database import Database, format_of
from nilometerd.state.packing import DamagedError, Packer
from nilometerd.state.requests import OpenRequest

log = logging.getLogger(__name__)

_OURS = "series = ?1 AND readings_key = ?2"
_FITTED: dict[str, Any] = dict.fromkeys(("coefficients", "ready", "hourly"))
_WATCHED: dict[str, Any] = dict.fromkeys(("earlier", "closed"))
"""These fields of an engine's state, and of its watch, are most of it and seldom change. They have a row of their
own in `fits`, and are None in the other."""
_FITS_SINCE = 4


@dataclass(frozen=True, slots=True)
class History:
    """The raw window, and what its source said of it."""

    window: Window
    complete: bool = False
    """Whether the source has been asked for the whole window."""
    edition: int = 0
    """Counts changes to periods that had ended, so that training on outdated readings can be told."""
    flagged: IntArray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """The number and the `Flag` of each ended period whose raw readings have any."""
    problem: str | None = None
    """Why the newest values are missing."""
    covariate_problem: str = ""
    corrected: float = 0.0
    """How many periods' worth has been corrected since the model last started afresh."""
    expired_before: int | None = None
    """Earlier periods are known to be here alone, so the source's lack of them never counts as a deletion."""
    moved: bool = False
    """The window was read from another place, or by other rules, than the source that is yet to be read whole."""
    composition: Composition | None = None
    """Of a sum, whose window is made from those of its zones."""


@dataclass(frozen=True, slots=True)
class ConfigKeys:
    """Those of the `Definition` that the series has been brought in line with."""

    recipe: str = ""
    rules: str = ""
    limits: str = ""
    source: str = ""
    place: str = ""
    quantity: str = ""
    model: str = ""
    covariates: str = ""
    predictors: str = ""
    """Empty for none."""


@dataclass(frozen=True, slots=True)
class LastStep:
    """The newest attempt at a forecast."""

    origin: int | None = None
    time_s: int = 0
    failure: str | None = None
    outdated_by: Literal["readings", "operator"] | None = None
    reissue_owed: bool = False
    """It was a first issue after a `reissue_at` time, so the day's hours have yet to be used."""


@dataclass(frozen=True, slots=True)
class ServingModel:
    version: int = 0
    importance: list[float] = field(default_factory=list)
    failure: str | None = None
    """Why the training that should have replaced it failed."""


@dataclass(frozen=True, slots=True)
class Told:
    """What `destination` has been sent of the watch: the state of each episode by its number, and the nights."""

    destination: str | None = None
    episodes: dict[str, str] = field(default_factory=dict)
    last_night: int = 0
    night_flows: FloatArray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, slots=True)
class Published:
    """The recent raw values and their screening causes from period `start` on, as last sent to `destination`."""

    start: int = 0
    rows: FloatArray = field(default_factory=lambda: np.empty((0, 2)))
    destination: str | None = None
    written_s: int = 0
    """Rises with everything written about the series, so that no two writes share a time."""
    told: Told = field(default_factory=Told)


@dataclass(frozen=True, slots=True)
class SeriesState:
    """All that a series carries from one cycle to the next."""

    series: Series
    history: History
    keys: ConfigKeys = field(default_factory=ConfigKeys)
    step: LastStep = field(default_factory=LastStep)
    model: ServingModel = field(default_factory=ServingModel)
    published: Published = field(default_factory=Published)
    engine: EngineState = field(default_factory=EngineState)
    issues: tuple[Issue, ...] = ()
    """Of the period in progress."""
    next_revision: int = 0
    latest_issued_s: int = 0
    """The next issue must come after this, to be the newest for each period that it forecasts.
    Only the cycle needs it, and only if it is not past."""
    requests: tuple[OpenRequest, ...] = ()
    versions: tuple[Version, ...] = ()
    """Newest first, and only while a rollback is asked for."""
    last_version: int = 0
    adjustments: tuple[Adjustment, ...] = ()
    """Those that reach the last two periods, whose readings may yet be called unusual, or any later one."""
    predecessors: tuple["SeriesState", ...] = ()
    """What the series may have been before an edit of the config, until it has taken over from that."""

    @property
    def checkpoint(self) -> tuple[History, ConfigKeys, LastStep, ServingModel, Published]:
        return self.history, self.keys, self.step, self.model, self.published


def _from_ledger(history: Window, **old: Any) -> list[object]:
    """Format 1 kept the five parts of a checkpoint as one."""
    window = replace(history, period=period_named(str(history.period)))
    outdated_by: Any = "operator" if old["ordered"] else "readings" if old["corrected"] else None
    return [
        History(window, *(old[k] for k in ("whole", "edition", "flagged", "problem", "covariate_problem"))),
        ConfigKeys(old["recipe_key"], old["rules_key"], old["limits_key"]),
        LastStep(old["origin"], old["stepped_s"], old["failure"], outdated_by),
        ServingModel(old["version"], old["importance"], old["training_failure"]),
        Published(old["published_start"], old["published"], old["published_to"], old["stamp_s"]),
    ]


_PACKER = Packer(
    *(History, ConfigKeys, LastStep, ServingModel, Published, Window, EngineState, ModelChoice, Job),
    *(Composition, Told, Watch, Progress, Episode),
    *(TrialResult, TrainingResult, Hindcast, Prediction, PastForecasts, TrackRecord, HourlyModel),
    rolling={
        **dict.fromkeys((Window, TrackRecord, Published, Composition), attrgetter("start")),
        PastForecasts: lambda past: past.start // past.every,
        Watch: lambda watch: watch.now.end - len(watch.seen),
    },
    # The kinds of format 1. A row keeps them until it is next saved.
    Ledger=_from_ledger,
    State=lambda record, **same: EngineState(past=record, **same),
    Training=lambda review, **same: TrainingResult(trial=review, **same),
    Choice=ModelChoice,
    Review=TrialResult,
    Record=PastForecasts,
    Track=TrackRecord,
)


def load(db: Database, series: Series, origin: int) -> SeriesState:
    """A part that is missing or damaged starts afresh."""
    (state,) = load_batch(db, [series], origin)
    if isinstance(state, Exception):
        raise state
    return state


def load_batch(
    db: Database, batch: Sequence[Series], origin: int, *, repair: bool = False
) -> list[SeriesState | Exception]:
    """An exception stands in for a series that cannot be read. `repair` reports damage, and sets a window aside."""
    if not batch:
        return []
    fit = "(SELECT fit FROM fits WHERE window = windows.id)" if format_of(db) >= _FITS_SINCE else "NULL"
    query = f"""WITH asked (place, number, key, kind) AS (VALUES {", ".join(["(?, ?, ?, ?)"] * len(batch))})
        SELECT place, windows.id, ledger, state, {fit},
            (SELECT coalesce(max(number), 0) FROM versions WHERE series = asked.number),
            EXISTS (SELECT 1 FROM issues WHERE series = asked.number AND period = kind AND origin = ?)
        FROM asked LEFT JOIN windows ON series = number AND readings_key = key
            LEFT JOIN engines ON windows.id = window"""
    keys = [(at, one.id, one.readings_key, one.calendar.period.name) for at, one in enumerate(batch)]
    numbers = [series.id for series in batch]
    awaited, adjusted = requests.awaiting(db, numbers), adjustments.adjusted(db, numbers)
    states: dict[int, SeriesState | Exception] = {}
    for at, *stored, last_version, has_issued in db.execute(query, (*chain(*keys), origin)):
        series = batch[at]
        try:
            asked = tuple(requests.open_for(db, series.id)) if series.id in awaited else ()
            rolls_back = any(request.action.kind == "rollback" for request in asked)
            present = issues.between(db, series, origin, origin) if has_issued else []
            parts = _parts(db, series, *stored, repair=repair)
            states[at] = SeriesState(  # type: ignore[misc]
                series,
                *(parts or [History(Window(series.calendar.period, origin, np.empty(0)))]),
                issues=tuple([issue for issue in present if not issues.is_rehearsed(issue)]),
                next_revision=present[-1].revision + 1 if present else 0,
                requests=asked,
                versions=tuple(versions.of(db, series)) if rolls_back else (),
                last_version=last_version,
                adjustments=tuple(adjustments.of(db, series, origin - 2)) if series.id in adjusted else (),
            )
        except sqlite3.Error:
            raise
        except Exception as error:
            states[at] = error
    return [states[at] for at in range(len(batch))]


def _parts(db: Database, series: Series, *stored: Any, repair: bool) -> list[Any]:
    """The checkpoint and then the engine's state, as far as they are there and sound."""
    window, ledger, engine, fit = stored
    parts: list[Any] = []
    try:
        parts += _PACKER.unpack(ledger) if window else []
        parts += [_engine(engine, fit)] if engine is not None else []
    except DamagedError as error:
        name = series.series_id
        if repair and parts:
            log.error("%s: its stored model is damaged (%s); it will be retuned", name, error)
        elif repair:
            log.error("%s: its stored window is damaged (%s); set aside, and read afresh", name, error)
            db.execute("UPDATE windows SET readings_key = 'damaged ' || id WHERE id = ?", (window,))
    return parts


def _engine(packed: bytes, fit: Any) -> EngineState:
    engine: Any = _PACKER.unpack(packed)
    if engine.coefficients is None:
        lasting = _PACKER.unpack(fit)
        watch = engine.watch and replace(engine.watch, **{name: lasting[name] for name in _WATCHED})
        engine = replace(engine, watch=watch, **{name: lasting[name] for name in _FITTED})
    return cast(EngineState, engine)


def _lasting(engine: EngineState) -> dict[str, Any]:
    watched = {name: getattr(engine.watch, name, []) for name in _WATCHED}
    return {name: getattr(engine, name) for name in _FITTED} | watched


def _is_same(new: object, old: object) -> bool:
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and not any(map(is_not, new, old))
    return new is old


def predecessors(db: Database, series: Series, retired: list[Series], origin: int) -> tuple[SeriesState, ...]:
    """What has been in use since the series last was under its present definition, newest first.

    That is the series itself under its last other one, and those of `retired`, since it may have been renamed.
    """
    query = (
        "SELECT readings_key, updated_s FROM windows WHERE series = ? AND readings_key NOT LIKE 'damaged %'"
    )
    own: dict[str, int] = dict(db.execute(query, (series.id,)))
    since_s = own.pop(series.readings_key, -math.inf)
    used = [(own[key], series._replace(readings_key=key)) for key in sorted(own, key=own.__getitem__)[-1:]]
    for one in retired:
        used += [(time_s, one) for key, time_s in db.execute(query, (one.id,)) if key == one.readings_key]
    used.sort(key=lambda pair: -pair[0])
    return tuple(load(db, one, origin) for time_s, one in used if time_s >= since_s)


def save(db: Database, loaded: SeriesState, state: SeriesState, now_s: int) -> None:
    """Store the checkpoint and the engine's state, as far as they are not those that were loaded."""
    keys, stepped = (state.series.id, state.series.readings_key), state.engine is not loaded.engine
    # An upsert would copy the whole row once more, for an insert that is seldom needed.
    if stepped or any(map(is_not, state.checkpoint, loaded.checkpoint)):
        row = (*keys, now_s, _PACKER.pack(state.checkpoint))
        if not db.execute(f"UPDATE windows SET updated_s = ?3, ledger = ?4 WHERE {_OURS}", row).rowcount:
            db.execute("INSERT INTO windows VALUES (NULL, ?, ?, ?, ?)", row)
    for earlier in loaded.predecessors:  # So that it counts as earlier, whatever the clock has done.
        query = f"UPDATE windows SET updated_s = min(updated_s, ?3 - 1) WHERE {_OURS}"
        db.execute(query, (earlier.series.id, earlier.series.readings_key, now_s))
    if stepped:
        _save_engine(db, keys, loaded.engine, state.engine)


def _save_engine(db: Database, keys: tuple[int, str], loaded: EngineState, engine: EngineState) -> None:
    query = f"SELECT id, EXISTS (SELECT 1 FROM fits WHERE window = id) FROM windows WHERE {_OURS}"
    window, has_fit = db.execute(query, keys).fetchone()
    lasting, before = _lasting(engine), _lasting(loaded)
    # One that was loaded without a model may have stood in for a damaged row.
    if not (has_fit and loaded.serving and all(map(_is_same, lasting.values(), before.values()))):
        db.execute("INSERT OR REPLACE INTO fits VALUES (?, ?)", (window, _PACKER.pack(lasting)))
    watch = engine.watch and replace(engine.watch, **_WATCHED)
    row = window, _PACKER.pack(replace(engine, watch=watch, **_FITTED))
    if not db.execute("UPDATE engines SET state = ?2 WHERE window = ?1", row).rowcount:
        db.execute("INSERT INTO engines VALUES (?, ?)", row)


def series_with(db: Database, readings_key: str) -> list[int]:
    """The numbers of the series that have a window under this definition."""
    return [n for (n,) in db.execute("SELECT series FROM windows WHERE readings_key = ?", (readings_key,))]
