"""Gives a job one record after another, and keeps the state in step with them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from streamdens.io.errors import BadEvent, InputError
from streamdens.io.order import OrderCheck
from streamdens.io.output import Output
from streamdens.io.reading.blocks import BlockParser
from streamdens.io.source import Record
from streamdens.run.blocks import Blocks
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
        self._job, self._context, self._parser = job, job.context, parser
        self._source, self._rejects = job.context.source, job.context.rejects
        self.files = LearntFiles(self._source, job.context.state, job.context.learning)
        self.order = OrderCheck(self._source, parser, job.needs_order)
        self._checkpoints, self._output = checkpoints, output
        self._blocks, self._has_taken_block = Blocks(job, parser), False
        self._saved = self._refused = 0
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
        parser = self._parser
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
            rows = self._job.handle(event, record)
        except (ValueError, TypeError) as reason:
            parser.settle(accepted=False)
            if isinstance(self._source, Pushed) and self._rejects.output is None:
                raise BadEvent(str(reason)) from reason
            self._rejects.add(self._source.place(mark), reason, text)
            self._refused += 1
        if parser.unsettled:
            parser.settle(accepted=True)
        self._source.advance(mark)
        self.read += 1
        if rows:
            self._emit(rows)
        if self._is_urgent or self.read - self._saved >= self._checkpoints.every:
            self._checkpoint_unless_resting()
        if self.read >= self._blocks.due and not self.order.is_open:
            self._take_blocks()
        return rows

    def pause(self) -> None:
        """Do what must be done before waiting for more records."""
        self._checkpoints.flush(durably=False)
        if self._is_urgent:
            self.checkpoint()
        if self.read != self._busy_at[0]:
            if self.read >= self._parser.EXPECTED_WITHIN:
                self._parser.mention_unseen()
            self._busy_at = (self.read, time.monotonic())
        elif time.monotonic() - self._busy_at[1] >= IDLE_SECONDS:
            self._busy_at = (self.read, time.monotonic())
            # A broker's position also moves without events, as over tombstones.
            saved = self._context.state.positions
            if self.read != self._saved or saved | self._source.positions() != saved:
                self._checkpoint_unless_resting()

    def checkpoint(self) -> None:
        started = time.monotonic()
        self._checkpoints.flush(durably=True)
        self._save(started)

    def finish(self) -> Sequence[Row]:
        """End a run that has gone well. Give the rows that belong to its end."""
        if self.order.is_open and not self._source.is_stopped:
            self.order.close()
        columns = self._context.columns
        needed = columns.target or columns.only
        if self.events and needed in self._parser.unseen and not self._job.model.n_events:
            self._checkpoints.flush(durably=False)
            raise InputError(f"no event had a column {needed!r}, so nothing was learnt")
        if self.read:
            self._parser.mention_unseen()
        self._context.state.labels = self._parser.labels.known
        self._emit(rows := self._job.finish())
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
                self._checkpoints.flush(durably=True)
            self._save()

    def _take_blocks(self) -> None:
        """Take the events that are waiting. Checkpoints fall where they would without blocks."""
        every = self._checkpoints.every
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
            self._emit(rows)
            if self.read - self._saved >= every:
                self._checkpoint_unless_resting()

    def _emit(self, rows: Sequence[Row]) -> None:
        output, announces = self._output, self._job.announces and bool(rows)
        self._is_urgent |= announces and self._context.learning
        if isinstance(output, Output) and announces:
            self._checkpoints.announce(output, rows)
        elif output is not None:
            write = output.write if isinstance(output, Output) else output
            for row in rows:
                write(row)

    def _checkpoint_unless_resting(self) -> None:
        if not self._checkpoints.is_resting:
            self.checkpoint()

    def _save(self, since: float | None = None) -> None:
        state = self._context.state
        self._saved, self._is_urgent = self.read, False
        state.positions |= self._source.positions()
        state.labels = self._parser.labels.known
        state.counts_seconds = self._parser.times.counts_seconds
        # If a wrong option spoils every row, the run that mends it must start at the top again.
        if not (self.starts_file and self._has_rejected_all):
            self.files.note_position()
            self._checkpoints.save(since)

    @property
    def _has_rejected_all(self) -> bool:
        return self.read > 0 and self._refused == self.read
