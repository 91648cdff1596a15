"""What is to be forecast and how often it is relearned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nilometer.errors import ConfigError
from nilometer.models import model_named
from nilometer.models.contract import Model
from nilometer.periods import HORIZON, LONGEST_HORIZON, Period
from nilometer.screening import Rules, screen
from nilometer.window import Window

WINDOW: dict[Period, int] = {"day": 1825, "month": 1200}
RETUNE_EVERY: dict[Period, int] = {"day": 30, "month": 12}
REFIT_EVERY: dict[Period, int] = {"day": 7, "month": 1}
TRIAL: dict[Period, int] = {"day": 56, "month": 24}
MAX_AGE: dict[Period, int] = {"day": 730, "month": 60}


@dataclass(frozen=True, slots=True)
class Spec:
    """Lengths are in periods. `Spec.of` fills in the defaults."""

    period: Period
    horizon: int
    window: int
    retune_every: int
    max_age: int
    model: str = "auto"
    options: Mapping[str, Any] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    @classmethod
    def of(
        cls,
        period: Period,
        *,
        model: str = "auto",
        options: Mapping[str, Any] | None = None,
        horizon: int | None = None,
        window: int | None = None,
        retune_every: int | None = None,
        max_age: int | None = None,
        rules: Rules | None = None,
    ) -> "Spec":
        model_named(model, options)
        if horizon is not None and not 1 <= horizon <= LONGEST_HORIZON[period]:
            raise ConfigError(f"The horizon is {horizon}; choose 1 to {LONGEST_HORIZON[period]} {period}s.")
        for name, length in {"window": window, "retune_every": retune_every}.items():
            if length is not None and length < 1:
                raise ConfigError(f"{name} is {length}; it counts {period}s and must be at least 1.")
        return cls(
            period,
            horizon or HORIZON[period],
            window or WINDOW[period],
            retune_every or RETUNE_EVERY[period],
            MAX_AGE[period] if max_age is None else max_age,
            model,
            dict(options or {}),
            rules or Rules(),
        )

    def model_for(self, name: str) -> Model:
        """The chosen model with its options, or a baseline that stands in for it."""
        return model_named(name, self.options if name == self.model else None)

    def screened(self, history: Window, origin: int, ahead: int = 0) -> tuple[Window, NDArray[np.uint8]]:
        """The raw window as `origin` begins, and the cause for which each value is left out, if it is."""
        window = history.before(origin, self.window, ahead)
        return window, screen(window.values, window.start, self.period, self.rules)

    def view(self, history: Window, origin: int, ahead: int = 0) -> Window:
        """The screened window that a model may see as `origin` begins."""
        window, causes = self.screened(history, origin, ahead)
        if not causes.any():
            return window
        sound = replace(window, values=np.where(causes == 0, window.values, np.nan))
        return sound.before(origin, self.window, ahead)
