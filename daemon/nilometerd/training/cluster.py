"""A Dask cluster as an executor. Dask itself reruns what a lost worker was doing."""

import ctypes
import pickle
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

import dask
from distributed import Client, WorkerPlugin
from threadpoolctl import threadpool_limits

from nilometerd import kernel_cache

CONNECT_TIMEOUT_S = 5
_BATCHES_ARE_LARGE = {"distributed.admin.large-graph-warning-threshold": "1GB"}
"""Dask would advise scattering a batch, but it cannot rerun work on scattered data that a lost worker held."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MALLOC = {_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20}
"""As far as glibc would raise them itself (mallopt(3)). Dask pins them low, so each fit's arrays are paged in anew."""

T = TypeVar("T")


class Preparation(WorkerPlugin):  # type: ignore[misc]
    """Makes each worker, present or future, compute as the daemon does."""

    name, idempotent = "nilometer", True

    def setup(self, worker: object) -> None:
        kernel_cache.prepare(quiet=True)
        import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.

        threadpool_limits(1)
        with suppress(OSError, AttributeError):  # Only glibc has these.
            for parameter, size in _MALLOC.items():
                ctypes.CDLL(None).mallopt(parameter, size)


class Cluster(Executor):
    def __init__(self, address: str) -> None:
        """Raises OSError if the cluster cannot be reached or has no workers."""
        self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        try:
            self.slots: int = sum(self._client.nthreads().values())
            if not self.slots:
                raise OSError("it has no workers")
            self._client.register_plugin(Preparation())
        except BaseException:
            self.shutdown()
            raise
        self._executor = self._client.get_executor(pure=False)
        self._release = version("nilometer")

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = self._executor.submit(_in_release, self._release, fn, *args, **kwargs)
        return future

    def submit_first(self, work: Callable[[], T]) -> Callable[[float], list[T]]:
        """Ahead of what is queued. What this returns waits so many seconds, and gives the result if there is one."""
        # As bytes, which Dask neither searches for tasks nor unpacks into read-only arrays.
        with dask.config.set(_BATCHES_ARE_LARGE):
            arguments = self._release, _run_pickled, pickle.dumps(work)
            future = self._client.submit(_in_release, *arguments, pure=False, priority=1)

        def ready(wait_s: float) -> list[T]:
            try:
                return [pickle.loads(future.result(wait_s))]
            except TimeoutError:
                if future.status == "error":
                    raise
                return []

        return ready

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with suppress(OSError):
            self._client.close(timeout=CONNECT_TIMEOUT_S)


def _run_pickled(work: bytes) -> bytes:
    return pickle.dumps(pickle.loads(work)())


def _in_release(release: str, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    if version("nilometer") != release:
        raise RuntimeError(f"a worker has Nilometer {version('nilometer')}, and the daemon {release}")
    return work(*args, **kwargs)
