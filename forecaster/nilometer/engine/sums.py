"""The sum of zones: its readings, its forecast and its track record. It has no model of its own."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.composition import Composition
from nilometer.days import Days
from nilometer.engine.estimates import stand_in, usual
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState, ModelChoice
from nilometer.engine.step import Outlook
from nilometer.engine.track_record import TrackRecord
from nilometer.errors import TooFewReadingsError
from nilometer.periods import YEARS
from nilometer.uncertainty import joint
from nilometer.uncertainty.bootstrap import Distribution
from nilometer.window import Window, span

MODEL = ModelChoice("sum", {})
MOST_NOTES = 10
"""Of zones' adjustments, so many are spelt out. Each goes with every forecast that it concerns."""


class Issued(NamedTuple):
    """What a zone has published from the sum's origin on."""

    numbers: FloatArray
    """(leads, `COLUMNS`)."""
    unadjusted: FloatArray
    parts: Mapping[str, FloatArray]
    days: list[float]
    """Of hours: the median of today and of each following day."""
    notes: Sequence[tuple[int, int, str]] = ()


class Zone(NamedTuple):
    name: str
    sound: Window
    """Ends at the sum's origin."""
    engine: EngineState
    issued: Issued | None
    last: int | None = None
    """The last period in which it counts, if it has been closed."""


class Summed(NamedTuple):
    window: Window
    """The readings, with estimates for the zones that lack one. A gap only where all do."""
    composition: Composition
    engine: EngineState
    outlook: Outlook


class _Term(NamedTuple):
    """A zone's part in the forecast."""

    name: str
    numbers: FloatArray
    unadjusted: FloatArray
    errors: joint.Errors
    is_measured: bool


