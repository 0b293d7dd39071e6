"""Columns out of pandas, Polars and NumPy, and answers back into the same kind."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from streamdens.events import times
from streamdens.events.values import as_category, show

Column = NDArray[Any]  # of numbers, of datetimes, of `times.DATES`, or of Python objects


class Frame:
    """Rows as the caller gave them: named columns, or an array's columns named 0, 1, 2...

    A series or a 1-D array is one column, and `is_flat`.
    """

    def __init__(self, data: Any) -> None:
        self._source: Any = data
        if type(data) is not np.ndarray:  # Narwhals is slow to find that it is none of its own
            self._source = nw.from_native(
                data, eager_only=True, allow_series=True, pass_through=True
            )
        self.columns: dict[Hashable, Any]
        self.is_named = isinstance(self._source, nw.DataFrame)
        if self.is_named:
            self.columns = {series.name: series for series in self._source.iter_columns()}
            self.is_flat, self.length = False, len(self._source)
            return
        array = as_column(self._source)
        if array.ndim not in (1, 2):
            raise TypeError(f"X must be a data frame or an array of rows, but got {show(data)}")
        self.is_flat, self.length = array.ndim == 1, len(array)
        name = getattr(self._source, "name", None) or 0
        self.columns = {name: array} if self.is_flat else dict(enumerate(array.T))

    @classmethod
    def of(cls, data: Any) -> Frame:
        return data if isinstance(data, Frame) else cls(data)

    @classmethod
    def of_columns(cls, columns: Mapping[Hashable, Column], length: int | None = None) -> Frame:
        """Return rows with named columns, which are answered in arrays."""
        frame = cls(np.empty((len(next(iter(columns.values()))) if length is None else length, 0)))
        frame.columns, frame.is_named = dict(columns), True
        return frame

    def rename(self, names: Sequence[Hashable]) -> None:
        self.columns = dict(zip(names, self.columns.values(), strict=True))

    def series(self, values: NDArray[Any], name: str) -> Any:
        """Return one answer a row, in the caller's kind of series."""
        if not isinstance(self._source, (nw.DataFrame, nw.Series)):
            return values
        library = nw.get_native_namespace(self._source)
        if self._source.implementation.is_pandas_like():
            keeps_none = object if values.dtype == object and None in values.tolist() else None
            return library.Series(values, nw.maybe_get_index(self._source), keeps_none, name)
        items = values.tolist() if values.dtype == object else values
        return nw.new_series(name, items, backend=library).to_native()

    def table(self, values: NDArray[Any], labels: Sequence[Hashable]) -> Any:
        """Return one column a label, in the caller's kind of frame. Only pandas keeps its type."""
        if not isinstance(self._source, (nw.DataFrame, nw.Series)):
            return values
        library = nw.get_native_namespace(self._source)
        if self._source.implementation.is_pandas_like():
            header = library.Index(labels, tupleize_cols=False)
            return library.DataFrame(values, nw.maybe_get_index(self._source), header)
        spell = str if len(set(map(str, labels))) == len(labels) else repr
        columns = dict(zip(map(spell, labels), values.T, strict=True))
        return nw.from_dict(columns, backend=library).to_native()


def as_column(data: Any, exact: bool = False) -> Column:
    """Return a series, an array or a list as an array. `exact` keeps each value's Python type."""
    if type(data) is np.ndarray:
        return _as_datetimes(data) if exact and data.dtype == times.DATES else data
    if data is None or type(data) is float:
        return np.asarray(data, object)
    series = nw.from_native(data, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return as_objects(series.to_list()) if exact else _from_series(series)
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    return np.asarray(data, None if isinstance(data, np.ndarray) else object)


def is_categorical(data: Any) -> bool:
    return isinstance(data, nw.Series) and data.dtype in (nw.Categorical, nw.Enum)


def _from_series(series: nw.Series[Any]) -> Column:
    kind = series.dtype
    if kind in (nw.Int128, nw.UInt128):  # NumPy has no such type
        return series.cast(nw.Float64).to_numpy()
    if getattr(kind, "time_zone", None):
        seconds = times.as_seconds(series.to_numpy())
        wall = times.as_seconds(series.dt.replace_time_zone(None).to_numpy())
        return times.dates(seconds, np.rint(wall - seconds))
    if kind.is_integer() or kind.is_float() or kind in (nw.Boolean, nw.Datetime, nw.Date):
        return series.to_numpy()
    values = series.to_list()
    if is_categorical(series):
        marked = {value: as_category(value) for value in set(values)}
        values = list(map(marked.__getitem__, values))
    return as_objects(values)


def _as_datetimes(dates: Column) -> Column:
    return as_objects([None if t != t else times.join(t, offset) for t, offset in dates.tolist()])


def as_objects(values: Sequence[Any]) -> Column:
    """Return one entry a value, even where the values are tuples."""
    return np.fromiter(values, object, len(values))


def as_labels(labels: Sequence[Any]) -> Column:
    """Return labels as an array of numbers if they are all of one such type, or else of objects."""
    is_uniform = len(set(map(type, labels))) == 1
    is_number = type(labels[0]) in (bool, int, float) or isinstance(
        labels[0], (np.number, np.bool_)
    )
    return np.array(labels) if is_uniform and is_number else as_objects(labels)


def is_many(x: Any, features: Collection[Hashable]) -> bool:
    """Tell a frame, a series, an array or a list from one event or one value."""
    if isinstance(x, (list, tuple, range, Frame)):
        return True
    return bool(getattr(x, "shape", ())) and not _is_row(x, features)


def _is_row(x: Any, features: Collection[Hashable]) -> bool:
    """Tell one row of a pandas frame, which has the features in its index, from a column."""
    if len(x.shape) != 1 or not hasattr(x, "items"):
        return False
    if x.index.dtype.kind in "OT":  # names, so a mistyped one is no reason to take it for a column
        is_column = len(features) < 2 or x.name in features
        return not is_column or any(name in x.index for name in features if isinstance(name, str))
    return len(x) == len(features) > 1 and set(x.index) == set(features)


def as_floats(column: Column) -> NDArray[np.float64] | None:
    """Convert a whole column at once, or return None if it must be read value by value."""
    if column.dtype == times.DATES:
        return column["seconds"]
    if column.dtype.kind in "mM":
        return times.as_seconds(column)
    return column.astype(np.float64, copy=False) if column.dtype.kind in "biuf" else None
