"""How a query gets from the caller, through the checks, to a summary."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.batch_learner import BatchLearner
from streamdens.base.parallel import answer_rows, thread_limit
from streamdens.base.transactions import exclusive
from streamdens.compiled.fields import Floats
from streamdens.events.features import Event
from streamdens.events.frames import Frame
from streamdens.events.reader import IN_ROW
from streamdens.events.rows import Rows
from streamdens.events.times import FIRST_SECOND, LAST_SECOND
from streamdens.events.values import is_missing, show
from streamdens.exceptions import UnknownFeaturesWarning


@with_arguments
class Queried(BatchLearner):
    """A learner that reads queries, and warns of one that cannot mean what it says."""

    def _check_time(self, t: Any) -> None:
        """Refuse a query's time just as an event's. Only a series has a use for it."""
        if type(t) is not float or not FIRST_SECOND <= t <= LAST_SECOND:
            self._features.calendar.read(t)

    def _write_query(self, x: Event, is_query: bool = True) -> None:
        """Read a query in Python, for compiled code to take when it is passed IN_ROW."""
        self._maintain()
        features = self._features
        row = self._summary.row[:] = features.known_values(x)
        if is_query and (others := [name for name, _ in x.items() if name not in features.columns]):
            given = [name for name in others if not is_missing(x[name])]
            self._warn_of_unknown(given, len(x) - len(others), all(map(math.isnan, row)))

    def _query_rows(self, frame: Frame) -> Rows:
        rows = Rows(frame, self._features)
        if frame.length and len(rows.columns) < len(frame.columns):
            is_empty = all(np.isnan(column).all() for column in rows.columns.values())
            self._warn_of_unknown(frame.columns, len(rows.columns), is_empty)
        return rows

    def _warn_of_unknown(self, names: Iterable[Hashable], known: int, is_empty: bool) -> None:
        """Warn if a query has no value for any feature, or has most features under other names.

        Extra columns alone, such as IDs, are ordinary, and so are absent features alone.
        """
        features = self._features
        if features.absent is not None or UnknownFeaturesWarning in self._warned:
            return
        unknown, absent = list(filter(features.is_new, names)), len(features.names) - known
        if features.names and unknown and (is_empty or min(len(unknown), absent) > known):
            self._warn_once(
                UnknownFeaturesWarning,
                f"the query has {'only ' * is_empty}{show(unknown)}, but the model's features are "
                f"{show(features.names)}: the answer ignores what it has not learnt",
            )

    def _logpdf_one(self, x: Event, label: int | None, is_query: bool = True) -> float:
        with self._lock:
            if self._undo is not None:
                self._recover()
            if label is None or not self._summary.clock.events:
                return -math.inf
            self._summary.catch_up()
            if math.isnan(result := self._summary.logpdf_of(x, label)):
                self._write_query(x, is_query)
                self._summary.catch_up()
                return self._summary.logpdf_of(IN_ROW, label)
            return result

    @exclusive
    def _logpdf_many(self, frame: Frame, label: int | None, n_jobs: Any = 1) -> Floats:
        limit, rows = thread_limit(n_jobs), self._query_rows(frame)
        result = np.full(frame.length, -math.inf)
        if label is not None and self._summary.clock.events:
            self._summary.catch_up()
            answer_rows(
                self._summary, "logpdf_block", rows, lambda at, X: (X, label, result[at]), limit
            )
        return result

    def _logpdf_rows(self, rows: Rows, label: int, start: int, stop: int) -> Floats:
        result = np.full(stop - start, -math.inf)
        if self._summary.clock.events:
            self._summary.catch_up()
            self._summary.logpdf_block(rows.table(slice(start, stop)), label, result)
        return result

    def _frame(self, X: Any) -> Frame:
        frame = Frame.of(X)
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
