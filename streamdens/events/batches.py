"""Many events, checked whole and then handed to compiled code a block at a time."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.events import values
from streamdens.events.classes import Classes
from streamdens.events.features import Features, name_order
from streamdens.events.frames import Frame, as_column, as_floats, as_objects

_BLOCK_VALUES = 1 << 15  # small enough to stay in the processor's cache
_MOST_REMEMBERED = 4096  # categories of a column


class Stage(NamedTuple):
    """A run of rows, of which only the first may bring new features or classes."""

    start: int
    stop: int
    new_features: dict[Hashable, bool]
    new_labels: list[Any]


class Rows:
    """The checked columns of a frame. A query has only those that the model knows."""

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
        else:
            self.columns[name] = _finite(name, column)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Table]]:
        """Yield spans of rows, each with a table of one line a feature."""
        stop = self.length if stop is None else stop
        names, defaults = self.features.names, self.features.defaults
        step = max(64, _BLOCK_VALUES // max(len(names), 1))
        for first in range(start, stop, step):
            span = slice(first, min(first + step, stop))
            table = np.empty((len(names), span.stop - first))
            for line, name, default in zip(table, names, defaults, strict=True):
                line[:] = self.columns[name][span] if name in self.columns else default
            yield span, table


class Batch(Rows):
    """Rows to learn, with their classes, weights and times. Rows of no weight are left out."""

    def __init__(
        self, frame: Frame, y: Any, w: Any, t: Any, features: Features, classes: Classes
    ) -> None:
        super().__init__(frame, features, learning=True)
        self.weights = self._per_row("w", 1.0 if w is None else w, values.event_weight)
        self.times = self._times(frame, t)
        targets = self._targets(y)
        if self.length and w is not None and not self.weights.all():
            (kept,) = self.weights.nonzero()
            self.columns = {name: column[kept] for name, column in self.columns.items()}
            self.weights, self.times = self.weights[kept], self.times[kept]
            targets, self.length = targets if y is None else targets[kept], len(kept)
        self._number_classes(targets, classes)
        self._first_rows = self._find_new_features()
        self.new_features = {name: self.nominal[name] for name in self._first_rows}

    def stages(self) -> Iterator[Stage]:
        """Split the rows where a feature or class arrives, as it would in a loop of events."""
        arrivals: dict[int, tuple[dict[Hashable, bool], list[Any]]] = {0: ({}, [])}
        for name, row in self._first_rows.items():
            arrivals.setdefault(row, ({}, []))[0][name] = self.nominal[name]
        for label, row in zip(self.new_labels, self._first_label_rows, strict=True):
            arrivals.setdefault(row, ({}, []))[1].append(label)
        for start, stop in itertools.pairwise([*sorted(arrivals), self.length]):
            yield Stage(start, stop, *arrivals[start])

    def details(self, span: slice) -> tuple[Ints, Floats, Floats]:
        """Return the classes, weights and times of a span, as compiled code needs them."""
        dense = functools.partial(np.require, requirements=["C", "W"])
        return self.classes[span], dense(self.weights[span]), dense(self.times[span])

    def _find_new_features(self) -> dict[Hashable, int]:
        rows = {}
        for name in sorted(filter(self.features.is_new, self.columns), key=name_order):
            column = self.columns[name]
            if self.length and not math.isnan(column[0]):
                rows[name] = 0
            elif not (gaps := np.isnan(column)).all():
                rows[name] = int(gaps.argmin())
        return dict(sorted(rows.items(), key=lambda item: item[1]))

    def _targets(self, y: Any) -> Any:
        if y is None:
            return None
        column = as_objects(y) if isinstance(y, (list, tuple)) else as_column(y, exact=True)
        return self._sized("y", column)

    def _number_classes(self, targets: Any, classes: Classes) -> None:
        if targets is None:
            self.new_labels = classes.newcomers([0][: self.length])
            self.classes = np.zeros(self.length, np.int64)
            self._first_label_rows = [0] * len(self.new_labels)
            return
        names = targets.tolist()
        try:
            self.new_labels = classes.newcomers(dict.fromkeys(names))
        except TypeError:
            self.new_labels = classes.newcomers(names)  # names the label that cannot be hashed
        index = {label: k for k, label in enumerate([*classes.names, *self.new_labels])}
        self.classes = np.fromiter(map(index.__getitem__, names), np.int64, self.length)
        self._first_label_rows = [int((self.classes == index[y]).argmax()) for y in self.new_labels]

    def _times(self, frame: Frame, t: Any) -> Floats:
        name: Hashable = "t"
        if t is None and self.features.time_feature is not None:
            name, t = self.features.time_feature, frame.columns.get(self.features.time_feature)
        times = self._per_row(name, t, functools.partial(values.event_time, name))
        if self.features.needs_time and np.isnan(times).any():
            raise self.features.no_time()
        return times

    def _per_row(self, name: Hashable, data: Any, convert: Callable[[Any], float]) -> Floats:
        column = as_column(data)
        if column.ndim == 0:
            return np.broadcast_to(convert(column[()]), self.length)
        result = _checked(self._sized(name, column), convert)
        if (gaps := np.isnan(result)).any():
            convert(column[gaps.argmax()])
        return result

    def _sized(self, name: Hashable, column: Any) -> Any:
        if column.shape != (self.length,):
            raise ValueError(
                f"{name} must have one value for each of the {self.length} rows of X, "
                f"but has shape {column.shape}"
            )
        return column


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
        return _checked(column, functools.partial(values.number, name))
    return result


def _checked(column: Any, convert: Callable[[Any], float]) -> Floats:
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
