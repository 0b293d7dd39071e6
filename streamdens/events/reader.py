"""The fast way from a dict to a row. It leaves any unusual event to `Features`."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled import objects
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.values import RECENT_CODES, category, is_plain

UNUSUAL = -1
_NO_COLUMN = -2
IN_ROW = object()  # passed for an event that Python has already written into the row
_NUMBERS = (float, int, np.float64, bool, np.int64, np.float32, np.int32, np.bool_)


class Reader(State):
    """Reads finite numbers, gaps, and categories that were lately given a code, from a plain dict.

    It hashes and compares only built-in types, so no Python code runs, and no other thread.
    The integers are addresses of Python objects that outlive it.
    """

    constants: ClassVar = {"category.code_of_abc": category("", "abc")}

    is_off: bool = fixed()
    is_on: bool = cached()
    in_row: int = cached()
    columns: int = cached()
    codes: int = cached()
    dict_type: int = cached()
    float_type: int = cached()
    str_type: int = cached()
    numpy_str_type: int = cached()
    none: int = cached()
    number_types: Ints = cached("types")
    names: Ints = cached("features")
    nominal: Ints = cached("features")
    defaults: Floats = cached("features")
    order: Ints = cached("features")  # the column of each key of the last event
    cursor: Ints = cached("cursor")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"types": len(_NUMBERS), "cursor": 3}

    def rebuild(self) -> None:
        names = self.layout.names
        self._columns = {name: j for j, name in enumerate(names)}
        self.is_on = not self.is_off and all(map(is_plain, names))
        self.columns, self.codes, self.in_row = id(self._columns), id(RECENT_CODES), id(IN_ROW)
        self.dict_type, self.float_type, self.str_type = id(dict), id(float), id(str)
        self.numpy_str_type, self.none, self.names[:] = id(np.str_), id(None), list(map(id, names))
        self.number_types[:] = list(map(id, _NUMBERS))
        self.nominal[:], self.defaults[:] = self.layout.nominal, self.layout.defaults

    @inner
    def read(self, event: int, row: Floats) -> int:
        """Fill the row, and return how many of the event's keys have no column, or UNUSUAL."""
        if event == self.in_row:
            return 0
        if not self.is_on or objects.type_of(event) != self.dict_type:
            return UNUSUAL
        for j in range(len(row)):
            row[j] = self.defaults[j]
        self.cursor[0] = known = others = 0
        while objects.next_item(event, self.cursor):
            j, value = self._column_of(self.cursor[1], known), self.cursor[2]
            if j == UNUSUAL:
                return UNUSUAL
            if j == _NO_COLUMN:
                others += 1
                continue
            row[j] = self._convert(value, self.nominal[j])
            if math.isinf(row[j]):
                return UNUSUAL
            known += 1
        return others

    @inlined
    def _column_of(self, key: int, place: int) -> int:
        """Most events have the very keys of the last one, in the same order, and need no lookup."""
        is_expected = place < len(self.order)
        if is_expected and self.names[self.order[place]] == key:
            return self.order[place]
        if not self._is_text(objects.type_of(key)) and not self._is_number(objects.type_of(key)):
            return UNUSUAL
        column = objects.dict_get(self.columns, key)
        if not column:
            return UNUSUAL if objects.take_error() else _NO_COLUMN
        j = objects.as_integer(column)
        if is_expected:
            self.order[place] = j
        return j

    @inner
    def _is_text(self, kind: int) -> bool:
        return kind == self.str_type or kind == self.numpy_str_type

    @inner
    def _is_number(self, kind: int) -> bool:
        for i in range(len(self.number_types)):  # noqa: SIM110
            if kind == self.number_types[i]:
                return True
        return False

    @inlined
    def _convert(self, value: int, nominal: int) -> float:
        """Return a value as it stands in a row, or infinity if it is unusual."""
        kind = objects.type_of(value)
        if kind == self.float_type and not nominal:
            return objects.value_of_float(value)
        if value == self.none:
            return math.nan
        is_number = kind != self.str_type and self._is_number(kind)
        number = objects.as_float(value) if is_number else math.inf
        if number == -1 and objects.take_error():  # an int too large for a float
            return math.inf
        if nominal and not math.isnan(number):
            code = objects.dict_get(self.codes, value) if is_number or kind == self.str_type else 0
            if not code:
                objects.take_error()
            return objects.value_of_float(code) if code else math.inf
        return number
