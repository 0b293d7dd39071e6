"""How far each point and each stretch of the past can be believed, beyond what distance says."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, fixed, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_EPOCHS, _EPOCH_LENGTH = 256, 128
_FEW_EVENTS = 32  # share one epoch, which keeps a quiet key small
_POINT_RATE, _EPOCH_RATE, _EPOCH_DECAY = 0.6, 0.5, 0.995
_LATENESS_RATE = 1 / 32
_REVIEW_PERIOD = 16  # events


class Trust(State):
    """A point that misleads loses trust, which silences wrong labels. The points of one epoch
    gain and lose it together, so when an old concept returns, all of its points are heard again.

    With late labels both would flatter the points nearest in time, so they count only as far as
    labels have lately come at once.
    """

    constants: ClassVar = {"trust.epochs": _EPOCHS, "trust.epoch_length": _EPOCH_LENGTH}

    is_used: bool = fixed()
    uses_epochs: bool = fixed()
    late_share: float = saved("trust.late_share", low=0, high=1)
    epochs: Floats = saved("trust.epochs", "epochs", low=-4, high=4)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"epochs": _EPOCHS if layout.room > _FEW_EVENTS else min(layout.classes, 1)}

    @inner
    def of(self, memory: Memory, slot: int, boost: float, with_earned: bool) -> float:
        """Return the ln of the factor on a point's weight."""
        at = np.uint64(slot)  # a signed index is tested for being negative
        earned = clip(_POINT_RATE * memory.credits[at], -3.0, 3.0)
        earned += self.uses_epochs * self.epochs[np.uint64(self._epoch(memory.born[at]))]
        earned *= (self.is_used and with_earned) * self.promptness()
        return memory.log_weights[at] + boost * memory.surprises[at] + earned

    @inner
    def promptness(self) -> float:
        """Return the share of the latest labels that came at once."""
        return 1 - self.late_share

    @inner
    def note_lateness(self, is_late: bool) -> None:
        self.late_share += _LATENESS_RATE * (is_late - self.late_share)
        self.late_share *= self.late_share > 1e-9

    @inner
    def review(self, memory: Memory, events: int, boost: float) -> None:
        """Renew the trusts of the newest point and of some others, in turn.

        The scan reads those: working out every point's trust took longer than all its features.
        """
        period = _REVIEW_PERIOD * memory.slowness()
        part = events % period
        for slot in range(part * memory.size // period, (part + 1) * memory.size // period):
            memory.set_trust(slot, self.of(memory, slot, boost, True))
        newest = memory.journal[memory.writes % len(memory.journal)]
        memory.set_trust(newest, self.of(memory, newest, boost, True))

    @inner
    def credit(self, memory: Memory, slot: int, gradient: float) -> None:
        gradient, epoch = clip(gradient, -1.0, 1.0), self._epoch(memory.born[slot])
        memory.credits[slot] += gradient
        self.epochs[epoch] = clip(self.epochs[epoch] + _EPOCH_RATE * gradient, -4.0, 4.0)

    @inner
    def decay(self) -> None:
        epochs = self.epochs
        for e in range(len(epochs)):
            epochs[e] = epochs[e] * _EPOCH_DECAY if abs(epochs[e]) > 1e-9 else 0.0

    @inner
    def _epoch(self, born: float) -> int:
        return int(born * (1 / _EPOCH_LENGTH)) & (len(self.epochs) - 1)
