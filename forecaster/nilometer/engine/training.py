"""Tuning, the trial of a candidate, and fitting. `train` is pure, so it can run on any executor."""

from contextlib import suppress

import numpy as np

from nilometer.arrays import FloatArray, IntArray
from nilometer.engine.spec import Spec
from nilometer.engine.state import HourlyModel, Job, ModelChoice, TrainingResult, TrialResult
from nilometer.errors import TooFewReadingsError
from nilometer.formatting import amount
from nilometer.models.contract import Coefficients
from nilometer.periods import DAYS
from nilometer.predictions import Hindcast
from nilometer.progress import Progress, portion, silent
from nilometer.uncertainty.past import PastForecasts
from nilometer.window import Window

MODEL_FAILURES = (TooFewReadingsError, np.linalg.LinAlgError, ArithmeticError)


def count_readings(window: Window) -> int:
    return int(np.count_nonzero(~np.isnan(window.values)))


def require_readings(spec: Spec, window: Window) -> IntArray:
    """The positions of a screened window's readings, of which there must be one."""
    readings = np.flatnonzero(~np.isnan(window.values))
    if not len(readings):
        raise TooFewReadingsError(f"there is no sound reading in the last {spec.window} {spec.period}s")
    return readings


def train(
    spec: Spec, window: Window, job: Job, progress: Progress = silent, *, replayed: bool = False
) -> TrainingResult:
    """Do a job on the screened window that ends at its cutoff. A model that fails gives way to a baseline.

    The result of a `replayed` job only forecasts, and is never stored or shown. So a model may leave coefficients
    unfitted until they are looked up, and settings are not tried against themselves.
    """
    assert window.end == job.cutoff, "training may see nothing from its cutoff on"
    readings = len(require_readings(spec, window))
    if job.retune or job.champion is None:
        result = _retune(spec, window, job, portion(progress, 0, 0.85), replayed)
        choice = result.candidate if result.promoted or job.champion is None else job.champion
    else:
        result, choice = None, job.champion
    progress(0.85)
    try:
        coefficients, hindcast = _fit(spec, window, choice, job, replayed)
    except MODEL_FAILURES as failure:
        choice = baseline(spec, window, f"{choice.model} could not be fitted: {failure}")
        result = TrialResult(choice, True, f"A baseline stands in, as {choice.fallback}.")
        coefficients, hindcast = _fit(spec, window, choice, job, replayed)
    hourly = (
        _hourly(spec, window.hours, job.cutoff) if job.hours and window.hours and spec.uses_hours else None
    )
    progress(1.0)
    return TrainingResult(job, choice, coefficients, window.start, readings, result, hindcast, hourly)


def _hourly(spec: Spec, hours: Window, cutoff: int) -> HourlyModel:
    """It is made afresh each time, with a hindcast for its intervals, since it forecasts only a few times a day."""
    screened = spec.screened_hours(hours)
    facts = cutoff, count_readings(hours), len(screened.unit_changes)
    with suppress(TooFewReadingsError):
        found = train(spec.hourly, screened.sound, Job("first", hours.end))
        if found.hindcast and not found.choice.fallback:
            past = PastForecasts.seeded(hours.end, found.hindcast)
            return HourlyModel(*facts, found.choice, found.coefficients, past)
    return HourlyModel(*facts, ModelChoice("naive", {}), {}, None)


def baseline(spec: Spec, window: Window, reason: str) -> ModelChoice:
    """The better of the two baselines on this window, labelled as a fallback."""
    choices = [ModelChoice("naive", {}, reason), ModelChoice("seasonal-naive", {}, reason)]
    cycle = spec.period.count(DAYS) if spec.period.subdaily else spec.period.spans.season
    origins = len(window.values) - cycle
    errors = _trial(spec, window, choices, origins) if origins >= cycle else None
    return choices[int(np.argmin(errors))] if errors else choices[0]


