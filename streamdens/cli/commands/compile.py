"""`streamdens compile`."""

from concurrent.futures import BrokenExecutor

from streamdens.cli import terminal
from streamdens.io.errors import InputError


def compile() -> None:
    """Compile every estimator and keep the result, so that no later run has to."""
    from streamdens import precompile

    folders = set()
    try:
        for name, seconds, used in precompile.compile_all():
            terminal.stdout.print(f"{name}: {seconds:.1f} s")
            folders |= used
    except BrokenExecutor:
        raise InputError(
            "a compiling process was killed: if memory ran out, set NUMBA_NUM_THREADS=1"
        ) from None
    if None in folders:
        raise InputError("the machine code could not be kept: set NUMBA_CACHE_DIR to a folder")
    places = " and ".join(sorted(map(str, folders)))
    terminal.stdout.print(f"The machine code is in {places}", soft_wrap=True)
