"""The columns of a frame, checked whole and then handed to compiled code a block at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.events import values
from streamdens.events.features import Features
from streamdens.events.frames import Frame, as_column, as_floats

_BLOCK_VALUES = 1 << 16  # small enough to stay in the processor's cache
_MOST_REMEMBERED = 4096  # categories of a column


class Rows:
    """The checked columns of a frame. A query has only those that the model knows."""

    is_hasty = False
    """Whether the search for infinities is left to `check_finite`."""

    def __init__(self, frame: Frame, features: Features, learning: bool = False) -> None:
        self.features = features
        self.length = frame.length
        self.columns: dict[Hashable, Floats] = {}
        self.nominal: dict[Hashable, bool] = {}
        for name, data in frame.columns.items():
            if name in features.columns or (learning and features.is_new(name)):
                self._read(name, data)

    def _read(self, name: Hashable, data: Any) -> None:
        column = as_column(data, exact=self.features.is_nominal(name, None))
        texts = column if column.dtype.kind in "OUT" else ()
        first = next(itertools.filterfalse(values.is_missing, texts), None)
        self.nominal[name] = self.features.is_nominal(name, first)
        if self.nominal[name]:
            self.columns[name] = _categories(name, column)
        elif self.is_hasty and (floats := as_floats(column)) is not None:
            self.columns[name] = floats
        else:
            self.columns[name] = _finite(name, column)

    def check_finite(self) -> None:
        for name, column in self.columns.items():
            _finite(name, column)
        self.is_hasty = False

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Table]]:
        """Yield spans of rows, each with a table of one line a feature."""
        for span in self.spans(start, self.length if stop is None else stop):
            yield span, self.table(span)

    def spans(self, start: int, stop: int, longest: int = _BLOCK_VALUES) -> Iterator[slice]:
        step = min(longest, max(64, _BLOCK_VALUES // max(len(self.features.names), 1)))
        return (slice(first, min(first + step, stop)) for first in range(start, stop, step))

    def table(self, span: slice) -> Table:
        names, defaults = self.features.names, self.features.defaults
        table = np.empty((len(names), span.stop - span.start))
        for line, name, default in zip(table, names, defaults, strict=True):
            line[:] = self.columns[name][span] if name in self.columns else default
        return table

    def lines(self, span: slice) -> Iterator[Floats]:
        """Yield the lines of `table`, without copying those that lie whole in memory."""
        for name, default in zip(self.features.names, self.features.defaults, strict=True):
            if name in self.columns:
                yield np.ascontiguousarray(self.columns[name][span])
            else:
                yield np.full(span.stop - span.start, default)


def as_numbers(name: Hashable, data: Any) -> Floats:
    """Return the arguments of a distribution function. They may be infinite."""
    column = as_column(data)
    if (result := as_floats(column)) is not None:
        return result
    return _each(column, lambda v: v if isinstance(v, float) else values.number(name, v))


def _categories(name: Hashable, column: Any) -> Floats:
    convert = functools.partial(values.category, name)
    try:
        return _each(column, functools.lru_cache(_MOST_REMEMBERED, typed=True)(convert))
    except TypeError:
        return _each(column, convert)  # names the value that cannot be hashed


def _finite(name: Hashable, column: Any) -> Floats:
    result = as_floats(column)
    if result is None or np.isinf(result).any():
        return checked(column, functools.partial(values.number, name))
    return result


def checked(column: Any, convert: Callable[[Any], float]) -> Floats:
    """Convert a column. What `convert` accepts is an interval, so its extremes stand for all."""
    result = as_floats(column)
    if result is None:
        return _each(column, convert)
    if len(result):
        convert(float(np.fmin.reduce(result)))
        convert(float(np.fmax.reduce(result)))
    return result


def _each(column: Any, convert: Callable[[Any], float]) -> Floats:
    return np.fromiter(map(convert, column), np.float64, len(column))
