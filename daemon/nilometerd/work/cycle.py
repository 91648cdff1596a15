"""The cycle: read, train, issue and deliver, until nothing more is due."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain, islice

from nilometer.words import counted
from nilometerd.config import Config
from nilometerd.influx import Influx
from nilometerd.state import health, outbox, pruning, requests
from nilometerd.state.database import Database, recall, remember, transaction
from nilometerd.statuses import WITHOUT_FORECAST
from nilometerd.work import retraining
from nilometerd.work.dispatch import Dispatch
from nilometerd.work.fleet import Fleet
from nilometerd.work.polling import Poller
from nilometerd.work.pulse import Pulse
from nilometerd.work.tasks import Result
from nilometerd.work.trainer import Trainer
from nilometerd.work.visit import Round

log = logging.getLogger(__name__)

Clock = Callable[[], float]

TRAINING_WAIT_S = 0.1
REPORT_EVERY_S = 5.0
"""During long work, how often to deliver what is done and to say how things stand."""


class Worker:
    """Holds nothing that the state does not, so after any failure a new one simply takes over.

    In a `rehearsal` the clock is not the real one, and InfluxDB is written only if it has an `output_database`.
    """

    def __init__(
        self, config: Config, db: Database, clock: Clock, pulse: Pulse, *, rehearsal: bool = False
    ) -> None:
        self.config, self.db, self._clock, self._pulse = config, db, clock, pulse
        self.health = health.Health(rehearsal=rehearsal)
        influxdb = config.influxdb
        self._influx = Influx(influxdb) if influxdb else None
        writes = influxdb is not None and (influxdb.output_database is not None or not rehearsal)
        destination = f"{influxdb.output}/{influxdb.output_retention_policy}" if influxdb and writes else None
        self._shared = Round(db, destination, int(clock()))
        self.last_words = ""
        self._logged: Counter[str] = Counter()
        self.fleet = Fleet(config, self._influx, self._shared, pulse)
        every_s = config.poll_every.total_seconds()
        self._dispatch = (
            Dispatch(self.fleet, self._influx, pulse, every_s) if self._influx and writes else None
        )
        self._poller = Poller(self.fleet, self._dispatch.courier if self._dispatch else None, every_s)
        self._trainer = Trainer(config.workers, config.dask_scheduler, pulse.training_moved)
        with transaction(db):
            requests.requeue(db)
            outbox.retry_refused(db)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._trainer.close()
        self._pulse.training_ended()
        if self._influx:
            self._influx.close()

    def cycle(self, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Do all that is due. If nothing is, this costs next to nothing."""
        began_s = reported_s = time.monotonic()
        worked = False
        while True:
            self._pulse.beat()
            now_s = self._clock()
            self._shared.now_s = int(now_s)
            if self._dispatch:
                self._dispatch.recover(now_s)
            worked |= self._poller.poll_due(now_s)
            worked |= self._start_orders(now_s)
            awaited = self._train()
            if not self._backlog or interrupted():
                break
            if awaited or time.monotonic() - reported_s > REPORT_EVERY_S:
                self._report(True, began_s)
                reported_s = time.monotonic()
        if not self._backlog:
            self._trainer.rest()
        self.health.cycles += worked
        self._report(worked, began_s)
        if worked:
            self._log(time.monotonic() - began_s)
            self._prune()

    def undone(self) -> list[str]:
        """What the last cycle had to leave, in words."""
        failing = (series for series in self.fleet.series.values() if series.status in WITHOUT_FORECAST)
        left = [f"{series.series_id}: {series.detail}" for series in failing]
        if self.health.output_failure:
            left.append(f"Output waits in the state for the next run. {self.health.output_failure}")
        if self.health.refused:
            left.append("InfluxDB refused some points; the log says why.")
        return left

    @property
    def _backlog(self) -> int:
        return len(set(chain(self._trainer.running, *self.fleet.wants.values())))

    def _start_orders(self, now_s: float) -> bool:
        """Reread the history of each series that an operator has asked for, and let it want its job."""
        fleet, by_name = self.fleet, defaultdict(list)
        for number in (queued := requests.queued_series(self.db)):
            series = fleet.series.get(number)
            if series and series.series_id in fleet.groups[series.name].members:
                by_name[series.name].append(series)
            else:
                requests.abandon(
                    self.db, number, series.detail if series else "It is no longer in the config."
                )
        for name, members in by_name.items():
            fleet.in_batches(members, lambda series: requests.start(self.db, series.id))
            self._poller.reread(fleet.groups[name], [series.series_id for series in members], now_s)
            fleet.in_batches(members, lambda series: fleet.visit(series, retraining.require_history))
        return bool(queued)

    def _train(self) -> bool:
        """Hand out tasks and take in results. Returns whether an operator's request has just been finished."""
        fleet, trainer = self.fleet, self._trainer
        trainer.prepare(self._backlog)

        def submit(number: int) -> None:
            if wanting := fleet.visit(fleet.series[number]):
                trainer.submit(retraining.task_for(wanting[0], wanting[1].job))

        def accept(result: Result) -> None:
            fleet.visit(fleet.series[result.task.series], lambda visit: retraining.accept(visit, result))

        idle = (number for number in chain(*fleet.wants.values()) if number not in trainer.running)
        fleet.in_batches(list(islice(idle, trainer.room)), submit)
        if not trainer.running:
            return False
        results = trainer.finished(TRAINING_WAIT_S)
        open_before = requests.open_numbers(self.db)
        fleet.in_batches(results, accept)
        ordered = [r for r in trainer.running.values() if r.task.job.trigger in ("operator", "rollback")]
        for running in ordered:
            running.cancelled = requests.current(self.db, running.task.series) is None
            if running.share:
                requests.report(self.db, running.task.series, running.share)
        if not trainer.running:
            self._pulse.training_ended()
        return bool(set(open_before) - set(requests.open_numbers(self.db)))

    def _report(self, worked: bool, began_s: float) -> None:
        state = self.health
        state.training, state.duration_s = self._backlog, time.monotonic() - began_s
        if self._dispatch:
            worked |= self._dispatch.flush(self._clock, state, heartbeat=worked)
        if worked:
            state.cycle_s = self._shared.now_s
            state.totals = dict(self._shared.tally)
            health.save(self.db, state)

    def _log(self, duration_s: float) -> None:
        done, self._logged = self._shared.tally - self._logged, self._shared.tally.copy()
        verbs = ("issued", "reissued", "retuned", "refitted")
        deeds = [f"{verb} {done[verb]:,}" for verb in verbs if done[verb]] or ["nothing was due"]
        if done["delivered"]:
            deeds.append(f"wrote {counted(done['delivered'], 'point')}")
        if self.health.undelivered:
            deeds.append(f"{counted(self.health.undelivered, 'parcel')} undelivered")
        statuses = Counter(series.status for series in self.fleet.series.values())
        states = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        self.last_words = f"Cycle of {duration_s:.1f} s: {', '.join(deeds)}. Series: {states}."
        log.info("%s", self.last_words)

    def _prune(self) -> None:
        """Once a day, as of the day before: a clock that is wrong for less than a day then prunes nothing."""
        now_s, marked_s = self._shared.now_s, recall(self.db, "pruned_s")
        if marked_s is None or abs(now_s - marked_s) >= pruning.DAY_S:
            pruning.prune(self.db, min(now_s, marked_s or 0), self.config.keep_days)
            remember(self.db, "pruned_s", now_s)
