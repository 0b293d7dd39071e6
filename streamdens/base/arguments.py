"""A model's arguments: how they are declared, copied and compared."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, dataclass_transform

from river import base

from streamdens.events.arguments import is_list

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
def with_arguments(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes its arguments, stored unchanged as river wants.

    It gets the `__init__` of a dataclass, and does not become one: Dask and others take a
    dataclass to be no more than its fields, and would rebuild a model empty.
    """
    own: dict[str, tuple[str, Any, Any]] = {}
    for name, annotation in vars(cls).get("__annotations__", {}).items():
        field = vars(cls).get(name, dataclasses.MISSING)
        if not isinstance(field, dataclasses.Field):
            field = dataclasses.field(default=field)
        if field.default is not dataclasses.MISSING:
            setattr(cls, name, field.default)
        elif name in vars(cls):
            delattr(cls, name)
        if field.init:
            own[name] = name, annotation, field
    cls._declared = own  # type: ignore[attr-defined]
    declared: dict[str, Any] = {}
    for ancestor in reversed(cls.__mro__):
        declared |= vars(ancestor).get("_declared", {})
    fields = [(name, kind, copy.copy(field)) for name, kind, field in declared.values()]
    template = dataclasses.make_dataclass(
        cls.__name__, fields, namespace={"__post_init__": None}, kw_only=True, eq=False, repr=False
    )
    cls.__init__ = template.__init__  # type: ignore[method-assign, misc]
    return cls


def cloned(value: Any, present: Any) -> Any:
    """Copy an argument. river writes a model as (class, arguments), over those that it has."""
    match value:
        case tuple((type() as cls, dict(params))):
            if isinstance(present, base.Base) and type(present) is cls:
                return present.clone(params)
            return cls(**{name: cloned(item, None) for name, item in params.items()})
    return copy.deepcopy(value)


def meaning(name: str, value: Any) -> Any:
    """Return an argument in a form that is equal whenever it means the same."""
    if name == "nominal_attributes":
        return frozenset(() if value is None else value)
    if isinstance(value, base.Base):  # its own merge compares its arguments
        return base.Base
    if isinstance(value, Mapping):
        return {key: meaning("", item) for key, item in value.items()}
    return list(value) if is_list(value) else value
