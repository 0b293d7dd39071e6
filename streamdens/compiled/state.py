"""State that is declared once, and from that declaration grows, is saved and is measured."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.buffer import Buffer, Plan
from streamdens.compiled.fields import Field, Ints, PartSetter
from streamdens.compiled.layout import Layout

Arrays = Mapping[str, NDArray[Any]]


class State:
    """Scalars, arrays and parts that Python and compiled methods see alike.

    A subclass declares its fields with `fixed`, `saved`, `weight`, `cached` and `part`. The
    dimensions "features" and "classes" are always known; `dimensions` adds others.
    """

    constants: ClassVar[Mapping[str, Any]] = {}
    """What gives the saved fields their meaning, by its name in the format's schema."""

    fields: ClassVar[dict[str, Field]] = {}
    _by_role: ClassVar[dict[str, list[Field]]] = {}
    _words: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        own = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        for field in own.values():
            field.position = cls._words
            cls._words += 1 + len(field.dims)
            if field.role == "part":
                setattr(cls, field.name, PartSetter(field))
        cls.fields = cls.fields | own
        cls._by_role = {
            role: [field for field in cls.fields.values() if field.role == role]
            for role in ("saved", "cached", "part")
        }

    def __init__(self, **values: Any) -> None:
        self.buffer = Buffer(self._words)
        self.layout = Layout()
        for name, field in self.fields.items():
            if name in values or (field.scalar and field.fill):
                setattr(self, name, values.get(name, field.fill))

    def dimensions(self, layout: Layout) -> dict[str, int]:
        """Return the lengths of this state's own dimensions. All are 0 before the first event."""
        return {}

    def layout_of_parts(self, layout: Layout) -> Layout:
        """Return the layout that the parts get. An empty one keeps them from taking any room."""
        return layout

    def backfill(self, columns: range) -> None:
        """Give the events so far their default value in features that have just been added."""

    def rebuild(self) -> None:
        """Work out the cached fields from the saved ones."""

    def is_consistent(self) -> bool:
        """Tell whether loaded fields, each valid alone, are valid together."""
        return True

    def parts(self) -> list[tuple[str, State]]:
        return [(field.name, getattr(self, field.name)) for field in self._by_role["part"]]

    def walk(self) -> list[State]:
        """Return this state and all that lie within it."""
        states = [self]
        for state in states:
            for field in state._by_role["part"]:
                states.append(getattr(state, field.name))
        return states

    def drop_views(self) -> None:
        """Let go of the NumPy views that Python has asked for. They outweigh a small state."""
        for state in self.walk():
            state.buffer.views = None

    def resize(self, layout: Layout) -> None:
        """Make room for more features, classes or events."""
        for _, inside in self.parts():
            inside.resize(self.layout_of_parts(layout))
        before, buffer = self.layout, self.buffer
        fields = self._by_role["saved"] if buffer.plan.nbytes else []
        is_only_roomier = 0 < before.room < layout.room and before == layout._replace(
            room=before.room
        )
        if is_only_roomier and self._sizes(before) == self._sizes(layout):
            self.layout = layout
        else:
            self._allocate(layout, {f.name: buffer.view(f.name) for f in fields if f.dims})
        if len(layout.names) > len(before.names):
            self.backfill(range(len(before.names), len(layout.names)))
        self.rebuild()
        buffer.views = None

    def reorder(self, layout: Layout, features: Ints, classes: Ints) -> None:
        """Put the features and classes in the order of `layout`, given where each one is now."""
        for _, inside in self.parts():
            if inside.layout.classes:
                inside.reorder(layout, features, classes)
        orders, values = {"features": features, "classes": classes}, {}
        for field in self._by_role["saved"]:
            value = getattr(self, field.name)
            for axis, dim in enumerate(field.dims):
                value = value.take(orders[dim], axis) if dim in orders else value
            order = orders.get(str(field.high))
            values[field.name] = value if order is None else np.argsort(order)[value]
        self._allocate(layout, values)
        self.rebuild()

    def fade(self, factor: float) -> None:
        """Multiply every weight by `factor`."""
        for _, inside in self.parts():
            inside.fade(factor)
        for field in self._by_role["saved"]:
            if field.fades:
                setattr(self, field.name, getattr(self, field.name) * factor)
        self.rebuild()

    def export(self, events: int) -> dict[str, NDArray[Any]]:
        """Return a copy of every saved field by its key, without the room that is not yet used."""
        arrays = {}
        for state, layout, prefix in self._keyed(self.layout._replace(room=events)):
            sizes = state._sizes(layout)
            for field in state._by_role["saved"]:
                if field.dims:
                    value = state.buffer.view(field.name)[_corner(field.shape(sizes))].copy()
                else:
                    value = np.asarray(field.__get__(state))
                arrays[prefix + field.key] = value
        return arrays

    def restore(self, arrays: Arrays, layout: Layout, events: int) -> None:
        """Take what `export` gave. Nothing is allocated for a size that the arrays do not have."""
        states = list(self._keyed(layout._replace(room=events)))
        for state, used, prefix in states:
            sizes = state._sizes(used)
            for field in state._by_role["saved"]:
                key = prefix + field.key
                if key not in arrays or not field.accepts(arrays[key], sizes):
                    raise ValueError(f"{key} is missing, or has a wrong shape or value")
        for state, used, prefix in states:
            fields = state._by_role["saved"]
            state._allocate(used, {field.name: arrays[prefix + field.key] for field in fields})
            if not state.is_consistent():
                raise ValueError(f"the fields of its {type(state).__name__} contradict each other")
        self.resize(layout)

    def backup(self) -> Callable[[], None]:
        """Return a function that puts everything back as it is now, and allocates no array."""
        copies = [(state, {**state.__dict__}, state.buffer.contents()) for state in self.walk()]

        def roll_back() -> None:
            for state, attributes, contents in copies:
                state.__dict__.update(attributes)
                state.buffer.put_back(*contents)

        return roll_back

    @property
    def nbytes(self) -> int:
        own = len(self.buffer) + self.buffer.plan.nbytes
        return own + sum(inside.nbytes for _, inside in self.parts())

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copied buffer would point to the original's arrays: use export, restore")

    def _keyed(self, layout: Layout, prefix: str = "") -> Iterator[tuple[State, Layout, str]]:
        """Yield each state after its parts, with its layout and the prefix of its keys."""
        for field in self._by_role["part"]:
            inside = getattr(self, field.name)
            yield from inside._keyed(self.layout_of_parts(layout), prefix + field.key)
        yield self, layout, prefix

    def _allocate(self, layout: Layout, values: Mapping[str, Any]) -> None:
        """Move to new memory with blank caches. Each value fills a corner of its field."""
        self.layout = layout
        self.buffer.allocate(self._plan(tuple(self._sizes(layout).items())))
        for field in self._by_role["cached"]:
            if not field.dims:
                field.__set__(self, field.fill)
            elif field.fill:
                self.buffer.view(field.name).fill(field.fill)
        for field in self._by_role["saved"]:
            value = values.get(field.name)
            if not field.dims:
                if value is not None:
                    field.__set__(self, np.asarray(value).item())
            elif self.buffer.plan.nbytes and (field.fill or (value is not None and value.size)):
                _fill_corner(self.buffer.view(field.name), value, field.fill)

    def _sizes(self, layout: Layout) -> dict[str, int]:
        return {"features": len(layout.names), "classes": layout.classes} | self.dimensions(layout)

    @classmethod
    @functools.lru_cache(maxsize=1024)
    def _plan(cls, sizes: tuple[tuple[str, int], ...]) -> Plan:
        arrays = [field for field in cls.fields.values() if field.dims]
        return Plan.of((f.name, f.position, f.shape(dict(sizes)), f.dtype) for f in arrays)


def own_keys(instance: object) -> None:
    """Give an object a dict that shares no keys with others of its class.

    Once `vars` has been called, CPython reads attributes from a shared one at a third of the speed.
    """
    instance.__dict__ = dict(vars(instance).items())


def _fill_corner(array: NDArray[Any], value: NDArray[Any] | None, blank: float) -> None:
    if value is not None and value.shape == array.shape:
        array[...] = value
        return
    if blank:
        array.fill(blank)
    if value is not None:
        common = _corner(tuple(map(min, value.shape, array.shape)))
        array[common] = value[common]


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))
