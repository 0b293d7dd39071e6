"""Rows to learn, with their classes, weights and times."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamdens.compiled.fields import Floats, Ints
from streamdens.events import values
from streamdens.events.classes import Classes
from streamdens.events.features import Features, name_order
from streamdens.events.frames import Frame, as_column, as_objects
from streamdens.events.rows import Rows, checked


class Stage(NamedTuple):
    """A run of rows, of which only the first may bring new features or classes."""

    start: int
    stop: int
    new_features: dict[Hashable, int]
    new_labels: list[Any]

    @property
    def brings_new(self) -> bool:
        return bool(self.new_features or self.new_labels)


class Batch(Rows):
    """Rows to learn, with their classes, weights and times. Rows of no weight are left out."""

    def __init__(
        self,
        frame: Frame,
        y: Any,
        w: Any,
        t: Any,
        features: Features,
        classes: Classes,
        checks_by_block: bool = False,
    ) -> None:
        self.checks_by_block = checks_by_block
        super().__init__(frame, features, learning=True)
        self.weights = self._weights(1.0 if w is None else w)
        self.times = times_of(frame, t, features)
        self._repeated: dict[str, Floats] = {}
        targets = self._targets(y)
        if self.length and w is not None and not self.weights.all():
            (kept,) = self.weights.nonzero()
            self.columns = {name: column[kept] for name, column in self.columns.items()}
            self.weights, self.times = self.weights[kept], self.times[kept]
            targets, self.length = targets if y is None else targets[kept], len(kept)
        self._number_classes(targets, classes)
        self._first_rows = self._find_new_features()
        self.new_features = {name: self.kinds[name] for name in self._first_rows}

    def stages(self) -> Iterator[Stage]:
        """Split the rows where a feature or class arrives, as it would in a loop of events."""
        arrivals: dict[int, tuple[dict[Hashable, int], list[Any]]] = {0: ({}, [])}
        for name, row in self._first_rows.items():
            arrivals.setdefault(row, ({}, []))[0][name] = self.kinds[name]
        for label, row in zip(self.new_labels, self._first_label_rows, strict=True):
            arrivals.setdefault(row, ({}, []))[1].append(label)
        for start, stop in itertools.pairwise([*sorted(arrivals), self.length]):
            yield Stage(start, stop, *arrivals[start])

    def details(self, span: slice) -> tuple[Ints, Floats, Floats]:
        """Return the classes, weights and times of a span, as compiled code needs them."""
        classes, weights, times = (self._dense(n, span) for n in ("classes", "weights", "times"))
        return classes, weights, times

    def _dense(self, name: str, span: slice) -> Any:
        column = getattr(self, name)
        if column.strides != (0,):
            return np.ascontiguousarray(column[span])
        length = span.stop - span.start
        if len(self._repeated.get(name, ())) != length:  # one value for all rows
            self._repeated[name] = np.full(length, column[0])
        return self._repeated[name]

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
            self.classes = np.broadcast_to(np.int64(0), self.length)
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

    def _weights(self, w: Any) -> Floats:
        column = as_column(w)
        if column.ndim == 0:
            return np.broadcast_to(values.event_weight(column[()]), self.length)
        result = checked(self._sized("w", column), values.event_weight)
        if (gaps := np.isnan(result)).any():
            values.event_weight(column[gaps.argmax()])
        return result

    def _sized(self, name: Hashable, column: Any) -> Any:
        return _sized(name, column, self.length)


def times_of(frame: Frame, t: Any, features: Features) -> Floats:
    """Return each row's time, from `t` or else from the time feature."""
    name: Hashable = "t"
    if t is None and features.time_feature is not None:
        name, t = features.time_feature, frame.columns.get(features.time_feature)
    column, calendar, which = as_column(t), features.calendar, features.reads_wall_time
    if column.ndim == 0:
        times = np.broadcast_to(calendar.read(column[()], name)[which], frame.length)
    else:
        times = calendar.read_many(_sized(name, column, frame.length), name)[which]
    if features.needs_time and np.isnan(times).any():
        raise features.no_time()
    return times


def _sized(name: Hashable, column: Any, length: int) -> Any:
    if column.shape != (length,):
        raise ValueError(
            f"{name} must have one value for each of the {length} rows of X, "
            f"but has shape {column.shape}"
        )
    return column
