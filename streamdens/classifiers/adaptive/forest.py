"""Boosted trees that never stop growing again: they find sharp edges, and rules over categories."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.classifiers.adaptive.holdout import SplitMemory
from streamdens.classifiers.adaptive.line import to_residuals
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.classifiers.adaptive.splitter import (
    BUCKETS,
    DEPTH,
    LEAVES,
    RIDGE,
    Splitter,
    bucket,
)
from streamdens.compiled.arithmetic import clip, dot, fill, softmax
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import (
    Bytes,
    Floats,
    Ints,
    Singles,
    Table,
    cached,
    part,
    saved,
)
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.compiled.views import flat
from streamdens.events.arguments import LARGEST

_TREES = 16
_MOST_CLASSES = 64
_SHRINKAGE, _RATE = 0.15, 0.1  # of a Newton step: when a tree is grown, and for each later event
_LARGEST = 50.0
_LONGEST_WAIT = 125  # events between two trees, while the forest is heard
_HEARD, _IDLE_WAITS = 0.2, 4  # with less power than this, it waits so many times as long


class Forest(State):
    """A sum of trees' log-scores. In turn, each is grown anew on what the others get wrong.

    A tree's splits part one random half of the classes from the rest, and its leaves score all.
    There are no trees until there are enough events, or once there are too many classes.
    """

    constants: ClassVar = {
        "forest.trees": _TREES,
        "forest.depth": DEPTH,
        "forest.buckets": BUCKETS,
        "forest.most_classes": _MOST_CLASSES,
    }

    splitter: Splitter = part()
    columns: Ints = saved("forest.columns", "trees", "nodes", low=0, high="features")
    cuts: Table = saved("forest.cuts", "trees", "nodes", fill=math.nan, low=-LARGEST, high=LARGEST)
    masks: Ints = saved("forest.masks", "trees", "nodes")
    values: Floats = saved(
        "forest.values", "trees", "leaves", "classes", low=-_LARGEST, high=_LARGEST
    )
    curvatures: Floats = saved("forest.curvatures", "trees", "leaves", "classes", low=0)
    grown: int = saved("forest.grown", low=0, high=2**62)
    waited: int = saved("forest.waited", low=0, high=2**62)

    leaves: Bytes = cached("trees")  # of the event at hand
    # Those of the stored points, as of the memory's write with the number `writes`.
    stored_leaves: Bytes = cached("slots", "trees")
    writes: int = cached(fill=-1)
    row: Floats = cached("features")
    scores: Floats = cached("classes")
    sides: Floats = cached("classes")
    chances: Singles = cached("sample", "classes")
    importances: Floats = cached("sample")

    def layout_of_parts(self, layout: Layout) -> Layout:
        has_trees = layout.room > LEAST_EVENTS and layout.classes <= _MOST_CLASSES
        return layout if has_trees and layout.names else Layout()

    def dimensions(self, layout: Layout) -> dict[str, int]:
        layout = self.layout_of_parts(layout)
        return self.splitter.dimensions(layout) | {
            "trees": _TREES if layout.classes else 0,
            "nodes": LEAVES,
            "leaves": LEAVES,
            "slots": layout.up_to(self.splitter.capacity),
        }

    @inner
    def locate(self, memory: SplitMemory, row: Floats, leaves: Bytes) -> None:
        """Find the row's leaves. The trees descend abreast, so that none waits for another."""
        columns, nominal = flat(self.columns), memory.nominal
        for tree in range(len(leaves)):
            leaves[tree] = 1
        for _ in range(DEPTH if len(leaves) else 0):
            for tree in range(_TREES):  # a constant, so the loop is unrolled
                node = leaves[tree]
                j = np.uint64(columns[tree * LEAVES + node])
                leaves[tree] = 2 * node + self._goes_right(tree, node, row[j], nominal[j])
        for tree in range(len(leaves)):
            leaves[tree] -= LEAVES

    @inner
    def _goes_right(self, tree: int, node: int, value: float, is_nominal: int) -> bool:
        if is_nominal:
            return self.masks[tree, node] >> bucket(value, tree) & 1 > 0
        return value > flat(self.cuts)[tree * LEAVES + node]

    @inner
    def score(self, leaves: Bytes, out: Floats) -> None:
        """Add up the leaves, four trees in a pass: that is quick for few classes and for many."""
        values = self.values
        fill(out, 0.0)
        for tree in range(0, len(leaves), 4):
            a, b = values[tree, leaves[tree]], values[tree + 1, leaves[tree + 1]]
            c, d = values[tree + 2, leaves[tree + 2]], values[tree + 3, leaves[tree + 3]]
            for k in range(len(out)):
                out[k] += (a[k] + b[k]) + (c[k] + d[k])

    @inner
    def learn(self, label: int, importance: float) -> None:
        """Move the leaves of the event at hand towards its label."""
        residuals = self.scores
        self.score(self.leaves, residuals)
        to_residuals(residuals, label)
        for tree in range(len(self.leaves) if self.grown else 0):
            leaf = self.leaves[tree]
            values, curvatures = self.values[tree, leaf], self.curvatures[tree, leaf]
            for k in range(len(values)):
                gradient = importance * residuals[k]
                curvatures[k] += abs(gradient) * (1 - abs(residuals[k]))
                value = values[k] + _RATE * gradient / (curvatures[k] + RIDGE)
                values[k] = clip(value, -_LARGEST, _LARGEST)

    @inner
    def tend(self, memory: SplitMemory, lag: int, power: float) -> None:
        """Let an event pass, and grow the next tree if that is due."""
        self.waited += 1
        wait = min(memory.size // _TREES, _LONGEST_WAIT)
        is_idle = power < _HEARD
        if self.waited >= wait * (_IDLE_WAITS if is_idle else 1):
            self.regrow(memory, lag)

    @inner
    def regrow(self, memory: SplitMemory, lag: int) -> None:
        """Replace the oldest tree."""
        tree, splitter = self.grown % _TREES, self.splitter
        self.waited = 0
        if len(self.leaves) and self._draw_sample(memory, lag):
            self.grown += 1
            fill(flat(self.values[tree]), 0.0)
            fill(flat(self.curvatures[tree]), 0.0)
            self._locate_new_points(memory)
            self._differentiate(memory)
            splitter.grow(memory, tree, self.columns[tree], self.cuts[tree], self.masks[tree])
            self._locate_in(memory, tree)
            self._fit_leaves(memory, tree)

    @inner
    def _draw_sample(self, memory: SplitMemory, lag: int) -> int:
        """Take evenly spaced slots from a random start, and return how many."""
        splitter, count, mass = self.splitter, 0, 0.0
        draws, start = min(memory.size, len(splitter.slots)), 1 - memory.rng.uniform()
        spacing = memory.size / draws
        for i in range(draws):
            slot = splitter.slots[count] = min(int((i + start) * spacing), memory.size - 1)
            is_wanted = not memory.is_held_out(slot, lag)
            count, mass = count + is_wanted, mass + is_wanted * memory.weights[slot]
        for i in range(count):
            self.importances[i] = memory.weights[splitter.slots[i]] / mass * count
        splitter.count = count
        return count

    @inner
    def _locate_new_points(self, memory: SplitMemory) -> None:
        for slot in range(memory.size):
            if memory.written[slot] > self.writes:
                for j in range(len(self.row)):
                    self.row[j] = memory.points[j, slot]
                self.locate(memory, self.row, self.stored_leaves[slot])
        self.writes = memory.writes

    @inner
    def _locate_in(self, memory: SplitMemory, tree: int) -> None:
        """Find every stored point's leaf in a new tree."""
        stored = self.stored_leaves
        for slot in range(memory.size):
            stored[slot, tree] = 1
        for depth in range(1, DEPTH + 1):
            for slot in range(memory.size):
                node = stored[slot, tree]
                j = np.uint64(self.columns[tree, node])
                is_right = self._goes_right(tree, node, memory.points[j, slot], memory.nominal[j])
                stored[slot, tree] += node + is_right - LEAVES * (depth == DEPTH)

    @inner
    def _differentiate(self, memory: SplitMemory) -> None:
        """Part the classes at random, and tell the splitter how the forest errs between the two."""
        splitter, scores, sides = self.splitter, self.scores, self.sides
        for k in range(len(sides)):
            other = memory.rng.below(k + 1)
            sides[k], sides[other] = sides[other], k % 2
        for i in range(splitter.count):
            slot = splitter.slots[i]
            self.score(self.stored_leaves[slot], scores)
            softmax(scores)
            for k in range(len(scores)):
                self.chances[i, k] = scores[k] if scores[k] > 1e-12 else 0.0
            chance = clip(dot(scores, sides), 1e-9, 1 - 1e-9)
            splitter.gradients[i] = self.importances[i] * (sides[memory.labels[slot]] - chance)
            splitter.curvatures[i] = self.importances[i] * chance * (1 - chance)

    @inner
    def _fit_leaves(self, memory: SplitMemory, tree: int) -> None:
        values, curvatures = self.values[tree], self.curvatures[tree]
        for i in range(self.splitter.count):
            slot, importance = self.splitter.slots[i], self.importances[i]
            leaf = self.stored_leaves[slot, tree]
            values[leaf, memory.labels[slot]] += importance
            for k in range(len(self.scores)):
                values[leaf, k] -= importance * self.chances[i, k]
                curvatures[leaf, k] += importance * self.chances[i, k] * (1.0 - self.chances[i, k])
        gradients, sums = flat(values), flat(curvatures)
        for i in range(len(gradients)):
            gradients[i] = _SHRINKAGE * clip(gradients[i] / (sums[i] + RIDGE), -10.0, 10.0)
