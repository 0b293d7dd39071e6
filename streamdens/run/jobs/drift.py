"""The job of `streamdens drift`."""

import copy
from collections.abc import Sequence
from typing import Any

from streamdens.io.errors import InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name

COLUMNS = ("event", "feature", "kind", "size", "description")


class DriftDetection(Job):
    """Gives a row for each feature that changes. Its model is a `DensityDrift`."""

    announces = True

    def start(self, context: Context) -> None:
        super().start(context)
        columns = context.columns
        if columns.weight is not None:
            raise InputError("drift takes no --weight, since its tests count events")
        # A test needs the events before it, so without learning a copy takes them.
        self._tested = self.model if context.learning else copy.deepcopy(self.model)
        copied = (*columns.keys, columns.id, columns.time)
        self._copied = [name for name in dict.fromkeys(copied) if name is not None]
        self._own = [unused_name(name, self._copied) for name in COLUMNS]
        self._changes, self.needs_order = 0, True

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, _, t, id = event
        self._tested.update(x, t)
        if not (changes := self._tested.changes):
            return ()
        self._changes += len(changes)
        columns = self.context.columns
        time = None if t is None else self.context.dates.in_zone(t).isoformat()
        values = dict[Any, Any](x) | {columns.id: id, columns.time: time}
        copied = {name: values.get(name) for name in self._copied}
        return [copied | dict(zip(self._own, _cells(each), strict=True)) for each in changes]

    def output_columns(self) -> list[str]:
        return [*self._copied, *self._own]

    def figures(self) -> dict[str, Any]:
        return {"changes": self._changes}


def _cells(change: Any) -> tuple[Any, ...]:
    return change.event, change.feature, change.kind, round(change.size, 3), str(change)
