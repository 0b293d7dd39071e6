"""The memory of a regression: each point with its target, and the answer that it was given."""

from __future__ import annotations

import math

import numpy as np

from streamdens.adaptive.memory import Memory
from streamdens.compiled.arithmetic import clip
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.events.arguments import LARGEST
from streamdens.regressors.regimes import Regimes, find_jump
from streamdens.regressors.span import FARTHEST, Span
from streamdens.regressors.support import Support

_FEW_VALUES = 16
WORST = 20.0  # in widths: no error counts as more


class Examples(Memory):
    """Everything here is in the target's own unit, so nothing is spoilt when the span changes.

    The targets and their support are as they came. All else is adjusted for jumps of the level.
    """

    copies: int = fixed()
    span: Span = part()
    support: Support = part()
    regimes: Regimes = part()
    targets: Floats = saved("examples.targets", "slots", low=-FARTHEST, high=FARTHEST)
    offsets: Floats = saved("examples.offsets", "slots", low=-LARGEST, high=LARGEST)
    # What was predicted from the features alone, and in the end. A width of 0 marks no answer.
    bases: Floats = saved("examples.bases", "slots", low=-FARTHEST, high=FARTHEST)
    means: Floats = saved("examples.means", "slots", low=-FARTHEST, high=FARTHEST)
    widths: Floats = saved("examples.widths", "slots", low=0, high=FARTHEST)
    # What each copy of the additive model says now. With no ring, the second leaves the point out.
    fitted: Table = saved("examples.fitted", "copies", "slots", low=-FARTHEST, high=FARTHEST)

    def __init__(self, capacity: int, has_ring: bool, seed: int) -> None:
        super().__init__(capacity, has_ring, seed)
        self.span, self.support, self.regimes, self.copies = Span(), Support(), Regimes(), 1

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return super().dimensions(layout) | {"copies": self.copies}

    @inner
    def carry(self, slot: int, target: int) -> None:
        self.targets[target], self.bases[target] = self.targets[slot], self.bases[slot]
        self.means[target], self.widths[target] = self.means[slot], self.widths[slot]
        self.offsets[target] = self.offsets[slot]
        for copy in range(self.copies):
            self.fitted[copy, target] = self.fitted[copy, slot]

    @inner
    def newest(self) -> int:
        """Return the slot that was written last."""
        return self.journal[self.writes % len(self.journal)]

    @inner
    def latest(self, k: int) -> int:
        """Return the slot of the ring's latest point but k, which must be less than the ring."""
        return self.head - 1 - k + self.ring * (k >= self.head)

    @inner
    def usable_target(self, slot: int) -> float:
        """Return a point's adjusted target or, while that is absurd, what was expected."""
        target = self.targets[slot] - self.offsets[slot]
        if self.span.holds(target):
            return target
        return clip(self.means[slot], self.span.low, self.span.high)

    @inner
    def present_target(self, slot: int) -> float:
        """Return what a point's usable target would be in the present regime."""
        target, offset = self.targets[slot], self.regimes.present()
        is_as_it_came = self.offsets[slot] == offset and self.span.holds(target - offset)
        return target if is_as_it_came else self.usable_target(slot) + offset

    def adjusted_targets(self) -> Floats:
        return self.targets[: self.size] - self.offsets[: self.size]

    def usable_targets(self) -> Floats:
        targets, span = self.adjusted_targets(), self.span
        is_held = (span.least <= targets) & (targets <= span.most)
        return np.where(is_held, targets, self.means[: self.size].clip(span.low, span.high))

    @inner
    def error(self, slot: int) -> float:
        return self.usable_target(slot) - self.span.confine(self.means[slot])

    @inner
    def standard_error(self, slot: int) -> float:
        """Return how many widths a point's target lay above its answer."""
        return clip(self.error(slot) / (self.widths[slot] or math.inf), -WORST, WORST)

    def by_birth(self) -> Ints:
        return np.argsort(self.born[: self.size], kind="stable")

    def is_newest_absurd(self) -> bool:
        slot = self.latest(0) if self.ring else self.known[: self.size].argmax()
        return not self.span.holds(self.targets[slot] - self.offsets[slot])

    def target_groups(self) -> Ints:
        """Return each target's quartile. The newest points, which must have come soon, get any."""
        born, groups = self.born[: self.size], np.arange(self.size) % 4
        if np.ptp(lateness := self.known[: self.size] - born):
            targets, is_old = self.adjusted_targets(), born < self.now - np.quantile(lateness, 0.95)
            groups[is_old] = np.searchsorted(
                np.quantile(targets, [0.25, 0.5, 0.75]), targets[is_old]
            )
        return groups

    def refresh(self) -> None:
        super().refresh()
        # A refresh costs as much as 50 events, so a young memory waits until it has doubled.
        scale = self.scale
        scale.points_to_go, scale.values_to_go = self.capacity // 4, 4 * scale.values_to_go + 3
        scale.events_to_wait = min(self.size // 3 + 3, self.capacity // 16)
        targets = self.adjusted_targets().clip(-LARGEST, LARGEST)
        self.span.measure(targets, self.born[: self.size], self.ring, self.size > self.capacity / 2)

    def measure_support(self) -> None:
        targets, span = self.adjusted_targets().clip(-LARGEST, LARGEST), self.span
        is_held = (span.least <= targets) & (targets <= span.most)
        self.support.measure(self.targets[: self.size][is_held])

    def follow_jumps(self) -> None:
        """Begin a regime if the level has jumped, or else measure the earlier jumps again."""
        regimes, span, by_birth = self.regimes, self.span, self.by_birth()
        born = self.born[by_birth]
        residuals = (self.adjusted_targets() - self.fitted[0, : self.size])[by_birth]
        first = int(np.searchsorted(born, regimes.starts[-1])) + 1
        k = find_jump(residuals, first, 2 * (span.high - span.low))
        if k and not self._is_explained(
            by_birth[:k], by_birth[k:], residuals[k] - residuals[k - 1]
        ):
            jumped = by_birth[k:]
            offset = np.median((self.targets - self.fitted[0])[jumped]) - np.median(residuals[:k])
            regimes.begin(born[k - 1], born[k], np.clip(offset, -LARGEST, LARGEST))
            # Their answers missed the jump, and say nothing of the errors to come.
            self.offsets[jumped], self.widths[jumped] = regimes.present(), 0.0
            self.bases[jumped] = self.means[jumped] = self.fitted[0, jumped]
        elif np.ptp(offsets := self.offsets[: self.size]):
            new = regimes.realign(offsets, self.usable_targets() - self.fitted[0, : self.size])
            for answers in self.bases[: self.size], self.means[: self.size]:
                answers[:] = (answers - (new - offsets)).clip(-FARTHEST, FARTHEST)
            offsets[:] = new

    def _is_explained(self, before: Ints, after: Ints, size: float) -> bool:
        """Tell whether a jump of the residuals is no jump of the level.

        The neighbours may have foreseen it, the targets may have stopped at one value, or a feature
        with few values may have taken a new one.
        """
        error = self.targets[after[0]] - self.offsets[after[0]] - self.means[after[0]]
        if abs(error) < abs(size) / 2 or not np.ptp(self.targets[after]):
            return True
        for line in self.points:
            known = np.unique(line[before])
            is_new = ~np.isin(line[after], known) & ~np.isnan(line[after])
            if len(known) < _FEW_VALUES and is_new.all():
                return True
        return False

    def settle_regimes(self) -> None:
        """Adjust every point to the present regime and forget the others, as a merge needs."""
        offset, regimes = self.regimes.present(), self.regimes
        self.offsets = (self.offsets - offset).clip(-LARGEST, LARGEST)
        for answers in self.bases, self.means, self.fitted:
            answers[:] = (answers + offset).clip(-FARTHEST, FARTHEST)
        regimes.after[:] = regimes.starts[:] = regimes.offsets[:] = self.span.extremes_born[:] = 0

    def fair_sample(self) -> tuple[Ints, Floats]:
        """Return, in random order, the points that a reservoir alone would hold, with weights."""
        priorities, weights = self.reservoir.priorities[: self.size], self.weights[: self.size]
        threshold = priorities[self.ring :].min() if self.size == self.capacity else 0.0
        slots = np.random.default_rng(0).permutation(np.flatnonzero(priorities >= threshold))
        return slots, np.maximum(weights[slots], threshold)

    def columns(self) -> list[np.ndarray]:
        own = self.targets, self.offsets, self.bases, self.means, self.widths, self.fitted
        return [*super().columns(), *(column[..., : self.size] for column in own)]
