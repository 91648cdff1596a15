"""A piece of training as a value, and the pure function that does it on any executor."""

from contextlib import suppress
from typing import NamedTuple

from nilometer.analysis.importance import lag_sensitivity
from nilometer.engine.spec import Spec
from nilometer.engine.state import Job, Training
from nilometer.engine.training import MODEL_FAILURES, train
from nilometer.progress import Progress, silent
from nilometer.window import Window


class Task(NamedTuple):
    series: int
    spec: Spec
    history: Window
    job: Job
    edition: int
    rules_key: str


class Learned(NamedTuple):
    training: Training
    importance: list[float]
    """Each lag's share of a small ELM's sensitivity, newest first. Empty after a mere refit."""


class Result(NamedTuple):
    task: Task
    outcome: Learned | Exception


def learn(task: Task, progress: Progress = silent) -> Learned:
    training = train(task.spec, task.history, task.job, progress)
    importance: list[float] = []
    if training.review:
        with suppress(*MODEL_FAILURES):  # It only adorns the model, and a short series has none.
            slopes = lag_sensitivity(task.spec.view(task.history, task.job.cutoff))
            importance = (slopes / slopes.sum()).tolist() if slopes.sum() > 0 else []
    return Learned(training, importance)
