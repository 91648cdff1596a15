"""One BLAS thread for the Python functions, as the commands have.

NumPy and SciPy each bring a pool of threads. On matrices as small as these, the pools mostly wait for each other.
"""

import threading
from contextlib import ContextDecorator, ExitStack

import scipy.linalg  # noqa: F401  Only a library that is loaded can be limited.
from threadpoolctl import ThreadpoolController


class _OneThread(ContextDecorator):
    """The limit is the whole process's, so of calls that overlap, the last to end lifts it."""

    def __init__(self) -> None:
        self._pools, self._limit = ThreadpoolController(), ExitStack()
        self._lock, self._calls = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._limit.enter_context(self._pools.limit(limits=1, user_api="blas"))
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._limit.close()


one_thread = _OneThread()
