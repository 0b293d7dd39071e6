"""What every classifier does with labels, for one event or many."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.base.supervised import Supervised
from streamdens.base.transactions import exclusive
from streamdens.classifiers.predictor import Predictor
from streamdens.compiled.fields import Table
from streamdens.compiled.locks import HAS_GIL, UNLOCKED, Gate
from streamdens.events import arguments
from streamdens.events.classes import Classes, in_order
from streamdens.events.features import Event
from streamdens.events.frames import Frame, as_labels
from streamdens.events.reader import IN_ROW
from streamdens.events.times import NO_TIME
from streamdens.events.values import HEAVIEST, is_plain
from streamdens.summaries.summary import MAINTAIN

_ONE = 1.0  # the default weight, which is known by its identity and needs no check


@with_arguments
class Classifier(Supervised, base.MiniBatchClassifier):
    """The base of the classifiers. `_predictor` is the state that turns a row into a posterior."""

    class_limit: int = 256

    @property
    def _multiclass(self) -> bool:
        return True

    def _make_classes(self) -> Classes:
        return Classes(arguments.count("class_limit", self.class_limit))

    def _make_predictor(self) -> Predictor:
        return Predictor(summary=self._summary)

    def _attach(self) -> None:
        # For each call without the lock: a gate, and what it needs, which holds while that is open.
        self._short_learning: tuple[Gate, Any, Any] = [], None, None
        self._short_prediction: tuple[Gate, Any] = [], None
        self._labels = tuple(in_order(self._classes.names))
        self._order = [self._classes.index[label] for label in self._labels]
        predictor = self._make_predictor()
        predictor.prepare(self._labels, self._order)
        self._predictor = predictor
        # Hashing any other label runs Python code, and so lets other threads run.
        self._can_skip_lock = (
            HAS_GIL
            and bool(self._labels)
            and not self._features.is_timed
            and all(map(is_plain, self._labels))
        )

    @property
    @exclusive
    def classes_(self) -> list[Any]:
        """The classes met so far, sorted if they can be compared. Answers list them likewise."""
        return list(self._labels)

    @property
    @exclusive
    def class_counts(self) -> dict[Any, float]:
        """The weight of each class's events, faded by the half-life, or within the window."""
        counts = self._summary.class_weights() / self._summary.clock.unit()
        return dict(zip(self._labels, counts[self._order].tolist(), strict=True))

    def learn_one(self, x: Event, y: Hashable, w: float = _ONE, t: Any = None) -> None:
        """Learn one labelled event.

        Parameters
        ----------
        x
            The features: numbers, strings, datetimes, or None or NaN where missing.
        y
            The label. A new one starts a new class.
        w
            How many events it counts for.
        t
            Its time: a datetime, ISO 8601 or Unix seconds. Only a half-life in time needs it.
        """
        gate, learn, index = self._short_learning
        if gate and (w is _ONE or (type(w) is float and 0.0 < w <= HEAVIEST)):
            if t is not None and type(t) is not dt.datetime:
                self._check_time(t)
            try:
                label = index[y]
            except (KeyError, TypeError):
                pass
            else:
                left_to_do = learn(x, 0, label, w, NO_TIME, b"", gate)
                if not left_to_do:
                    return
                if left_to_do == MAINTAIN:
                    self._maintain_after_learning()
                    return
        self._learn(x, y, w, t)
        self._open_gate_if_free()

    def predict_proba_one(self, x: Event, t: Any = None) -> dict[Any, float]:  # type: ignore[override]
        """Return the probability of every class seen so far. `t` is checked, as in `learn_one`."""
        if t is not None and type(t) is not dt.datetime:
            self._check_time(t)
        gate, predict = self._short_prediction
        if gate and (posterior := predict(x, gate)):
            return posterior
        with self._lock:
            posterior = self._predict_under_lock(x)
        self._open_gate_if_free()
        return posterior

    def _open_gate_if_free(self) -> None:
        """A method that has not been called yet may not be compiled, so it is left to the lock."""
        if not self._can_skip_lock or self._lock._is_owned():  # type: ignore[attr-defined]
            return
        with self._lock:
            gate = self._open_gate() if self._can_skip_lock else []
            if learn := vars(self._summary).get("learn_event"):
                self._short_learning = gate, learn, self._classes.index
            if predict := vars(self._predictor).get("predict_event"):
                self._short_prediction = gate, predict

    def _predict_under_lock(self, x: Event) -> dict[Any, float]:
        if self._undo is not None:
            self._recover()
        if not self._labels:
            return {}
        predict = self._predictor.predict_event
        if posterior := predict(x, UNLOCKED):
            return posterior
        self._write_query(x)
        return predict(IN_ROW, UNLOCKED)

    def predict_one(self, x: Event, t: Any = None) -> Any:  # type: ignore[override]
        """Return the most probable class, or None before anything is learnt."""
        posterior = self.predict_proba_one(x, t)
        return max(posterior, key=posterior.__getitem__) if posterior else None

    def learn_many(self, X: Any, y: Any, w: Any = None, t: Any = None) -> None:
        """Learn the rows of a data frame or a 2-D array, just as a loop of `learn_one` would.

        `w` and `t` have a value for each row, or one for all. If any row is refused, none is
        learnt. If it is interrupted, the rows up to some point are kept, and `n_events` shows how
        many.
        """
        self._learn_batch(self._frame(X), _given(y), w, t)

    @exclusive
    def test_then_learn_many(self, X: Any, y: Any, t: Any = None) -> Any:
        """Learn the rows as `learn_many` does, and return the answer that each got just before.

        The result is that of a loop of `predict_proba_one` and `learn_one`: a frame like `X`, with
        a column for each of `classes_`. A class has 0 until its first event has been learnt.
        """
        frame = self._frame(X)
        batch = self._check_batch(frame, _given(y), None, t)
        result = np.zeros((batch.length, len(self._labels) + len(batch.new_labels)))
        asked = -1  # the row that brings a feature or a class, and is answered without it

        def learn(span: slice, block: Block) -> None:
            if span.start == asked:
                self._learn_block(span, block)
            else:
                test_then_learn, out = self._predictor.test_then_learn_rows, result[span]
                self._run_block(block, lambda start: test_then_learn(*block, start, out))

        for stage in batch.stages():
            if stage.brings_new:
                asked = stage.start
                for span, rows in batch.blocks(asked, asked + bool(self._labels)):
                    self._predictor.predict_block(rows, result[span])
            self._learn_stage(batch, stage, learn)
        return frame.table(result.take(self._order, axis=1), self._labels)

    @exclusive
    def predict_proba_many(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """Return a frame like `X`, with a column for each of `classes_`.

        The rows are shared among up to `n_jobs` threads, by default one for each core.
        """
        frame = self._frame(X)
        return frame.table(self._posteriors(frame, n_jobs), self._labels)

    @exclusive
    def predict_many(self, X: Any, *, n_jobs: int | None = -1) -> Any:
        """Return the most probable class of each row, in the kind of series that goes with `X`."""
        frame = self._frame(X)
        posteriors, labels = self._posteriors(frame, n_jobs), self._labels
        best = posteriors.argmax(axis=1) if labels else np.zeros(frame.length, int)
        return frame.series(as_labels(labels or [None])[best], "prediction")

    def _posteriors(self, frame: Frame, n_jobs: Any) -> Table:
        limit, result = thread_limit(n_jobs), np.empty((frame.length, len(self._classes.names)))
        if self._classes.names:
            rows = self._query_rows(frame)
            answer_rows(
                self._predictor, "predict_block", rows, lambda at, X: (X, result[at]), limit
            )
        return result.take(self._order, axis=1)


def _given(y: Any) -> Any:
    if y is None:
        raise ValueError("y must have a label for each row of X, but got None")
    return y
