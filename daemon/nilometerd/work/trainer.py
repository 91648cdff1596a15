"""Training in the background: on a thread for a few series, on processes or a cluster for many."""

import logging
import multiprocessing
from collections.abc import Callable
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from dataclasses import dataclass
from typing import NamedTuple

from nilometer.engine.spec import Spec
from nilometer.engine.state import Job, Training
from nilometer.engine.training import train
from nilometer.progress import Progress, silent
from nilometer.window import Window
from nilometerd.work.processes import prepare_process

log = logging.getLogger(__name__)

MANY = 48
"""Below this many tasks, starting processes takes longer than it saves."""

QUEUED_PER_WORKER = 8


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


class Result(NamedTuple):
    task: Task
    outcome: Learned | Exception


class CancelledError(Exception):
    pass


def learn(task: Task, progress: Progress = silent) -> Learned:
    """A pure function of the task, so it gives the same wherever it runs."""
    training = train(task.spec, task.history, task.job, progress)
    return Learned(training, [])


@dataclass(slots=True)
class Running:
    task: Task
    future: Future[Learned] | None = None
    share: float = 0.0
    cancelled: bool = False


class Trainer:
    def __init__(self, workers: int, beat: Callable[[], None]) -> None:
        self.running: dict[int, Running] = {}
        self.workers = workers
        self._beat = beat
        self._thread = ThreadPoolExecutor(1, "trainer")
        self._processes: Executor | None = None
        self._processes_fail = False

    @property
    def room(self) -> int:
        """How many more tasks to take. The queue is short, so that urgent work never waits long."""
        return QUEUED_PER_WORKER * self.workers - len(self.running)

    def submit(self, task: Task, backlog: int) -> None:
        if not self.running:
            self._beat()
        running = self.running[task.series] = Running(task)
        if self._processes is None and self.workers > 1 and backlog >= MANY and not self._processes_fail:
            spawn = multiprocessing.get_context("spawn")
            self._processes = ProcessPoolExecutor(self.workers, spawn, prepare_process)
        try:
            if self._processes:
                running.future = self._processes.submit(learn, task)
                return
        except (BrokenExecutor, OSError) as error:
            self._give_up_processes(error)
        self._submit_here(running)

    def finished(self, wait_s: float) -> list[Result]:
        futures = {running.future: running for running in self.running.values() if running.future}
        results = []
        for future in wait(futures, wait_s, FIRST_COMPLETED).done:
            running, error = futures[future], future.exception()
            self._beat()
            if isinstance(error, BrokenExecutor):
                self._give_up_processes(error)
                self._submit_here(running)
                continue
            del self.running[running.task.series]
            results.append(Result(running.task, error if isinstance(error, Exception) else future.result()))
        return sorted(results, key=lambda result: result.task.series)

    def rest(self) -> None:
        """Give the processes' memory back until there is a fleet's worth of work again."""
        processes, self._processes, self._processes_fail = self._processes, None, False
        if processes:
            processes.shutdown(cancel_futures=True)

    def close(self) -> None:
        for running in self.running.values():
            running.cancelled = True
        self._thread.shutdown(cancel_futures=True)
        self.rest()

    def _submit_here(self, running: Running) -> None:
        def progress(share: float) -> None:
            if running.cancelled:
                raise CancelledError
            running.share = share
            self._beat()

        running.future = self._thread.submit(learn, running.task, progress)

    def _give_up_processes(self, error: Exception) -> None:
        if self._processes:
            log.warning("A training process was lost (%s); training goes on within the daemon", error)
            self.rest()
        self._processes_fail = True
