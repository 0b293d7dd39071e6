"""State that is declared once, and from that declaration grows, is saved and is measured."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from streamdens.compiled.binding import Block
from streamdens.compiled.fields import Field, Ints


class Layout(NamedTuple):
    """The features and classes met so far, which is what the arrays are sized for."""

    names: tuple[Hashable, ...] = ()
    nominal: tuple[bool, ...] = ()
    # What each feature is when it is absent, and so what it was in events before its first.
    defaults: tuple[float, ...] = ()
    classes: int = 0


class State:
    """Scalars, arrays and parts that Python and compiled methods see alike.

    A subclass declares its fields with `fixed`, `saved`, `weight`, `cached` and `part`. The
    dimensions "features" and "classes" are always known; `dimensions` adds others.
    """

    fields: ClassVar[dict[str, Field]] = {}
    _words: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        own = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        for field in own.values():
            field.position = cls._words
            cls._words += 1 + len(field.dims)
        cls.fields = cls.fields | own

    def __init__(self, **values: Any) -> None:
        self.block = Block(self._words)
        self.layout = Layout()
        for name, field in self.fields.items():
            if name in values or field.scalar:
                setattr(self, name, values.get(name, field.fill))

    def dimensions(self, layout: Layout) -> dict[str, int]:
        """Return the lengths of this state's own dimensions. All are 0 before the first event."""
        return {}

    def layout_of_parts(self, layout: Layout) -> Layout:
        """Return the layout that the parts get. An empty one keeps them from taking any room."""
        return layout

    def rebuild(self) -> None:
        """Work out the cached fields from the saved ones."""

    def is_consistent(self) -> bool:
        """Tell whether loaded fields, each valid alone, are valid together."""
        return True

    def parts(self) -> Iterator[tuple[str, State]]:
        return ((name, getattr(self, name)) for name, f in self.fields.items() if f.role == "part")

    def resize(self, layout: Layout) -> None:
        """Make room for more features or classes."""
        for _, inside in self.parts():
            inside.resize(self.layout_of_parts(layout))
        sizes = self._sizes(layout)
        for name, field in self._declared("saved"):
            old = getattr(self, name)
            if field.dims and (old is None or old.shape != field.shape(sizes)):
                new = field.blank(sizes)
                if old is not None and old.size:
                    common = tuple(slice(min(n)) for n in zip(old.shape, new.shape, strict=True))
                    new[common] = old[common]
                setattr(self, name, new)
        before, self.layout = self.layout, layout
        self.backfill(range(len(before.names), len(layout.names)))
        self.reset_caches(layout)

    def reset_caches(self, layout: Layout) -> None:
        self.layout, sizes = layout, self._sizes(layout)
        for name, field in self._declared("cached"):
            setattr(self, name, field.blank(sizes) if field.dims else field.fill)
        self.rebuild()

    def backfill(self, columns: range) -> None:
        """Give the events so far their default value in features that have just been added."""

    def reorder(self, layout: Layout, features: Ints, classes: Ints) -> None:
        """Put the features and classes in the order of `layout`, given where each one is now."""
        for _, inside in self.parts():
            if inside.layout.classes:
                inside.reorder(layout, features, classes)
        orders = {"features": features, "classes": classes}
        for name, field in self._declared("saved"):
            for axis, dim in enumerate(field.dims):
                if dim in orders:
                    setattr(self, name, getattr(self, name).take(orders[dim], axis))
            if field.high == "classes":
                setattr(self, name, np.argsort(classes)[getattr(self, name)])
        self.reset_caches(layout)

    def fade(self, factor: float) -> None:
        """Multiply every weight by `factor`."""
        for _, inside in self.parts():
            inside.fade(factor)
        for name, field in self._declared("saved"):
            if field.fades:
                setattr(self, name, getattr(self, name) * factor)
        self.rebuild()

    def export(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """Return every saved field by its dotted name."""
        own = {
            prefix + name: np.asarray(getattr(self, name)) for name, _ in self._declared("saved")
        }
        for name, inside in self.parts():
            own |= inside.export(f"{prefix}{name}.")
        return own

    def restore(self, arrays: Mapping[str, NDArray[Any]], layout: Layout, prefix: str = "") -> None:
        """Take what `export` gave. Nothing is allocated for a size that the arrays do not have."""
        for name, inside in self.parts():
            inside.restore(arrays, self.layout_of_parts(layout), f"{prefix}{name}.")
        sizes = self._sizes(layout)
        for name, field in self._declared("saved"):
            value = arrays.get(prefix + name)
            if value is None or not field.accepts(value, sizes):
                raise ValueError(f"{prefix}{name} is missing, or has a wrong shape or value")
            setattr(self, name, value if field.dims else value.item())
        self.layout = layout
        if not self.is_consistent():
            raise ValueError(f"the fields of {prefix or 'the summary'} contradict each other")
        self.reset_caches(layout)

    @property
    def nbytes(self) -> int:
        arrays = (getattr(self, name) for name, field in self.fields.items() if field.dims)
        own = len(self.block) + sum(array.nbytes for array in arrays)
        return own + sum(inside.nbytes for _, inside in self.parts())

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copied block would point to the original's arrays: use export, restore")

    def _declared(self, role: str) -> Iterator[tuple[str, Field]]:
        return ((name, field) for name, field in self.fields.items() if field.role == role)

    def _sizes(self, layout: Layout) -> dict[str, int]:
        return {"features": len(layout.names), "classes": layout.classes} | self.dimensions(layout)
