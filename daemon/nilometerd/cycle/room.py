"""Noticing in time that the output will outgrow what InfluxDB allows."""

import logging
import math
from collections.abc import Callable

from nilometer.periods import HOUR_S
from nilometerd.config import Config
from nilometerd.connectors.influx import Influx, InfluxError
from nilometerd.connectors.influx.limits import lack_of_room, output_size
from nilometerd.cycle.fleet import Fleet

log = logging.getLogger(__name__)

ASK_EVERY_S, RETRY_AFTER_S = HOUR_S, 60
GROWTH = 1.05
"""The server is also asked once the fleet has grown by this factor, which is within the warning's margin."""


class RoomWatch:
    def __init__(self, config: Config, influx: Influx, fleet: Fleet, beat: Callable[[], None]) -> None:
        self.warning: str | None = None
        self._entries, self._influx, self._fleet, self._beat = config.entries, influx, fleet, beat
        self._asked_s, self._asked_at, self._answered = -math.inf, 0, False
        self._wait_s = ASK_EVERY_S

    def has_news(self, now_s: float) -> bool:
        """Ask the server if that is due. Returns whether `warning` is other than it was, or the first answer."""
        count = len(self._fleet.series)
        grown = count > GROWTH * self._asked_at
        if 0 <= now_s - self._asked_s < self._wait_s and not grown:
            return False
        self._asked_s, self._asked_at = now_s, count
        size = output_size((one, len(self._fleet.members[one.name])) for one in self._entries)
        self._beat()
        try:
            before, self.warning = self.warning, lack_of_room(self._influx, size)
        except InfluxError:  # Delivery reports an outage.
            self._wait_s = RETRY_AFTER_S
            return False
        finally:
            self._beat()
        if self.warning and not before:
            log.warning("%s", self.warning)
        first, self._answered, self._wait_s = not self._answered, True, ASK_EVERY_S
        return first or self.warning != before
