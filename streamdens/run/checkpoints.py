"""When and in what order a run's rows and its state reach the disk."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamdens.io.errors import InputError
from streamdens.io.output import Output
from streamdens.run.job import Row
from streamdens.run.lock import outbox_of
from streamdens.run.outbox import Outbox
from streamdens.run.state import State, save_state

# Unless the user says how often, saving a large state takes at most a fifth of the time.
CHECKPOINT_EVENTS, QUICK_SAVE_SECONDS, REST_AFTER_SAVING = 10_000, 0.25, 4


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
        self._state = state
        self._outbox: Outbox | None = None
        self._is_paced, self._rests_until = not every, 0.0

    def open_outbox(self, output: Output) -> None:
        if self.path:
            self._outbox = Outbox(output, outbox_of(self.path))
            self._outbox.recover(self._state.model.n_events)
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
    def is_resting(self) -> bool:
        return time.monotonic() < self._rests_until

    def flush(self, durably: bool) -> None:
        with self._taking_back():
            for output in self.outputs:
                output.flush(durably and self.path is not None)

    def save(self, since: float | None = None) -> None:
        """Save the state, once the outputs are flushed. The checkpoint began at `since`."""
        if self.path is None:
            return
        with self._taking_back():
            if self._outbox and self._outbox.rows:
                self._outbox.commit(self._save_state, self._state.model.n_events)
                self._keep_outputs()
            else:
                self._save_state()
        now = time.monotonic()
        if self._is_paced and since is not None and now - since > QUICK_SAVE_SECONDS:
            self._rests_until = now + REST_AFTER_SAVING * (now - since)

    def _save_state(self) -> None:
        assert self.path is not None
        save_state(self._state, self.path)
        self._keep_outputs()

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
