"""A `PerKey`'s methods for many events at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from streamdens.base.transactions import exclusive
from streamdens.events.features import name_order
from streamdens.events.frames import Frame, as_labels
from streamdens.events.looping import events_of
from streamdens.events.times import NO_TIME
from streamdens.events.values import event_weight
from streamdens.wrappers.keyed import CALENDAR
from streamdens.wrappers.keyed_state import KeyedState
from streamdens.wrappers.offered import offered
from streamdens.wrappers.rows import KeyedRows


class KeyedBatches(KeyedState):
    """Passes each key's model its rows of a frame. Other keywords go to each model as they are."""

    @property
    def classes_(self) -> list[Any]:
        """The classes of all keys, in the order of `predict_proba_many`'s columns."""
        classes = dict.fromkeys(y for m in (self._empty, *self.values()) for y in m.classes_)
        return sorted(classes, key=name_order)

    @offered
    def learn_many(self, X: Any, *details: Any, **more: Any) -> None:
        """Learn rows as a loop of `learn_one` would. If any row is refused, none is learnt."""
        names = ("y", "w", "t") if self._supervised else ("w", "t")
        if len(details) > len(names):
            raise TypeError(f"learn_many takes only X, {', '.join(names)}")
        given = dict(**dict(zip(names, details, strict=False)), **more)
        self._teach_many(X, given, lambda model, rows, own: model.learn_many(rows, **own))

    @offered
    def update_many(self, X: Any, t: Any = None) -> list[Any]:
        """Take rows as a loop of `update` would, and return the changes of all keys."""
        found = self._teach_many(X, {"t": t}, lambda m, rows, own: m.update_many(rows, **own))
        return [change for changes in found for change in changes]

    @offered
    @exclusive
    def predict_many(self, X: Any, **more: Any) -> Any:
        """Return each row's prediction, in the kind of series that goes with `X`."""
        frame, is_class = Frame.of(X), hasattr(self._empty, "classes_")
        answers = np.zeros(frame.length, object if is_class else float)
        for model, own, rows in self._queries(self._keyed_rows(frame)):
            answers[own] = model.predict_many(rows, **more)
        answers = as_labels(list(answers)) if is_class and frame.length else answers
        return frame.series(answers, "prediction")

    @offered
    @exclusive
    def predict_proba_many(self, X: Any, **more: Any) -> Any:
        """Return a frame like `X`, with a column for each of `classes_`."""
        frame, columns = Frame.of(X), {y: k for k, y in enumerate(self.classes_)}
        answers = np.zeros((frame.length, len(columns)))
        for model, own, rows in self._queries(self._keyed_rows(frame)):
            places = np.ix_(own, [columns[y] for y in model.classes_])
            answers[places] = model.predict_proba_many(rows, **more)
        return frame.table(answers, list(columns))

    @offered
    @exclusive
    def predict_interval_many(self, X: Any, coverage: float = 0.9, **more: Any) -> Any:
        """Return a frame like `X`, with the `low` and the `high` end of each row's interval."""
        frame = Frame.of(X)
        ends = np.zeros((frame.length, 2))
        for model, own, rows in self._queries(self._keyed_rows(frame)):
            ends[own] = model.predict_interval_many(rows, coverage, **more)
        return frame.table(ends, ["low", "high"])

    @offered
    @exclusive
    def score_many(self, X: Any, t: Any = None, **more: Any) -> Any:
        """Return each row's score, in the kind of series that goes with `X`."""
        frame = Frame.of(X)
        keyed, scores = self._keyed_rows(frame), np.zeros(frame.length)
        times = None if t is None else keyed.per_row("t", t)
        for model, own, rows in self._queries(keyed):
            timing = {} if times is None else {"t": times[own]}
            scores[own] = model.score_many(rows, **timing, **more)
        return frame.series(scores, "score")

    @exclusive
    def _ask_many(self, name: str, X: Any, *details: Any, **more: Any) -> Any:
        """Return the series of what each row's model gives for a method, such as `pdf`."""
        frame = Frame.of(X)
        answers = np.zeros(frame.length)
        for model, own, rows in self._queries(self._keyed_rows(frame)):
            answers[own] = getattr(model, name)(rows, *details, **more)
        return frame.series(answers, name)

    def _queries(self, keyed: KeyedRows) -> Iterator[tuple[Any, list[int], Frame]]:
        """Yield each key's model, with the numbers of its rows, and those rows."""
        for key, own in keyed.groups():
            yield self._models.get(key, self._empty), own, keyed.take(own)

    @exclusive
    def _teach_many(
        self, X: Any, details: dict[str, Any], teach: Callable[[Any, Frame, dict[str, Any]], Any]
    ) -> list[Any]:
        """Teach each key its rows and their details, all or none. List what `teach` returns."""
        keyed, results = self._keyed_rows(Frame.of(X)), []
        columns = {n: keyed.per_row(n, data) for n, data in details.items() if data is not None}

        def learn() -> None:
            for key, own in self._runs(keyed, columns):
                model = self._models[key] if key in self._models else self._new_model()
                own_details = details | {name: column[own] for name, column in columns.items()}
                results.append(teach(model, keyed.take(own), own_details))
                self._models[key] = model
                self._models.move_to_end(key)

        self._atomically(learn, backup=self._backup_of(set(keyed.keys)))
        self._report_drops()
        return results

    def _runs(
        self, keyed: KeyedRows, columns: dict[str, Any]
    ) -> Iterator[tuple[Hashable, list[int]]]:
        """Give the keys their places as a loop over the rows would, and yield each with its rows.

        A key is dropped only after it has been yielded. Those that stay come last, in their order.
        """
        weights = map(event_weight, columns["w"]) if "w" in columns else [1] * keyed.length
        name = "t" if "t" in columns else self._time_feature
        given = (
            columns["t"] if "t" in columns else None if name is None else keyed.columns.get(name)
        )
        times = [NO_TIME] * keyed.length
        if given is not None:
            times = CALENDAR.read_many(given, name)[0].tolist()
        roster, skipped = self._roster, []
        runs: dict[Hashable, list[int]] = {}
        for row, (key, time, weight) in enumerate(zip(keyed.keys, times, weights, strict=True)):
            if not weight:
                continue
            has_room, idle = (True, None) if key in runs else self._find_room(key)
            if idle in runs:
                yield idle, runs.pop(idle)
            if idle is not None:
                self._drop(idle)
            if has_room:
                roster.count(key, time)
                runs.setdefault(key, []).append(row)
            else:
                roster.skip(time)
                skipped.append(row)
        for x in events_of(keyed.take(skipped)):
            self._check_skipped(x)
        yield from sorted(runs.items(), key=lambda run: run[1][-1])

    def _keyed_rows(self, frame: Frame) -> KeyedRows:
        return KeyedRows(frame, self._key_names, self._empty._known_features().nominal_attributes)
