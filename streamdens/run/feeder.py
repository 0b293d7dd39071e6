"""Gives a job one record after another, and keeps the state in step with them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from streamdens.io.errors import BadEvent, InputError
from streamdens.io.order import OrderCheck
from streamdens.io.output import Output
from streamdens.io.reading.blocks import BlockParser
from streamdens.io.reading.parser import Observation
from streamdens.io.source import Record
from streamdens.run.alerts import Alerts
from streamdens.run.blocks import SHORTEST, Blocks
from streamdens.run.board import Board
from streamdens.run.checkpoints import Checkpoints
from streamdens.run.job import Job, Row
from streamdens.run.pushed import Pushed
from streamdens.run.resuming import LearntFiles

IDLE_SECONDS = 1.0
# The first events pay for compiling, which would swamp the speed of a short run.
WARM_UP_EVENTS = 10


class Feeder:
    """Between two records, the model, the position and the output always agree."""

    def __init__(
        self,
        job: Job,
        parser: BlockParser,
        checkpoints: Checkpoints,
        output: Output | Callable[[Row], object] | None,
    ) -> None:
        self.read = 0
        """How many records this run has dealt with."""
        self.record: Record | None = None
        self.starts_file = False
        self.board = Board(job.context) if job.announces else None
        self.alerts: Alerts | None = None
        self.on_event: Callable[[Observation], object] | None = None
        """Is called with each event that is taken singly, before the job has it."""
        self._job, self._context, self.parser = job, job.context, parser
        self._source, self._rejects = job.context.source, job.context.rejects
        is_kept = job.context.learning and checkpoints.path is not None
        self.files = LearntFiles(self._source, job.context.state.files, is_kept)
        self.order = OrderCheck(self._source, parser, job.needs_order)
        self.checkpoints, self._output = checkpoints, output
        self._blocks, self._has_taken_block = Blocks(job, parser, self.files), False
        self._saved = self.refused = 0
        self._is_urgent = False
        self._busy_at = self._clock = (0, time.monotonic())

    @property
    def events(self) -> int:
        return max(self.read - self._rejects.count - self._job.other_records, 0)

    @property
    def events_per_second(self) -> float:
        count, since = self._clock
        return (self.read - count) / max(time.monotonic() - since, 1e-9)

    def take(self, record: Record) -> Sequence[Row]:
        """Deal with one record and give its rows. Records that are waiting may follow in blocks."""
        if rows := self.handle(record):
            self.emit(rows)
        self.checkpoint_if_due()
        if self.read >= self._blocks.due and not self.order.is_open:
            self._take_blocks()
        return rows

    def handle(self, record: Record) -> Sequence[Row]:
        """Give a record to the job and return its rows. Nothing is written or saved."""
        parser = self.parser
        rows: Sequence[Row] = ()
        mark, text, fields = self.record = record
        if self.read == WARM_UP_EVENTS:
            self._clock = (self.read, time.monotonic())
        try:
            if isinstance(fields, BadEvent):
                raise fields
            event = parser.parse(*fields)
            if self.order.is_open:
                self.order.take(fields)
            if self.on_event:
                self.on_event(event)
            rows = self._job.handle(event, record)
        except (ValueError, TypeError) as reason:
            parser.settle(accepted=False)
            if isinstance(self._source, Pushed) and self._rejects.output is None:
                raise BadEvent(str(reason)) from reason
            self._rejects.add(self._source.place(mark), reason, text)
            self.refused += 1
        if parser.unsettled:
            parser.settle(accepted=True)
        self._source.advance(mark)
        self.files.take((text,))
        self.read += 1
        return rows

    def handle_block(self, length: int) -> Sequence[Row] | None:
        """Do as `handle` for so many of the source's records at once, or else give None."""
        is_worthwhile = length >= SHORTEST and self.read >= self._blocks.due
        if (rows := self._blocks.take_exactly(length) if is_worthwhile else None) is not None:
            self.read += length
        return rows

    def pass_over(self, record: Record) -> None:
        """Count a record that has been set aside."""
        self._source.advance(record[0])
        self.read += 1
        self.refused += 1

    def checkpoint_if_due(self) -> None:
        if self._is_urgent or self.read - self._saved >= self.checkpoints.every:
            self._checkpoint_unless_resting()

    def pause(self) -> None:
        """Do what must be done before waiting for more records."""
        self.emit(self._job.pause())  # and the board may have rows that it has held back
        if self.alerts:
            self.alerts.watch_source()
        self.checkpoints.flush(durably=False)
        self.checkpoints.poll()
        if self._is_urgent and not self.checkpoints.is_saving:
            self.checkpoint(may_wait=False)
        if self.read != self._saved and self.checkpoints.is_overdue:
            self._checkpoint_unless_resting()
        if self.read != self._busy_at[0]:
            if self.read >= self.parser.EXPECTED_WITHIN:
                self.parser.mention_unseen()
            self._busy_at = (self.read, time.monotonic())
        elif time.monotonic() - self._busy_at[1] >= IDLE_SECONDS:
            self._busy_at = (self.read, time.monotonic())
            # A broker's position also moves without events, as over tombstones.
            saved = self._context.state.positions
            if self.read != self._saved or saved | self._source.positions() != saved:
                self._checkpoint_unless_resting()

    def checkpoint(self, may_wait: bool = True) -> None:
        started = time.monotonic()
        self.checkpoints.flush(durably=True)
        self._save(started, may_wait)

    def finish(self) -> Sequence[Row]:
        """End a run that has gone well. Give the rows that belong to its end."""
        if self.order.is_open and not self._source.is_stopped:
            self.order.close()
        columns = self._context.columns
        needed = columns.target or columns.only
        if self.events and needed in self.parser.unseen and not self._job.model.n_events:
            self.checkpoints.flush(durably=False)
            raise InputError(f"no event had a column {needed!r}, so nothing was learnt")
        if self.read:
            self.parser.mention_unseen()
        self._context.state.labels = self.parser.labels.known
        self.emit(rows := self._job.finish())
        if self.alerts:
            self.alerts.close()
        try:
            self.checkpoint()
        except BrokenPipeError:
            self.abandon()
            raise
        if self._has_rejected_all:
            raise InputError(f"every event was rejected; {self._rejects.commonest()}")
        return rows

    def abandon(self) -> None:
        """Save what was learnt before an error between two records."""
        if self.read != self._saved:
            with suppress(BrokenPipeError):
                self.checkpoints.flush(durably=True)
            self._save()

    def _take_blocks(self) -> None:
        """Take the events that are waiting. Checkpoints fall where they would without blocks."""
        every = self.checkpoints.every
        while not self._source.is_stopped:
            until_checkpoint, started = self._saved + every - self.read, time.monotonic()
            count, rows = self._blocks.take(self.read, max(until_checkpoint, 0))
            if not count:
                return
            if not self._has_taken_block:  # it pays for compiling, as the first events do
                counted, since = self._clock
                self._clock = (counted + count, since + time.monotonic() - started)
                self._has_taken_block = True
            self.read += count
            self.emit(rows)
            if self.read - self._saved >= every:
                self._checkpoint_unless_resting()

    def emit(
        self, rows: Sequence[Row], is_journalled: bool = False, is_written: bool = False
    ) -> None:
        """Pass rows on. Those that follow from a journal need no checkpoint to come only once."""
        if self.board:
            rows = self.board.post(rows)
        output = None if is_written else self._output
        announces = self._job.announces and bool(rows) and not is_journalled
        self._is_urgent |= announces and self._context.learning
        if isinstance(output, Output) and announces:
            self.checkpoints.announce(output, rows)
        elif output is not None:
            write = output.write if isinstance(output, Output) else output
            for row in rows:
                write(row)

    def _checkpoint_unless_resting(self) -> None:
        if not self.checkpoints.is_resting:
            self.checkpoint(may_wait=False)

    def _save(self, since: float | None = None, may_wait: bool = True) -> None:
        state = self._context.state
        self._saved, self._is_urgent = self.read, False
        if self.alerts:
            self.alerts.note()
        state.positions |= self._source.positions()
        state.labels = self.parser.labels.known
        state.counts_seconds = self.parser.times.counts_seconds
        # If a wrong option spoils every row, the run that mends it must start at the top again.
        if not (self.starts_file and self._has_rejected_all):
            state.files = self.files.learnt()
            self.checkpoints.save(since, may_wait)

    @property
    def _has_rejected_all(self) -> bool:
        return self.read > 0 and self.refused == self.read
