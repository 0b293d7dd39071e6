"""What lets a summary be written once, as a Python class, and run as machine code.

What compiled code may not do, and the error that it gets on first use:

- Make an array, as by `np.zeros(3)` or `a + b`: "No implementation of function".
- Make a list, or copy with `a[:] = b`: "NRT required but not enabled".
- Call a plain function: "Untyped global name".
- Call a method without a decorator, or read an attribute that is no field: "Unknown attribute".
- Assign to a `fixed` field, a part or a whole array: "compiled code cannot rebind".
- Return an array without the annotation `Ints` or `Floats`: "Only accept returning of array".
- Annotate a `@method`'s argument with other than the name `bool`, `int`, `float`, `Object` or a
  type from `fields.py`: a `KeyError`. So each module needs `from __future__ import annotations`.
- Use a closure, a comprehension, `with`, `isinstance`, `super()` or `:=` in a condition; have a
  branch that types only if it is pruned; or name a method `view`: an error from Numba's typing.
"""
