"""Feeds a job one event after another, and saves checkpoints on the way."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from streamdens.cli.blocks import Blocks
from streamdens.cli.job import Job
from streamdens.cli.mismatches import warnings_as_messages
from streamdens.cli.signals import StopRequest
from streamdens.cli.state import save_state
from streamdens.cli.terminal import StatusLine, say
from streamdens.io.errors import BadEvent, InputError, Interrupted
from streamdens.io.reading.blocks import BlockParser
from streamdens.io.source import Records

IDLE_SECONDS = 1.0
# Unless the user says how often, saving a large state takes at most a fifth of the time.
CHECKPOINT_EVENTS, QUICK_SAVE_SECONDS, REST_AFTER_SAVING = 10_000, 0.25, 4
# The first events pay for compiling, which would swamp the speed of a short run.
WARM_UP_EVENTS = 10
# A named column that none of this many events had is worth a word.
EXPECTED_WITHIN = 100


class Loop:
    """Between two events, the model, the position and the output always agree."""

    def __init__(
        self,
        job: Job,
        parser: BlockParser,
        stop: StopRequest,
        state_path: Path | None,
        every: int | None,
    ) -> None:
        self._job = job
        self._setting = setting = job.setting
        self._parser = parser
        self._blocks, self._has_taken_block = Blocks(job, parser), False
        self._stop = stop
        self._state_path = state_path
        self._every, self._is_paced, self._rests_until = every or CHECKPOINT_EVENTS, not every, 0.0
        self._outputs = [each for each in (setting.rejects.output, setting.output) if each]
        self._status = StatusLine(not any(each.is_terminal for each in self._outputs))
        self._has_checked_columns = False
        self._read = self._saved = self._refused = 0
        self._starts_file = not setting.source.is_live and setting.source.position is None
        self._busy_at = self._clock = (0, time.monotonic())

    @property
    def events(self) -> int:
        return max(self._read - self._setting.rejects.count - self._job.other_records, 0)

    @property
    def events_per_second(self) -> float:
        count, since = self._clock
        return (self._read - count) / max(time.monotonic() - since, 1e-9)

    def pause(self) -> None:
        """Do what must be done before waiting for more events."""
        self._flush()
        if self._job.has_news:
            self._save()
        if self._stop.signal:
            raise Interrupted
        if self._job.has_news:
            self._checkpoint()
        if self._read != self._busy_at[0]:
            if self._read >= EXPECTED_WITHIN:
                self._mention_unseen_columns()
            self._busy_at = (self._read, time.monotonic())
        elif time.monotonic() - self._busy_at[1] >= IDLE_SECONDS:
            self._busy_at = (self._read, time.monotonic())
            # A broker's position also moves without events, as over tombstones.
            saved, positions = self._setting.state.positions, self._setting.source.positions()
            if self._read != self._saved or saved | positions != saved:
                self._checkpoint()
        if self._read and self._status.is_due():
            _, _, words = self._job.figures()[0]
            text = f"{self.events:,} events" + (f", {words[0]} {words[1]}" if words else "")
            self._status.draw(text, self._setting.source.fraction_read())

    def run(self, start: Callable[[], Records]) -> None:
        """Go on to the end, a signal or a bad event, and save what was learnt."""
        try:
            with suppress(Interrupted), warnings_as_messages(self._place):
                self._feed(start())
            self._flush(durably=True)
        except (InputError, BrokenPipeError):
            if self._read != self._saved:
                with suppress(BrokenPipeError):
                    self._flush(durably=True)
                self._save()
            raise
        finally:
            self._status.close()
        self._refuse_if_all_was_in_vain()
        self._mention_unseen_columns()
        self._save()
        self._job.finish()
        if self._has_rejected_all:
            raise InputError(f"every event was rejected; {self._setting.rejects.commonest()}")

    def _feed(self, records: Records) -> None:
        source, parser, stop = self._setting.source, self._parser, self._stop
        parse, handle, advance = parser.parse, self._job.handle, source.advance
        for record in records:
            if record is None:
                self.pause()
                continue
            mark, text, fields = self._record = record
            if self._read == WARM_UP_EVENTS:
                self._clock = (self._read, time.monotonic())
            try:
                if isinstance(fields, BadEvent):
                    raise fields
                handle(parse(*fields), record)
            except (ValueError, TypeError) as reason:
                parser.settle(accepted=False)
                self._setting.rejects.add(source.place(mark), reason, text)
                self._refused += 1
            if parser.unsettled:
                parser.settle(accepted=True)
            advance(mark)
            self._read += 1
            if self._job.has_news or self._read - self._saved >= self._every:
                self._checkpoint()
            if self._read >= self._blocks.due:
                self._feed_blocks()
            if stop.signal:
                return

    def _feed_blocks(self) -> None:
        """Take the events that are waiting. Checkpoints fall where they would without blocks."""
        while not self._stop.signal:
            until_checkpoint, started = self._saved + self._every - self._read, time.monotonic()
            if not (count := self._blocks.take(self._read, max(until_checkpoint, 0))):
                return
            if not self._has_taken_block:  # it pays for compiling, as the first events do
                counted, since = self._clock
                self._clock = (counted + count, since + time.monotonic() - started)
                self._has_taken_block = True
            self._read += count
            if self._read - self._saved >= self._every:
                self._checkpoint()

    def _place(self) -> str:
        return self._setting.source.place(self._record[0])

    def _flush(self, durably: bool = False) -> None:
        try:
            for output in self._outputs:
                output.flush(durably and self._state_path is not None)
        except OSError as error:
            if self._is_resumable and not isinstance(error, BrokenPipeError):
                for output in self._outputs:
                    output.take_back()
            raise

    @property
    def _is_resumable(self) -> bool:
        """Tell whether the next run will answer again what came after the last checkpoint."""
        return bool(self._setting.source.key and self._state_path and self._state_path.exists())

    def _checkpoint(self) -> None:
        """Save the state, after the answers: a crash then repeats answers, and loses none."""
        if (started := time.monotonic()) >= self._rests_until:
            self._flush(durably=True)
            self._save()
            now = time.monotonic()
            if self._is_paced and now - started > QUICK_SAVE_SECONDS:
                self._rests_until = now + REST_AFTER_SAVING * (now - started)

    def _save(self) -> None:
        state, source = self._setting.state, self._setting.source
        self._saved = self._read
        state.positions |= source.positions()
        state.labels = self._parser.labels.known
        # If a wrong option spoils every row, the run that mends it must start at the top again.
        if self._state_path is not None and not (self._starts_file and self._has_rejected_all):
            self._job.commit(partial(save_state, state, self._state_path))
            for output in self._outputs:
                output.keep()

    @property
    def _has_rejected_all(self) -> bool:
        return self._read > 0 and self._refused == self._read

    def _refuse_if_all_was_in_vain(self) -> None:
        needed = self._setting.columns.target or self._setting.columns.only
        if self.events and needed in self._parser.unseen and not self._job.model.n_events:
            raise InputError(f"no event had a column {needed!r}, so nothing was learnt")

    def _mention_unseen_columns(self) -> None:
        """JSON has no header, so a mistyped name shows only as a column that never comes."""
        if self._read and not self._has_checked_columns:
            self._has_checked_columns = True
            for name in self._parser.unseen:
                say(f"no event so far has had a column {name!r}")
