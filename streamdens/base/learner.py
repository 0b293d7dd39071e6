"""How events and queries get from the caller, through the checks, to a summary."""

from __future__ import annotations

import abc
import dataclasses
import math
import numbers
import threading
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from river import base

from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.compiled.state import Layout
from streamdens.events import arguments
from streamdens.events.batches import Batch, Rows
from streamdens.events.features import Event, Features
from streamdens.events.frames import Frame
from streamdens.events.labels import Labels
from streamdens.events.reader import IN_ROW
from streamdens.events.values import HEAVIEST, event_weight, show
from streamdens.summaries.summary import READ_EVENT

T = TypeVar("T")
Block = tuple[Table, Ints, Floats, Floats]  # rows, classes, weights, times


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
def with_arguments(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes its arguments, stored unchanged as river wants."""
    return dataclasses.dataclass(kw_only=True, eq=False, repr=False)(cls)


@with_arguments
class Learner(base.Estimator):
    """Subclasses say how to make their features, labels and summary from their arguments."""

    seed: int | None = 0

    def __post_init__(self) -> None:
        if not isinstance(self.seed, (numbers.Integral, type(None))):
            arguments.refuse("seed", self.seed, "a whole number")
        self._seed = int(self.seed or 0) % 2**63
        # Compiled code shares one row and one set of scratch arrays, so calls take turns.
        self._lock = threading.RLock()
        self._features = self._make_features()
        self._labels = self._make_labels()
        self._summary = self._make_summary()
        self._summary.resize(Layout())
        self._attach()

    @abc.abstractmethod
    def _make_features(self) -> Features: ...

    def _make_labels(self) -> Labels:
        return Labels()

    @abc.abstractmethod
    def _make_summary(self) -> Any: ...

    def _attach(self) -> None:
        """Catch up with the features and classes, which have changed."""

    def _time_options(self) -> dict[str, Any]:
        return {}

    @property
    def _skips_empty(self) -> bool:
        return not self._supervised and self._features.absent is None

    @property
    def _events(self) -> int:
        return self._summary.clock.events

    @property
    def nbytes(self) -> int:
        """The bytes that the model holds in arrays, caches included."""
        return self._summary.nbytes

    def _learn(self, x: Event, y: Any, w: Any, t: Any) -> None:
        if type(w) is not float or not 0.0 < w <= HEAVIEST:
            w = event_weight(1.0 if w is None else w)
        self._lock.acquire()  # here and for a prediction, `with` would add a tenth to the time
        try:
            time, spare_keys = 0.0, 0
            if t is not None or self._features.is_timed:
                time, spare_keys = self._features.time_of(x, t)
            try:
                label = self._labels.index[y]
            except (KeyError, TypeError):
                label = None
            chore = READ_EVENT
            if label is not None and w:
                chore = self._summary.learn_event(x, spare_keys, label, w, time)
            if chore == READ_EVENT:
                label = self._take_unusual(x, y, admit=w > 0)
                chore = w and self._summary.learn_event(IN_ROW, 0, label, w, time)
            if chore:
                self._summary.finish(label, w, time)
        finally:
            self._lock.release()

    def _write_query(self, x: Event) -> None:
        """Read a query in Python, for compiled code to take when it is passed IN_ROW."""
        self._summary.row[:] = self._features.known_values(x)

    def _take_unusual(self, x: Event, y: Any, admit: bool) -> int:
        """Check an event value by value. Then make room for whatever is new in it, and write it."""
        row = self._features.known_values(x)
        new_features, new_values = self._features.newcomers(x)
        new_labels = self._labels.newcomers([y])
        if not admit:
            return 0
        if new_features or new_labels:
            self._check_room(new_features)
            self._admit(new_features, new_labels)
        self._summary.row[:] = row + new_values
        return self._labels.index[y]

    def _check_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> Batch:
        batch = Batch(frame, y, w, t, self._features, self._labels)
        self._check_room(batch.new_features)
        return batch

    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        with self._lock:
            batch = self._check_batch(frame, y, w, t)
            for _, block in self._blocks(batch):
                self._summary.learn_block(*block)

    def _blocks(self, batch: Batch) -> Iterator[tuple[slice, Block]]:
        """Yield a batch's blocks, making room for each feature and class as it arrives."""
        for start, stop, new_features, new_labels in batch.stages():
            self._admit(new_features, new_labels)
            for span, rows in batch.blocks(start, stop):
                yield span, (rows, *batch.details(span))

    def _logpdf_one(self, x: Event, label: int | None) -> float:
        with self._lock:
            if label is None or not self._events:
                return -math.inf
            self._summary.catch_up()
            if math.isnan(result := self._summary.logpdf_of(x, label)):
                self._write_query(x)
                return self._summary.logpdf_of(IN_ROW, label)
            return result

    def _logpdf_many(self, frame: Frame, label: int | None) -> Floats:
        with self._lock:
            return self._logpdf_rows(Rows(frame, self._features), label, 0, frame.length)

    def _logpdf_rows(self, rows: Rows, label: int | None, start: int, stop: int) -> Floats:
        result = np.full(stop - start, -math.inf)
        if label is not None and self._events:
            self._summary.catch_up()
            for span, table in rows.blocks(start, stop):
                self._summary.logpdf_block(
                    table, label, result[span.start - start : span.stop - start]
                )
        return result

    def _frame(self, X: Any) -> Frame:
        frame = Frame(X)
        if frame.is_flat and frame.length:
            raise ValueError("X must be a data frame or a 2-D array, with a row for each event")
        if not frame.is_named and frame.length and self._has_named_features():
            raise ValueError(
                f"the model's features are {show(self._features.names)}, but an array's columns "
                "have no names: pass a data frame"
            )
        return frame

    def _has_named_features(self) -> bool:
        names = self._features.names
        return bool(names) and not any(isinstance(name, numbers.Integral) for name in names)

    def _check_room(self, new: Mapping[Hashable, bool]) -> None:
        """Raise unless the model can take these features, each with whether it is nominal."""
        self._features.check_room(new)
        names, nominal = (*self._features.names, *new), (*self._features.nominal, *new.values())
        self._summary.check_layout(Layout(names, nominal))

    def _admit(self, new_features: Mapping[Hashable, bool], new_labels: list[Any]) -> None:
        if not new_features and not new_labels:
            return
        self._features.admit(new_features)
        self._labels.admit(new_labels)
        self._summary.resize(self._layout())
        self._attach()

    def _layout(self) -> Layout:
        features = self._features
        columns = tuple(features.names), tuple(features.nominal), tuple(features.defaults)
        return Layout(*columns, classes=len(self._labels.names))
