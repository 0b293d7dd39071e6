"""Machine code rounds alike, whatever its process compiled first."""

import ast
from pathlib import Path

import streamdens


def is_loose(node):
    names = {getattr(each, "id", None) for each in getattr(node, "decorator_list", ())}
    return bool(names & {"vectorised", "fused"})


def is_power(node):
    is_operator = isinstance(getattr(node, "op", None), ast.Pow)
    return is_operator and not isinstance(getattr(node, "left", None), ast.Constant)


def test_no_function_with_loose_rounding_takes_a_power():
    """Numba compiles `x**n` once in a process, for all callers, with the options of the first."""
    functions = {
        f"{path.name}: {node.name}": node
        for path in Path(streamdens.__file__).parent.rglob("*.py")
        for node in filter(is_loose, ast.walk(ast.parse(path.read_text("utf-8"))))
    }
    assert "kernels.py: evaluate" in functions
    assert [name for name, node in functions.items() if any(map(is_power, ast.walk(node)))] == []
