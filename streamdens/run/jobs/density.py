"""The job of `streamdens density`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from streamdens import inspection
from streamdens.events.spelling import name_key
from streamdens.io.errors import InputError
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.kinds import NUMERIC
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row
from streamdens.run.summary import quantiles


class DensityEstimation(Job):
    """Learns how one column is distributed. It has no rows, and its summary has `quantiles`."""

    def __init__(self, column: str) -> None:
        self.columns, self._column = Columns(only=column), column

    def start(self, context: Context) -> None:
        super().start(context)
        self._missing, column = 0, self._column
        # Only forgetting by a count of events makes the order matter.
        arguments = inspection.reading_arguments(self.model)
        counts_events = not isinstance(arguments.get("half_life"), timedelta | None)
        self.needs_order = counts_events or arguments.get("keep") == "latest"
        # A model that was taught bare numbers in Python has a name of its own for them.
        [self._feature, *others] = self.model.features or [column]
        is_other = isinstance(self._feature, str) and name_key(self._feature) != name_key(column)
        if others or is_other or any(inspection.is_nominal(self.model).values()):
            names = ", ".join(map(repr, self.model.features))
            raise InputError(f"the saved model is of {names}, not of the numbers in {column!r}")
        context.state.kinds.setdefault(column, NUMERIC)

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, w, t, _ = event
        value = x.get(self._column)
        if value is None or value != value:
            self._missing += 1
        elif self.context.learning:
            key = {name: x.get(name) for name in self.context.columns.keys}
            self.model.learn_one({self._feature: value, **key}, w, t)
        return ()

    def figures(self) -> dict[str, Any]:
        return {"missing": self._missing}

    def results(self) -> dict[str, Any]:
        return {"quantiles": quantiles(self.model)}
