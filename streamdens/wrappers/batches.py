"""Many events, split by their keys."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from streamdens.base.transactions import exclusive
from streamdens.events.frames import Frame, as_column, as_labels, as_objects
from streamdens.events.values import event_weight, show
from streamdens.wrappers.keyed import Keyed


class KeyedRows:
    """A frame's keys, and its other columns in a form from which any rows can be taken."""

    def __init__(self, frame: Frame, key: Hashable, nominal: Collection[Hashable]) -> None:
        if frame.length and key not in frame.columns:
            raise ValueError(f"X has no column {show(key)}, which is the key")
        self.length = frame.length
        self.keys = as_column(frame.columns[key], exact=True).tolist() if frame.length else []
        self._columns = {
            name: as_column(data, exact=name in nominal)
            for name, data in frame.columns.items()
            if name != key
        }

    def groups(self) -> Iterable[tuple[Hashable, list[int]]]:
        groups: dict[Hashable, list[int]] = {}
        for row, key in enumerate(self.keys):
            groups.setdefault(key, []).append(row)
        return groups.items()

    def runs(
        self, rows: Iterable[int], present: Iterable[Hashable], limit: int
    ) -> Iterator[tuple[Hashable, list[int], bool]]:
        """Group the rows as a loop over them would, which drops the idlest key at the limit.

        Yields each key that is dropped, with True and its rows until then. Then come all that stay,
        from the idlest on.
        """
        waiting: dict[Hashable, list[int]] = {key: [] for key in present}
        for row in rows:
            key = self.keys[row]
            waiting[key] = waiting.pop(key, [])
            waiting[key].append(row)
            if len(waiting) > limit:
                idlest = next(iter(waiting))
                yield idlest, waiting.pop(idlest), True
        for key, own in waiting.items():
            yield key, own, False

    def take(self, rows: list[int]) -> Frame:
        return Frame.of_columns({name: c[rows] for name, c in self._columns.items()}, len(rows))

    def per_row(self, name: str, data: Any) -> Any:
        """Return labels, weights or times as an array with a value for each row."""
        column = (
            as_objects(data) if isinstance(data, list | tuple) else as_column(data, name == "y")
        )
        if column.ndim and column.shape != (self.length,):
            raise ValueError(
                f"{name} must have one value for each of the {self.length} rows of X, "
                f"but has shape {column.shape}"
            )
        return np.broadcast_to(column, self.length)


class KeyedBatches(Keyed):
    """Passes each key its rows of a frame, for the method of some name."""

    @exclusive
    def _ask_many(self, name: str, X: Any, *details: Any, **more: Any) -> Any:
        frame = Frame.of(X)
        rows, classes = self._keyed_rows(frame), getattr(self, "classes_", [])
        columns = {"predict_proba_many": classes, "predict_interval_many": ["low", "high"]}.get(
            name
        )
        is_label = name == "predict_many" and hasattr(self, "classes_")
        shape = frame.length if columns is None else (frame.length, len(columns))
        answers = np.zeros(shape, object if is_label else float)
        for key, own in rows.groups():
            model = self._models.get(key, self._empty)
            answer = getattr(model, name)(rows.take(own), *details, **more)
            if name == "predict_proba_many":
                answers[np.c_[own], [classes.index(y) for y in model.classes_]] = answer
            else:
                answers[own] = answer
        if columns is not None:
            return frame.table(answers, columns)
        title = {"predict_many": "prediction", "score_many": "score"}.get(name, name)
        return frame.series(
            as_labels(list(answers)) if is_label and len(answers) else answers, title
        )

    @exclusive
    def _teach_many(self, name: str, X: Any, *details: Any, **more: Any) -> Any:
        rows = self._keyed_rows(Frame.of(X))
        names = "ywt" if self._supervised else "wt" if name == "learn_many" else "t"
        given = dict(zip(names, details, strict=False)) | more
        changes: list[Any] = []
        columns = {n: rows.per_row(n, data) for n, data in given.items() if data is not None}
        weights = map(event_weight, columns["w"]) if "w" in columns else [1] * rows.length
        counted = [row for row, weight in enumerate(weights) if weight]

        def learn() -> None:
            for key, own, is_dropped in rows.runs(counted, list(self._models), self._limit):
                if own:
                    model = self._models[key] if key in self._models else self._new_model()
                    own_details = given | {n: column[own] for n, column in columns.items()}
                    changes.extend(getattr(model, name)(rows.take(own), **own_details) or ())
                    self._models[key] = model
                self._models.move_to_end(key)
                if is_dropped:
                    self._drop(key)

        self._atomically(learn, backup=self._backup_of(set(rows.keys)))
        return changes if name == "update_many" else None

    def _keyed_rows(self, frame: Frame) -> KeyedRows:
        rows = KeyedRows(frame, self.key, self._empty._known_features().nominal_attributes)
        for key in dict.fromkeys(rows.keys):
            self._checked(key)
        return rows
