"""Saves a state while the run goes on."""

import gc
import os
import threading
import warnings
from pathlib import Path

from streamdens.io.errors import InputError
from streamdens.run.state import State, state_bytes, write_state

CAN_SAVE_IN_BACKGROUND = hasattr(os, "fork")
_REFUSED = 3


class BackgroundSave:
    """A forked process has the state as it is now, and turns it into bytes. A thread writes them.

    The child keeps no file or socket but its pipe, so it holds up no restart if the run is killed.
    """

    def __init__(self, state: State, path: Path) -> None:
        self._path = path
        self._error: Exception | None = None
        reading, writing = os.pipe()
        try:
            # Python warns of locks that other threads hold. Models make theirs anew in a child.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
            if not child:
                _send(state, path, writing)
        except OSError:
            os.close(reading)
            raise
        finally:
            os.close(writing)
        self._thread = threading.Thread(target=self._receive, args=(child, reading), daemon=True)
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self) -> None:
        """Return once the state is on the disk, or raise as a plain save would."""
        self._thread.join()
        if self._error:
            raise self._error

    def _receive(self, child: int, pipe: int) -> None:
        try:
            with open(pipe, "rb") as file:
                data = file.read()
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if code == _REFUSED:
                raise InputError(data.decode())
            if code:
                raise InputError(f"cannot save {self._path}: its process ended with code {code}")
            write_state(data, self._path)
        except Exception as error:
            self._error = error


def _send(state: State, path: Path, pipe: int) -> None:
    code = 1
    try:
        gc.disable()  # a collection would touch, and so copy, every page
        os.closerange(0, pipe)
        os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
        with open(pipe, "wb") as file:
            try:
                data, outcome = state_bytes(state, path), 0
            except InputError as error:
                data, outcome = str(error).encode(errors="replace"), _REFUSED
            file.write(data)
        code = outcome
    finally:
        os._exit(code)