class Sum:
    """Takes zones one at a time and keeps little of each, so that a fleet's histories need not fit in memory.

    `clock` is a window with the zones' period and local time.
    """

    def __init__(self, spec: Spec, clock: Window, origin: int) -> None:
        self._spec, self._clock, self._origin, self._first = spec, clock, origin, origin - spec.window
        self._lapse = max(spec.max_age, spec.period.count(YEARS))
        self._values, self._sizes, self._estimated, self._measured, self._rosters = np.zeros(
            (5, spec.window + 1)
        )
        self._terms: list[_Term] = []
        self._parts: dict[str, FloatArray] = defaultdict(lambda: np.zeros(spec.horizon))
        self._days: list[list[float]] = []
        self._notes: list[tuple[int, int, str]] = []
        self._any_issued = False

    def add(self, zone: Zone) -> None:
        """If this raises, the sum is as it was."""
        spec, origin, sound, track = self._spec, self._origin, zone.sound, zone.engine.track
        first, stop = min(max(sound.start, self._first), origin - 1), origin + spec.horizon
        read = span(sound.values, sound.start, first, stop)
        values = usual(read, spec.period.spans.season, self._lapse)
        # What the zone's own model expected of a period is a better estimate than its usual value.
        expected = span(track.rows[:, 0], track.start, first, stop)
        np.copyto(values, expected, where=np.isnan(read) & ~np.isnan(expected))
        counts = np.arange(first, stop) <= (stop if zone.last is None else zone.last)
        past = origin - first
        numbers = unadjusted = stand_in(values[past:])
        if issued := zone.issued:
            given = (span(one, 0, 0, spec.horizon) for one in (issued.numbers, issued.unadjusted))
            numbers, unadjusted = (np.where(np.isfinite(one), one, numbers) for one in given)
        values[past:] = numbers[:, 0]
        counts &= np.isfinite(values)
        values, ahead = np.where(counts, values, 0), counts[past:]
        if ahead.any():
            numbers, unadjusted = (np.where(ahead[:, None], one, 0) for one in (numbers, unadjusted))
            errors = joint.past_errors(zone.engine.past, sound, spec.horizon)
            whole = issued if ahead.all() else None
            days = self._days_of(values[:past], numbers[:, 0], whole)
            for name, part in whole.parts.items() if whole else ():
                self._parts[name] += np.nan_to_num(span(part, 0, 0, spec.horizon))
            self._terms.append(_Term(zone.name, numbers, unadjusted, errors, sound.has(origin - 1)))
            self._days.append(days)
            self._notes += [(a, b, f"{zone.name}: {text}") for a, b, text in (issued.notes if issued else ())]
            self._any_issued |= issued is not None
        values, counts, missing = values[: past + 1], counts[: past + 1], np.isnan(read[: past + 1])
        own = slice(first - self._first, None)
        self._values[own] += values
        self._sizes[own] += np.abs(values)
        self._estimated[own] += np.abs(values) * missing
        self._measured[own] += counts & ~missing
        self._rosters[own] += counts * float(zlib.crc32(zone.name.encode()) + 1)

    def readings(self) -> tuple[Window, Composition]:
        values = np.where(self._measured > 0, self._values, np.nan)[:-1]
        window = replace(self._clock, start=self._first, values=values).before(self._origin, len(values))
        kept = slice(window.start - self._first, -1)
        estimated = np.where(np.isnan(values), np.nan, _share(self._estimated, self._sizes)[:-1])
        unknown = np.full(len(window.values) + 1, np.nan)
        return window, Composition(window.start, estimated[kept.start :], self._rosters[kept], unknown)

    def forecast(self, engine: EngineState, earlier: Composition | None) -> Summed:
        """`engine` and `earlier` are those of the sum's last forecast."""
        spec, origin, terms = self._spec, self._origin, self._terms
        window, composition = self.readings()
        screened = spec.screened(window, origin, spec.horizon)
        if not (self._any_issued and len(read := np.flatnonzero(~np.isnan(screened.sound.values)))):
            raise TooFewReadingsError("none of its zones has one. Their statuses say why")
        numbers, paths = _added(terms, [one.numbers for one in terms])
        unadjusted, forecast = None, numbers[:, 0]
        if any((one.numbers != one.unadjusted).any() for one in terms):
            unadjusted, _ = _added(terms, [one.unadjusted for one in terms])
        parts = dict(self._parts)
        if parts:  # What a zone does not explain counts as its recent level.
            parts["recent"] = parts.get("recent", 0.0) + forecast - sum(parts.values())
        data_age = len(screened.sound.values) - 1 - int(read[-1])

        rosters, track, shifts = composition.forecast_from, engine.track, []
        if unadjusted is not None and (shift := float(forecast[0] - unadjusted[0, 0])):
            shifts = [(origin, shift)]
        if earlier:
            shifts += [one for one in earlier.shifts if 0 < origin - one[0] <= spec.period.spans.scored]
            rosters = span(earlier.forecast_from, earlier.start, window.start, origin + 1)
        if track.accepts(origin, data_age == 0):
            row = np.append(
                (numbers if unadjusted is None else unadjusted)[0], screened.sound.values[read[-1]]
            )
            track, rosters[-1] = track.including(origin, row, data_age == 0, spec.period), self._rosters[-1]
        unmeasured = sorted((one for one in terms if not one.is_measured), key=lambda one: -one.numbers[0, 0])
        estimated, sizes = (
            sum((np.abs(one.numbers[:, 0]) for one in some), np.zeros(spec.horizon))
            for some in (unmeasured, terms)
        )
        composition = replace(
            composition,
            forecast_from=rosters,
            zones=len(terms),
            notes=_abridged(self._notes),
            shifts=shifts,
            unmeasured=[one.name for one in unmeasured],
            estimated_ahead=_share(estimated, sizes).tolist(),
        )
        offsets = tuple(self._day_offsets(screened.sound, forecast, paths))
        outlook = Outlook(
            origin,
            numbers,
            paths,
            parts,
            MODEL,
            data_age,
            screened,
            day_offsets=offsets,
            unadjusted=unadjusted,
        )
        return Summed(
            window, composition, replace(engine, track=_voided(track, composition, origin)), outlook
        )

    def _days_of(self, so_far: FloatArray, forecast: FloatArray, issued: Issued | None) -> list[float]:
        if not self._spec.period.subdaily or (issued and issued.days):
            return issued.days if issued else []
        hours = replace(self._clock, start=self._origin - len(so_far), values=so_far)
        return Days(hours, forecast, forecast[None, :], averaged=self._spec.averaged).paths[0].tolist()  # type: ignore[no-any-return]

    def _day_offsets(self, sound: Window, forecast: FloatArray, paths: FloatArray) -> list[float]:
        if not self._spec.period.subdaily:
            return []
        days = Days(sound, forecast, paths, averaged=self._spec.averaged).outlooks
        return [sum(medians) - day.numbers[0] for day, *medians in zip(days, *self._days, strict=False)]


def summed(spec: Spec, zones: Iterable[Zone], clock: Window, origin: int) -> Sum:
    total = Sum(spec, clock, origin)
    for zone in zones:
        total.add(zone)
    return total


def _added(terms: list[_Term], numbers: list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The sum's (leads, `COLUMNS`) and its paths."""
    errors = joint.completed([one.errors for one in terms])
    paths = np.ascontiguousarray(sum(map(joint.stretched, errors, numbers)))
    forecast = np.sum([one[:, 0] for one in numbers], axis=0)
    return np.column_stack([forecast, Distribution.around(forecast, paths).bounds]), paths


def _abridged(notes: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    if not (rest := notes[MOST_NOTES:]):
        return notes
    first, last = min(one[0] for one in rest), max(one[1] for one in rest)
    return [*notes[:MOST_NOTES], (first, last, f"And {len(rest):,} more. `nilometer adjust` lists them.")]


def _share(part: FloatArray, whole: FloatArray) -> FloatArray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def _voided(track: TrackRecord, composition: Composition, origin: int) -> TrackRecord:
    periods = np.arange(track.start, origin)
    return replace(track, void=periods[~composition.comparable(periods, periods)])
