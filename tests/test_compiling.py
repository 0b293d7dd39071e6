"""The cache of machine code, the pipeline, and Ctrl-C while compiling."""

import errno
import gc
import os
import shutil
import signal
import subprocess
import sys
import types
from pathlib import Path

import numba
import numpy as np
import pytest
from llvmlite import binding as llvm

from streamdens.compiled import arithmetic, cache, fingerprints, jit, pipeline

ROOT = Path(__file__).parent.parent
VALUES = np.array([3.0, -2.0, 5.0])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "FOLDERS_USED", set())
    return tmp_path / "streamdens"


def compiles():
    """Run a function as a new process would, and tell whether that had to compile it."""
    least = jit.Compiled(arithmetic.least.function)
    assert least(VALUES) == -2
    return bool(least.dispatcher.stats.cache_misses)


def python(*arguments, **environment):
    command, options = [sys.executable, *arguments], {"cwd": ROOT, "text": True}
    return subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.PIPE, **options
    )


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-50], lambda data: data[:999] + data[999:][::-1]],
)
def test_a_damaged_cache_is_rebuilt(folder, damage):
    assert compiles()
    assert not compiles()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert compiles()
    assert not compiles()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing_only_means_no_new_cache(folder, monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        assert compiles()
    assert not list(folder.iterdir())
    assert compiles()
    monkeypatch.setattr(Path, "write_bytes", refuse)
    monkeypatch.setattr(Path, "mkdir", refuse)
    assert not compiles()


def test_processes_that_compile_at_once_leave_a_sound_cache(folder):
    script = (
        "import sys, numpy as np; from streamdens.compiled.arithmetic import fill\n"
        "for kind in sys.argv[1:]: a = np.zeros(9, kind); fill(a, 2.0); assert a.sum() == 18"
    )
    for orders in (
        [("f8", "f4", "i8"), ("f4", "i8", "f8"), ("i8", "f8", "f4")],
        [("f4", "f8", "i8")],
    ):
        for process in [python("-c", script, *order) for order in orders]:
            assert (process.communicate()[1], process.returncode) == ("", 0)
    assert len(list(folder.iterdir())) == 3


SOURCE = """
from __future__ import annotations
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import cached, part
from streamdens.compiled.jit import compiled, fused
from streamdens.compiled.state import State

RATES, UNUSED = (2.0, 3.0), 7

@compiled
def scaled(x: float, shift: float = 1.0) -> float:
    "Scale a value."
    return RATES[1] * x + shift

class Inner(State):
    first: float = cached()
    second: float = cached()

    @inner
    def step(self) -> float:
        return scaled(self.first) + 10

    @inner
    def uncalled(self) -> float:
        return 20

    def check(self):
        raise ValueError("an error")

class Outer(State):
    inside: Inner = part()

    @method
    def run(self) -> float:
        return self.inside.step()

def run():
    inside = Inner(first=1.0, second=5.0)
    return Outer(inside=inside).run()
"""


@pytest.mark.parametrize(
    ("old", "new", "answer", "is_compiled"),
    [
        ("Scale a value.", "Multiply a value.", 14, False),
        ("an error", "a mistake", 14, False),
        ("RATES, UNUSED", "# a comment\n\nRATES, UNUSED", 14, False),
        ("3.0), 7", "3.0), 8", 14, False),
        ("return 20", "return 21", 14, False),
        ("3.0), 7", "4.0), 7", 15, True),
        ("x + shift", "x - shift", 12, True),
        ("shift: float = 1.0", "shift: float = 2.0", 15, True),
        ("+ 10", "+ 11", 15, True),
        ("@compiled", "@fused", 14, True),
        ("    first: float", "    zeroth: float = cached()\n    first: float", 14, True),
    ],
)
def test_the_cache_depends_on_exactly_what_was_compiled(
    folder, monkeypatch, old, new, answer, is_compiled
):
    def run(source):
        module = types.ModuleType("edited")
        monkeypatch.setitem(sys.modules, "edited", module)
        exec(source, vars(module))
        return module.run(), bool(module.Outer.run.dispatcher.stats.cache_misses)

    assert old in SOURCE
    assert run(SOURCE) == (14, True)
    assert run(SOURCE.replace(old, new)) == (answer, is_compiled)


@pytest.mark.parametrize(
    ("file", "old", "new", "is_same"),
    [
        ("pipeline.py", "    untyped_passes.GenericRewrites,\n", "", False),
        ("linking.py", "Linkage.linkonce_odr", "Linkage.weak_odr", False),
        ("binding.py", "compiled code cannot rebind", "there is no rebinding", True),
    ],
)
def test_the_cache_depends_on_the_compiler(tmp_path, file, old, new, is_same):
    copy = shutil.copytree(ROOT / "streamdens/compiled", tmp_path / "streamdens/compiled")
    source = (copy / file).read_text()
    assert old in source
    (copy / file).write_text(source.replace(old, new))
    script = (
        "from streamdens.compiled import arithmetic, fingerprints\n"
        "print(fingerprints.fingerprint(arithmetic.softmax, ()))"
    )
    (copy.parent / "__init__.py").touch()
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert (found.strip() == fingerprints.fingerprint(arithmetic.softmax, ())) == is_same


@pytest.mark.parametrize("is_collecting", [True, False])
def test_compiling_leaves_python_and_numba_as_they_were(is_collecting, request):
    request.addfinalizer(gc.enable)
    (gc.enable if is_collecting else gc.disable)()
    with pytest.raises(numba.TypingError):
        numba.njit(pipeline_class=pipeline.EntryCompiler)(lambda n: n[0])(1)
    assert gc.isenabled() == is_collecting
    assert numba.types.BaseFunction.get_call_type.__module__.startswith("numba.")


def test_a_remembered_call_keeps_the_rounding_of_its_caller():
    def listing(**options):
        least = numba.njit(pipeline_class=pipeline.EntryCompiler, **options)(lambda a: min(a, 0.5))
        assert least(2.0) == 0.5
        return least.inspect_llvm(least.signatures[0])

    assert "fcmp fast" in listing(fastmath=True)
    assert "fcmp fast" not in listing()


@pytest.mark.filterwarnings("error")
def test_ctrl_c_in_a_callback_from_llvm_is_not_lost(folder, monkeypatch, request):
    find = llvm.ExecutionEngine._find_module_ptr
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return find(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(llvm.ExecutionEngine, "_find_module_ptr", interrupted)
        patch.setattr(arithmetic._in_order, "_callee", None)
        with pytest.raises(KeyboardInterrupt):
            compiles()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    compiles()
    assert not compiles()


def test_running_without_the_compiler_is_refused_in_one_line():
    process = python("-m", "streamdens", "demo", NUMBA_DISABLE_JIT="1")
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, "NUMBA_DISABLE_JIT" in line) == (1, True)


def test_code_with_an_address_in_it_is_not_kept(folder):
    def first() -> float:
        return large[0]

    large = np.ones(10**6)  # Numba would copy a small array into the code
    assert jit.Compiled(first)() == 1
    assert not folder.exists()


def test_a_call_cannot_reach_a_namesake_from_another_compilation(monkeypatch):
    """Numba numbers its symbols in the order of compiling, so two processes may use one name."""
    tuning = llvm.create_pipeline_tuning_options
    monkeypatch.setattr(llvm, tuning.__name__, lambda **_: tuning(speed_level=0))  # no inlining
    fresh = numba.njit(pipeline_class=pipeline.EntryCompiler)(
        lambda x: arithmetic.clip(x, 0.0, 1.0)
    )
    assert fresh(2.0) == 1
    (result,) = fresh.overloads.values()
    (callee,) = (each for each in result.library.get_defined_functions() if "clip" in each.name)
    assert callee.linkage == llvm.Linkage.internal
