"""The fast way from a dict to a row. It leaves any unusual event to `Features`."""

from __future__ import annotations

import datetime as dt
import math
import zoneinfo
from typing import ClassVar

import numpy as np

from streamdens.compiled import datetimes, objects
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events import circles, zones
from streamdens.events.features import Kind
from streamdens.events.times import DAY
from streamdens.events.values import RECENT_CODES, category, is_plain

UNUSUAL = -1
_NO_COLUMN = -2
IN_ROW = object()  # passed for an event that Python has already written into the row
_NUMBERS = (float, int, np.float64, bool, np.int64, np.float32, np.int32, np.bool_)

# The addresses of the objects that compiled code must recognise, in one table for all readers.
_KNOWN = (
    *(IN_ROW, RECENT_CODES, None, dict, str, np.str_, dt.date, dt.datetime),
    *(dt.timezone, dt.timezone.utcoffset, zoneinfo.ZoneInfo, zoneinfo.ZoneInfo.utcoffset),
    *_NUMBERS,
)
_IN_ROW, _CODES, _NONE, _DICT, _STR, _NUMPY_STR, _DATE, _DATETIME = range(8)
_TIMEZONE, _TIMEZONE_OFFSET, _ZONEINFO, _ZONEINFO_OFFSET, _FLOAT = range(8, 13)
_ADDRESSES, _KNOWN_COUNT = np.array(list(map(id, _KNOWN)), np.int64), len(_KNOWN)


class Reader(State):
    """Reads finite numbers, gaps, dates, and categories that lately got a code, from a plain dict.

    It hashes and compares only built-in types, so no Python code runs, and no other thread.
    The integers are addresses of Python objects that outlive it.
    """

    constants: ClassVar = {"category.code_of_abc": category("", "abc")}

    is_off: bool = fixed()
    zone: int = fixed()  # the table of the offsets to which aware dates are converted, or 0
    is_on: bool = cached()
    addresses: int = cached()
    columns: int = cached()
    count: int = cached()  # of features
    names: Ints = cached("features")
    kinds: Ints = cached("features")
    defaults: Floats = cached("features")
    order: Ints = cached("features")  # the column of each key of the last event
    cursor: Ints = cached("cursor")  # in a dict, and then the two arguments of a call

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"cursor": 5}

    def rebuild(self) -> None:
        names = self.layout.names
        columns = self.layout.columns_by_name()
        self._columns, self.count = {name: own[0] for name, own in columns.items()}, len(columns)
        is_date = [len(columns[name]) > 1 for name in names]
        # NumPy runs Python code to inspect an enum, and would swallow a Ctrl-C there.
        self.kinds[:] = np.where(is_date, Kind.DATE.value, self.layout.nominal)
        self.is_on = not self.is_off and all(map(is_plain, names))
        self.addresses, self.columns = _ADDRESSES.ctypes.data, id(self._columns)
        self.names[:] = list(map(id, names))
        self.defaults[:] = self.layout.defaults

    @inlined
    def _known(self, place: int) -> int:
        return objects.word_at(self.addresses + 8 * place)

    @inlined
    def is_in_row(self, event: int) -> bool:
        return event == self._known(_IN_ROW)

    @inner
    def read(self, event: int, row: Floats) -> int:
        """Fill the row, and return how many of the event's keys have no column, or UNUSUAL."""
        if self.is_in_row(event):
            return 0
        if not self.is_on or objects.type_of(event) != self._known(_DICT):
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
            if self.kinds[j] == Kind.DATE:
                self._fill_date(value, row[j:])
            else:
                row[j] = self._convert(value, self.kinds[j] == Kind.CATEGORY)
            if math.isinf(row[j]):
                return UNUSUAL
            known += 1
        is_mistyped = min(others, self.count - known) > known and math.isnan(self.defaults[0])
        return UNUSUAL if is_mistyped else others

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
        return kind == self._known(_STR) or kind == self._known(_NUMPY_STR)

    @inner
    def _is_number(self, kind: int) -> bool:
        for i in range(_FLOAT, _KNOWN_COUNT):  # noqa: SIM110
            if kind == self._known(i):
                return True
        return False

    @inlined
    def _convert(self, value: int, nominal: bool) -> float:
        """Return a value as it stands in a row, or infinity if it is unusual."""
        kind = objects.type_of(value)
        if kind == self._known(_FLOAT) and not nominal:
            return objects.value_of_float(value)
        if value == self._known(_NONE):
            return math.nan
        is_number = kind != self._known(_STR) and self._is_number(kind)
        if not (is_number or nominal):
            return self._seconds_of(value, False)
        number = objects.as_float(value) if is_number else math.inf
        if number == -1 and objects.take_error():  # an int too large for a float
            return math.inf
        if nominal and not math.isnan(number):
            is_hashed_in_c = is_number or kind == self._known(_STR)
            code = objects.dict_get(self._known(_CODES), value) if is_hashed_in_c else 0
            if not code:
                objects.take_error()
            return objects.value_of_float(code) if code else math.inf
        return number

    @inner
    def _fill_date(self, value: int, out: Floats) -> None:
        wall = math.nan if value == self._known(_NONE) else self._seconds_of(value, True)
        if math.isinf(wall):
            out[0] = math.inf
        else:
            circles.fill(wall, out)

    @inner
    def _seconds_of(self, value: int, is_wall: bool) -> float:
        """Return a date's wall time or its instant, or infinity if the value is unusual."""
        kind = objects.type_of(value)
        if kind == self._known(_DATE):
            return datetimes.days_of(value) * DAY
        # pandas's NaT is a datetime of the year 1.
        if not objects.is_subtype(kind, self._known(_DATETIME)) or datetimes.year_of(value) == 1:
            return math.inf
        if not datetimes.tzinfo_of(value) or (is_wall and not self.zone):
            return datetimes.microseconds_of(value) / 1e6
        offset = self._utcoffset(value)
        if not offset:
            return math.inf
        instant = (datetimes.microseconds_of(value) - datetimes.microseconds_in(offset)) / 1e6
        objects.release(offset)
        seconds = instant + zones.listed_offset(self.zone, instant) if is_wall else instant
        return math.inf if math.isnan(seconds) else seconds

    @inner
    def _utcoffset(self, value: int) -> int:
        """Return an aware datetime's offset as a timedelta, or 0 if that could run Python code."""
        tzinfo = datetimes.tzinfo_of(value)
        kind, is_exact = objects.type_of(tzinfo), objects.type_of(value) == self._known(_DATETIME)
        arguments = self.cursor[3:]
        arguments[0], arguments[1] = tzinfo, value
        if kind == self._known(_TIMEZONE):
            return objects.call(self._known(_TIMEZONE_OFFSET), arguments)
        if kind == self._known(_ZONEINFO) and is_exact:
            return objects.call(self._known(_ZONEINFO_OFFSET), arguments)
        return 0
