"""The cycle: read, compute, commit and deliver, until nothing more is due."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from nilometer.formatting import counted
from nilometerd.config import Config
from nilometerd.connectors.influx import Influx
from nilometerd.connectors.influx.sink import InfluxSink
from nilometerd.connectors.weather.feed import WeatherFeeds
from nilometerd.cycle.batch import SERIES_PER_BATCH, Arrival, Context, Transition, batches
from nilometerd.cycle.commit import Store
from nilometerd.cycle.deliver import Delivery
from nilometerd.cycle.fleet import Fleet
from nilometerd.cycle.notifying import Notifier
from nilometerd.cycle.ownership import writer_for
from nilometerd.cycle.pipeline import Pipeline
from nilometerd.cycle.read import Poller
from nilometerd.cycle.retraining import task_for
from nilometerd.cycle.room import RoomWatch
from nilometerd.cycle.sums import Summer
from nilometerd.definition import Definition
from nilometerd.ingest import SeriesReader
from nilometerd.notify.episodes import Situation
from nilometerd.records import Series
from nilometerd.state import health, outbox, pruning, requests
from nilometerd.state.database import Database, transaction
from nilometerd.statuses import WITHOUT_FORECAST
from nilometerd.training.trainer import Trainer
from nilometerd.watchdog import Watchdog

log = logging.getLogger(__name__)

Clock = Callable[[], float]

TRAINING_WAIT_S = 0.25
"""How long the results of training are gathered for one batch, unless all are done sooner."""
DELIVER_EVERY_S = 5.0
"""During long work, how often to deliver what is done and to say how things stand."""
NOTIFY_EVERY_S = 60.0
"""During long work, how long changes are gathered for one message."""


class Worker:
    """Holds nothing that the state does not, so after any failure a new one simply takes over.

    In a `rehearsal` the clock is not the real one, and InfluxDB is written only if it has an `output_database`
    that no live daemon uses. `may_write` can rule out more destinations.
    """

    def __init__(
        self,
        config: Config,
        db: Database,
        clock: Clock,
        watchdog: Watchdog,
        *,
        rehearsal: bool = False,
        may_write: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self.config, self.db, self._clock, self._watchdog = config, db, clock, watchdog
        self.health, self.last_report = health.Health(rehearsal=rehearsal), ""
        self._now_s = 0.0
        self._logged: Counter[str] = Counter()
        self._influx = influx = Influx(config.influxdb) if config.influxdb else None
        definitions = [Definition(config, entry) for entry in config.series]
        every_s = config.poll_every.total_seconds()
        sums = {one: Definition(config, total) for one in definitions if (total := one.entry.total())}
        self.fleet = Fleet(db, [*definitions, *sums.values()])
        weather = WeatherFeeds(config, rehearsal=rehearsal, keeps=True, beat=watchdog.beat)
        self._pollers = {
            one.entry.name: Poller(
                one,
                SeriesReader(
                    config, one.entry, influx, rehearsal=rehearsal, weather=weather, beat=watchdog.beat
                ),
                self.fleet,
                db,
                config.poll_every_of(one.entry).total_seconds(),
                watchdog.beat,
            )
            for one in definitions
        }
        self._calendars = {one.calendar for one in definitions}
        self._delivery, self._destination, self._room = None, None, None
        if influx and (influx.config.output_database or not rehearsal):
            sink = InfluxSink(influx, watchdog.beat, writer_for(db, config.state_dir, rehearsal=rehearsal))
            if may_write(sink.destination):
                self._delivery = Delivery(db, self.fleet, sink, watchdog.beat, every_s)
                self._destination = sink.destination
                self._room = RoomWatch(config, influx, self.fleet, watchdog.beat)
        self._store = Store(db, self.fleet, self._delivery.reconciler if self._delivery else None)
        self._totals = self._store.totals
        self._summers = {
            one.entry.name: Summer(one, total, db, self.fleet, self._store, watchdog.beat)
            for one, total in sums.items()
        }
        self._trainer = Trainer(config.workers, config.dask_scheduler, watchdog.training_moved)
        self._pipeline = Pipeline(self._store, self.fleet, self._trainer.link, watchdog.beat)
        self.notifier = Notifier(config, config.notify, db) if config.notify and not rehearsal else None
        with transaction(db):
            requests.requeue(db)
            outbox.retry_refused(db)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self.notifier:
            self.notifier.close()
        self._trainer.close()
        self._watchdog.training_ended()
        if self._delivery:
            self._delivery.close()
        if self._influx:
            self._influx.close()

    def cycle(self, interrupted: Callable[[], bool] = lambda: False) -> None:
        """Do all that is due. If nothing is, this costs next to nothing."""
        began_s = delivered_s = notified_s = time.monotonic()
        polls = self._totals["polled"]
        while True:
            self._watchdog.beat()
            self._now_s, open_requests = self._clock(), set(requests.open_numbers(self.db))
            if self._delivery and self._delivery.reconcile(self._calendars, self._now_s):
                for poller in self._pollers.values():
                    poller.revisit()
            self._poll({poller: [] for poller in self._pollers.values() if poller.is_due(self._now_s)})
            self._poll(self._start_requests())
            self._train(TRAINING_WAIT_S)
            for summer in self._summers.values():
                summer.run(int(self._now_s), training=bool(self._trainer.backlog))
            if not self._trainer.backlog or interrupted():
                break
            answered = not open_requests.issubset(requests.open_numbers(self.db))
            if answered or time.monotonic() - delivered_s > DELIVER_EVERY_S:
                self._deliver(began_s, worked=True)
                delivered_s = time.monotonic()
                if delivered_s - notified_s > NOTIFY_EVERY_S:
                    self._notify(changed=True)
                    notified_s = delivered_s
        if not self._trainer.backlog:
            self._trainer.rest()
        worked = self._totals["polled"] > polls or bool(open_requests)
        self.health.cycles += worked
        self._deliver(began_s, worked=worked)
        if worked:
            self._log(time.monotonic() - began_s)
            pruning.prune_daily(self.db, int(self._now_s), self.config.keep_days)
        if self._delivery and self._delivery.loss_noticed:
            self.cycle(interrupted)
        self._notify(changed=worked)

    def finish_sending(self, patience_s: float) -> None:
        """For a worker that will do no further cycle."""
        if self.notifier:
            self.notifier.wait(patience_s)
            self._note_sending(self.notifier)

    def undone(self) -> list[str]:
        """What the last cycle had to leave, in words."""
        failing = (series for series in self.fleet.series.values() if series.status in WITHOUT_FORECAST)
        left = [f"{series.series_id}: {series.detail}" for series in failing]
        if self.health.output_failure:
            left.append(f"Output waits in the state for the next run. {self.health.output_failure}")
        if self.health.refused:
            left.append("InfluxDB refused some points; the log says why.")
        return left + (self.notifier.undone() if self.notifier else [])

    def _poll(self, rereads: dict[Poller, list[Series]]) -> None:
        """Take in new readings, and the whole history of the series that are named."""
        outage, may_train = None, bool(rereads) and not self._trainer.backlog
        for poller, members in rereads.items():
            self._watchdog.beat()
            self._totals["polled"] += 1
            for arrivals in poller.poll(self._now_s, outage, [series.series_id for series in members]):
                self._put(poller, arrivals)
                # Training may overlap a long read only if each series that wants it has just been read whole.
                may_train &= all(arrival.complete for arrival in arrivals)
                if len(arrivals) == SERIES_PER_BATCH:
                    if may_train and self._trainer.backlog:
                        self._put(poller, [])
                        self._train(0)
                    if self._delivery:
                        self._mind_room()
                        self._delivery.send_ahead(self._now_s)
            outage = outage or poller.outage

    def _start_requests(self) -> dict[Poller, list[Series]]:
        if not (queued := requests.queued_series(self.db)):
            return {}
        fleet, started = self.fleet, []
        with transaction(self.db):
            for number in queued:
                series = fleet.series.get(number)
                if series and series.series_id in fleet.members[series.name]:
                    requests.start(self.db, number)
                    started.append(number)
                else:
                    why = series.detail if series else "It is no longer in the config."
                    requests.abandon(self.db, number, why)
        for summer in self._summers.values():
            if sums := set(started).intersection(fleet.members[summer.definition.entry.name].values()):
                started = [number for number in started if number not in sums]
                summer.visit()
        return self._by_poller(started)

    def _put(self, poller: Poller, arrivals: list[Arrival]) -> list[Transition]:
        """`Pipeline.put`, with all who need to know told of what it has committed."""
        definition, now_s, lifts = poller.definition, int(self._now_s), self._pipeline.lifts
        given = Context(definition, poller.phase, now_s, self._destination, poller.failure, lifts)
        members, transitions = self.fleet.members[definition.entry.name], []
        for context, committed in self._pipeline.put(given, arrivals):
            if summer := self._summers.get(definition.entry.name):
                summer.note(context, committed)
            poller.note(committed)
            for series_id, outcome in committed.items():
                wanted = outcome.wanted if isinstance(outcome, Transition) else None
                self._trainer.queue(members[series_id], wanted and wanted[0])
            transitions += [outcome for outcome in committed.values() if isinstance(outcome, Transition)]
        return transitions

    def _advance(self, poller: Poller, arrivals: list[Arrival]) -> list[Transition]:
        return [one for batch in (*batches(arrivals), []) for one in self._put(poller, batch)]

    def _train(self, wait_s: float) -> None:
        """Take in the models that are trained, and hand out more work."""
        trainer = self._trainer
        finished = {one.task.series: one for one in trainer.finished(wait_s)}
        for poller, members in self._by_poller(finished).items():
            self._advance(poller, [Arrival(one.series_id, trained=finished[one.id]) for one in members])
        # A series is brought up to date as its turn comes, so that no task is made from what no longer holds.
        for poller, members in self._by_poller(trainer.next_up()).items():
            for state, _, wanted in self._advance(poller, [Arrival(series.series_id) for series in members]):
                if wanted:
                    trainer.submit(task_for(poller.definition, state, wanted[1]))
        for number, running in trainer.running.items():
            if running.task.requested and not running.away:
                running.cancelled = not requests.report(self.db, number, running.share)
        if not trainer.running:
            self._watchdog.training_ended()

    def _by_poller(self, numbers: Iterable[int]) -> dict[Poller, list[Series]]:
        grouped = defaultdict(list)
        for series in map(self.fleet.series.__getitem__, numbers):
            grouped[self._pollers[series.name]].append(series)
        return grouped

    def _deliver(self, began_s: float, *, worked: bool) -> None:
        report = self.health
        report.training, report.duration_s = self._trainer.backlog, time.monotonic() - began_s
        if self._delivery:
            self._mind_room()
            worked |= self._delivery.flush(self._clock, report, heartbeat=worked)
            self._totals["delivered"] = self._delivery.delivered
        if worked:
            report.cycle_s, report.totals = int(self._now_s), dict(self._totals)
            health.save(self.db, report)

    def _mind_room(self) -> None:
        """Before each write, so that the operator hears of InfluxDB's limits before they are reached."""
        down = self.health.output_failure or any(poller.outage for poller in self._pollers.values())
        if self._room is None or down or not self._room.has_news(self._now_s):
            return
        self.health.output_warning = warning = self._room.warning
        health.save(self.db, replace(health.load(self.db), output_warning=warning))
        if self.notifier:
            self.notifier.warn_of_output(warning, int(self._now_s))
            self.notifier.send(self._now_s)

    def _notify(self, *, changed: bool) -> None:
        if self.notifier is None:
            return
        failing = {name: one.outage for name, one in self._pollers.items() if one.failure}
        database = next((str(outage) for outage in failing.values() if outage), self.health.output_failure)
        unreadable = {name: outage is not None for name, outage in failing.items()}
        sums = {name: one.definition.entry.name for name, one in self._summers.items()}
        unreadable |= {sums[name]: unreadable[name] for name in sums.keys() & unreadable.keys()}
        situation = Situation(self.fleet.series.values(), self.fleet.members, unreadable, database)
        self.notifier.compare(situation, int(self._now_s), changed=changed)
        if not self._trainer.backlog:
            self.notifier.queue_plan(int(self._now_s))
        self.notifier.send(self._now_s)
        self._note_sending(self.notifier)

    def _note_sending(self, notifier: Notifier) -> None:
        """Nobody can be told that nobody is being told, so it goes on the page."""
        if notifier.failure != self.health.notify_failure:
            self.health.notify_failure = notifier.failure
            health.save(self.db, replace(health.load(self.db), notify_failure=notifier.failure))

    def _log(self, duration_s: float) -> None:
        done, self._logged = self._totals - self._logged, self._totals.copy()
        verbs = ("issued", "reissued", "retuned", "refitted")
        deeds = [f"{verb} {done[verb]:,}" for verb in verbs if done[verb]] or ["nothing was due"]
        if done["delivered"]:
            deeds.append(f"wrote {counted(done['delivered'], 'point')}")
        if self.health.undelivered:
            deeds.append(f"{counted(self.health.undelivered, 'record')} undelivered")
        statuses = Counter(series.status for series in self.fleet.series.values())
        states = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        self.last_report = f"Cycle of {duration_s:.1f} s: {', '.join(deeds)}. Series: {states}."
        log.info("%s", self.last_report)
