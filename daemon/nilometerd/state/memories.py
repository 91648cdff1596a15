"""Each series' rolling window and engine state. They are large, so they are loaded only to be worked on."""

import logging
from dataclasses import dataclass, field

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.engine.state import Choice, Job, Review, State, Training
from nilometer.engine.track import Track
from nilometer.models.contract import Hindcast, Prediction
from nilometer.uncertainty.record import Record
from nilometer.window import Window
from nilometerd.state.database import Database
from nilometerd.state.packing import DamagedError, Packer
from nilometerd.state.series import Series

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Ledger:
    """The raw window, and the daemon's own notes on a series."""

    history: Window
    whole: bool = False
    """Whether the source has been asked for the whole window."""
    problem: str | None = None
    """The source's word on why the newest values are missing."""
    covariate_problem: str = ""
    edition: int = 0
    """Counts changes to periods that had ended, so that training on outdated readings can be told."""
    recipe_key: str = ""
    rules_key: str = ""
    limits_key: str = ""
    origin: int | None = None
    """Of the newest step, whether or not it gave a forecast."""
    stepped_s: int = 0
    corrected: bool = False
    """Readings have changed since that step."""
    ordered: bool = False
    """An operator has acted since that step."""
    failure: str | None = None
    """Why that step gave no forecast."""
    training_failure: str | None = None
    stamp_s: int = 0
    """Rises with everything written about the series, so that no two writes share a time."""
    version: int = 0
    importance: list[float] = field(default_factory=list)
    published_start: int = 0
    published: FloatArray = field(default_factory=lambda: np.empty((0, 2)))
    """The recent raw values and their screening causes, as last written to `published_to`."""
    published_to: str | None = None
    flagged: IntArray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """The number and the `Flag` of each ended period whose raw readings have any."""

    def same_as(self, earlier: "Ledger | None") -> bool:
        """Whether nothing has been assigned since `earlier` was copied from it."""
        return earlier is not None and all(
            getattr(self, n) is getattr(earlier, n) for n in self.__match_args__
        )


_PACKER = Packer(Ledger, Window, State, Choice, Job, Review, Training, Hindcast, Prediction, Record, Track)


def load_ledger(db: Database, series: Series, *, repair: bool = False) -> Ledger | None:
    """None if there is none, or if it is damaged; `repair` then sets it aside."""
    query = "SELECT id, ledger FROM windows WHERE series = ? AND readings_key = ?"
    row = db.execute(query, (series.id, series.readings_key)).fetchone()
    try:
        return _PACKER.unpack(row[1]) if row else None
    except DamagedError as error:
        if not repair:
            return None
        log.error(
            "%s: its stored window is damaged (%s); set aside, and read afresh", series.series_id, error
        )
        db.execute("UPDATE windows SET readings_key = 'damaged ' || id WHERE id = ?", (row[0],))
        return None


def load_engine(db: Database, series: Series) -> State:
    query = "SELECT state FROM engines JOIN windows ON id = window WHERE series = ? AND readings_key = ?"
    row = db.execute(query, (series.id, series.readings_key)).fetchone()
    try:
        return _PACKER.unpack(row[0]) if row else State()
    except DamagedError as error:
        log.error("%s: its stored model is damaged (%s); it will be retuned", series.series_id, error)
        return State()


def save(db: Database, series: Series, ledger: Ledger, engine: State | None, now_s: int) -> None:
    """Store the ledger, and the engine's state if one is given."""
    db.execute(
        """INSERT INTO windows VALUES (NULL, ?, ?, ?, ?)
        ON CONFLICT (series, readings_key) DO UPDATE SET (updated_s, ledger) = (?3, ?4)""",
        (series.id, series.readings_key, now_s, _PACKER.pack(ledger)),
    )
    if engine is not None:
        query = """INSERT INTO engines SELECT id, ?3 FROM windows WHERE series = ?1 AND readings_key = ?2
            ON CONFLICT (window) DO UPDATE SET state = ?3"""
        db.execute(query, (series.id, series.readings_key, _PACKER.pack(engine)))


def remembered(db: Database, readings_key: str) -> list[int]:
    """The numbers of the series that have a window under this definition."""
    return [n for (n,) in db.execute("SELECT series FROM windows WHERE readings_key = ?", (readings_key,))]
