"""The latest values of each key's measurements, for the page to draw."""

import math
from array import array
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from streamdens import inspection
from streamdens.events import times
from streamdens.io.reading.parser import Observation

# All traces together hold about this many points, each of a time, a value and two bounds.
POINT_BUDGET, WIDTH = 500_000, 4
SHORTEST, LONGEST, TRACE_LIMIT, TRACES_A_KEY = 25, 400, 20_000, 6
# An expected range costs a query, so only this many keys have one: the first, or the last chosen.
BANDED_KEYS = 20


class Traces:
    """A point's time is its event's, or else the number of the event."""

    def __init__(self, model: Any, key_columns: tuple[str, ...], only: str | None) -> None:
        self._model, self._columns, self._only = model, key_columns, only
        self._by_key: dict[Hashable, dict[str, array[float]]] = {}
        self._banded: dict[Hashable, None] = {}
        self._count = self._events = 0
        self.is_timed = False

    def add(self, event: Observation) -> None:
        x, _, _, t, _ = event
        self._events += 1
        self.is_timed |= t is not None
        if self.is_timed and t is None:
            return
        parts = tuple(map(x.get, self._columns))
        key = inspection.key_of(self._model, parts) if parts else None
        rest = {name: x[name] for name in x if name not in self._columns}
        traces = self._by_key[key] = self._by_key.pop(key, {})
        if len(self._banded) < BANDED_KEYS:
            self._banded[key] = None
        bands = self._bands(key, rest, t) if key in self._banded else {}
        moment = self._events if t is None else seconds_of(t)
        length = WIDTH * min(max(POINT_BUDGET // (self._count + 1), SHORTEST), LONGEST)
        for name, value in rest.items():
            if type(value) is float and (name in traces or len(traces) < TRACES_A_KEY):
                self._count += name not in traces
                trace = traces.setdefault(name, array("d"))
                trace.extend((moment, value, *bands.get(name, (math.nan, math.nan))))
                del trace[:-length]
        while max(self._count, len(self._by_key)) > TRACE_LIMIT:
            self._count -= len(self._by_key.pop(next(iter(self._by_key))))

    def follow(self, key: Hashable) -> dict[str, list[list[float]]]:
        """Give a key's points by measurement, and see that those to come have their bounds."""
        self._banded.pop(key, None)
        self._banded = dict.fromkeys([*self._banded, key][-BANDED_KEYS:])
        return {
            name: [trace[at : at + WIDTH].tolist() for at in range(0, len(trace), WIDTH)]
            for name, trace in self._by_key.get(key, {}).items()
        }

    def _bands(self, key: Hashable, x: dict[str, Any], t: Any) -> dict[Any, tuple[float, float]]:
        model = self._model.get(key) if self._columns else self._model
        if model is None:
            return {}
        with suppress(ValueError, TypeError):  # It is for the job to refuse an event.
            if self._only and model.n_events:
                return {self._only: model.forecast_proba(1)[0].interval(0.9)}
            if not self._only:
                return model.expected_one(x, t)
        return {}


def seconds_of(t: Any) -> float:
    return t if isinstance(t, float) else times.split(t)[0]
