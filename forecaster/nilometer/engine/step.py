"""One step: from the readings before a period to its forecast."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from nilometer.arrays import FloatArray
from nilometer.engine import events, excess, schedule, seasonal, today, units
from nilometer.engine.batching import Steps, alone
from nilometer.engine.observation import Observation, observed
from nilometer.engine.prediction import floor_of, predict
from nilometer.engine.spec import Screened, Spec
from nilometer.engine.state import EngineState, ModelChoice
from nilometer.engine.training import MODEL_FAILURES, baseline, require_readings
from nilometer.errors import TooFewReadingsError
from nilometer.events import Effect
from nilometer.models.contract import Coefficients
from nilometer.precision import to_issued_digits
from nilometer.predictions import Prediction
from nilometer.screening import Cause
from nilometer.seasons import SeasonOutlook
from nilometer.uncertainty.bootstrap import bootstrap
from nilometer.uncertainty.past import PastForecasts
from nilometer.window import Window, last_reading

BELIEVABLE = 4.0
"""A spike of over this many times the forecast is a fault of the meter, and no sign of a new level."""
SPREADS_IN_95 = 2.5
"""About how many spreads lie between a forecast and its 95% bounds."""


@dataclass(frozen=True, slots=True)
class Outlook:
    """The forecast issued as period `origin` begins."""

    origin: int
    numbers: FloatArray
    """(horizon, 5), in the order of `COLUMNS`."""
    paths: FloatArray
    parts: dict[str, FloatArray]
    choice: ModelChoice
    data_age: int
    """Periods without a sound reading before lead 1."""
    screened: Screened
    """The window that it was made from."""
    seasons: tuple[SeasonOutlook, ...] = ()
    """Of each season in progress or to come."""
    season_draws: tuple[FloatArray, ...] = ()
    """For each of them, (paths, months)."""
    unadjusted: FloatArray | None = None
    """The model's own `numbers`, once an operator has changed them. See `engine/adjusting.py`."""
    events: tuple[Effect, ...] = ()
    day_offsets: tuple[float, ...] = ()
    """Of a sum of hourly zones: what brings each day's median to the sum of theirs."""

    @property
    def due_seasons(self) -> tuple[SeasonOutlook, ...]:
        return tuple(one for one in self.seasons if one.is_due(self.origin))


def step(spec: Spec, state: EngineState, history: Window, origin: int) -> tuple[EngineState, Outlook]:
    """`stepping`, for one series' raw history."""
    return alone(stepping(spec, state, observed(spec, state.watch, history, origin)))


def stepping(spec: Spec, state: EngineState, observation: Observation) -> Steps[tuple[EngineState, Outlook]]:
    """Forecast, and plan the next training.

    The job that `schedule.needed` names must be finished first. Stepping again at the same origin reissues.
    """
    origin, measured, episodes, eventful, learnt, history, screened = observation
    state = units.follow(spec, schedule.roll(state, origin), screened)
    assert state.serving and state.past, "the first training comes before the first step"
    window = screened.sound
    data_age, choice, past, standing = _require_fresh(spec, window), state.serving, state.past, state.standing
    if standing and state.track.newest < origin:
        past = past.including(
            state.track.newest, seasonal.resized(standing, past.forecast.shape[1]), spec.period
        )
        standing = None
    kept = past
    floor = floor_of(window)
    try:
        prediction = yield from predict(spec, window, choice, state.coefficients, floor, spec.horizon)
    except MODEL_FAILURES as failure:
        choice = baseline(spec, window, f"{choice.model} could not forecast: {failure}")
        prediction = yield from predict(spec, window, choice, {}, floor, spec.horizon)
        hindcast = spec.model_for(choice.model).hindcast(window, {}, spec.period.spans.errors, spec.horizon)
        past = PastForecasts.seeded(origin, hindcast.sampled(origin, spec.period.sampled_every))
    distribution = bootstrap(past.shortened(spec.horizon), window, _doubting(prediction, screened), floor)
    issued = prediction
    if choice is state.serving and history.hours:
        with suppress(*MODEL_FAILURES):  # The daily forecast stands without its hours.
            issued, distribution = yield from today.informed(
                spec, state, kept, history, window, prediction, distribution
            )
    numbers = np.concatenate([issued.forecast[:, None], distribution.bounds], axis=1)
    past, furthest = past.shortened(spec.reach), prediction
    seasons = seasonal.Seasons()
    if spec.seasons:
        fitted = state.coefficients if choice is state.serving else {}
        with suppress(*MODEL_FAILURES):  # The series' own forecast stands without them.
            past, furthest, seasons = yield from _year_ahead(
                spec, window, choice, fitted, floor, past, prediction
            )
    if choice is state.serving:
        kept = past

    paths, parts = distribution.paths, issued.parts
    if learnt:
        numbers, paths, parts = events.supplied(learnt, history, origin, numbers, paths, parts)
        screened = events.put_back(spec, screened, eventful)
        window, seasons = screened.sound, events.in_seasons(learnt, screened.sound, seasons)
        data_age = _require_fresh(spec, window)
    numbers, paths, parts = excess.supplied(episodes, window, numbers, paths, parts)
    numbers, parts = _rounded(numbers, parts)
    if eventful is not measured:  # Forecasts are scored against what was measured.
        screened = excess.put_back(screened, measured)
        window = screened.sound
    informed = data_age == 0  # A reading that screening left out has told the model nothing.
    if (track := state.track).accepts(origin, informed):
        row = np.array([*numbers[0].tolist(), window.values[-1 - data_age]])
        standing = (
            Prediction(furthest.forecast, furthest.spread, furthest.members)
            if choice is state.serving
            else None
        )
        track = track.including(origin, row, informed, spec.period)
    state = replace(state, past=kept, standing=standing, track=track)
    if state.job is None and (job := schedule.plan(spec, units.for_scoring(state, screened), window)):
        state = replace(state, job=job)
    outlook = Outlook(origin, numbers, paths, parts, choice, data_age, screened, *seasons)
    return state, replace(outlook, events=learnt.effects) if learnt else outlook


