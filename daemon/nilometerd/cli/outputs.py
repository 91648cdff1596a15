"""The files that commands write."""

from pathlib import Path

from nilometer.errors import DataError
from nilometerd.config import Config
from nilometerd.state.database import FILE_NAME


def require_safe(path: Path | None, config: Config) -> None:
    """Refuse, before any work is done, a path that cannot be written or that holds what Nilometer reads."""
    if path is None:
        return
    if not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: there is no folder {path.parent}. Create it, or name another.")
    if not path.exists():
        return
    precious = {place.file: "the readings" for series in config.series for place in series.all_locations()}
    precious |= {config.path: "the config", config.state_dir / FILE_NAME: "the state"}
    for other, what in precious.items():
        if other and other.exists() and path.samefile(other):
            raise DataError(f"{path} holds {what} and would be overwritten. Name another file.")
