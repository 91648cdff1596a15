"""A Dask cluster as an executor. Dask itself reruns what a lost worker was doing."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

from distributed import Client, WorkerPlugin
from threadpoolctl import threadpool_limits

from nilometerd import kernel_cache

CONNECT_TIMEOUT_S = 5

T = TypeVar("T")


class Preparation(WorkerPlugin):  # type: ignore[misc]
    """Makes each worker, present or future, compute as the daemon does."""

    name, idempotent = "nilometer", True

    def setup(self, worker: object) -> None:
        kernel_cache.prepare(quiet=True)
        import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be limited.

        threadpool_limits(1)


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

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with suppress(OSError):
            self._client.close(timeout=CONNECT_TIMEOUT_S)


def _in_release(release: str, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    if version("nilometer") != release:
        raise RuntimeError(f"a worker has Nilometer {version('nilometer')}, and the daemon {release}")
    return work(*args, **kwargs)
