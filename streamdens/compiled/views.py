"""Views of memory that compiled code does not own."""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic


def array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Return a row-major array as a value, in far fewer instructions than Numba would write."""
    model, size = context.data_model_manager[kind], ir.IntType(64)(kind.dtype.bitwidth // 8)
    members: dict[tuple[Any, ...], Any] = {
        ("data",): data,
        ("itemsize",): size,
        ("nitems",): functools.reduce(builder.mul, shape),
    }
    for axis in reversed(range(len(shape))):
        members |= {("shape", axis): shape[axis], ("strides", axis): size}
        size = builder.mul(size, shape[axis]) if axis else size
    array = model.get_value_type()(None)
    for (name, *axes), value in members.items():
        array = builder.insert_value(array, value, [model.get_field_position(name), *axes])
    return array


@intrinsic
def flat(context: Any, array: Any) -> Any:
    """View a table as one line, so that a loop over short rows becomes one long vector loop.

    Numba would compile `array.reshape(-1)` slowly, and check it at every call.
    """
    if array.layout != "C":
        return None
    line = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(array)(context, builder, arguments[0])
        lengths = [builder.extract_value(given.shape, axis) for axis in range(array.ndim)]
        return array_at(
            context, builder, line, given.data, [functools.reduce(builder.mul, lengths)]
        )

    return line(array), generate
