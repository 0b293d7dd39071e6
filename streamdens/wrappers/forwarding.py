"""Lets a wrapper show the public attributes of its model.

It uses descriptors, since on a class that has `__getattr__` Python reads every attribute more
slowly. That cost `LateLabels` a twentieth of its time.
"""

from __future__ import annotations

from typing import Any


class Forwarded:
    """An attribute of the wrapper's `model`, for those wrappers whose model has it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Any, owner: type) -> Any:
        if wrapper is None:
            return self
        if not hasattr(wrapper._model, self._name):
            raise AttributeError(f"{type(wrapper._model).__name__} has no {self._name!r}")
        return getattr(wrapper.model, self._name)


def forward(wrapper: Any, cls: type) -> None:
    """Give the wrapper's class each public name of its model that it does not have itself."""
    for name in set(dir(wrapper._model)).difference(dir(wrapper)):
        if not name.startswith("_"):
            setattr(cls, name, Forwarded(name))
