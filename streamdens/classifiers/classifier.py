"""What every classifier does with labels, for one event or many."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from streamdens.base.estimator import Estimator
from streamdens.base.learner import with_arguments
from streamdens.compiled.fields import Table
from streamdens.events import arguments
from streamdens.events.batches import Rows
from streamdens.events.features import Event
from streamdens.events.frames import Frame, as_labels
from streamdens.events.labels import Labels


@with_arguments
class Classifier(Estimator, base.MiniBatchClassifier):
    """The base of the classifiers. `_judge` is the state that turns a row into a posterior."""

    class_limit: int = 256

    @property
    def _multiclass(self) -> bool:
        return True

    def _make_labels(self) -> Labels:
        return Labels(arguments.count("class_limit", self.class_limit))

    def _make_judge(self) -> Any:
        return self._summary

    def _attach(self) -> None:
        super()._attach()
        self._judge = self._make_judge()
        self._read_posterior = self._judge.posterior.tolist

    @property
    def class_counts(self) -> dict[Any, float]:
        """The weight of each class's events, faded by the half-life, or within the window."""
        with self._lock:
            counts = self._summary.class_weights() / self._summary.clock.unit()
            return dict(zip(self._labels.names, counts.tolist(), strict=True))

    def learn_one(self, x: Event, y: Hashable, w: float = 1.0, t: Any = None) -> None:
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
            Its time, as a datetime or Unix seconds. Only a half-life in time needs it.
        """
        self._learn(x, y, w, t)

    def predict_proba_one(self, x: Event, t: Any = None) -> dict[Any, float]:  # type: ignore[override]
        """Return the probability of every class seen so far."""
        with self._lock:
            labels = self._labels.names
            if not labels:
                return {}
            self._write_query(x)
            self._judge.predict()
            return dict(zip(labels, self._read_posterior()))  # noqa: B905 (the keyword costs 60 ns)

    def predict_one(self, x: Event, t: Any = None) -> Any:  # type: ignore[override]
        """Return the most probable class, or None before anything is learnt."""
        posterior = self.predict_proba_one(x)
        return max(posterior, key=posterior.__getitem__) if posterior else None

    def learn_many(self, X: Any, y: Any, w: Any = None, t: Any = None) -> None:
        """Learn the rows of a data frame or a 2-D array, just as a loop of `learn_one` would.

        `w` and `t` have a value for each row, or one for all. If any row is refused, none is
        learnt.
        """
        if y is None:
            raise ValueError("y must have a label for each row of X, but got None")
        self._learn_batch(self._frame(X), y, w, t)

    def predict_proba_many(self, X: Any) -> Any:
        """Return a frame like `X`, with a column for each class in the order of `class_counts`."""
        with self._lock:
            frame = self._frame(X)
            return frame.table(self._posteriors(frame), self._labels.names)

    def predict_many(self, X: Any) -> Any:
        """Return the most probable class of each row, in the kind of series that goes with `X`."""
        with self._lock:
            frame = self._frame(X)
            posteriors, labels = self._posteriors(frame), self._labels.names
            best = posteriors.argmax(axis=1) if labels else np.zeros(frame.length, int)
            return frame.series(as_labels(labels or [None])[best], "prediction")

    def _posteriors(self, frame: Frame) -> Table:
        result = np.empty((frame.length, len(self._labels.names)))
        if self._labels.names:
            for span, rows in Rows(frame, self._features).blocks():
                self._judge.predict_block(rows, result[span])
        return result


def predict_block(judge: Any, rows: Table, out: Table) -> None:
    """Predict for many rows. Each kind of judge compiles this as a method of its own."""
    for i in range(len(out)):
        judge.take_row(rows, i)
        judge.predict()
        for k in range(len(judge.posterior)):
            out[i, k] = judge.posterior[k]
