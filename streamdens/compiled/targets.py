"""The processor that a process compiles for, and the machine code that a wheel carries.

A process has one target, so that all its code rounds alike. That is the baseline if the package
carries code that fits, even for what has yet to be compiled. Otherwise it is this very processor.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm

from streamdens.compiled.fingerprints import OF_COMPILER

CARRIED = Path(__file__).with_name("carried")

# LLVM's name for each architecture's baseline, and its features. Elsewhere it is the plainest one.
_X86_64_V3 = (
    "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
)
_BASELINES = {"x86_64": ("x86-64-v3", _X86_64_V3)}
_SETTINGS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML"


class Target(NamedTuple):
    cpu: str
    features: str  # as LLVM spells them: "+avx2,-avx512f"


def host(codegen: Any) -> Target:
    """Return this processor, or what Numba's environment variables have put in its place."""
    return Target(*codegen.magic_tuple()[1:])


def baseline() -> Target:
    cpu, features = _BASELINES.get(_architecture(), ("generic", ""))
    return Target(cpu, ",".join(f"+{name}" for name in features.split()))


@functools.cache
def chosen(codegen: Any) -> Target:
    own, needed = host(codegen), set(baseline().features.split(",")) - {""}
    fits = needed <= set(own.features.split(",")) and carried_folder().is_dir()
    return baseline() if fits and os.environ.get("STREAMDENS_NATIVE", "0") in ("", "0") else own


def carried_folder() -> Path:
    return CARRIED / toolchain()


def toolchain() -> str:
    """Hash all that machine code depends on, apart from its source and its processor.

    Of NumPy only the major version counts: compiled code calls none of it, and only reads arrays.
    """
    python = sys.implementation.cache_tag, sysconfig.get_config_var("EXT_SUFFIX"), _architecture()
    versions = numba.__version__, llvmlite.__version__, llvm.llvm_version_info
    settings = int(numba.config.OPT), [bool(getattr(numba.config, name)) for name in _SETTINGS]
    facts = python, versions, np.__version__.split(".")[0], settings, OF_COMPILER
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _architecture() -> str:
    return llvm.get_process_triple().split("-")[0]
