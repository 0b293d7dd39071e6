"""Rows that must come out once, even if the run is killed."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamdens.cli.job import Job, Setting
from streamdens.io.errors import InputError
from streamdens.io.output import Output

Row = dict[str, Any]


class Outbox:
    """Holds rows until the state that they follow from is saved, so no later run finds them anew.

    While it saves, a file beside the state has the rows too, in case the run dies before it has
    written them. The model's count of events tells whether that save was finished.
    """

    def __init__(self, output: Output, state: Path | None) -> None:
        self.rows: list[Row] = []
        self._output = output
        self._path = state and Path(f"{state.resolve()}.outbox")

    def add(self, row: Row) -> None:
        self.rows.append(row)
        if self._path is None:
            self._write()

    def commit(self, save: Callable[[], None], events: int) -> None:
        from streamdens.storage import write_atomically

        assert self._path is not None
        note = json.dumps([events, self._output.path, self._size(), self.rows]).encode()
        write_atomically(self._path, note)
        save()
        self._send(note)

    def recover(self, events: int) -> None:
        """Write what a killed run had saved and not yet written."""
        if self._path is None or not self._path.exists():
            return
        try:
            saved, name, size, rows = json.loads(note := self._path.read_bytes())
        except (ValueError, TypeError):
            raise InputError(f"{self._path} is damaged; remove it to go on without it") from None
        is_written = name == self._output.path and self._size() > size
        self.rows = rows if saved == events and not is_written else []
        self._send(note)

    def _send(self, note: bytes) -> None:
        assert self._path is not None
        if not self._is_file:  # a pipe cannot show what it has passed on, so this must come first
            self._path.unlink()
        try:
            self._write()
        except OSError:
            self._output.take_back()
            if not self._is_file:
                self._path.write_bytes(note)
            raise
        self._path.unlink(missing_ok=True)

    def _write(self) -> None:
        while self.rows:
            self._output.write(self.rows.pop(0))
        self._output.flush(durably=self._path is not None)

    @property
    def _is_file(self) -> bool:
        return self._output.path != "-" and os.path.isfile(self._output.path)

    def _size(self) -> int:
        return os.path.getsize(self._output.path) if self._is_file else 0


class Announcing(Job):
    """A job whose rows are rare, go out at once, and come once however the run is stopped."""

    def __init__(self, setting: Setting, state: Path | None) -> None:
        super().__init__(setting)
        assert setting.output is not None
        self._outbox = Outbox(setting.output, state if setting.learning else None)

    def begin(self) -> None:
        self._outbox.recover(self.model.n_events)

    def announce(self, row: Row) -> None:
        self._outbox.add(row)
        self.has_news = bool(self._outbox.rows)

    def commit(self, save: Callable[[], None]) -> None:
        if self.has_news:
            self.has_news = False
            self._outbox.commit(save, self.model.n_events)
        else:
            save()
