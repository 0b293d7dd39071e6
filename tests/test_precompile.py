"""`streamdens compile` leaves nothing for a later run to compile."""

import dis
import gc
import importlib
import itertools
import pkgutil
import subprocess
import sys
import types
from pathlib import Path

import numba
import pandas as pd
import pytest
from numba.core import event

import streamdens as sd
from streamdens import precompile
from streamdens.compiled import binding, jit
from streamdens.compiled.state import State
from tests.cases import CASES, ask_many, learn_many

# Every value of an argument that might choose a part.
CHOICES = {
    "bandwidth": ["auto", "scott", "sqrt", "record", 0.5],
    "bins": [4, "integer"],
    "bounds": [None, [-1, 1]],
    "capacity": [50, 100_000],
    "half_life": [None, 100],
    "index": ["auto", "scan", "kdtree", "sorted"],
    "joint": [None, False, True],
    "k": [None, 3, "auto"],
    "keep": ["latest"],
    "kernel": ["gaussian", "epanechnikov"],
    "label_delay": [0, 5],
    "recency": [False, True],
}


def shapes_of(model):
    """Return what tells the machine code of a model's states from that of others."""
    states = [value for value in vars(model).values() if isinstance(value, State)]
    return {tuple(map(type, state.walk())) for state in states}


@pytest.mark.parametrize("name", precompile.ESTIMATORS)
def test_the_forms_have_every_combination_of_parts(name):
    cls = getattr(sd, name)
    covered = set().union(*(shapes_of(cls(**form)) for form in precompile.forms_of(cls)))
    taken = [key for key in CHOICES if key in cls()._get_params()]
    for keys in itertools.combinations(taken, min(2, len(taken))):
        for values in itertools.product(*map(CHOICES.get, keys)):
            try:
                model = cls(**dict(zip(keys, values, strict=True)))
            except (TypeError, ValueError):
                continue
            assert shapes_of(model) <= covered, (keys, values)


def entry_points():
    """Return every `@method`, and every compiled function that a plain function names."""
    for module in pkgutil.walk_packages(sd.__path__, "streamdens."):
        if not module.name.startswith(("streamdens.io", "streamdens.cli", "streamdens.service")):
            importlib.import_module(module.name)
    everything = gc.get_objects()
    compiled = [each for each in everything if issubclass(type(each), jit.Compiled)]
    methods = {each for each in compiled if isinstance(each, binding.Method)}
    found = {each for each in methods if not isinstance(each, binding._InnerMethod)}
    plain = {each for each in everything if type(each) is types.FunctionType}
    for function in plain - {each.function for each in compiled}:
        if function.__globals__.get("__name__", "").startswith("streamdens."):
            named = globals_in(function.__code__, function.__globals__)
            found.update(each for each in named if isinstance(each, jit.Compiled))
    return found


def globals_in(code, scope):
    """Yield the values of the globals that some code loads, and of `module.name`."""
    for step, after in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "LOAD_GLOBAL" and after.argval != "function":
            value = scope.get(step.argval)
            is_module = isinstance(value, types.ModuleType)
            yield vars(value).get(after.argval) if is_module else value
        elif isinstance(step.argval, types.CodeType):
            yield from globals_in(step.argval, scope)


def signatures():
    return {(each.__qualname__, s) for each in entry_points() for s in each.dispatcher.signatures}


def check_in_a_new_process():
    with event.install_recorder("numba:compile") as compilations:
        for name in precompile.ESTIMATORS:
            precompile.exercise(name)
    assert not compilations.buffer, compilations.buffer[0][1].data
    assert "numba.np.linalg" not in sys.modules, "the compiler was imported"

    reached = signatures()
    missed = [each.__qualname__ for each in entry_points() if not each.dispatcher.signatures]
    assert not missed, f"precompile.py does not reach {sorted(missed)}"

    for case in CASES:
        model, (xs, ys) = case.trained(700), zip(*case.stream(99), strict=True)
        learn_many(model, pd.DataFrame(xs), ys)
        if case.takes_queries:
            ask_many(model, pd.DataFrame(xs))
        model.merge(case.trained(20))
        case.answers(model)
    assert signatures() == reached, signatures() - reached


@pytest.mark.skipif(bool(numba.config.BOUNDSCHECK), reason="once is enough for all that compiling")
def test_the_command_reaches_every_entry_point():
    script = "import tests.test_precompile as here; here.check_in_a_new_process()"
    for arguments in ("-m", "streamdens", "compile"), ("-c", script):
        subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parent.parent, check=True)
