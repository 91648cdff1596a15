"""The start of a training process. This module imports no kernel, as their cache must be set up first."""

import multiprocessing
import os
import signal
import threading

from nilometerd import kernel_cache


def prepare_process() -> None:
    """Leave signals to the daemon, give way to it, and end when it does, even if it was killed."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    os.nice(5)
    kernel_cache.prepare(quiet=True)

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
