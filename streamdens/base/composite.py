"""The base of models that contain models."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Self

from streamdens.base.arguments import with_arguments
from streamdens.base.model import Model
from streamdens.base.transactions import Steps
from streamdens.storage import Snapshot


@with_arguments
class Composite(Model):
    """A model whose arguments may be models. They are saved, copied, merged and measured with it.

    A subclass adds its own state to `_snapshot`, `_restore`, `_backup`, `_absorb` and `nbytes`,
    and calls `super` in each.
    """

    def __post_init__(self) -> None:
        self._unfinished: Callable[[], None] | None = None
        super().__post_init__()
        for inner in self._inner_models().values():
            inner._share_warnings(self._warned)  # one mistake gets one warning

    @property
    def nbytes(self) -> int:
        """The bytes that it and the models within it hold in arrays, caches included."""
        return super().nbytes + sum(inner.nbytes for inner in self._inner_models().values())

    def _inner_models(self) -> dict[str, Model]:
        return {name: each for name, each in self._arguments().items() if isinstance(each, Model)}

    def _in_step_with(
        self, inner: Model, teach: Callable[[], None], follow: Callable[[], None]
    ) -> None:
        """Let an inner model learn one event, and then bring this one up to it, whatever comes.

        That is far cheaper than a transaction. `follow` is called only if the event was learnt, and
        is called again if it is interrupted, so it must not count anything twice.
        """
        before = inner.n_events
        self._unfinished = lambda: follow() if inner.n_events != before else None
        try:
            teach()
            follow()
        except BaseException:
            self._recover()
            raise
        self._unfinished = None

    def _share_warnings(self, warned: set[type[Warning]]) -> None:
        super()._share_warnings(warned)
        for inner in self._inner_models().values():
            inner._share_warnings(warned)

    def _recover(self) -> None:
        super()._recover()
        if self._unfinished is not None:
            self._unfinished()
            self._unfinished = None

    def _backup(self) -> Steps:
        steps = super()._backup()
        for inner in self._inner_models().values():
            steps += inner._backup_from_outside()
        return steps

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        for name, inner in self._inner_models().items():
            snapshot.arguments[name] = inner._take_snapshot()
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        for name, inner in self._inner_models().items():
            if isinstance(own := snapshot.arguments[name], Snapshot):  # a pickle's is a model
                inner._restore(own)
        super()._restore(snapshot)

    def _check_alike(self, other: Self) -> None:
        super()._check_alike(other)
        for name, inner in self._inner_models().items():
            inner._check_alike(other._inner_models()[name])

    def _absorb(self, other: Self) -> None:
        for name, inner in self._inner_models().items():
            inner._merge_copy(other._inner_models()[name])
        super()._absorb(other)

    def __copy__(self) -> Self:
        """Copy the inner models too, or each would learn from both."""
        with self._lock:
            state = self.__getstate__()
            for name, inner in self._inner_models().items():
                state["snapshot"]["arguments"][name] = copy.copy(inner)
        twin = object.__new__(type(self))
        twin.__setstate__(state)
        return twin
