"""The daemon: a scheduler that wakes the cycle, and a main thread that minds signals and the watchdog."""

import logging
import os
import signal
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from nilometer.errors import NilometerError
from nilometerd import systemd
from nilometerd.config import Config, load, verify
from nilometerd.state import database
from nilometerd.state.folder import locked
from nilometerd.work.alone import abandon_state, end_rehearsal
from nilometerd.work.backoff import Backoff
from nilometerd.work.cycle import Clock, Worker
from nilometerd.work.pulse import Pulse, StoppingError

log = logging.getLogger(__name__)

TICK_S = 0.5
STOP_PATIENCE_S = 3.0
LEAST_STALL_S = 120.0
FIXED_KEYS = ("state_dir", "listen", "tls", "public_url")


class Service:
    """`config`, `clock`, `healthy`, `ready` and `failure` may be read from any thread."""

    def __init__(self, config: Config, clock: Clock = time.time) -> None:
        self.config, self.clock = config, clock
        self._pulse, self._backoff = Pulse(), Backoff()
        self._worker: Worker | None = None
        self._resources = ExitStack()
        self._busy = threading.Lock()
        self._reload_asked = False
        self._next_config: Config | None = None
        self._status = ""

    @property
    def healthy(self) -> bool:
        """Whether work is moving. Waiting for InfluxDB counts, since every request has a timeout."""
        watchdog_s, influxdb = systemd.watchdog_s(), self.config.influxdb
        waits_s = 2 * influxdb.timeout_s if influxdb else 0
        return self._pulse.silence_s < max(watchdog_s or LEAST_STALL_S, waits_s)

    @property
    def ready(self) -> bool:
        """Whether the state is usable and the sources have been tried."""
        worker = self._worker
        return worker is not None and worker.health.cycle_s != 0 and self.failure is None

    @property
    def failure(self) -> str | None:
        """Why no cycle can run at present."""
        return self._backoff.failure

    def stop(self) -> None:
        self._pulse.stopping = True

    def run(self, serve: Callable[["Service"], AbstractContextManager[object]]) -> None:
        """Work, with `serve` around it, until told to stop. Call this on the main thread."""
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reload_asked", True))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stop())
        with locked(self.config.state_dir):
            self._require_usable_state()
            scheduler = BackgroundScheduler(timezone=UTC, executors={"default": ThreadPoolExecutor(1)})
            # A tick that comes during a long cycle is dropped, as it should be, so that is not worth a line.
            logging.getLogger("apscheduler").setLevel(logging.ERROR)
            scheduler.add_job(
                self._tick,
                "interval",
                seconds=TICK_S,
                misfire_grace_time=None,
                next_run_time=datetime.now(UTC),
            )
            with serve(self):
                scheduler.start()
                systemd.ready()
                self._supervise(scheduler)
                systemd.stopping()
                scheduler.shutdown(wait=False)
            self._finish()

    def _require_usable_state(self) -> None:
        """Refuse at once a state that waiting will not mend, such as a newer release's."""
        try:
            database.connect(self.config.state_dir, create=True).close()
        except sqlite3.Error as error:
            self._state_failed(error)

    def _supervise(self, scheduler: BackgroundScheduler) -> None:
        fed_s, was_healthy = 0.0, True
        while not self._pulse.stopping:
            time.sleep(0.1)
            if self._reload_asked:
                self._reload_asked = False
                systemd.reloading()
                self._reload()
                systemd.ready(self._status)
            (job,) = scheduler.get_jobs()
            if job.next_run_time.timestamp() > time.time() + 2 * TICK_S:  # The clock has been set back.
                job.modify(next_run_time=datetime.now(UTC))
            healthy, period_s = self.healthy, systemd.watchdog_s()
            if healthy and period_s and time.monotonic() - fed_s > period_s / 4:
                systemd.feed_watchdog()
                fed_s = time.monotonic()
            if was_healthy and not healthy:
                log.error(
                    "Work has made no progress for %.0f s; the watchdog is no longer fed",
                    self._pulse.silence_s,
                )
            was_healthy = healthy

    def _reload(self) -> None:
        try:
            if self.config.path is None:
                return
            config = load(self.config.path)
            verify(config)
        except (NilometerError, OSError) as error:
            log.error("The config was not reloaded, and the old one stays. %s", error)
            return
        if moved := [key for key in FIXED_KEYS if getattr(config, key) != getattr(self.config, key)]:
            log.error(
                "The config was not reloaded, and the old one stays. Restart to change %s.", ", ".join(moved)
            )
            return
        self._next_config = config

    def _tick(self) -> None:
        with self._busy:
            try:
                self._pulse.beat()
                if config := self._next_config:
                    self._close()
                    self.config, self._next_config = config, None
                    log.info("The config was reloaded.")
                elif self._backoff.waiting(time.monotonic()):
                    return
                self._cycle()
            except StoppingError:
                return
            except sqlite3.Error as error:
                self._state_failed(error)
            except Exception as error:
                self._close()
                if self._backoff.failed(error, time.monotonic(), 60):
                    log.exception("The cycle failed, and will be tried again")

    def _cycle(self) -> None:
        if self._worker is None:
            db = self._resources.enter_context(closing(database.connect(self.config.state_dir, create=True)))
            end_rehearsal(db, self.clock())
            self._worker = self._resources.enter_context(Worker(self.config, db, self.clock, self._pulse))
        self._worker.cycle(interrupted=lambda: self._next_config is not None)
        if self._backoff.passed():
            log.info("Cycles are running again.")
        if self._worker.last_words != self._status:
            self._status = self._worker.last_words
            systemd.status(self._status)

    def _state_failed(self, error: sqlite3.Error) -> None:
        self._close()
        words = database.explain(error, self.config.state_dir)
        if self._backoff.failed(NilometerError(words), time.monotonic(), 30) and not database.is_damage(
            error
        ):
            log.error("%s", words)
        if database.is_damage(error):
            abandon_state(self.config.state_dir, error)

    def _close(self) -> None:
        self._worker = None
        self._resources.close()

    def _finish(self) -> None:
        """Leave in order if that is quick. All that matters is committed, so leaving at once loses nothing."""

        def close() -> None:
            with self._busy:
                self._close()

        closer = threading.Thread(target=close, daemon=True)
        closer.start()
        closer.join(STOP_PATIENCE_S)
        log.info("Stopped.")
        if closer.is_alive():
            os._exit(0)
