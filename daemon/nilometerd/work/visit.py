"""One series, loaded for a moment's work within a transaction."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from nilometer.arrays import IntArray
from nilometer.engine.state import State
from nilometer.window import Window
from nilometerd.influx.lines import encode
from nilometerd.output import points
from nilometerd.sources import Found
from nilometerd.specs import with_holidays
from nilometerd.state import events, memories, outbox
from nilometerd.state.database import Database
from nilometerd.state.memories import Ledger
from nilometerd.state.series import Series
from nilometerd.work.definition import Definition, Phase
from nilometerd.work.merging import merge


@dataclass(slots=True)
class Round:
    """What the visits of one cycle share."""

    db: Database
    destination: str | None
    """Where output goes; None if it stays in the state."""
    now_s: int = 0
    tally: Counter[str] = field(default_factory=Counter)


class Visit:
    def __init__(
        self, shared: Round, definition: Definition, series: Series, phase: Phase, source_failure: str | None
    ) -> None:
        self.source_failure = source_failure
        self.shared, self.db, self.now_s = shared, shared.db, shared.now_s
        self.definition, self.spec, self.series = definition, definition.spec, series
        self.phase, self.origin = phase, phase.origin
        stored = memories.load_ledger(self.db, series, repair=True)
        self.ledger = stored or Ledger(Window(self.spec.period, self.origin, np.empty(0)))
        self._stored_ledger = stored and replace(stored)
        self.engine = self._stored_engine = memories.load_engine(self.db, series)
        self._lines: list[str] = []
        self._stamp_s: int | None = None
        self._follow_config_and_clock()

    def _follow_config_and_clock(self) -> None:
        ledger, definition = self.ledger, self.definition
        if ledger.recipe_key != definition.recipe_key:
            self.engine = State(track=self.engine.track)
            ledger.history = replace(ledger.history, covariates=np.empty((0, 0)))
            ledger.recipe_key, ledger.whole, ledger.edition = definition.recipe_key, False, ledger.edition + 1
            ledger.ordered = ledger.origin is not None
        if ledger.limits_key != definition.limits_key:
            ledger.limits_key, ledger.ordered = definition.limits_key, ledger.origin is not None
        if ledger.origin is not None and ledger.origin > self.origin + 1 >= ledger.history.end:
            # The clock ran far ahead and has been put right, so nothing learned meanwhile can be trusted.
            # Had it fallen behind instead, there would be readings from its future.
            self.engine, ledger.origin, ledger.stamp_s, ledger.stepped_s = State(), None, 0, 0
            ledger.whole = False

    def take(self, found: Found) -> None:
        """Merge what the source gave into the window."""
        ledger = self.ledger
        ledger.history, changed_from = merge(
            ledger.history, found.window, self.definition.kept, found.retained_from
        )
        ledger.problem, ledger.covariate_problem = found.problem, " ".join(found.notes)
        ledger.flagged = self._flagged(found)
        if changed_from is not None:
            ledger.corrected, ledger.edition = True, ledger.edition + 1
            if self.engine.ready and changed_from < self.engine.ready.job.cutoff:
                self.engine = replace(self.engine, ready=None)

    def _flagged(self, found: Found) -> IntArray:
        """The source speaks for the periods that it has just read, unless they have begun to expire."""
        start, earlier = found.window.start, self.ledger.flagged
        first = start if found.retained_from is None else max(start, found.retained_from)
        at = np.flatnonzero(found.flags[: max(self.origin - start, 0)])
        fresh = np.column_stack([start + at, found.flags[at]])
        kept = (self.ledger.history.start <= earlier[:, 0]) & (earlier[:, 0] < first)
        return np.concatenate([earlier[kept], fresh[fresh[:, 0] >= first]])

    @property
    def history(self) -> Window:
        return with_holidays(self.ledger.history, self.definition.config, self.definition.series, self.origin)

    def stamp(self, after_s: int = 0) -> int:
        """The time to put on what this visit writes: now, or just after the series' last write."""
        if self._stamp_s is None:
            self._stamp_s = max(self.now_s, self.ledger.stamp_s + 1)
        self._stamp_s = self.ledger.stamp_s = max(self._stamp_s, after_s + 1)
        return self._stamp_s

    def send(self, lines: str) -> None:
        self._lines.append(lines)

    def note(self, event: events.Event) -> None:
        events.add(self.db, self.series, event)
        self.send(points.event(self.series, event, self.stamp()))

    def save(self) -> None:
        engine = None if self.engine is self._stored_engine else self.engine
        if engine or not self.ledger.same_as(self._stored_ledger):
            memories.save(self.db, self.series, self.ledger, engine, self.now_s)
        if self.shared.destination and (lines := encode(self._lines)):
            outbox.add_lines(self.db, lines, self.now_s)
