"""Training processes on this machine. This module imports no kernel, as their cache must be set up first."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from nilometerd import kernel_cache

TASKS_PER_PROCESS = 2
"""The next task waits in the pipe, or the process would idle while a busy daemon's thread gets its turn."""

T = TypeVar("T")


@dataclass
class _Child:
    process: BaseProcess
    pipe: Connection
    sending: threading.Lock = field(default_factory=threading.Lock)
    receiving: threading.Lock = field(default_factory=threading.Lock)
    tasks: int = 0


class ProcessPool(ThreadPoolExecutor):
    """Threads have processes do the work, so a process that dies fails its tasks and no more.

    In Python 3.11, the thread that cleans up after a death in a `ProcessPoolExecutor` races with `submit`
    and `cancel`, and can itself die with a traceback.
    """

    def __init__(self, count: int) -> None:
        super().__init__(TASKS_PER_PROCESS * count, "process")
        self._count, self._choosing = count, threading.Lock()
        self._children: list[_Child] = []

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """It always waits, for the tasks in progress and then for the processes."""
        super().shutdown(cancel_futures=cancel_futures)
        for child in self._children:
            child.pipe.close()
        while self._children:
            self._children.pop().process.join()

    def _call(self, work: Callable[[], T]) -> T:
        with self._choosing:
            if len(self._children) < self._count and all(one.tasks for one in self._children):
                self._children.append(_start())
            child = min(self._children, key=lambda one: one.tasks)
            child.tasks += 1
        try:
            with child.sending:
                child.pipe.send(work)
                child.receiving.acquire()  # Before the next task is sent, so that each thread gets its own result.
            try:
                outcome: T | Exception = child.pipe.recv()
            finally:
                child.receiving.release()
        except (EOFError, OSError):
            raise ChildProcessError(f"process {child.process.pid} ended abruptly") from None
        finally:
            with self._choosing:
                child.tasks -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def _start() -> _Child:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(theirs,))
        process.start()
    return _Child(process, ours)


def _serve(pipe: Connection) -> None:
    _prepare()
    with suppress(EOFError, ConnectionError):  # The daemon has no more work, or has gone.
        while True:
            pipe.send(_outcome(pipe.recv()))
    os._exit(0)  # It holds nothing, and the cycle would wait while Python takes its modules apart.


def _outcome(work: Callable[[], object]) -> object:
    try:
        return work()
    except Exception as error:
        return error


def _prepare() -> None:
    """Leave signals to the daemon, give way to it, and end when it does, even if it was killed."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(5)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
    kernel_cache.prepare(quiet=True)
