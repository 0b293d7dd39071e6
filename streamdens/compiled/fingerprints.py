"""What a function's machine code depends on, as a hash that names it in the cache.

That is the bytecode of the function and of all that it can call, the constants that they name,
the places of the fields that they use, and the modules that do the compiling. It is taken from the
objects in memory, so a later edit of a file cannot be mistaken for the code that runs.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core.extending import _Intrinsic

from streamdens.compiled.fields import Field

_COMPILER = ("binding", "jit", "linking", "objects", "pipeline", "views")
_LITERALS = (int, float, complex, str, bytes, slice, np.generic, np.dtype, type(None))


class _Source(NamedTuple):
    """One compiled function, without its callees."""

    digest: str
    callees: list[Any]


def fingerprint(entry: Any, signature: Iterable[Any]) -> str:
    """Hash a `Compiled` function for the types of its arguments.

    A function is taken to use each field and method of those states whose name it mentions.
    """
    classes = {cls: set(dir(cls)) for kind in signature for cls in getattr(kind, "classes", ())}
    lines, functions, met = [OF_COMPILER], [entry], {entry}
    names: set[str] = set()
    for function in functions:
        digest, callees = _source(function)
        lines.append(digest)
        for name in function.function.__code__.co_names:
            if name not in names:
                names.add(name)
                for cls, attributes in classes.items():
                    if name in attributes and (member := _member(cls, name)) is not None:
                        lines.append(f"{cls.__qualname__}.{name} {_spell(member)}")
                        callees = [*callees, member] if _is_compiled(member) else callees
        functions += [callee for callee in dict.fromkeys(callees) if callee not in met]
        met.update(callees)
    return _hash(lines)


def _member(cls: Any, name: str) -> Any:
    return found if _is_compiled(found := getattr(cls, name, None)) else cls.fields.get(name)


@functools.cache
def _source(compiled: Any) -> _Source:
    function = compiled.function
    used = list(_globals_of(function))
    options = {name: sorted(v) if isinstance(v, set) else v for name, v in compiled.options.items()}
    facts = (
        _spell(compiled),
        _bytecode(function.__code__, lambda text: text == function.__doc__),
        _spell(function.__defaults__),
        function.__annotations__.get("return"),
        options,
        [(name, _spell(value)) for name, value in used],
    )
    return _Source(_hash(facts), [value for _, value in used if _is_compiled(value)])


def _globals_of(function: Any) -> Iterator[tuple[str, Any]]:
    """Yield the globals whose names a function mentions, also within the package's modules."""
    scopes = [function.__globals__]
    for scope in scopes:
        for name in function.__code__.co_names:
            if name in scope:
                yield name, (value := scope[name])
                is_ours = isinstance(value, ModuleType) and value.__name__.startswith("streamdens")
                if is_ours and not any(vars(value) is each for each in scopes):
                    scopes.append(vars(value))


def _spell(value: Any) -> str:
    """Return all that compiled code can see of a value, the same in every process."""
    if isinstance(value, _LITERALS):
        return repr(value)
    if isinstance(value, tuple):
        return repr((_spell(type(value)), *map(_spell, value)))
    if isinstance(value, np.ndarray):
        return _hash((value.dtype, value.shape, value.tobytes()))
    if isinstance(value, Field):
        return repr((value.role, value.position, value.annotation, len(value.dims)))
    if isinstance(value, enum.EnumMeta):
        return repr(list(value))
    if isinstance(value, _Intrinsic):
        return _of_module(value._defn.__module__)
    fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())  # of a NamedTuple
    return repr((getattr(value, "__module__", ""), getattr(value, "__name__", ""), fields))


def _bytecode(code: CodeType, is_prose: Callable[[str], bool]) -> tuple[Any, ...]:
    """Return a code object without its line numbers and its prose."""
    constants = []
    for value in code.co_consts:
        if isinstance(value, CodeType):
            value = _bytecode(value, is_prose)
        elif isinstance(value, frozenset):
            value = sorted(map(repr, value))
        constants.append("" if isinstance(value, str) and is_prose(value) else value)
    parameters = code.co_varnames[: code.co_argcount]
    return code.co_code, code.co_exceptiontable, code.co_names, parameters, constants


@functools.cache
def _of_module(name: str) -> str:
    """Hash a module's bytecode, taking each text of several words for a docstring or a message."""
    spec: Any = importlib.util.find_spec(name)
    return _hash(_bytecode(spec.loader.get_code(name), lambda text: " " in text))


def _is_compiled(value: Any) -> bool:
    return hasattr(type(value), "dispatcher")


def _hash(facts: Any) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()


OF_COMPILER = _hash([_of_module(f"streamdens.compiled.{name}") for name in _COMPILER])
