"""Which key a label is for, when each key has its own `LateLabels` and a label has only an ID."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from streamdens.wrappers.join import Join
from streamdens.wrappers.late_labels import LateLabels


class Routes:
    """The key of each waiting event, and the labels that have outrun their events."""

    def __init__(self, capacity: int) -> None:
        self.unrouted = Join(capacity, wait=None)
        self._keys: dict[Hashable, Hashable] = {}  # with some whose events have gone
        self._prune_at = 0

    def add(self, id: Hashable, key: Hashable, models: Mapping[Hashable, LateLabels]) -> None:
        if len(self._keys) >= self._prune_at:
            self.rebuild(models)
        self._keys[id] = key

    def find(self, id: Hashable, models: Mapping[Hashable, LateLabels]) -> LateLabels | None:
        model = models.get(self._keys.get(id))
        return model if model is not None and model._join.is_waiting(id) else None

    def key_of(self, id: Hashable) -> Hashable:
        return self._keys[id]

    def rebuild(self, models: Mapping[Hashable, LateLabels]) -> None:
        self._keys = {id: key for key, model in models.items() for id in model._join.events}
        self._prune_at = 2 * (len(self._keys) + len(models)) + 64
