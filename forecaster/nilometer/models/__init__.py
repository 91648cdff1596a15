"""The models by name. All meet the contract in `contract`; a model's code loads when it is first used."""

import inspect
import json
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from nilometer.errors import ConfigError

if TYPE_CHECKING:
    from nilometer.models.contract import Model

FACTORIES = {
    "auto": ("auto", "auto"),
    "lssvm": ("auto", "lssvm"),
    "elm": ("auto", "elm"),
    "paper-lssvm": ("studies", "paper_lssvm"),
    "lcm-elm": ("studies", "lcm_elm"),
    "er-elm": ("studies", "er_elm"),
    "naive": ("baselines", "naive"),
    "seasonal-naive": ("baselines", "seasonal_naive"),
}


def model_named(name: str, options: Mapping[str, Any] | None = None) -> "Model":
    return _build(name, json.dumps(dict(options), sort_keys=True) if options else "{}")


@cache
def _build(name: str, options_json: str) -> "Model":
    if name not in FACTORIES:
        raise ConfigError(f"There is no model {name!r}. Choose one of: {', '.join(FACTORIES)}.")
    module, function = FACTORIES[name]
    factory, options = getattr(import_module(f"{__name__}.{module}"), function), json.loads(options_json)
    try:
        inspect.signature(factory).bind(**options)
    except TypeError:
        known = ", ".join(inspect.signature(factory).parameters) or "none"
        raise ConfigError(f"Model {name} does not take {', '.join(options)}. Its options: {known}.") from None
    model: Model = factory(**options)
    return model
