"""Training in the background: on a thread for a few series, on processes or a cluster for many.

Whatever goes wrong away from the daemon is done again within it, so a lost process or cluster loses nothing.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain, islice

from nilometer.errors import NilometerError
from nilometerd.training import link
from nilometerd.training.processes import ProcessPool
from nilometerd.training.tasks import FinishedTask, Learned, Task, Urgency, learn

log = logging.getLogger(__name__)

MANY = 48
"""Below this many tasks, starting processes takes longer than it saves."""

QUEUED_PER_WORKER, MOST_QUEUED = 24, 400
"""Tasks that are handed out at a time: few, so that urgent work never waits long, unless they are quick."""
ROUNDS_RECALLED = 30
"""Of collecting results. They span a pause of the cycle for delivery, which the queue must outlast."""


class CancelledError(Exception):
    pass


@dataclass(slots=True)
class Running:
    task: Task
    future: Future[Learned] | None = None
    away: Executor | None = None
    """Where it runs, if not on the daemon's own thread."""
    share: float = 0.0
    cancelled: bool = False


class Trainer:
    def __init__(self, workers: int, cluster_address: str | None, beat: Callable[[], None]) -> None:
        self.running: dict[int, Running] = {}
        self._waiting: dict[Urgency, dict[int, None]] = {urgency: {} for urgency in Urgency}
        self.link = link.ClusterLink(cluster_address)
        self._workers, self._beat = workers, beat
        self._thread = ThreadPoolExecutor(1, "trainer")
        self._away: Executor | None = None
        self._slots, self._heard_s, self._processes_barred_until_s = workers, 0.0, 0.0
        self._harvests: deque[int] = deque([0], ROUNDS_RECALLED)

    @property
    def backlog(self) -> int:
        """How many series are being trained, or wait to be."""
        queued_too = sum(len(self.running.keys() & waiting.keys()) for waiting in self._waiting.values())
        return sum(map(len, self._waiting.values())) + len(self.running) - queued_too

    def queue(self, series: int, urgency: Urgency | None) -> None:
        """Put a series at the back of the queue for its urgency or, with none, take it out."""
        for waiting in self._waiting.values():
            waiting.pop(series, None)
        if urgency is not None:
            self._waiting[urgency][series] = None

    def next_up(self) -> list[int]:
        """The series to submit tasks for now."""
        self.prepare(self.backlog)
        wanted = max(QUEUED_PER_WORKER * self._slots, min(2 * max(self._harvests), MOST_QUEUED))
        idle = (series for series in chain(*self._waiting.values()) if series not in self.running)
        return list(islice(idle, max(wanted - len(self.running), 0)))

    def prepare(self, backlog: int) -> None:
        """Choose where the next tasks run. Reaching a cluster takes time, so no transaction should be open."""
        if self._away is None and backlog and (cluster := self.link.open()):
            self._away, self._slots = cluster, cluster.slots
        worthwhile = self._workers > 1 and backlog >= MANY
        if self._away is None and worthwhile and time.monotonic() >= self._processes_barred_until_s:
            self._away = ProcessPool(self._workers)

    def submit(self, task: Task) -> None:
        if not self.running:
            self._moved()
        running = self.running[task.series] = Running(task)
        if self._away:
            try:
                running.future, running.away = self._away.submit(learn, task), self._away
                return
            except Exception as error:
                self._give_up(error)
        if running.future is None:
            self._submit_here(running)

    def finished(self, wait_s: float) -> list[FinishedTask]:
        """What is done after `wait_s`, or sooner if all is. Results then share a commit."""
        futures = {running.future: running for running in self.running.values() if running.future}
        results = []
        for future in wait(futures, wait_s).done:
            running = futures[future]
            if running.future is not future:
                continue
            self._moved()
            error = ConnectionError("its work was dropped") if future.cancelled() else future.exception()
            if running.away and error and not isinstance(error, NilometerError):
                self._give_up(error)
            else:
                del self.running[running.task.series]
                result = error if isinstance(error, Exception) else future.result()
                results.append(FinishedTask(running.task, result))
        self._harvests.append(len(results))
        if futures and self._away and not isinstance(self._away, ProcessPool):
            silent = time.monotonic() - self._heard_s > link.PATIENCE_S
            if silent or self._away is not self.link.cluster:
                self._give_up(TimeoutError(f"it finished nothing in {link.PATIENCE_S:.0f} s"))
        return sorted(results, key=lambda result: result.task.series)

    def rest(self) -> None:
        """Give back the processes' memory, and the connection, until there is work again."""
        if self._away:
            self._leave()
        self.link.close()

    def close(self) -> None:
        for running in self.running.values():
            running.cancelled = True
        self._thread.shutdown(cancel_futures=True)
        self.rest()

    def _moved(self) -> None:
        self._heard_s = time.monotonic()
        self._beat()

    def _submit_here(self, running: Running) -> None:
        def progress(share: float) -> None:
            if running.cancelled:
                raise CancelledError
            running.share = share
            self._beat()

        running.future, running.away = self._thread.submit(learn, running.task, progress), None

    def _leave(self) -> None:
        away, self._away, self._slots = self._away, None, self._workers
        self._harvests.extend([0] * ROUNDS_RECALLED)
        if isinstance(away, ProcessPool):
            away.shutdown(cancel_futures=True)

    def _give_up(self, error: BaseException) -> None:
        if isinstance(self._away, ProcessPool):
            self._processes_barred_until_s = time.monotonic() + link.RETRY_AFTER_S
            log.warning("A training process failed (%s), so training goes on within the daemon", error)
        else:
            self.link.give_up(self._away, error)
        self._leave()
        for running in self.running.values():
            if running.away:
                self._submit_here(running)
