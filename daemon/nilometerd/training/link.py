"""The daemon's connection to its Dask cluster, which training and forecasting share. It loads Dask only to connect."""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from nilometerd.training.cluster import Cluster

log = logging.getLogger(__name__)

PATIENCE_S = 60.0
"""A cluster that finishes nothing for so long has failed."""
RETRY_AFTER_S = 300.0
BEAT_EVERY_S = 0.5

T = TypeVar("T")


class ClusterLink:
    def __init__(self, address: str | None) -> None:
        self.cluster: Cluster | None = None
        self._address, self._barred_until_s = address, 0.0

    def open(self) -> "Cluster | None":
        """None if there is none to use for now. Reaching it takes time, so no transaction should be open."""
        if self.cluster is None and self._address and time.monotonic() >= self._barred_until_s:
            try:
                from nilometerd.training.cluster import Cluster

                self.cluster = Cluster(self._address)
            except Exception as error:  # Dask passes on whatever went wrong on a worker.
                self._bar(error)
        return self.cluster

    def run_first(self, work: Callable[[], T], beat: Callable[[], None]) -> Callable[[], T]:
        """Start pure work ahead of any training. What this returns waits for its result.

        Without a cluster, or if that fails, the work is done then and there.
        """
        if (cluster := self.open()) is None:
            return work
        try:
            ready = cluster.submit_first(work)
        except Exception as error:
            self.give_up(cluster, error)
            return work

        def result() -> T:
            deadline_s = time.monotonic() + PATIENCE_S
            while self.cluster is cluster:
                beat()
                try:
                    if found := ready(BEAT_EVERY_S):
                        return found[0]
                    if time.monotonic() > deadline_s:
                        raise TimeoutError(f"a batch was not done in {PATIENCE_S:.0f} s")
                except Exception as error:
                    self.give_up(cluster, error)
            return work()

        return result

    def give_up(self, cluster: object, error: BaseException) -> None:
        """Do without it for a while, unless that has been decided already."""
        if cluster is self.cluster:
            self._bar(error)
            self.close()

    def close(self) -> None:
        cluster, self.cluster = self.cluster, None
        if cluster:
            cluster.shutdown()

    def _bar(self, error: BaseException) -> None:
        self._barred_until_s = time.monotonic() + RETRY_AFTER_S
        words = "The Dask cluster at %s cannot be used (%s), so training is local, and forecasting too"
        log.warning(words, self._address, error)
