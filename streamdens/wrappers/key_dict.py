"""How the models of a `PerKey` are read, as from a dict."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, ItemsView, Iterator, KeysView, ValuesView
from typing import Any

from streamdens.base.composite import Composite
from streamdens.base.transactions import exclusive


class KeyDict(Composite):
    """Each view is of a copy, so that other threads may go on learning."""

    _models: OrderedDict[Hashable, Any]  # the last has had the latest event

    def __getitem__(self, key: Hashable) -> Any:
        return self._current()[key]

    def __contains__(self, key: object) -> bool:
        return key in self._current()

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._current())

    def __bool__(self) -> bool:
        return True

    def get(self, key: Hashable, default: Any = None) -> Any:
        """Return a key's model, or `default`."""
        return self._current().get(key, default)

    def keys(self) -> KeysView[Hashable]:
        """Return the keys as they are now, from the one that has been silent for longest."""
        with self._lock:
            return dict.fromkeys(self._current()).keys()

    def values(self) -> ValuesView[Any]:
        """Return the models, in the order of `keys`."""
        return self._copy().values()

    def items(self) -> ItemsView[Hashable, Any]:
        """Return each key with its model."""
        return self._copy().items()

    @exclusive
    def _current(self) -> dict[Hashable, Any]:
        return self._models

    @exclusive
    def _copy(self) -> dict[Hashable, Any]:
        return dict(self._models)
