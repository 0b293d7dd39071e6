"""Quadratic discriminant analysis: a mean and a covariance for each class."""

from __future__ import annotations

import math
from typing import ClassVar

from streamdens.adaptive.metric import Metric
from streamdens.classifiers.adaptive.holdout import SplitMemory
from streamdens.classifiers.adaptive.onset import LEAST_EVENTS
from streamdens.compiled.arithmetic import add_multiple, clip, fill, log, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.compiled.views import flat
from streamdens.events.arguments import LARGEST

_MOST_AXES = 24
_MOST_ENTRIES = 2**15  # in all the covariances, so many classes get fewer axes
_FARTHEST = 6.0  # in spreads
_FREEDOM = 30.0
_MEMORY = 2000.0  # events of a class
_BORROWED = 20.0  # events' worth of the covariance of all classes
_RIDGE = 1e-4
_SOFTNESS = 4.0  # nats: beyond this far behind the best class, doubt grows only as a logarithm
_LONGEST_WAIT = 256.0  # events of a class between two fits
_TINY = 1e-30  # keeps what fades from becoming subnormal, and slow


class Discriminant(State):
    """A Student's t for each class, on the numeric features that count most in the metric.

    Its axes are those features' standard scores, frozen. When they no longer suit the stream, it
    takes new ones and starts again from the stored points.
    """

    constants: ClassVar = {
        "discriminant.most_axes": _MOST_AXES,
        "discriminant.most_entries": _MOST_ENTRIES,
    }

    columns: Ints = saved("discriminant.columns", "axes", low=0, high="features")
    origins: Floats = saved("discriminant.origins", "axes", low=-2 * LARGEST, high=2 * LARGEST)
    # One over the spread, or 0 for an axis that is not in use.
    factors: Floats = saved("discriminant.factors", "axes", low=0, high=LARGEST)

    counts: Floats = saved("discriminant.counts", "classes", low=0, high=_MEMORY)
    means: Table = saved("discriminant.means", "classes", "axes", low=-7, high=7)
    covariances: Floats = saved(
        "discriminant.covariances", "classes", "axes", "axes", low=-200, high=200
    )

    # From each class's last fit: whiteners · point + shifts is standard for an event of that class.
    whiteners: Floats = saved(
        "discriminant.whiteners", "axes", "axes", "classes", low=-1e6, high=1e6
    )
    shifts: Table = saved("discriminant.shifts", "axes", "classes", low=-1e9, high=1e9)
    log_heights: Floats = saved("discriminant.log_heights", "classes", low=-1e3, high=1e3)
    waits: Floats = saved("discriminant.waits", "classes", low=0, high=_LONGEST_WAIT)

    claims: Floats = cached("features")
    best: Ints = cached("axes")
    point: Floats = cached("axes")
    whitened: Table = cached("axes", "classes")
    system: Table = cached("axes", "both_sides")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        affordable = math.isqrt(_MOST_ENTRIES // max(layout.classes, 1))
        axes = min(layout.nominal.count(False), _MOST_AXES, affordable)
        axes *= layout.room > LEAST_EVENTS
        return {"axes": axes, "both_sides": 2 * axes}

    @inner
    def locate(self, row: Floats) -> None:
        """Put the row on the axes. A gap lies at the origin."""
        for a in range(len(self.point)):
            score = (row[self.columns[a]] - self.origins[a]) * self.factors[a]
            self.point[a] = _TINY + (
                0.0 if math.isnan(score) else clip(score, -_FARTHEST, _FARTHEST)
            )

    @inner
    def score(self, out: Floats) -> None:
        """Write how far each class's log density lies behind the best. An unseen one gets 0."""
        whitened, shifts, axes = flat(self.whitened), flat(self.shifts), len(self.point)
        for i in range(len(whitened)):
            whitened[i] = shifts[i]
        fill(out, 0.0)
        for a in range(axes):  # an axis adds nothing to those before it
            start = a * len(out)
            add_multiple(whitened[start:], self.point[a], flat(self.whiteners[a])[start:])
            for k in range(len(out)):
                out[k] += self.whitened[a, k] * self.whitened[a, k]
        for k in range(len(out)):
            out[k] = log(1 + out[k] / _FREEDOM)
        for k in range(len(out)):
            out[k] = (_FREEDOM + self._fitted_axes(k)) / 2 * out[k] - self.log_heights[k]
        best = math.inf
        for k in range(len(out)):
            best = min(best, out[k] if self.counts[k] else best)
        for k in range(len(out)):
            gap = out[k] - best if self.counts[k] else 0.0
            out[k] = -_SOFTNESS * log(1 + gap / _SOFTNESS)

    @inner
    def _fitted_axes(self, label: int) -> int:
        """Leave out the axes of features that have come since the class's last fit."""
        axes = len(self.point)
        while axes and not self.whiteners[axes - 1, axes - 1, label]:
            axes -= 1
        return axes

    @inner
    def learn(self, label: int, importance: float) -> None:
        """Count the located row, and fit its class again if that has grown by an eighth."""
        self._count(label, importance)
        self.waits[label] -= max(importance, 1.0)
        if self.waits[label] < 0:
            self._fit(label)

    @inner
    def _count(self, label: int, importance: float) -> None:
        step, mean, count = self.point, self.means[label], self.counts[label] + importance
        rate = importance / count if count else 0.0
        self.counts[label] = min(count, _MEMORY)
        for a in range(len(step)):
            step[a] -= mean[a]
            mean[a] += rate * step[a]
        for a in range(len(step)):
            line, multiple = self.covariances[label, a], rate * step[a]
            for b in range(len(line)):
                line[b] = (1 - rate) * (line[b] + multiple * step[b]) + _TINY

    @inner
    def _fit(self, label: int) -> None:
        """Eliminate in [covariance | identity]: the right side ends as the whitener."""
        system, axes, events = self.system, len(self.system), 1 + total(self.counts)
        borrowed = _BORROWED / (_BORROWED + self.counts[label])
        fill(flat(system), 0.0)
        for a in range(axes):
            system[a, a] = _RIDGE + borrowed / events if self.factors[a] else 1.0
            system[a, axes + a] = 1.0
            for k in range(len(self.counts)):
                share = borrowed * self.counts[k] / events + (1 - borrowed) * (k == label)
                add_multiple(system[a, :axes], share, self.covariances[k, a])
        self.log_heights[label] = 0.0
        for a in range(axes):
            line, factor, shift = system[a], 1 / math.sqrt(max(system[a, a], _RIDGE)), 0.0
            for b in range(len(line)):
                line[b] *= factor
            for b in range(axes):
                self.whiteners[b, a, label] = line[axes + b]
                shift -= line[axes + b] * self.means[label, b]
            for b in range(a + 1, axes):
                add_multiple(system[b], -line[b], line)
            self.shifts[a, label] = shift
            self.log_heights[label] += log(factor)
        self.waits[label] = min(self.counts[label] / 8, _LONGEST_WAIT)

    @inner
    def rank_columns(self, memory: SplitMemory, metric: Metric) -> None:
        """List the heaviest features in `best`. One that could be no axis has the claim −1."""
        claims, best = self.claims, self.best
        for j in range(len(claims)):
            is_fit = memory.scale.spread[j] > 0 and not memory.is_date[j]  # circles fit no ellipse
            claims[j] = metric.weight(j, False) if is_fit else -1.0
            place = min(j, len(best))
            while place and claims[best[place - 1]] < claims[j]:
                if place < len(best):
                    best[place] = best[place - 1]
                place -= 1
            if place < len(best):
                best[place] = j

    @inner
    def suits(self, memory: SplitMemory) -> bool:
        """Tell whether the axes that still fit their features have most of the weight to be had."""
        scale, fitting, possible, weight, possible_weight = memory.scale, 0, 0, 0.0, 0.0
        for a, j in enumerate(self.columns):
            ratio = scale.spread[j] * (self.claims[j] >= 0) * self.factors[a]
            if self.factors[a] and not ratio:
                return False
            if 0.5 < ratio < 2 and abs(scale.mean[j] - self.origins[a]) * self.factors[a] < 2:
                fitting, weight = fitting + 1, weight + self.claims[j]
            claim = self.claims[self.best[a]]
            possible, possible_weight = possible + (claim >= 0), possible_weight + max(claim, 0.0)
        return 5 * fitting >= 4 * possible and weight >= 0.8 * possible_weight

    @inner
    def restart(self, memory: SplitMemory, lag: int) -> None:
        """Take the best columns as axes, and learn the points that are not held out."""
        for a, j in enumerate(self.best):
            self.columns[a], self.origins[a] = j, memory.scale.mean[j]
            self.factors[a] = 1 / memory.scale.spread[j] if self.claims[j] >= 0 else 0.0
        count, mass = 0, 0.0
        for slot in range(memory.size):
            if not memory.is_held_out(slot, lag):
                count, mass = count + 1, mass + memory.weights[slot]
        fill(self.counts, 0.0)
        for slot in range(memory.size):
            if not memory.is_held_out(slot, lag):
                self.locate(memory.points[:, slot])
                self._count(memory.labels[slot], memory.weights[slot] / mass * count)
        for k in range(len(self.counts)):
            self._fit(k)
