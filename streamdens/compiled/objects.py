"""The few calls of Python's stable C interface that compiled code makes, with the GIL held.

In Python, reading an event's dict and building the answer's took half of a histogram's time.
Compiled code sees an object as its address, which is 0 for none.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from streamdens.compiled.fields import Floats, Ints
from streamdens.compiled.jit import compiled

Object = Any  # as an annotation: an argument that is borrowed for the length of the call


class _ObjectType(types.Type):
    def __init__(self) -> None:
        super().__init__("streamdens.Object")


OBJECT = _ObjectType()
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, borrowed, context: NativeValue(borrowed))
box(_ObjectType)(lambda kind, owned, context: owned)

_POINTER, _INTEGER, _DOUBLE = cgutils.voidptr_t, ir.IntType(64), ir.DoubleType()
_INT = ir.IntType(32)
_SEEN_AS = {_POINTER: types.int64, _INTEGER: types.int64, _INT: types.int32, _DOUBLE: types.float64}


@intrinsic
def address(typing: Any, borrowed: Any) -> Any:
    return types.int64(OBJECT), lambda context, builder, _, values: builder.ptrtoint(
        *values, _INTEGER
    )


@intrinsic
def hand_over(typing: Any, owned: Any) -> Any:
    """Make an address into an object that compiled code can return, with its reference."""
    return OBJECT(types.int64), lambda context, builder, _, values: builder.inttoptr(
        *values, _POINTER
    )


def _c_function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [
            builder.inttoptr(value, kind) if kind is _POINTER else value
            for value, kind in zip(
                cgutils.unpack_tuple(builder, values[0]), parameters, strict=True
            )
        ]
        kind = ir.FunctionType(result, parameters)
        value = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
        if result not in _SEEN_AS:
            return context.get_dummy_value()
        return builder.ptrtoint(value, _INTEGER) if result is _POINTER else value

    def typer(typing: Any, *arguments: Any) -> Any:
        packed = types.StarArgTuple.from_types([_SEEN_AS[kind] for kind in parameters])
        return _SEEN_AS.get(result, types.none)(packed), call

    return intrinsic(typer)


dict_new = _c_function("PyDict_New", _POINTER)
_dict_next = _c_function("PyDict_Next", _INT, _POINTER, _POINTER, _POINTER, _POINTER)
dict_get = _c_function("PyDict_GetItemWithError", _POINTER, _POINTER, _POINTER)
dict_set = _c_function("PyDict_SetItem", _INT, _POINTER, _POINTER, _POINTER)
tuple_get = _c_function("PyTuple_GetItem", _POINTER, _POINTER, _INTEGER)
list_size = _c_function("PyList_Size", _INTEGER, _POINTER)
is_subtype = _c_function("PyType_IsSubtype", _INT, _POINTER, _POINTER)
as_integer = _c_function("PyLong_AsLongLong", _INTEGER, _POINTER)
float_new = _c_function("PyFloat_FromDouble", _POINTER, _DOUBLE)
as_float = _c_function("PyFloat_AsDouble", _DOUBLE, _POINTER)
bytes_new = _c_function("PyBytes_FromStringAndSize", _POINTER, _POINTER, _INTEGER)
bytes_size = _c_function("PyBytes_Size", _INTEGER, _POINTER)
bytes_start = _c_function("PyBytes_AsString", _POINTER, _POINTER)
move_memory = _c_function("memmove", _POINTER, _POINTER, _POINTER, _INTEGER)
_vectorcall = _c_function("PyObject_Vectorcall", _POINTER, _POINTER, _POINTER, _INTEGER, _POINTER)
release = _c_function("Py_DecRef", ir.VoidType(), _POINTER)
_error_occurred = _c_function("PyErr_Occurred", _POINTER)
_clear_error = _c_function("PyErr_Clear", ir.VoidType())


def _reader_of(kind: Any) -> Callable[..., Any]:
    def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(*values, kind.as_pointer()))

    def typer(typing: Any, place: Any) -> Any:
        return _SEEN_AS[kind](types.int64), read

    return intrinsic(typer)


word_at, double_at = _reader_of(_INTEGER), _reader_of(_DOUBLE)
_HEADER = object.__basicsize__


@compiled
def type_of(value: int) -> int:
    """Read the last word of an object's header, as the macro `Py_TYPE` does."""
    return word_at(value + _HEADER - 8)


@compiled
def value_of_float(value: int) -> float:
    """Read the word after a float's header, as the macro `PyFloat_AS_DOUBLE` does."""
    return double_at(value + _HEADER)


@intrinsic
def _start_of(typing: Any, array: Any) -> Any:
    def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, *values).data, _INTEGER)

    return types.int64(array), read


@compiled
def as_bytes(values: Floats) -> int:
    """Return new bytes with these values, or 0 if Python raised."""
    return bytes_new(_start_of(values), 8 * len(values))


@compiled
def read_floats(data: int, out: Floats) -> int:
    """Copy what `as_bytes` gave, as far as there is room, and return how many values that is."""
    count = min(bytes_size(data) // 8, len(out))
    if count > 0:
        move_memory(_start_of(out), bytes_start(data), 8 * count)
    return count


@compiled
def take_error() -> bool:
    """Tell whether the last call raised, and drop the exception: Python will meet it again."""
    has_raised = _error_occurred() != 0
    _clear_error()
    return has_raised


@compiled
def next_item(items: int, cursor: Ints) -> bool:
    """Step through a dict. The cursor holds a position, at first 0, and then a key and a value."""
    start = _start_of(cursor)
    return _dict_next(items, start, start + 8, start + 16) != 0


@compiled
def call(function: int, arguments: Ints) -> int:
    """Return a new reference to the result, or 0 if Python raised."""
    return _vectorcall(function, _start_of(arguments), len(arguments), 0)


@compiled
def put_floats(result: int, keys: int, values: Floats) -> int:
    """Fill a new dict, given a tuple of as many keys. Return it, or 0 if Python raised."""
    for k in range(len(values)):
        value = float_new(values[k])
        has_failed = value == 0 or dict_set(result, tuple_get(keys, k), value) != 0
        release(value)
        if has_failed:
            release(result)
            return 0
    return result
