"""Teaches Numba to read a `State` in place.

Passing a model to Numba as a tuple of arrays costs about 60 ns an array on every call, more than
a histogram's whole update. Instead compiled code receives the address of the state's `Buffer`.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import weakref
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from streamdens.compiled.jit import Compiled, Function
from streamdens.compiled.objects import OBJECT
from streamdens.compiled.views import array_at

_WORD = ir.IntType(64)
_ANNOTATED = {
    "Object": OBJECT,
    "bool": types.boolean,
    "int": types.int64,
    "float": types.float64,
    "Bytes": types.uint8[::1],
    "Ints": types.int64[::1],
    "Singles": types.float32[::1],
    "Floats": types.float64[::1],
    "Table": types.float64[:, ::1],
}


class StateType(types.Type):
    """Numba's type for a state: its class, and the types of the parts that it holds."""

    def __init__(self, cls: Any, parts: tuple[tuple[str, StateType], ...]) -> None:
        self.cls = cls
        self.parts = dict(parts)
        self.classes: tuple[Any, ...] = cls, *(each for _, part in parts for each in part.classes)
        # The name is part of every symbol, so the parts are in it only as a hash.
        whole = repr((cls.__module__, cls.__qualname__, [part.name for _, part in parts]))
        super().__init__(f"{cls.__name__}_{hashlib.sha256(whole.encode()).hexdigest()[:16]}")

    @property
    def key(self) -> tuple[Any, ...]:
        """What tells Numba's types apart. A class that is defined again has the same name."""
        return self.classes

    def field_type(self, name: str) -> Any:
        field = self.cls.fields.get(name)
        if field is None or name in self.parts:
            return self.parts.get(name)
        declared = _ANNOTATED[field.annotation]
        return declared.copy(ndim=len(field.dims)) if field.dims else declared


def method(function: Function) -> Function:
    """Compile a method of a state. Python and compiled code both call it as a method."""
    return Method(function)  # type: ignore[return-value]


def inner(function: Function) -> Function:
    """Let compiled code call a method of a state. Called from Python, it runs as Python."""
    return _InnerMethod(function)  # type: ignore[return-value]


def inlined(function: Function) -> Function:
    """Like `inner`, for a step that is taken for each feature and costs less than a call does."""
    return _InnerMethod(function, forceinline=True)  # type: ignore[return-value]


class Method(Compiled):
    """A method that is compiled for its annotations when Python first asks for it.

    The instance keeps the bare entry point, so later calls skip Numba's dispatch by type.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, **options)
        self._entries: dict[Hashable, Callable[..., Any]] = {}
        _lower_calls_to(function.__name__)

    def entry(self, state: Any) -> Callable[..., Any]:
        """Return the machine code for a state, which takes its buffer as the first argument."""
        classes = tuple(map(type, state.walk()))
        if classes not in self._entries:
            _, *parameters = inspect.signature(self.function).parameters.values()
            arguments = [_ANNOTATED[parameter.annotation] for parameter in parameters]
            self._entries[classes] = self.dispatcher.compile((_type_of(state), *arguments))
        # river measures a pipeline's memory by following references, which would lead into all of
        # Numba. It does not follow a weak one, and `_entries` keeps the code alive.
        return weakref.proxy(self._entries[classes])

    def __get__(self, state: Any, owner: type) -> Any:
        if state is None:
            return self
        bound = MethodType(self.entry(state), state.buffer)
        vars(state)[self.function.__name__] = bound
        return bound


class _InnerMethod(Method):
    def __get__(self, state: Any, owner: type) -> Any:
        return self if state is None else self.function.__get__(state, owner)


def _type_of(state: Any) -> StateType:
    return StateType(type(state), tuple((name, _type_of(part)) for name, part in state.parts()))


register_model(StateType)(models.OpaqueModel)


@unbox(StateType)
def _unbox(state_type: StateType, buffer: Any, context: Any) -> Any:
    signature = ir.FunctionType(cgutils.voidptr_t, [buffer.type])
    data = cgutils.get_or_insert_function(context.builder.module, signature, "PyByteArray_AsString")
    return NativeValue(context.builder.call(data, [buffer]))


@infer_getattr
class _Fields(AttributeTemplate):
    key = StateType

    def generic_resolve(self, state_type: StateType, name: str) -> Any:
        return _member_type(state_type, name)


@functools.cache
def _member_type(state_type: StateType, name: str) -> Any:
    found: Any = getattr(state_type.cls, name, None)
    if not isinstance(found, Method):
        return state_type.field_type(name)

    class Call(AbstractTemplate):
        key = (StateType, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            plain = (state_type, *map(types.unliteral, arguments))
            return found._numba_type_.get_call_type(self.context, plain, keywords).as_method()

    return types.BoundFunction(Call, state_type)


@functools.cache
def _lower_calls_to(name: str) -> None:
    @lower_builtin((StateType, name), StateType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = getattr(signature.args[0].cls, name)._numba_type_
        implementation = context.get_function(callee, signature)
        context.add_linking_libs(getattr(implementation, "libs", ()))
        return implementation(builder, arguments)


def _word(builder: Any, buffer: Any, position: int, content: Any = _WORD) -> Any:
    word = builder.gep(builder.bitcast(buffer, _WORD.as_pointer()), [_WORD(position)])
    return builder.bitcast(word, content.as_pointer())


def _load_constant(builder: Any, pointer: Any) -> Any:
    """Load a word that only Python changes. Told so, LLVM lifts the load out of loops."""
    value = builder.load(pointer)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StateType)
def _get(context: Any, builder: Any, state_type: StateType, buffer: Any, name: str) -> Any:
    field, kind = state_type.cls.fields[name], state_type.field_type(name)
    if isinstance(kind, types.Array):
        return _get_array(context, builder, kind, buffer, field.position)
    word = _word(builder, buffer, field.position, context.get_data_type(kind))
    value = _load_constant(builder, word) if field.role in ("fixed", "part") else builder.load(word)
    return context.data_model_manager[kind].from_data(builder, value)


def _get_array(context: Any, builder: Any, kind: Any, buffer: Any, position: int) -> Any:
    item = context.get_data_type(kind.dtype)
    data = _load_constant(builder, _word(builder, buffer, position, item.as_pointer()))
    shape = [
        _load_constant(builder, _word(builder, buffer, position + 1 + axis))
        for axis in range(kind.ndim)
    ]
    return array_at(context, builder, kind, data, shape)


@lower_setattr_generic(StateType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (state_type, value_type), (buffer, value) = signature.args, arguments
    field, kind = state_type.cls.fields[name], state_type.field_type(name)
    if field.dims or field.role in ("fixed", "part"):
        raise TypeError(f"compiled code cannot rebind {name}")
    value = context.cast(builder, value, value_type, kind)
    word = _word(builder, buffer, field.position, context.get_data_type(kind))
    builder.store(context.data_model_manager[kind].as_data(builder, value), word)
