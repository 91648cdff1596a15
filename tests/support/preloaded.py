"""What `running` forks its daemons from: the code imported and the kernels loaded, and no thread started."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from nilometer.periods import DAY, MONTH
from nilometerd import kernel_cache

kernel_cache.prepare(quiet=True)


def _load():
    import influxdb_client  # noqa: F401
    import numpy as np

    import nilometerd.web.server  # noqa: F401
    from nilometer.engine.advance import replay
    from nilometer.engine.spec import Spec
    from nilometer.window import Window

    values = np.random.default_rng(0).normal(500, 10, 120)
    for period in (DAY, MONTH):
        list(replay(Spec.of(period), Window(period, 500, values), 2))


_load()