def _year_ahead(
    spec: Spec,
    window: Window,
    choice: ModelChoice,
    fitted: Coefficients,
    floor: float,
    past: PastForecasts,
    near: Prediction,
) -> Steps[tuple[PastForecasts, Prediction, seasonal.Seasons]]:
    """`past` and `near` with all the leads that seasons need, and the outlooks.

    No covariate is seen past the horizon, since the daemon reads none that far.
    """
    padded = window.before(window.end, spec.window, spec.reach)
    if past.forecast.shape[1] < spec.reach:
        origins = min(spec.period.spans.errors, len(window.values))
        hindcast = spec.model_for(choice.model).hindcast(padded, choice.settings, origins, spec.reach)
        past = seasonal.lengthened(past, window.end, hindcast)
    far = seasonal.continued(near, (yield from predict(spec, padded, choice, fitted, floor, spec.reach)))

    def draws_of(month: int) -> FloatArray:
        earlier = window.before(month, spec.window, 1)
        require_readings(spec, earlier)
        estimate = alone(predict(spec, earlier, choice, fitted, floor, 1))
        return bootstrap(past.shortened(1), earlier, estimate, floor).paths[:, 0]

    return past, far, seasonal.outlooks(spec, window, bootstrap(past, padded, far, floor).paths, draws_of)


def _rounded(numbers: FloatArray, parts: dict[str, FloatArray]) -> tuple[FloatArray, dict[str, FloatArray]]:
    """As issued. The parts still add up."""
    exact = numbers[:, 0]
    numbers = to_issued_digits(numbers, exact.item(0))
    return numbers, parts and parts | {"recent": parts.get("recent", 0.0) + (numbers[:, 0] - exact)}


def _doubting(prediction: Prediction, screened: Screened) -> Prediction:
    """A newest reading set aside as a spike or a drop may yet prove a new level, so intervals reach it."""
    if screened.causes.item(-1) not in (Cause.SPIKE, Cause.DROP):
        return prediction
    reading, expected = screened.raw.values[-1], prediction.forecast[0]
    if not (0 <= reading <= BELIEVABLE * expected):
        return prediction
    return replace(prediction, spread=np.hypot(prediction.spread, (reading - expected) / SPREADS_IN_95))


def _require_fresh(spec: Spec, window: Window) -> int:
    """How many periods have passed without a sound reading."""
    if (newest := last_reading(window.values)) < 0:
        require_readings(spec, window)
    age = len(window.values) - 1 - newest
    if age > spec.max_age:
        raise TooFewReadingsError(
            f"the newest sound reading ({window.calendar.named(window.start + newest)}) is {age} {spec.period}s "
            f"old and the limit is {spec.max_age}. Check that the meter still reports, or raise max_age"
        )
    return age
