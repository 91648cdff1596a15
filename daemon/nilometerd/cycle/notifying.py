"""Messages wait in the state until every channel has them. Threads send; only the cycle's thread writes."""

import logging
import sqlite3
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from queue import SimpleQueue

from nilometer.errors import ConfigError, NilometerError
from nilometer.formatting import counted
from nilometerd.config import Config
from nilometerd.config.notify import NotifyConfig
from nilometerd.cycle.backoff import LONGEST_WAIT_S, Backoff
from nilometerd.notify import episodes, messages, plan
from nilometerd.notify.channels import Channel, Outcome, channels_of
from nilometerd.notify.episodes import Situation
from nilometerd.notify.messages import Message
from nilometerd.state.database import Database, recall, remember, transaction

log = logging.getLogger(__name__)

MOST_WAITING = 200
AT_ONCE, THEN_EVERY_S = 20, 180
"""The rate of messages about conditions. Changes beyond it wait, and are told together."""
STOP_PATIENCE_S = 2.0

_WARNED = "notify output warning"
_EPISODES, _WAITING, _PLANNED, _PACE = "notify episodes", "notify waiting", "notify plan", "notify pace"


class Notifier:
    def __init__(self, config: Config, settings: NotifyConfig, db: Database) -> None:
        self._config, self._settings, self._db = config, settings, db
        self._waiting = [Message(**fields) for fields in recall(db, _WAITING) or ()]
        self._planned: str | None = recall(db, _PLANNED)
        self._channels: dict[Channel, Backoff] = {}
        self._unusable = Backoff()
        """Of the file of URLs."""
        self._threads: dict[Channel, threading.Thread] = {}
        self._results: SimpleQueue[tuple[Channel, Message, Outcome]] = SimpleQueue()
        self._closed = threading.Event()
        self._database: str | None = None
        self._next_s: float | None = 0.0
        """When to compare next, if there may be anything to find."""
        self._now_s = 0.0

    def compare(self, situation: Situation, now_s: int, *, changed: bool) -> None:
        """Queue one message about all that has begun or ended. `changed` says that the series may have."""
        put_off = self._next_s is not None and not now_s < self._next_s <= now_s + THEN_EVERY_S
        if not (changed or put_off or situation.database != self._database):
            return
        self._database, self._next_s = situation.database, None
        told = recall(self._db, _EPISODES) or {}
        found, news = episodes.changes(told, situation, self._settings.conditions, now_s)
        if found == told:
            return
        # Each message moves this time on. One that is further off was set by a clock that has gone back.
        rested_s, allowance_s = recall(self._db, _PACE) or 0, (AT_ONCE - 1) * THEN_EVERY_S
        rested_s = rested_s if now_s < rested_s <= now_s + allowance_s + THEN_EVERY_S else now_s
        if rested_s > now_s + allowance_s:
            self._next_s = rested_s - allowance_s
            return
        with transaction(self._db):
            remember(self._db, _EPISODES, found)
            if news:
                remember(self._db, _PACE, rested_s + THEN_EVERY_S)
                self._queue(messages.of_changes(news, self._config, now_s))

    def warn_of_output(self, warning: str | None, now_s: int) -> None:
        """Tell once that InfluxDB is running out of room, and again only if it has had room since."""
        if bool(warning) != bool(recall(self._db, _WARNED)):
            with transaction(self._db):
                remember(self._db, _WARNED, bool(warning))
                if warning:
                    title, expires_s = "InfluxDB needs room for more series", now_s + messages.KEPT_S
                    self._queue(
                        messages.composed(title, [warning], "warning", self._config, now_s, expires_s)
                    )

    def queue_plan(self, now_s: int) -> None:
        day = plan.due_for(self._config, now_s)
        if day and day.isoformat() != self._planned:
            self._planned = day.isoformat()
            with transaction(self._db):
                remember(self._db, _PLANNED, self._planned)
                self._queue(plan.message(self._db, self._config, day, now_s))

    def send(self, now_s: float) -> None:
        """Note what has been sent, and start on what has not. This never waits for a channel."""
        self._now_s = now_s
        self._collect()
        for message in [one for one in self._waiting if one.expires_s < now_s]:
            self._give_up(message)
        if not self._waiting or not self._open():
            return
        for channel, backoff in self._channels.items():
            owed = [one for one in self._waiting if channel.key not in one.sent]
            if owed and channel not in self._threads and not backoff.waiting(now_s):
                self._save()  # A state that could not note a success would have it sent over and over.
                self._threads[channel] = threading.Thread(
                    target=self._send, args=(channel, owed), daemon=True
                )
                self._threads[channel].start()

    def wait(self, patience_s: float) -> None:
        """For the sending that is under way."""
        deadline_s = time.monotonic() + patience_s
        for thread in self._threads.values():
            thread.join(max(deadline_s - time.monotonic(), 0))
        self._collect()

    def close(self) -> None:
        self._closed.set()
        with suppress(sqlite3.Error):
            self.wait(STOP_PATIENCE_S)

    @property
    def failure(self) -> str | None:
        """What went wrong at each channel's last try."""
        causes = (one.failure for one in (self._unusable, *self._channels.values()))
        return " ".join(filter(None, causes)) or None

    def undone(self) -> list[str]:
        if not self._waiting:
            return []
        left = f"Still to send, at the next run: {counted(len(self._waiting), 'message')}."
        return [f"{left} {self.failure or 'A channel is slow to answer.'}"]

    def _send(self, channel: Channel, owed: list[Message]) -> None:
        """In order, so that no end is told before its beginning."""
        for message in owed:
            self._results.put((channel, message, outcome := channel.send(message)))
            if not outcome.arrived or self._closed.is_set():
                return

    def _collect(self) -> None:
        # Before the results are read, so that a channel is free only once all of its own have been.
        self._threads = {channel: thread for channel, thread in self._threads.items() if thread.is_alive()}
        while not self._results.empty():
            channel, message, (arrived, problem) = self._results.get()
            backoff = self._channels[channel]
            if arrived:
                backoff.passed()
                message.sent.append(channel.key)
                self._drop_sent()
                log.info("Sent to %s: %s", channel.label, message.title)
                if problem:
                    log.error("%s", problem)
            elif backoff.failed(NilometerError(problem), self._now_s, LONGEST_WAIT_S):
                log.error("%s It will be tried again.", backoff.failure)

    def _open(self) -> bool:
        """A file of URLs that has gone since the start stops no forecast."""
        if not self._channels and not self._unusable.waiting(self._now_s):
            try:
                self._channels = {channel: Backoff() for channel in channels_of(self._settings)}
            except ConfigError as error:
                if self._unusable.failed(error, self._now_s, LONGEST_WAIT_S):
                    log.error("Messages wait in the state. %s", error)
            else:
                self._unusable.passed()
                self._drop_sent()  # The channel that they waited for may have been removed.
        return bool(self._channels)

    def _queue(self, message: Message) -> None:
        self._waiting.append(message)
        if len(self._waiting) > MOST_WAITING:
            self._give_up(self._waiting[0])
        self._save()

    def _give_up(self, message: Message) -> None:
        log.error("Given up, as not every channel took it in time: %s", message.title)
        self._waiting.remove(message)
        self._save()

    def _drop_sent(self) -> None:
        keys = {channel.key for channel in self._channels}
        self._waiting = [one for one in self._waiting if not keys <= set(one.sent)]
        self._save()

    def _save(self) -> None:
        remember(self._db, _WAITING, list(map(asdict, self._waiting)))
