"""The daemon as `nilometer run` starts it, with a clock that is set from outside and a stopwatch on its work.

It reads the time from each line of its input, and prints a line of JSON whenever all that was due is delivered.
Training processes import this module again, so it imports nothing of weight until it runs.
"""

import gc
import json
import os
import sys
import threading
import time
from pathlib import Path


def main(config_path):
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    from nilometerd import kernel_cache

    kernel_cache.prepare()
    from nilometerd import service
    from nilometerd.cli import OBJECTS_PER_COLLECTION
    from nilometerd.config import load
    from nilometerd.logs import start_logging
    from nilometerd.web.server import serve

    offset_s, silence_s, began_s = float(input()) - time.time(), 0.0, None

    def follow():
        nonlocal offset_s
        for line in sys.stdin:
            offset_s = float(line) - time.time()

    class Watchdog(service.Watchdog):
        def beat(self):
            nonlocal silence_s
            silence_s = max(silence_s, self.silence_s)
            super().beat()

    class Service(service.Service):
        def _failed(self, error):
            """Trying again would keep the benchmark waiting for ever."""
            super()._failed(error)
            self.stop()

    class Worker(service.Worker):
        def cycle(self, interrupted):
            nonlocal silence_s, began_s
            cycles, started_s = self.health.cycles, time.perf_counter()
            super().cycle(interrupted)
            if self.health.cycles > cycles and began_s is None:
                began_s = started_s
            if began_s is not None and not self.health.undelivered:
                report = {"seconds": time.perf_counter() - began_s, "silence_s": silence_s}
                report |= {"undone": self.undone()[:3], "issued": self.health.totals.get("issued", 0)}
                print(json.dumps(report), flush=True)
                silence_s, began_s = 0.0, None

    gc.set_threshold(OBJECTS_PER_COLLECTION)
    service.Watchdog, service.Worker = Watchdog, Worker
    threading.Thread(target=follow, daemon=True).start()
    start_logging()
    Service(load(config_path), lambda: time.time() + offset_s).run(serve)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
