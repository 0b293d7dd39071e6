"""The job of `streamdens monitor`."""

from collections.abc import Sequence
from typing import Any

from streamdens import inspection
from streamdens.io.errors import InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name

COLUMNS = ("status", "start", "last", "events", "peak", "causes")


class Monitoring(Job):
    """Gives a row when an incident opens, and another when it closes. Its model is a `Monitor`."""

    announces = True

    def start(self, context: Context) -> None:
        super().start(context)
        if not context.learning:
            raise InputError("a monitor follows its stream, so it cannot take --no-learn")
        self._keys, self._id = context.columns.keys, context.columns.id
        self._copied = [name for name in dict.fromkeys([*self._keys, self._id]) if name is not None]
        self._names = [unused_name(name, self._copied) for name in COLUMNS]
        self._is_timed = bool(context.columns.time or context.columns.time_feature)
        self._opened = 0
        self._rows: list[Row] = []
        if keyed := inspection.wrapper(self.model, "PerKey"):
            keyed.on_drop = self._close_dropped

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, w, t, id = event
        key = tuple(map(x.get, self._keys))
        # An event with an empty time takes the time of the one before it.
        memory, time_feature = self.context.state.scores, self.context.columns.time_feature
        t = x.get(time_feature) if t is None and time_feature else t
        t = memory.get("time") if t is None else t
        before, self._rows = self._incident(key), []
        self.model.learn_one(x, w, t)
        memory["time"] = t
        after = self._incident(key)
        if (before is None) != (after is None):
            self._opened += before is None
            status, incident = ("open", after) if before is None else ("closed", before)
            self._rows.append(self._row(key, id, status, incident))
        return self._rows

    def output_columns(self) -> list[str]:
        return [*self._copied, *self._names]

    def figures(self) -> dict[str, Any]:
        return {"incidents": self._opened}

    def _incident(self, key: tuple[Any, ...]) -> Any:
        monitor = self.model.get(inspection.key_of(self.model, key)) if key else self.model
        return None if monitor is None else monitor.incident

    def _close_dropped(self, key: Any, monitor: Any) -> None:
        if incident := monitor.incident:
            parts = key if isinstance(self.model.key, list) else (key,)
            self._rows.append(self._row(parts, None, "closed", incident))

    def _row(self, key: tuple[Any, ...], id: object, status: str, incident: Any) -> Row:
        values: dict[Any, Any] = {self._id: id, **dict(zip(self._keys, key, strict=True))}
        shares = {name: round(share, 3) for name, share in incident.causes.items()}
        causes = {name: share for name, share in shares.items() if share}
        start, last = self._moment(incident.start), self._moment(incident.last)
        cells = status, start, last, incident.events, incident.peak, causes
        copied = {name: values[name] for name in self._copied}
        return copied | dict(zip(self._names, cells, strict=True))

    def _moment(self, moment: Any) -> str | int | None:
        """Write a time in ISO 8601. Times are never ints here, so an int numbers an event."""
        if isinstance(moment, int):
            return None if self._is_timed else moment
        return self.context.dates.in_zone(moment).isoformat()
