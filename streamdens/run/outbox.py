"""Rows that must come out once, even if the run is killed."""

import json
from pathlib import Path

from streamdens.io.errors import InputError
from streamdens.io.output import Output
from streamdens.run.job import Row
from streamdens.storage import write_atomically


class Outbox:
    """Holds rows until the state that they follow from is saved, so no later run finds them anew.

    While it saves, a file beside the state has the rows too, in case the run dies before it has
    written them. The state's progress tells whether that save was finished.
    """

    def __init__(self, output: Output, path: Path) -> None:
        self.rows: list[Row] = []
        self._sealed: list[Row] = []
        self._note = b""
        self._output, self._path = output, path

    def seal(self, events: int) -> None:
        """Set the rows so far aside for the save that is about to begin."""
        if self.rows:
            output = self._output
            self._note = json.dumps([events, output.path, output.size, self.rows]).encode()
            write_atomically(self._path, self._note, is_private=True)
            self._sealed, self.rows = self.rows, []

    def send(self) -> None:
        """Write the rows that were set aside, now that the save is finished."""
        if self._sealed:
            self._send(self._note)

    def recover(self, events: int) -> None:
        """Write what a killed run had saved and not yet written."""
        if not self._path.exists():
            return
        try:
            saved, name, size, rows = json.loads(note := self._path.read_bytes())
        except (ValueError, TypeError):
            raise InputError(f"{self._path} is damaged; remove it to go on without it") from None
        is_written = name == self._output.path and self._output.size > size
        self._sealed = rows if saved == events and not is_written else []
        self._send(note)

    def _send(self, note: bytes) -> None:
        if (
            not self._output.is_file
        ):  # a pipe cannot show what it has passed on, so this must come first
            self._path.unlink()
        try:
            self._write()
        except OSError:
            self._output.take_back()
            if not self._output.is_file:
                write_atomically(self._path, note, is_private=True)
            raise
        self._path.unlink(missing_ok=True)

    def _write(self) -> None:
        while self._sealed:
            self._output.write(self._sealed.pop(0))
        self._output.flush(durably=True)
