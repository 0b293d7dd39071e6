"""Columns of Arrow, as the cells that JSON would give."""

import json
from datetime import timedelta
from typing import Any

import pyarrow as pa
from pyarrow import types

from streamdens.io.reading.labels import kept_apart

# Categories that are alike, such as 1.1 and 1.10, are kept apart in a dictionary up to this size.
LISTED_VALUES = 4096


def as_json(column: Any) -> list[Any]:
    """Give a column's values, with times in UTC. A row's checksum is of these."""
    kind = column.type
    if types.is_dictionary(kind):
        return as_json(column.dictionary_decode())
    if types.is_floating(kind):
        return [x if x == x else None for x in column.cast(pa.float64()).to_pylist()]
    if types.is_timestamp(kind):
        zone = "Z" if kind.tz else ""
        return [time and time.removesuffix(".000000") + zone for time in _times(column, None)]
    if kind == pa.duration("ns"):  # Rounded as pandas rounds, since saved checksums hold that.
        counts = column.cast(pa.int64()).to_pylist()
        return [None if n is None else n // 10**9 + n % 10**9 / 1e9 for n in counts]
    if types.is_date(kind):  # Python's own dates end with the year 9999.
        return column.cast(pa.string()).to_pylist()
    if types.is_integer(kind) or kind in (pa.bool_(), pa.string(), pa.large_string()):
        return column.to_pylist()
    if (coarser := _in_microseconds(kind)) != kind:
        column = column.cast(coarser, safe=False)
    return json.loads(json.dumps(column.to_pylist(), default=_plain))


def as_cells(column: Any, declared: Any, values: list[Any]) -> list[Any]:
    """Give a column's JSON `values` what they lack: a time's offset, a map's keys as names."""
    if types.is_timestamp(declared) and declared.tz not in (None, "UTC"):
        return _times(column, declared.tz)
    if types.is_map(declared):
        return [None if pairs is None else {str(k): v for k, v in pairs} for pairs in values]
    if types.is_dictionary(column.type) and len(column.dictionary) <= LISTED_VALUES:
        cells = kept_apart(each for each in as_json(column.dictionary) if isinstance(each, str))
        return [cells.get(value, value) for value in values]
    return values


def _times(column: Any, zone: str | None) -> list[str | None]:
    """Arrow holds times in UTC whatever their zone, and Python's times end at microseconds."""
    return column.cast(pa.timestamp("us", zone), safe=False).cast(pa.string()).to_pylist()


def _in_microseconds(kind: Any) -> Any:
    """Give a type without nanoseconds, which pyarrow hands to Python only through pandas."""

    def field(old: Any) -> Any:
        return old.with_type(_in_microseconds(old.type))

    if types.is_timestamp(kind) and kind.unit == "ns":
        return pa.timestamp("us", kind.tz)
    if kind == pa.duration("ns"):
        return pa.duration("us")
    if kind == pa.time64("ns"):
        return pa.time64("us")
    if types.is_struct(kind):
        return pa.struct(map(field, kind))
    if types.is_map(kind):
        return pa.map_(field(kind.key_field), field(kind.item_field), kind.keys_sorted)
    if types.is_list(kind) or types.is_fixed_size_list(kind):
        return pa.list_(field(kind.value_field), getattr(kind, "list_size", -1))
    return pa.large_list(field(kind.value_field)) if types.is_large_list(kind) else kind


def _plain(value: object) -> object:
    """Give JSON a value for a type that it lacks. Dates and decimals read well as text."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
