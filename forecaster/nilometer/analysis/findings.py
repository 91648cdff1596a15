"""Every method on one series. A method that the series cannot bear is skipped, with the reason."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from types import NoneType
from typing import Any, TypeVar, get_args

import numpy as np

from nilometer.analysis import chaos
from nilometer.analysis.importance import Importance, importance
from nilometer.analysis.trial import KernelTrial, ModelTrial, Split, study_scores
from nilometer.dynamics import embedding
from nilometer.dynamics.entropy_ratio import EntropyRatio, entropy_ratio
from nilometer.dynamics.local_constant import LocalConstant, local_constant
from nilometer.dynamics.series import readings
from nilometer.dynamics.surrogates import SurrogateTest, surrogate_test
from nilometer.errors import ConfigError, TooFewReadingsError
from nilometer.models.studies import RECIPES
from nilometer.models.studies.inputs import EMBEDDING_PERIODS
from nilometer.progress import Progress, portion, silent
from nilometer.window import Window

LONGEST = EMBEDDING_PERIODS
MEMBERS = 100

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Analysis:
    """A part is None if it was skipped, and `skipped` then says why."""

    window: Window = field(repr=False)
    """The periods that were analysed."""
    delay: embedding.Delay | None
    false_neighbours: embedding.FalseNeighbours | None
    cao: embedding.Cao | None
    entropy_ratio: EntropyRatio | None
    local_constant: LocalConstant | None
    local_constant_greedy: LocalConstant | None
    lyapunov: chaos.Lyapunov | None
    surrogate_test: SurrogateTest | None
    verdict: chaos.Verdict
    importance: Importance | None
    held_out: int
    models: dict[str, ModelTrial]
    naive_scores: dict[str, float]
    """Of repeating the last reading, on the same held-out periods."""
    kernels: dict[str, KernelTrial]
    skipped: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. What is undefined is None, as is every key of a skipped part."""
        window = self.window
        plain = {
            "period": window.period.name,
            "first": window.period.date_of(window.start).isoformat(),
            "last": window.period.date_of(window.end - 1).isoformat(),
            "readings": int(np.isfinite(window.values).sum()),
        } | {each.name: _plain(getattr(self, each.name)) for each in fields(self)[1:]}
        for name in _PARTS.keys() & self.skipped.keys():
            plain[name] = dict.fromkeys(each.name for each in fields(_PARTS[name]))
        return plain


_PARTS = {each.name: get_args(each.type)[0] for each in fields(Analysis) if NoneType in get_args(each.type)}
"""The type of each part that is None when skipped."""


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def analyze(
    window: Window,
    *,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    horizon: int | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Analyse the newest `LONGEST` periods of a screened window.

    `options` maps paper-lssvm, lcm-elm or er-elm to that recipe's options. The two ELMs get `MEMBERS`
    bootstrap members unless theirs say otherwise. Raises `TooFewReadingsError` if nothing can be done.
    """
    options = options or {}
    if unknown := sorted(options.keys() - RECIPES.keys()):
        raise ConfigError(f"The analysis has no model {unknown[0]!r}. Choose from: {', '.join(RECIPES)}.")
    recipes = {
        name: factory(**{"members": 0 if name == "paper-lssvm" else MEMBERS, **options.get(name, {})})
        for name, factory in RECIPES.items()
    }
    window = window.before(window.end, LONGEST)
    values, period, skipped = window.values, window.period, {}
    try:
        readings(values, 20, "an analysis")
    except TooFewReadingsError as reason:
        raise TooFewReadingsError(f"There is nothing to analyse: {reason}.") from None

    results: dict[str, Any] = {}

    def attempt(name: str, method: Callable[..., _T], *arguments: Any, **keywords: Any) -> _T | None:
        try:
            results[name] = result = method(*arguments, **keywords)
        except (TooFewReadingsError, np.linalg.LinAlgError) as reason:
            skipped[name] = str(reason)
            return None
        return result

    part, longest = partial(portion, progress), period.spans.embedding
    delay = attempt("delay", embedding.mutual_information_delay, values)
    step = delay.delay if delay else 1
    unfolding = attempt("false_neighbours", embedding.false_neighbours, values, step)
    attempt("cao", embedding.cao, values, step)
    attempt("entropy_ratio", entropy_ratio, values, progress=part(0.02, 0.1))
    constant = attempt("local_constant", local_constant, values, longest)
    attempt("local_constant_greedy", local_constant, values, longest, "greedy", progress=part(0.15, 0.35))
    dimension = unfolding.dimension if unfolding and unfolding.settled else 3
    exponents = attempt("lyapunov", chaos.lyapunov, values, dimension, step, part(0.35, 0.4))
    test = attempt("surrogate_test", surrogate_test, values, period, progress=part(0.4, 0.5))
    lags = constant.window if constant else 1
    attempt("importance", importance, window, lags, MEMBERS, part(0.5, 0.65))

    split = Split(window, min(period.spans.backtest, len(values) // 4), period.spans.window)
    for done, (name, recipe) in enumerate(recipes.items()):
        share = part(0.65 + 0.06 * done, 0.71 + 0.06 * done)
        attempt(name, split.trial, recipe, horizon or period.spans.horizon, share)
    kernels = attempt("kernels", split.kernels, recipes["paper-lssvm"], part(0.83, 1))
    progress(1.0)
    return Analysis(
        window=window,
        **{name: results.get(name) for name in _PARTS},
        verdict=chaos.verdict(test, exponents, unfolding),
        held_out=split.held_out,
        models={name: results[name] for name in recipes if name in results},
        naive_scores=study_scores(split.actual, split.naive),
        kernels=kernels or {},
        skipped=skipped,
    )
