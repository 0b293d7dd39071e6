"""A view of a table as one line, so that a loop over short rows becomes one long vector loop."""

from __future__ import annotations

import functools
from typing import Any

from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic
def flat(context: Any, array: Any) -> Any:
    """Return `array.reshape(-1)`, which Numba would compile slowly and check at every call."""
    if array.layout != "C":
        return None
    line = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(array)(context, builder, arguments[0])
        lengths = [builder.extract_value(given.shape, axis) for axis in range(array.ndim)]
        size, view = (
            functools.reduce(builder.mul, lengths),
            context.make_array(line)(context, builder),
        )
        populate_array(view, given.data, [size], [given.itemsize], given.itemsize, meminfo=None)
        return view._getvalue()

    return line(array), generate
