"""Keys whose models are made from their snapshots only when they are first used.

Making a model takes twenty times as long as reading its snapshot, so a run restarts without it.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from streamdens.events.features import Features
from streamdens.storage import Snapshot


class Dormant:
    """Stands for a model, and answers what is asked of all keys at once."""

    def __init__(self, snapshot: Snapshot, n_events: int, features: Features) -> None:
        self.content: Any = snapshot
        """The snapshot, and later the model."""
        self.n_events, self._features = n_events, features

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for each in self.content.walk() for array in each.arrays.values())

    def _known_features(self) -> Features:
        return self._features

    def _take_snapshot(self) -> Snapshot:
        return self.content

    def _share_warnings(self, warned: set[type[Warning]]) -> None:
        """A model gets these when it is made."""


class DormantModels(OrderedDict[Hashable, Any]):
    """Hands out only real models. Its copies share each model that it makes."""

    make: Callable[[Snapshot], Any]

    def __getitem__(self, key: Hashable) -> Any:
        if type(entry := super().__getitem__(key)) is not Dormant:
            return entry
        if isinstance(snapshot := entry.content, Snapshot):
            # Of two threads that make it at once, both must get the same.
            entry.content = vars(entry).setdefault("_model", self.make(snapshot))
        return entry.content

    def get(self, key: Hashable, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def values(self) -> Any:
        return [self[key] for key in self]

    def items(self) -> Any:
        return [(key, self[key]) for key in self]

    def copy(self) -> DormantModels:
        twin = DormantModels(OrderedDict.items(self))
        twin.make = self.make
        return twin


def as_they_are(models: OrderedDict[Hashable, Any]) -> dict[Hashable, Any]:
    """Give each key's model or, if it has not been made, what stands for it."""
    return {
        key: entry
        if type(entry) is not Dormant or isinstance(entry.content, Snapshot)
        else entry.content
        for key, entry in OrderedDict.items(models)
    }
