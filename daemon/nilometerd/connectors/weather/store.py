"""A place's weather on disk: its history, and for each day of UTC the forecasts that were fetched on it.

The files are compressed JSON. One that cannot be read counts as missing, and one that cannot be written is logged.
"""

import gzip
import json
import logging
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from nilometer.periods import DAY, DAY_S
from nilometerd.atomic import PARTIAL, replacing
from nilometerd.config.weather import FORECAST_DAYS, WeatherConfig
from nilometerd.connectors.weather.hours import Hours

log = logging.getLogger(__name__)

FOLDER = "weather"
UNREADABLE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError)


class Fetch(NamedTuple):
    """A forecast, and when it was fetched."""

    time_s: int
    hours: Hours

    @classmethod
    def from_json(cls, kept: Any) -> "Fetch":
        return cls(int(kept["fetched_s"]), Hours.from_json(kept["hourly"]))

    def to_json(self) -> dict[str, Any]:
        return {"fetched_s": self.time_s, "hourly": self.hours.to_json()}


class Pause(NamedTuple):
    """Requests have failed since one instant, and none is made until another."""

    from_s: float
    to_s: float
    cause: str


class WeatherStore:
    def __init__(self, state_dir: Path, place: WeatherConfig, keep_days: int) -> None:
        server = "_" + blake2b(place.url.encode(), digest_size=4).hexdigest() if place.url else ""
        self._folder = state_dir / FOLDER / f"{place.latitude:.4f}_{place.longitude:.4f}{server}"
        self._keep_days = keep_days

    def history(self) -> Hours:
        with suppress(*UNREADABLE):
            return Hours.from_json(self._read("history"))
        return Hours.none()

    def save_history(self, history: Hours) -> None:
        self._write("history", history.to_json())

    def forecast(self, now_s: int) -> Fetch | None:
        """The newest that was fetched by then, if it is recent enough to reach that far."""
        for day in range(now_s // DAY_S, now_s // DAY_S - FORECAST_DAYS - 1, -1):
            if known := [one for one in self._forecasts(day) if one.time_s <= now_s]:
                return max(known, key=lambda one: one.time_s)
        return None

    def add_forecast(self, forecast: Fetch) -> None:
        day = forecast.time_s // DAY_S
        self._write(_forecasts_name(day), [one.to_json() for one in (*self._forecasts(day), forecast)])
        with suppress(OSError):
            for path in self._folder.glob("forecasts-*"):
                if path.name < _forecasts_name(max(day - self._keep_days, 0)):
                    path.unlink()

    def pause(self) -> Pause | None:
        """The server's last request to wait, which must outlast a `run --once`."""
        with suppress(*UNREADABLE):
            from_s, to_s, cause = self._read("pause")
            return Pause(float(from_s), float(to_s), str(cause))
        return None

    def save_pause(self, pause: Pause) -> None:
        self._write("pause", pause)

    def _forecasts(self, day: int) -> Iterator[Fetch]:
        with suppress(*UNREADABLE):
            yield from map(Fetch.from_json, self._read(_forecasts_name(day)))

    def _read(self, name: str) -> Any:
        return json.loads(gzip.decompress((self._folder / f"{name}.json.gz").read_bytes()))

    def _write(self, name: str, content: object) -> None:
        try:
            for folder in (self._folder.parent, self._folder):
                if not folder.is_dir():
                    folder.mkdir()
                    _share(folder, 0o2770)
            for left in self._folder.glob(f".*{PARTIAL}"):  # Only the holder of the state's lock writes.
                left.unlink()
            with replacing(self._folder / f"{name}.json.gz") as partial:
                partial.write_bytes(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6))
                _share(partial, 0o660)
        except OSError as error:
            log.warning("The weather cannot be kept in %s (%s), so it is fetched again", self._folder, error)


def archive(state_dir: Path, target: Path) -> None:
    """Pack every place's files as a tar, to be unpacked in a state's folder. A daemon may be writing them."""
    folder = state_dir / FOLDER
    with tarfile.open(target, "w") as packed:
        for path in [folder, *sorted(folder.glob("*")), *sorted(folder.glob("*/*.json.gz"))]:
            name = str(path.relative_to(state_dir))
            if path.is_symlink():
                continue
            if path.is_dir():
                packed.add(path, name, recursive=False)
                continue
            # Its size is taken once it is open, since it may be replaced or pruned at any time.
            with suppress(FileNotFoundError), path.open("rb") as file:
                packed.addfile(packed.gettarinfo(arcname=name, fileobj=file), file)


def _forecasts_name(day: int) -> str:
    return f"forecasts-{DAY.date_of(day)}"


def _share(path: Path, mode: int) -> None:
    """As the state's own files are: for the service's user and group, also after a command under sudo."""
    path.chmod(mode)
    if os.geteuid() == 0:
        parent = path.parent.stat()
        os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)
