"""A real Dask cluster of worker processes, on loopback."""

from distributed import LocalCluster


def start_cluster(workers):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    return LocalCluster(n_workers=workers, threads_per_worker=1, **loopback)
