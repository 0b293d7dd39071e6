"""The machine code that a wheel carries is used where it fits, and nowhere else."""

import platform
import shutil

import llvmlite
import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

from streamdens.compiled import cache, jit, linking, targets

CODEGEN = cpu_target.target_context.codegen()
HOST = targets.host(CODEGEN)
# The product is 1 - 2^-60, which rounds to 1 unless it is fused with the sum.
ARGUMENTS, FUSED, UNFUSED = (1 + 2.0**-30, 1 - 2.0**-30, -1.0), -(2.0**-60), 0.0

pytestmark = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or "+fma" not in HOST.features.split(","),
    reason="tells a baseline's code from this processor's by its rounding",
)


def multiply_add(a: float, b: float, c: float) -> float:
    return a * b + c


def edited(a: float, b: float, c: float) -> float:
    return c + a * b


def forget_target():
    targets.chosen.cache_clear()
    linking._machine.cache_clear()


def run(function=multiply_add):
    """Call a function as a new process would. Return the answer, and whether it was compiled."""
    forget_target()
    entry = jit.fused(function)
    return entry(*ARGUMENTS), bool(entry.dispatcher.stats.cache_misses)


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """A package that carries `multiply_add` for a baseline without FMA, and an empty cache."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "FOLDERS_USED", set())
    monkeypatch.setattr(targets, "CARRIED", tmp_path / "carried")
    monkeypatch.setitem(targets._BASELINES, "x86_64", ("x86-64", "sse2 popcnt"))
    monkeypatch.delenv("STREAMDENS_NATIVE", raising=False)
    targets.carried_folder().mkdir(parents=True)
    assert run() == (UNFUSED, True)
    for file in cache.folders()[0].iterdir():
        shutil.move(file, targets.carried_folder())
    yield
    forget_target()


def test_carried_code_is_used_and_nothing_is_written():
    assert run() == (UNFUSED, False)
    assert not list(cache.folders()[0].iterdir())


def test_another_release_of_numpy_fits(monkeypatch):
    monkeypatch.setattr(np, "__version__", "2.99.0")
    assert run() == (UNFUSED, False)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (numba, "__version__", "0.68.99"),
        (llvmlite, "__version__", "0.99.0"),
        (np, "__version__", "3.0.0"),
        (numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK),
        (numba.config, "LOOP_VECTORIZE", False),
        (targets.sysconfig, "get_config_var", lambda _: ".cpython-399t-x86_64-linux-gnu.so"),
        (targets, "OF_COMPILER", "edited"),
        (CODEGEN, "_tm_features", HOST.features.replace("+popcnt", "-popcnt")),
        (CODEGEN, "_tm_features", ""),  # as with NUMBA_CPU_NAME=generic
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_compiled_for_this_processor(monkeypatch, owner, name, value):
    monkeypatch.setattr(owner, name, value)
    assert run() == (FUSED, True)
    assert run() == (FUSED, False)


def test_native_code_can_be_asked_for_and_never_mixes_with_carried_code(monkeypatch):
    monkeypatch.setenv("STREAMDENS_NATIVE", "1")
    assert [run(), run(edited)] == [(FUSED, True)] * 2
    monkeypatch.delenv("STREAMDENS_NATIVE")
    assert [run(), run(edited), run(edited)] == [(UNFUSED, new) for new in (False, True, False)]


def test_a_damaged_file_is_compiled_again():
    (file,) = targets.carried_folder().iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert [run(), run()] == [(UNFUSED, True), (UNFUSED, False)]
