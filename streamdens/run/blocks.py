"""Takes waiting events many at a time, which gives the same results in less time."""

import time
from collections.abc import Sequence

from streamdens.io.reading.blocks import BlockParser
from streamdens.run.job import Job, Row
from streamdens.run.resuming import LearntFiles

# Blocks have machine code of their own, which a short run should not have to compile.
FIRST_BLOCK_AFTER = 2000
# A block of fewer events is slower than taking them singly.
SHORTEST = 64
# A signal waits for the block in hand.
LONGEST_SECONDS = 0.1
LONGEST_REST = 4096


class Blocks:
    """A block is taken whole or not at all. Unusual events are left to be taken singly.

    Blocks grow while they succeed, and shrink around an unusual event. Where those are common,
    ever more events are taken singly before the next try.
    """

    def __init__(self, job: Job, parser: BlockParser, files: LearntFiles) -> None:
        self.due: float = FIRST_BLOCK_AFTER if job.takes_blocks else float("inf")
        """The count of records at which a block is next worth a try."""
        self._job, self._parser, self._source = job, parser, job.context.source
        self._files, self._length, self._rest = files, SHORTEST, SHORTEST

    def take(self, read: int, most: int) -> tuple[int, Sequence[Row]]:
        """Handle up to `most` records after the first `read`, or any number for 0.

        Give their count, which is 0 if there is no block, and their rows.
        """
        while (length := min(self._source.waiting, self._length, most or self._length)) >= SHORTEST:
            started = time.monotonic()
            if (rows := self.take_exactly(length)) is not None:
                is_quick = time.monotonic() - started < LONGEST_SECONDS
                longer, shorter = max(self._length, 2 * length), max(length // 2, SHORTEST)
                self._length, self._rest = longer if is_quick else shorter, SHORTEST
                return length, rows
            self._length = max(length // 4, SHORTEST)
            if length == SHORTEST:
                self.due, self._rest = read + self._rest, min(2 * self._rest, LONGEST_REST)
                break
        return 0, ()

    def take_exactly(self, length: int) -> Sequence[Row] | None:
        """Give the rows of so many records as one block, or None having changed nothing."""
        outline = self._parser.outline()
        batch = outline and self._source.peek_block(length, outline)
        events = batch and self._parser.parse_block(batch.columns)
        if not (batch and events) or (rows := self._job.handle_block(events)) is None:
            return None
        self._source.advance_block(batch)
        self._files.take(batch.texts)
        return rows