def _fit(
    spec: Spec, window: Window, choice: ModelChoice, job: Job, replayed: bool
) -> tuple[Coefficients, Hindcast | None]:
    model = spec.model_for(choice.model)
    coefficients = model.fit(window, choice.settings)
    coefficients = coefficients if replayed else dict(coefficients)
    if job.champion and job.champion.model == choice.model and not job.reseeds:
        return coefficients, None
    origins = min(spec.period.spans.errors, len(window.values))
    hindcast = _hindcast(spec, window, choice, origins, spec.horizon)
    return coefficients, hindcast.sampled(window.end, spec.period.sampled_every)


def _hindcast(spec: Spec, window: Window, choice: ModelChoice, origins: int, horizon: int) -> Hindcast:
    padded = window.before(window.end, spec.window, horizon)
    return spec.model_for(choice.model).hindcast(padded, choice.settings, origins, horizon)


def _trial(spec: Spec, window: Window, choices: list[ModelChoice], origins: int) -> list[float] | None:
    """Each choice's one-step MAE over the same last periods; None if too few of them can be scored."""
    forecasts: list[FloatArray] = []
    for place, choice in enumerate(choices):
        same = choices.index(choice)
        forecasts.append(
            forecasts[same] if same < place else _hindcast(spec, window, choice, origins, 1).forecast[:, 0]
        )
    errors = np.abs(np.array(forecasts) - window.values[-origins:])
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    return errors.mean(axis=1).tolist() if errors.shape[1] >= origins / 4 else None


def _retune(spec: Spec, window: Window, job: Job, progress: Progress, replayed: bool) -> TrialResult:
    champion = job.champion if job.champion and not job.champion.fallback else None
    trial, model = spec.period.spans.trial, spec.model_for(spec.model)
    earlier = window.before(window.end - trial, spec.window)
    on_trial = champion is not None and count_readings(earlier) >= 2 * trial
    try:
        settings = model.tune(earlier if on_trial else window, portion(progress, 0, 0.85))
        candidate = ModelChoice(spec.model, settings)
        if champion is None:
            return TrialResult(candidate, True, "The first tuned model.")
        if replayed and candidate == champion:
            return TrialResult(candidate, False, "Tuning chose the serving settings again.")
        rivals = [candidate, champion, ModelChoice("naive", {})]
        errors = _trial(spec, window, rivals, trial) if on_trial else None
    except MODEL_FAILURES as failure:
        if champion:
            return TrialResult(champion, False, f"Kept the serving settings, as tuning failed: {failure}.")
        stand_in = baseline(spec, window, f"{spec.model} could not be tuned: {failure}")
        return TrialResult(stand_in, True, f"A baseline stands in, as {stand_in.fallback}.")
    if not on_trial:
        return TrialResult(candidate, True, "Took the new settings without a trial, as the history is short.")
    return _judge(candidate, champion, errors, f"the last {trial} {spec.period}s", job.force)


def _judge(
    candidate: ModelChoice, champion: ModelChoice, errors: list[float] | None, trial: str, force: bool
) -> TrialResult:
    """A tie keeps the champion."""
    better = False
    if errors is None:
        finding = f"too few readings in {trial} to try the new ones"
    elif candidate == champion:
        finding = f"tuning chose the same ones again (mean error {amount(errors[0])} over {trial})"
    else:
        new, old = errors[:2]
        better, change = new < old, _change(new, old)
        finding = f"mean error over {trial} is {amount(new)} with the new ones, against {amount(old)}{change}"
    action = "Took the new" if better else "Forced the new" if force else "Kept the serving"
    return TrialResult(candidate, better or force, f"{action} settings: {finding}.", *(errors or ()))


def _change(new: float, old: float) -> str:
    if old == 0 or new == old:
        return ""
    if abs(share := new / old - 1) < 0.0005:
        return f" ({'less' if new < old else 'more'} by under 0.05%)"
    return f" ({share:+.1%})"
