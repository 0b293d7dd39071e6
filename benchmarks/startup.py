"""The time from the start of a process to its first answer."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time

import streamdens as sd
from benchmarks.models import QUESTIONS
from benchmarks.report import Tables, table
from benchmarks.settings import Settings


def first_answer(name: str, cache: str) -> float:
    label = ", 1" if getattr(sd, name)()._supervised else ""
    query = QUESTIONS[name] or "update"
    program = f"import streamdens; m = streamdens.{name}(); "
    program += f"m.learn_one({{'x': 1.0}}{label}); m.{query}({{'x': 2.0}})"
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    return time.perf_counter() - started


def run(settings: Settings) -> Tables:
    rows = []
    for name in list(QUESTIONS)[: 1 if settings.quick else None]:
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (first_answer(name, cache) for _ in range(3))
        rows.append([f"`{name}`", f"{cold:.1f} s", f"{min(warm):.1f} s"])
    return {"startup": table(["Model", "The first time", "Afterwards"], rows)}
