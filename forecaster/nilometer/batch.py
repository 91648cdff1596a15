"""One call of `forecast` or `backtest`, on one series or many. One that fails does not stop the others."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nilometer import risk
from nilometer.arrays import FloatArray, IntArray
from nilometer.columns import COLUMNS, TOTAL_COLUMNS
from nilometer.engine.notices import notices, unvaried
from nilometer.engine.spec import Screened
from nilometer.engine.step import Outlook
from nilometer.errors import ConfigError, ReadingsWarning
from nilometer.many_frames import ID, TIME, Inputs, Limit, limit_of, split
from nilometer.parsed_frames import Data
from nilometer.precision import to_issued_digits

_INPUTS = ("covariates", "predictors")
_SIGNS = {"capacity": 1, "minimum": -1}
_OUTLOOKS_AT_ONCE = 64
"""A long backtest's paths are too large to keep."""


class Issued(NamedTuple):
    """A row for each lead of each of a series' outlooks."""

    periods: IntArray
    leads: IntArray
    numbers: FloatArray
    """The forecast and its bounds, the totals, and the chances."""
    models: list[str]
    notices: list[str]


class _Table(NamedTuple):
    starts: "pd.Index[Any]"
    issued: Issued
    readings: FloatArray | None


class Batch:
    def __init__(self, readings: Data, options: Mapping[str, Any], **limits: Limit | None) -> None:
        many = split(readings)
        self.is_many = many is not None
        self.readings: Mapping[Hashable, Data] = {None: readings} if many is None else many
        # An iterator of holidays would be spent on the first series.
        self._options = {**options, "holidays": tuple(options.get("holidays", ()))}
        self._inputs = {
            key: Inputs(options[key], key) for key in _INPUTS if many and options.get(key) is not None
        }
        self._limits = {key: limit for key, limit in limits.items() if limit is not None}
        for key, limit in self._limits.items():
            named = limit.keys() if isinstance(limit, Mapping | pd.Series) else ()
            if unknown := [name for name in named if name not in self.readings]:
                raise ConfigError(
                    f"`{key}`: there is no series {unknown[0]!r}. Correct it, or give one number."
                )
        self._tables: dict[Hashable, _Table] = {}
        self._failures: dict[Hashable, Exception] = {}
        self._notices: list[str] = []

    def options(self, name: Hashable) -> Any:
        """With that series' own covariates and predictors."""
        return {**self._options, **{key: inputs.of(name) for key, inputs in self._inputs.items()}}

    @contextmanager
    def trying(self, name: Hashable) -> Iterator[None]:
        """A wrong option is wrong for all, and is raised at once."""
        try:
            yield
        except (ConfigError, TypeError):
            raise
        except Exception as error:
            self._failures[name] = error

    def issued(self, name: Hashable, outlooks: Iterable[Outlook], horizon: int) -> Issued:
        origins, models, found, stream = list[int](), list[str](), list[str](), iter(outlooks)
        blocks = [np.empty((0, len(COLUMNS) + len(TOTAL_COLUMNS) + 2 * len(self._limits)))]
        while some := list(islice(stream, _OUTLOOKS_AT_ONCE)):
            origins += (one.origin for one in some)
            models += (label for one in some for label in [one.choice.label] * horizon)
            blocks.append(self._numbers(name, some))
            found = [*filter(None, [unvaried(some[-1].screened.sound, origins[0])])]
            found += [one.words for one in some[-1].events if one.is_unknown]
        periods = np.array(origins, np.int64)[:, None] + np.arange(horizon)
        leads = np.arange(periods.size) % horizon + 1
        return Issued(periods.ravel(), leads, np.concatenate(blocks), models, found)

    def _numbers(self, name: Hashable, outlooks: list[Outlook]) -> FloatArray:
        paths = np.array([one.paths.T for one in outlooks])
        numbers, totals = np.array([one.numbers for one in outlooks]), risk.totals(paths.cumsum(axis=1))
        columns = [numbers, np.array(list(map(to_issued_digits, totals, numbers[:, 0, 0].tolist())))]
        for key, given in self._limits.items():
            limit = limit_of(given, name)
            crossed = _SIGNS[key] * paths > _SIGNS[key] * limit
            for each in (crossed, np.logical_or.accumulate(crossed, axis=1)):
                columns.append(each.mean(axis=2, keepdims=True) * (np.nan if np.isnan(limit) else 1))
        return np.concatenate(columns, axis=2).reshape(paths.shape[0] * paths.shape[1], -1)

    def add(
        self,
        name: Hashable,
        index: "pd.Index[Any]",
        issued: Issued,
        screened: Screened,
        readings: FloatArray | None = None,
    ) -> None:
        self._tables[name] = _Table(index, issued, readings)
        found = (*notices(screened), *issued.notices)
        self._notices += [f"{name}: {one}" if self.is_many else one for one in found]

    def result(self) -> pd.DataFrame:
        """Warn the caller of `forecast` or `backtest`. If no series has a table, raise the first failure."""
        if not self._tables:
            raise next(iter(self._failures.values()))
        left_out = [f"{name} is left out: {error}" for name, error in self._failures.items()]
        for notice in (*self._notices, *left_out):
            warnings.warn(notice, ReadingsWarning, stacklevel=4)
        names = [name for name in self.readings if name in self._tables]
        indexes, issued, readings = zip(*(self._tables[name] for name in names), strict=True)
        numbers = np.concatenate([one.numbers for one in issued]).T
        chances = (f"{key}_chance{ever}" for key in self._limits for ever in ("", "_ever"))
        columns = {
            "lead": np.concatenate([one.leads for one in issued]),
            **dict(zip(COLUMNS, numbers, strict=False)),
            "model": np.array([label for one in issued for label in one.models], str),
            **({} if readings[0] is None else {"reading": np.concatenate(readings)}),
            **dict(zip((*TOTAL_COLUMNS, *chances), numbers[len(COLUMNS) :], strict=True)),
        }
        if not self.is_many:
            return pd.DataFrame(columns, indexes[0])
        ids = [name for name, index in zip(names, indexes, strict=True) for _ in range(len(index))]
        whole = pd.DataFrame({ID: ids, TIME: indexes[0].append(list(indexes[1:])), **columns})
        whole.attrs["failed"] = {name: str(error) for name, error in self._failures.items()}
        return whole
