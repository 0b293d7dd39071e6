"""The columns of a frame, checked whole and then handed to compiled code a block at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats, Table
from streamdens.events import circles, times, values
from streamdens.events.features import Features, Kind
from streamdens.events.frames import Frame, as_column, as_floats

_BLOCK_VALUES = 1 << 16  # small enough to stay in the processor's cache
_MOST_REMEMBERED = 4096  # categories of a column


class Rows:
    """The checked columns of a frame. A query has only those that the model knows."""

    checks_by_block = False
    """Whether an infinity is refused only when its `table` is made, and `lines` may hold one."""

    def __init__(self, frame: Frame, features: Features, learning: bool = False) -> None:
        self.features = features
        self.length = frame.length
        self.columns: dict[Hashable, Floats] = {}  # a date's has its wall times
        self.kinds: dict[Hashable, int] = {}
        for name, data in frame.columns.items():
            if name in features.columns or (learning and features.is_new(name)):
                self._read(name, data)

    def _read(self, name: Hashable, data: Any) -> None:
        column = as_column(data, exact=self.features.is_nominal(name, None))
        kind = self.kinds[name] = self.features.kind_of(name, _example_of(column))
        if kind == Kind.DATE:
            self.columns[name] = self.features.calendar.read_many(column, name)[1]
        elif self.checks_by_block and kind == Kind.NUMBER and column.dtype.kind == "f":
            self.columns[name] = column.astype(np.float64, copy=False)
        else:
            self.columns[name] = (_categories if kind == Kind.CATEGORY else _finite)(name, column)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Table]]:
        """Yield spans of rows, each with a table of one line a feature."""
        for span in self.spans(start, self.length if stop is None else stop):
            yield span, self.table(span)

    def spans(self, start: int, stop: int, longest: int = _BLOCK_VALUES) -> Iterator[slice]:
        step = min(longest, max(64, _BLOCK_VALUES // max(len(self.features.defaults), 1)))
        return (slice(first, min(first + step, stop)) for first in range(start, stop, step))

    def table(self, span: slice) -> Table:
        for name, column in self.columns.items() if self.checks_by_block else ():
            _finite(name, column[span])
        table = np.empty((len(self.features.defaults), span.stop - span.start))
        for line, source in zip(table, self._sources(span), strict=True):
            line[:] = source
        return table

    def lines(self, span: slice) -> Iterator[Floats]:
        """Yield the lines of `table`, without copying those that lie whole in memory."""
        for source in self._sources(span):
            is_default = isinstance(source, float)
            yield (
                np.full(span.stop - span.start, source)
                if is_default
                else np.ascontiguousarray(source)
            )

    def _sources(self, span: slice) -> Iterator[Floats | float]:
        features = self.features
        for name, kind in features.kinds.items():
            if name not in self.columns:
                yield from (features.defaults[j] for j in features.columns_of(name))
            elif kind == Kind.DATE:
                yield from circles.columns(np.ascontiguousarray(self.columns[name][span]))
            else:
                yield self.columns[name][span]


def _example_of(column: Any) -> Any:
    """Return a value that shows a column's kind, as its first would in a loop of events."""
    if column.dtype.kind == "M" or column.dtype == times.DATES:
        return times.join(0.0)
    objects = column if column.dtype.kind in "OUT" else ()
    return next(itertools.filterfalse(values.is_missing, objects), None)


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
