"""Objects within a record, whose members become columns such as `data.value`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamdens.io.errors import BadEvent, excerpt
from streamdens.io.source import SIZE_LIMIT, Fields


def flatten(names: Sequence[str], row: Sequence[Any], stays_whole: Callable[[str], bool]) -> Fields:
    """Put each object's members in its place.

    >>> flatten(["data", "more"], [{"cpu": {"load": 1}}, {"a": 2}], "more".__eq__)
    (('data.cpu.load', 'more'), (1, {'a': 2}))
    """
    flat: dict[str, Any] = {}
    size = 0

    def add(prefix: str, members: Iterable[tuple[str, Any]]) -> None:
        nonlocal size
        for key, cell in members:
            name = f"{prefix}{key}"
            # A long name is repeated for each of its members.
            if (size := size + len(name)) > SIZE_LIMIT:
                raise BadEvent("the full names of its members are longer than the limit of 1 MiB")
            if type(cell) is dict and not stays_whole(name):
                add(f"{name}.", cell.items())
            elif (other := flat.setdefault(name, cell)) is not cell and name and other != cell:
                raise BadEvent(f"there are two columns named {excerpt(name)}")

    add("", zip(names, row, strict=True))
    return tuple(flat), tuple(flat.values())
