"""Tables of many series: wide, with a column each, or long, with the columns `unique_id`, `ds` and `y`."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nilometer.errors import DataError
from nilometer.parsed_frames import Data, Parsed, parsed

ID, TIME, VALUE = "unique_id", "ds", "y"

Limit = float | Mapping[Any, float] | pd.Series


def split(readings: Data) -> Mapping[Hashable, Data] | None:
    """Each series by its name, in the order given. None if it is no table of many."""
    if not isinstance(readings, pd.DataFrame) or readings.shape[1] < 2:
        return None
    if readings.empty:
        raise DataError("The table has no rows. Give at least one value.")
    if ID in readings or TIME in readings:
        if missing := [name for name in (ID, TIME, VALUE) if name not in readings]:
            raise DataError(f"A long table needs the columns {ID}, {TIME} and {VALUE}. Add {missing[0]}.")
        if readings[ID].isna().any():
            raise DataError(f"Some rows have no {ID}. Name their series, or drop them.")
        return _ById(readings, readings[VALUE])
    if readings.columns.has_duplicates:
        repeated = readings.columns[readings.columns.duplicated()][0]
        raise DataError(f"Several columns are called {repeated!r}. Give each series a name of its own.")
    if dates := list(readings.select_dtypes(["datetime", "datetimetz"])):
        raise DataError(f"The column {dates[0]!r} holds dates. Make it the index, with set_index.")
    return _Columns(readings)


class Inputs:
    """Covariates or predictors, which all series share unless they have a `unique_id` column."""

    def __init__(self, data: Data, what: str) -> None:
        self._what, self._own = what, None
        self._shared: Data | Parsed = data
        if isinstance(data, pd.DataFrame) and ID in data:
            if TIME not in data:
                raise DataError(f"The {what} have a {ID}, so they need a column {TIME} too.")
            if VALUE in data:
                raise DataError(f"The {what} hold the column {VALUE}, which is to be forecast. Drop it.")
            self._own = _ById(data, data.drop(columns=[ID, TIME]))
        elif isinstance(data, pd.DataFrame) and TIME in data:
            self._shared = data.set_index(TIME)

    def of(self, name: Hashable) -> Data | Parsed:
        if self._own is None:
            self._shared = parsed(self._shared, self._what)
            return self._shared
        if name not in self._own:
            raise DataError(f"The {self._what} have no rows for it. Add them, with NaN if need be.")
        return self._own[name]


def limit_of(limit: Limit, name: Hashable) -> float:
    """NaN for a series that has none."""
    return float(limit.get(name, float("nan")) if isinstance(limit, Mapping | pd.Series) else limit)


class _Columns(Mapping[Hashable, Data]):
    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._places: dict[Hashable, int] = {name: place for place, name in enumerate(table.columns)}

    def __getitem__(self, name: Hashable) -> Data:
        return self._table.iloc[:, self._places[name]]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class _ById(Mapping[Hashable, Data]):
    """Each series' rows of `values`, indexed by time. They are copied out only when they are looked up."""

    def __init__(self, table: pd.DataFrame, values: pd.Series | pd.DataFrame) -> None:
        self._values, ids = values.set_axis(pd.Index(table[TIME], copy=False)), table[ID].array
        # A series' rows mostly follow one another, so its runs take far less room than its rows' numbers.
        changes = pd.array(ids[1:] != ids[:-1], "boolean").to_numpy(bool, na_value=True)
        starts = np.flatnonzero(np.concatenate([[True], changes])[: len(ids)])
        codes, names = pd.Index(ids[starts]).factorize()
        order = codes.argsort(kind="stable")
        self._starts, self._lengths = starts[order], np.diff(starts, append=len(ids))[order]
        edges = codes[order].searchsorted(np.arange(len(names) + 1)).tolist()
        self._runs = {name: slice(*edges[code : code + 2]) for code, name in enumerate(names)}

    def __getitem__(self, name: Hashable) -> Data:
        starts, lengths = self._starts[self._runs[name]], self._lengths[self._runs[name]]
        rows = self._values.take(
            np.arange(lengths.sum()) + (starts + lengths - lengths.cumsum()).repeat(lengths)
        )
        # Numbered rows may come in any order too, and only dates are sorted later.
        return rows if rows.index.is_monotonic_increasing else rows.sort_index(kind="stable")

    def __contains__(self, name: object) -> bool:
        return name in self._runs

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)
