"""How a batch gets from the caller, through the checks, to a summary."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block, Learner
from streamdens.base.transactions import exclusive
from streamdens.events.batches import Batch, Stage
from streamdens.events.frames import Frame
from streamdens.exceptions import StaleEventWarning

_LONG_BATCH = 100_000  # rows, beside which a copy of the state costs little


@with_arguments
class BatchLearner(Learner):
    """A learner that takes many rows as it would take them in a loop."""

    def _check_batch(
        self, frame: Frame, y: Any, w: Any, t: Any, checks_by_block: bool = False
    ) -> Batch:
        batch = Batch(frame, y, w, t, self._features, self._classes, checks_by_block)
        self._check_room(batch.new_features)
        if self._summary.clock.timed and batch.length and StaleEventWarning not in self._warned:
            newest = self._summary.clock.pace.clocks_before(np.ascontiguousarray(batch.times))
            row = np.nan_to_num(newest - batch.times).argmax()
            self._warn_of_stale(batch.times[row], newest[row])
        return batch

    @exclusive
    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        if self._summary.may_learn_at_once and frame.length >= _LONG_BATCH and w is None:
            # A pass over memory just to look for infinities would add a third to a histogram's
            # time. So one is found only when its block is learnt, and all is then undone.
            self._atomically(self._learn_stages, self._check_batch(frame, y, w, t, True))
        else:
            self._learn_stages(self._check_batch(frame, y, w, t))

    def _learn_stages(self, batch: Batch) -> None:
        for stage in batch.stages():
            start = stage.start + stage.brings_new
            self._learn_stage(batch, stage._replace(stop=start), self._learn_block)
            for span in batch.spans(start, stage.stop):
                labels, weights, times = batch.details(span)
                if not self._summary.learn_at_once(batch.lines(span), labels, weights):
                    self._grow()
                    self._learn_block(span, (batch.table(span), labels, weights, times))
            self._grow()

    def _grow(self) -> None:
        """Make the room that `learn_at_once` has left due."""
        if self._summary.needs_maintenance():
            self._atomically(self._summary.maintain)

    def _learn_stage(
        self, batch: Batch, stage: Stage, learn: Callable[[slice, Block], None]
    ) -> None:
        """Pass rows on in blocks. A new feature or class is kept only with its first row."""

        def learn_rows(start: int, stop: int) -> None:
            for span, rows in batch.blocks(start, stop):
                learn(span, (rows, *batch.details(span)))

        def introduce() -> None:
            self._admit(stage.new_features, stage.new_labels)
            learn_rows(stage.start, stage.start + 1)

        if stage.brings_new:
            self._atomically(introduce)
        learn_rows(stage.start + stage.brings_new, stage.stop)

    def _learn_block(self, span: slice, block: Block) -> None:
        self._run_block(block, lambda start: self._summary.learn_rows(*block, start))

    def _run_block(self, block: Block, learn_from: Callable[[int], int]) -> None:
        """Run a compiled loop over a block's rows, and finish each row at which it stops."""
        (_, labels, weights, times), i = block, -1
        while (i := learn_from(i + 1)) < len(labels):
            self._finish(labels[i], weights[i], times[i])
