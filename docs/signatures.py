"""Lets the API page show each estimator's arguments, which are the fields of a dataclass."""

import re
from typing import Any

import griffe

# Several parameters on one line, and the description that they share.
_SHARED = re.compile(r"^(\w+(?:, \w+)+)((?:\n +.*)+)", re.MULTILINE)


class Signatures(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Give each parameter an entry, or all would show the type and default of the first."""
        if obj.docstring:
            obj.docstring.value = _SHARED.sub(
                lambda shared: "\n".join(name + shared[2] for name in shared[1].split(", ")),
                obj.docstring.value,
            )

    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        for decorator in cls.decorators:
            if decorator.callable_path.endswith(".with_arguments"):
                dataclass = griffe.ExprName("dataclasses.dataclass")
                decorator.value = griffe.ExprCall(
                    dataclass, [griffe.ExprKeyword("kw_only", "True")]
                )
