"""What the daemon last said of itself."""

from dataclasses import dataclass, field

from nilometerd.state.database import Database, recall, remember


@dataclass
class Health:
    cycle_s: int = 0
    """When the last cycle ended, by the daemon's clock."""
    duration_s: float = 0.0
    cycles: int = 0
    training: int = 0
    """Series that are being trained, or wait to be."""
    undelivered: int = 0
    refused: int = 0
    output_failure: str | None = None
    output_warning: str | None = None
    """What will stop the output unless it is seen to, with the remedy."""
    notify_failure: str | None = None
    totals: dict[str, int] = field(default_factory=dict)
    """Since the process started: `issued`, `reissued`, `retuned`, `refitted`, `delivered` and so on."""
    rehearsal: bool = False
    """The cycle was one of `run --now`, so `cycle_s` is the time that it acted at."""


def load(db: Database) -> Health:
    return Health(**(recall(db, "health") or {}))


def save(db: Database, health: Health) -> None:
    remember(db, "health", vars(health))
