"""The fast way from a dict to a row. It leaves any unusual event to `Features`."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.compiled import objects
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.values import RECENT_CODES, category, is_plain

UNUSUAL = -1
IN_ROW = object()  # passed for an event that Python has already written into the row
_NUMBERS = (float, int, np.float64, bool, np.int64, np.float32, np.int32, np.bool_)


class Reader(State):
    """Reads finite numbers, gaps, and categories that were lately given a code, from a plain dict.

    The integers are addresses of Python objects that outlive it.
    """

    constants: ClassVar = {"category.code_of_abc": category("", "abc")}

    is_off: bool = fixed()
    is_on: bool = cached()
    in_row: int = cached()
    names: Ints = cached("features")
    codes: int = cached()
    dict_type: int = cached()
    float_type: int = cached()
    str_type: int = cached()
    none: int = cached()
    number_types: Ints = cached("types")
    nominal: Ints = cached("features")
    defaults: Floats = cached("features")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"types": len(_NUMBERS)}

    def rebuild(self) -> None:
        # A key's own `__hash__` would run Python code, and what that raised would be lost.
        self.is_on = not self.is_off and all(map(is_plain, self.layout.names))
        self.names[:], self.codes = list(map(id, self.layout.names)), id(RECENT_CODES)
        self.dict_type, self.str_type, self.none = id(dict), id(str), id(None)
        self.float_type, self.in_row = id(float), id(IN_ROW)
        self.number_types[:] = list(map(id, _NUMBERS))
        self.nominal[:], self.defaults[:] = self.layout.nominal, self.layout.defaults

    @inner
    def read(self, event: int, row: Floats) -> int:
        """Fill the row, and return how many of the event's keys have no column, or UNUSUAL."""
        if event == self.in_row:
            return 0
        if not self.is_on or objects.type_of(event) != self.dict_type:
            return UNUSUAL
        others = objects.dict_size(event)
        for j in range(len(row)):
            value = objects.dict_get(event, self.names[j])
            if not value:
                row[j] = math.inf if objects.error_occurred() else self.defaults[j]
            elif objects.type_of(value) == self.float_type and not self.nominal[j]:
                row[j] = objects.value_of_float(value)
            else:
                row[j] = self._convert(value, self.nominal[j])
            if math.isinf(row[j]):
                objects.clear_error()
                return UNUSUAL
            others -= value != 0
        return others

    @inner
    def _convert(self, value: int, nominal: int) -> float:
        """Return a value as it stands in a row, or infinity if it is unusual or has raised."""
        if value == self.none:
            return math.nan
        kind = objects.type_of(value)
        is_number = False
        for number_type in self.number_types:
            if kind == number_type:
                is_number = True
                break
        number = objects.as_float(value) if is_number else math.inf
        if number == -1 and objects.error_occurred():  # an int too large for a float
            return math.inf
        if nominal and not math.isnan(number):
            code = objects.dict_get(self.codes, value) if is_number or kind == self.str_type else 0
            return objects.as_float(code) if code else math.inf
        return number
