"""Ctrl-C while compiling.

LLVM calls back into Python, and frees its objects in finalisers. An exception that is raised in
either is printed and lost, and can leave the compiler in pieces. So the signal waits for a safe
point.
"""

from __future__ import annotations

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator

_waiting: list[Callable[[], object]] = []


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Keep SIGINT from its handler until `deliver` is called, or the block ends."""
    handler = signal.getsignal(signal.SIGINT)
    if not (_is_main_thread() and callable(handler)) or isinstance(handler, _Deferral):
        yield
        return
    try:
        signal.signal(signal.SIGINT, _Deferral(handler))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


def deliver() -> None:
    while _waiting and _is_main_thread():
        _waiting.pop()()


class _Deferral:
    def __init__(self, handler: Callable[..., object]) -> None:
        self.handler = handler

    def __call__(self, *details: object) -> None:
        _waiting[:] = [functools.partial(self.handler, *details)]


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
