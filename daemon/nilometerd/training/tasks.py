"""A piece of training as a value, and the pure function that does it on any executor."""

from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from nilometer.analysis.importance import lag_sensitivity
from nilometer.engine.spec import Spec
from nilometer.engine.state import Job, TrainingResult
from nilometer.engine.training import MODEL_FAILURES, train
from nilometer.progress import Progress, silent
from nilometer.window import Window


class Urgency(IntEnum):
    """Lower goes first."""

    FORECAST_WAITS = 0
    OPERATOR_WAITS = 1
    PLANNED = 2


class Task(NamedTuple):
    series: int
    spec: Spec
    history: Window
    job: Job
    edition: int
    rules_key: str

    @property
    def requested(self) -> bool:
        return self.job.trigger in ("operator", "rollback")


class Learned(NamedTuple):
    training: TrainingResult
    importance: list[float]
    """Each lag's share of a small ELM's sensitivity, newest first. Empty after a mere refit."""


class FinishedTask(NamedTuple):
    task: Task
    result: Learned | Exception


def learn(task: Task, progress: Progress = silent) -> Learned:
    window = task.spec.screened(task.history, task.job.cutoff).sound
    training = train(task.spec, window, task.job, progress)
    importance: list[float] = []
    if training.trial:
        with suppress(*MODEL_FAILURES):  # It only adorns the model, and a short series has none.
            slopes = lag_sensitivity(window)
            importance = (slopes / slopes.sum()).tolist() if slopes.sum() > 0 else []
    return Learned(training, importance)
