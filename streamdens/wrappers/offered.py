"""Methods that a `PerKey` has only if its model has them."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def offered(method: Method) -> Method:
    """Hide a method unless the keys' model has one of the same name."""
    return _Offered(method)  # type: ignore[return-value]


class _Offered:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, per_key: Any, owner: type) -> Any:
        if per_key is None:  # river's pipelines read the signature here
            return self._method
        name = self._method.__name__
        if not hasattr(per_key._empty, name):
            raise AttributeError(f"{type(per_key.model).__name__} has no method {name!r}")
        setattr(per_key, name, bound := types.MethodType(self._method, per_key))
        return bound
