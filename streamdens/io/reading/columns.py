"""Which column plays which part."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from streamdens.events.spelling import name_key
from streamdens.io.errors import BadEvent, excerpt
from streamdens.io.reading.cells import option_key, tidy

# The column that a source adds to a row which carries a weight of its own, as ARFF's can.
OWN_WEIGHT = "{weight}"


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. All others are features, unless there is an `only`."""

    target: str | None = None
    time: str | None = None
    weight: str | None = None
    id: str | None = None
    only: str | None = None
    ignore: Sequence[str] = ()
    keys: Sequence[str] = ()
    joins: bool = False
    """Whether labels come as records of their own, which may be all that a file has."""
    is_numeric: bool = False
    """Whether the target is a number, and not a class."""
    time_feature: str | None = None
    """A feature that the model takes for the event's time."""
    optional: Collection[str] = ()
    """Names that only an earlier run gave, and that a source need not have."""
    infinity_is_gap: bool = False
    """Whether an infinite feature is missing, as where a metric was divided by 0, and not bad."""

    def required(self, learning: bool) -> list[str]:
        """List the columns that a header must hold. Predicting needs fewer than learning."""
        if self.joins:
            return [] if self.id in self.optional else [str(self.id)]
        names = [self.only, self.id, self.time, *self.keys]
        if learning:
            names += [self.target, self.weight, *self.ignore]
        return [name for name in names if name is not None and name not in self.optional]

    def stays_whole(self, name: str) -> bool:
        """Tell whether an object is not flattened: it is unused, or was named by mistake."""
        return option_key(name) in self._named or self.is_unused(name)

    @property
    def _named(self) -> list[str]:
        names = self.target, self.time, self.weight, self.id, self.only, *self.keys
        return [option_key(name) for name in names if name is not None]

    def is_unused(self, name: str) -> bool:
        """Tell whether nothing is read from a column, nor from within it."""
        key = option_key(name)
        if self.only is None and not any(key == option_key(each) for each in self.ignore):
            return False
        return not any(f"{each}.".startswith(f"{key}.") for each in self._named)


class ColumnMap:
    """Where the named columns and the features are, among the cells of a record."""

    def __init__(self, names: Sequence[str], columns: Columns, known: Iterable[str]) -> None:
        self.names = names
        self._tidy = [tidy(name) for name in names]
        self._folded = [name.casefold() for name in self._tidy]
        self._option_keys = [option_key(name) for name in self._tidy]
        self.target = self.find(columns.target)
        self.time = self.find(columns.time)
        self.weight = self.find(OWN_WEIGHT if columns.weight is None else columns.weight)
        self.id = self.find(columns.id)
        self.keys = [self.find(name) for name in columns.keys]
        self.features = self._features(columns, known)

    def find(self, name: str | None) -> int | None:
        """Find a column by its exact name, or failing that in any letter case."""
        if name is None:
            return None
        if name in self._tidy:
            return self._tidy.index(name)
        key = option_key(name)
        return self._option_keys.index(key) if key in self._option_keys else None

    def find_all(self, name: str) -> list[int]:
        """Find a column, or failing that the members of an object of that name."""
        if (position := self.find(name)) is not None:
            return [position]
        prefix = f"{option_key(name)}."
        return [at for at, key in enumerate(self._option_keys) if key.startswith(prefix)]

    def _features(self, columns: Columns, known: Iterable[str]) -> list[tuple[str, int]]:
        """Pair each feature's position with its name, spelt as the model knows it."""
        if columns.only is not None:
            position = self.find(columns.only)
            return [] if position is None else [(columns.only, position)]
        ignored = [at for name in [*columns.ignore, OWN_WEIGHT] for at in self.find_all(name)]
        taken = {self.target, self.time, self.weight, self.id, *self.keys, *ignored}
        present, known = set(self._tidy), list(known)
        respelt = {name_key(name): name for name in known if name not in present}
        exact = present.intersection(known)
        features: dict[str, int] = {}
        for position, name in enumerate(self._tidy):
            if name and position not in taken:
                feature = name if name in exact else respelt.pop(self._folded[position], name)
                if features.setdefault(feature, position) != position:
                    raise BadEvent(f"there are two columns named {excerpt(name)}")
        return list(features.items())
