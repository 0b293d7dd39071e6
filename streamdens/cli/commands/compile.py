"""`streamdens compile`."""

import time

from streamdens.cli import terminal
from streamdens.io.errors import InputError


def compile() -> None:
    """Compile every estimator and keep the result, so that no later run has to."""
    from streamdens import precompile

    for name, exercise in precompile.EXERCISES.items():
        started = time.perf_counter()
        exercise()
        terminal.stdout.print(f"{name}: {time.perf_counter() - started:.1f} s")
    if not (folders := precompile.folders_used()):
        raise InputError("the machine code could not be kept: set NUMBA_CACHE_DIR to a folder")
    terminal.stdout.print(f"The machine code is in {' and '.join(folders)}", soft_wrap=True)
