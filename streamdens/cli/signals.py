"""SIGINT and SIGTERM, put off until the event in hand is finished."""

import signal
import time
from collections.abc import Callable
from types import FrameType
from typing import Self

# Some supervisors signal a process and then its group. That is one request, not two.
REPEAT_SECONDS = 1.0


class StopRequest:
    """Notes a signal while in its `with` block. A second request ends the process at once."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self.signal = 0
        self._received_at = 0.0

    def __enter__(self) -> Self:
        self._previous = {n: signal.signal(n, self._note) for n in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        if not self.signal:
            self.signal, self._received_at = number, time.monotonic()
            self._stop()
        elif time.monotonic() - self._received_at > REPEAT_SECONDS:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
