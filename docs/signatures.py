"""Lets the API page show each estimator's arguments, which are the fields of a dataclass."""

from typing import Any

import griffe


class Signatures(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        for decorator in cls.decorators:
            if decorator.callable_path.endswith(".with_arguments"):
                dataclass = griffe.ExprName("dataclasses.dataclass")
                decorator.value = griffe.ExprCall(
                    dataclass, [griffe.ExprKeyword("kw_only", "True")]
                )
