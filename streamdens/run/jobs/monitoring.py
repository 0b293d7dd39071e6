"""The job of `streamdens monitor`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamdens import inspection
from streamdens.io.errors import InputError
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.job import Context, Job, Row, unused_name
from streamdens.run.jobs.rounds import Rounds

COLUMNS = (
    *("status", "start", "last", "events", "peak", "causes"),
    *("severity", "kind", "value", "low", "high"),
)


class Monitoring(Job):
    """Gives a row when an incident opens, escalates and closes. Its model is a `Monitor`."""

    announces = True

    def start(self, context: Context) -> None:
        super().start(context)
        if not context.learning:
            raise InputError("a monitor follows its stream, so it cannot take --no-learn")
        self._keys, self._id = context.columns.keys, context.columns.id
        self._copied = [name for name in dict.fromkeys([*self._keys, self._id]) if name is not None]
        self._names = [unused_name(name, self._copied) for name in COLUMNS]
        self._is_timed = bool(context.columns.time or context.columns.time_feature)
        self._rows: list[Row] = []
        self._rounds = Rounds(context.state.scores, context.dates.calendar)
        self._keyed = inspection.wrapper(self.model, "PerKey")
        if self._keyed is not None:
            self._keyed.on_drop = self._close_dropped

    def handle(self, event: Observation, record: Record) -> Sequence[Row]:
        x, _, w, t, id = event
        key = tuple(map(x.get, self._keys))
        # An event with an empty time takes the time of the one before it.
        memory, time_feature = self.context.state.scores, self.context.columns.time_feature
        t = x.get(time_feature) if t is None and time_feature else t
        t = memory.get("time") if t is None else t
        before, self._rows = self._incidents(key), []
        self.model.learn_one(x, w, t)
        memory["time"] = t
        self._compare(key, id, before, self._incidents(key))
        now = self.context.source.now()
        if t is not None and (key or now is not None) and self._rounds.is_due(t, now) and key:
            self._check(t)
        return self._rows

    def pause(self) -> Sequence[Row]:
        self._rows = []
        if (instant := self._rounds.due_while_idle(self.context.source.now())) is not None:
            self._check(instant)
        return self._rows

    def output_columns(self) -> list[str]:
        return [*self._copied, *self._names]

    def figures(self) -> dict[str, Any]:
        return {"incidents": self.context.incidents}

    def _check(self, t: Any) -> None:
        """Tell every monitor what time it is."""
        count, memory = len(self._rows), self.context.state.scores
        monitors: Iterable[Any] = [((), self.model)] if self._keyed is None else self._keyed.items()
        for key, monitor in monitors:
            before = monitor.incidents
            if monitor.check(t) is not None:
                self._compare(self._parts(key), None, before, monitor.incidents)
        if len(self._rows) > count:
            memory["silences"] = memory.get("silences", 0) + 1

    def _parts(self, key: Any) -> tuple[Any, ...]:
        return key if self._keyed is None or isinstance(self._keyed.key, list) else (key,)

    def _incidents(self, key: tuple[Any, ...]) -> list[Any]:
        monitor = self.model.get(inspection.key_of(self.model, key)) if key else self.model
        return [] if monitor is None else monitor.incidents

    def _compare(
        self, key: tuple[Any, ...], id: object, before: list[Any], after: list[Any]
    ) -> None:
        if not (before or after):
            return
        known, going = {each.start: each for each in before}, {each.start for each in after}
        changes = [("closed", each) for each in before if each.start not in going]
        for each in after:
            if each.start not in known:
                changes.append(("open", each))
            elif each.severity != known[each.start].severity:
                changes.append(("escalated", each))
        self._rows += [self._row(key, id, *change) for change in changes]

    def _close_dropped(self, key: Any, monitor: Any) -> None:
        self._compare(self._parts(key), None, monitor.incidents, [])

    def _row(self, key: tuple[Any, ...], id: object, status: str, incident: Any) -> Row:
        values: dict[Any, Any] = {self._id: id, **dict(zip(self._keys, key, strict=True))}
        cells = status, *cells_of(incident, self._moment).values()
        copied = {name: values[name] for name in self._copied}
        return copied | dict(zip(self._names, cells, strict=True))

    def _moment(self, moment: Any) -> str | int | None:
        """Write a time in ISO 8601. Times are never ints here, so an int numbers an event."""
        if isinstance(moment, int):
            return None if self._is_timed else moment
        return self.context.dates.in_zone(moment).isoformat()


def cells_of(incident: Any, write: Callable[[Any], Any]) -> dict[str, Any]:
    """Give an incident by the names of the columns after `status`. `write` spells its moments."""
    shares = {name: round(share, 3) for name, share in incident.causes.items()}
    causes = {name: share for name, share in shares.items() if share}
    cells = write(incident.start), write(incident.last), incident.events, incident.peak, causes
    seen = incident.value, *(incident.expected or (None, None))
    return dict(zip(COLUMNS[1:], (*cells, incident.severity, incident.kind, *seen), strict=True))
