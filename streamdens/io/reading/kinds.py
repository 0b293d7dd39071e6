"""What a column can hold: numbers in some unit, times or categories. A state saves this."""

from streamdens.io.errors import excerpt
from streamdens.io.reading.symbols import PLAIN

NUMBER, TIME, TEXT = "number", "time", "text"
# A numeric feature of a model that was taught in Python: a number or a time, as its cells show.
NUMERIC = "numeric"
# A column that opens with text is on trial, and its kind is the count of texts that it has shown.
ColumnKind = str | int
TRIAL_LENGTH = 20
# A column with a unit is of a kind such as "number in B".
_IN_UNIT = f"{NUMBER} in "
# The name under which the kind of a numeric target is kept.
TARGET = "{target}"


def is_kind(kind: object) -> bool:
    return isinstance(kind, int) or kind in (NUMERIC, TEXT, TIME) or unit_of(kind) is not None


def unit_of(kind: object) -> str | None:
    """Give None unless it is a kind of number."""
    if isinstance(kind, str) and kind.startswith(_IN_UNIT):
        return kind.removeprefix(_IN_UNIT)
    return PLAIN if kind == NUMBER else None


def merge_kinds(
    first: dict[str, ColumnKind], second: dict[str, ColumnKind]
) -> dict[str, ColumnKind]:
    """Give the kinds of two runs together, unless their numbers are in different units."""
    for name, kind in first.items():
        units = unit_of(kind), unit_of(second.get(name))
        if None not in units and len(set(units)) > 1:
            raise ValueError(
                f"{called(name)} is a {second[name]} in one, and a {kind} in the other"
            )
    return second | {
        name: kind for name, kind in first.items() if kind != NUMERIC or name not in second
    }


def kind_in(unit: str) -> str:
    return NUMBER if unit == PLAIN else _IN_UNIT + unit


def called(name: str) -> str:
    return "the target" if name == TARGET else f"column {excerpt(name)}"
