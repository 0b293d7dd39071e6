"""When and in what order a run's rows and its state reach the disk."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from streamdens import inspection
from streamdens.io.errors import InputError
from streamdens.io.output import Output
from streamdens.run.background import CAN_SAVE_IN_BACKGROUND, BackgroundSave
from streamdens.run.job import Row
from streamdens.run.lock import outbox_of
from streamdens.run.outbox import Outbox
from streamdens.run.state import State, save_state

# Unless the user says how often, saving a large state takes at most a fifth of the time.
CHECKPOINT_EVENTS, QUICK_SAVE_SECONDS, REST_AFTER_SAVING = 10_000, 0.25, 4
# A service saves in the background once a save has taken this long, and always if it has keys.
UNNOTICED_SECONDS = 0.1
# A pipe cannot be read again, so a kill loses all that came since the last save.
PIPE_SECONDS = 1.0


class Checkpoints:
    """Answers are written before the state that covers them, so a crash repeats some, and loses
    none. Announced rows wait in the outbox and are written after it, so that they come once.
    """

    def __init__(
        self, state: State, path: Path | None, outputs: list[Output], every: int | None
    ) -> None:
        self.path, self.outputs = path, outputs
        self.every = every or CHECKPOINT_EVENTS
        self.can_replay = False
        """Whether the next run will answer again what came after the last checkpoint."""
        self.reads_pipe = False
        self.is_serving = False
        """Whether others wait for the run, so that a slow save belongs in the background."""
        self.saved_records = state.fed
        self.saved_at = path.stat().st_mtime if path and path.exists() else None
        self._state = state
        self._is_slow = bool(inspection.key_columns(state.model))
        self._background: BackgroundSave | None = None
        self._begun: tuple[float | None, int] = None, 0
        self._outbox: Outbox | None = None
        self._is_paced, self._rests_until = not every, 0.0
        self._finished_at = time.monotonic()

    def open_outbox(self, output: Output) -> None:
        if self.path:
            self._outbox = Outbox(output, outbox_of(self.path))
            self._outbox.recover(self._state.progress)
            output.keep()

    def announce(self, output: Output, rows: Sequence[Row]) -> None:
        """Write rows at once if there is no outbox, and otherwise at the next `save`."""
        if self._outbox:
            self._outbox.rows += rows
            return
        for row in rows:
            output.write(row)
        self.flush(durably=False)

    @property
    def is_saving(self) -> bool:
        return self._background is not None

    @property
    def is_overdue(self) -> bool:
        """Whether a pipe's events have waited long enough. A user's own `every` overrules this."""
        is_timed = self.reads_pipe and self._is_paced and self.path is not None
        return is_timed and time.monotonic() - self._finished_at >= PIPE_SECONDS

    @property
    def is_resting(self) -> bool:
        self.poll()
        return self.is_saving or time.monotonic() < self._rests_until

    def flush(self, durably: bool) -> None:
        with self._taking_back():
            for output in self.outputs:
                output.flush(durably and self.path is not None)

    def save(self, since: float | None = None, may_wait: bool = True) -> None:
        """Save the state, once the outputs are flushed. The checkpoint began at `since`."""
        if self.path is None:
            return
        self.wait()
        self._begun = since, self._state.fed
        with self._taking_back():
            if self._outbox and self._outbox.rows:
                self._outbox.seal(self._state.progress)
            if not may_wait and self.is_serving and self._is_slow and CAN_SAVE_IN_BACKGROUND:
                with suppress(OSError):  # There may be no memory for another process.
                    self._background = BackgroundSave(self._state, self.path)
                    return
            save_state(self._state, self.path)
            self._finish()

    def poll(self) -> None:
        """Finish a save in the background, if that needs no waiting."""
        if self._background and self._background.is_done:
            self.wait()

    def wait(self) -> None:
        background, self._background = self._background, None
        if background:
            with self._taking_back():
                background.wait()
                self._finish()

    def _finish(self) -> None:
        (since, self.saved_records), self.saved_at = self._begun, time.time()
        self._keep_outputs()
        if self._outbox:
            self._outbox.send()
            self._keep_outputs()
        self._finished_at = time.monotonic()
        seconds = 0.0 if since is None else self._finished_at - since
        self._is_slow |= seconds > UNNOTICED_SECONDS
        if self._is_paced and seconds > QUICK_SAVE_SECONDS:
            self._rests_until = time.monotonic() + REST_AFTER_SAVING * seconds

    def _keep_outputs(self) -> None:
        for output in self.outputs:
            output.keep()

    @contextmanager
    def _taking_back(self) -> Iterator[None]:
        """If a write fails, cut the outputs back to the checkpoint that the next run starts at."""
        try:
            yield
        except (OSError, InputError) as error:
            is_resumable = self.can_replay and self.path and self.path.exists()
            if is_resumable and not isinstance(error, BrokenPipeError):
                for output in self.outputs:
                    output.take_back()
            raise
