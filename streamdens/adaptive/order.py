"""What the order of the events says: whether each is like the last, and which columns only grow."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.summaries.store import Store

_GOLDEN = 0.6180339887498949  # its multiples fall in step with no period of a stream

_MOST_SIGNS = 2000.0  # a test remembers about so many
_LEAST_EFFECT = 0.15  # the mean of the signs
_LEAST_DEVIATIONS = 4.0
_NEARLY_ALWAYS, _MOSTLY, _LEAST_SIGNS = 0.9, 0.6, 30.0
_LEAST_LATENESS = 16.0  # events between two groups' means


class Order(State):
    """Sign tests that compare each event with the last one, and with another of the latest.

    A test is a sum of signs and their count. Ties are left out, so a column that changes only once
    keeps its verdict.
    """

    # +1 if the event's value is nearer to that of the one that is nearer in time, or else -1.
    nearness: Table = saved("order.nearness", "features", "sums", low=-1e4, high=1e4)
    label_nearness: Floats = saved("order.label_nearness", "sums", low=-1e4, high=1e4)
    # +1 if the later of the event and the other has the greater value, and -1 if it has the lesser.
    growth: Table = saved("order.growth", "features", "sums", low=-1e4, high=1e4)
    # Whether any feature, or the label, is serially dependent. A shuffled stream's are not.
    is_dependent: bool = saved("order.is_dependent")
    # Whether some targets come sooner than others, so that the newest are a biased sample.
    is_biased: bool = saved("order.is_biased")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"sums": 2 if layout.classes else 0}

    @inner
    def observe(
        self,
        store: Store,
        is_date: Ints,
        row: Floats,
        label: int,
        time: float,
        last: int,
        other: int,
    ) -> None:
        """Take an event before it is stored, and the slots of the two to compare it with."""
        bar = 0.5 if self.is_dependent else 1.0  # so that the verdict does not flicker
        gain = 1.0 * (store.labels[last] == label) - (store.labels[other] == label)
        is_dependent = _tally(self.label_nearness, gain, bar)
        direction = 1.0 if time > store.born[other] else -1.0
        nearer = 1.0 if abs(time - store.born[last]) <= abs(time - store.born[other]) else -1.0
        for j in range(len(row)):
            to_last, to_other = row[j] - store.points[j, last], row[j] - store.points[j, other]
            if store.nominal[j]:
                to_last, to_other = np.sign(to_last), np.sign(to_other)
            else:
                _tally(self.growth[j], direction * to_other, bar)
            leans = _tally(self.nearness[j], nearer * (abs(to_other) - abs(to_last)), bar)
            is_dependent |= leans and not is_date[j]  # every stream's dates are in order
        self.is_dependent = is_dependent

    @inner
    def is_key(self, j: int) -> bool:
        """Tell whether the events seem to be sorted or grouped by a column."""
        return _leaning(self.nearness[j]) > 0

    @inner
    def is_slow(self, j: int) -> bool:
        """Tell whether events with like values of a column tend to be near in time."""
        return self.nearness[j, 0] > _MOSTLY * self.nearness[j, 1] + _LEAST_SIGNS

    @inner
    def may_be_slow(self, j: int) -> bool:
        """Like `is_slow`, but in doubt too, as for a weekday that has just changed."""
        return self.nearness[j, 0] >= _MOSTLY * self.nearness[j, 1]

    @inner
    def direction(self, j: int) -> int:
        """Return 1 if a column only grows, as a timestamp does, -1 if it only falls, or else 0."""
        return _leaning(self.growth[j])

    def compare_lateness(self, lateness: Floats, groups: Ints) -> None:
        """Test whether any group of points got its targets sooner or later than the rest."""
        sizes, sums = np.bincount(groups), np.bincount(groups, lateness - lateness.mean())
        sizes, sums = (each[(sizes > 0) & (sizes < len(groups))] for each in (sizes, sums))
        freedoms = sizes * (1 - sizes / len(groups))
        bar = (0.5 if self.is_biased else 1.0) * _LEAST_DEVIATIONS * lateness.std()
        gaps = np.abs(sums) / freedoms  # between a group's mean and that of the rest
        self.is_biased = bool(((gaps > _LEAST_LATENESS) & (gaps * freedoms**0.5 > bar)).any())

    def absorb(self, other: Order) -> None:
        for name in "nearness", "label_nearness", "growth":
            setattr(self, name, (getattr(self, name) + getattr(other, name)) / 2)
        self.is_dependent |= other.is_dependent


@compiled
def phase(events: int) -> float:
    """Return a number from 0 to 1 that fills the range evenly as the events go by."""
    turns = events * _GOLDEN
    return turns - np.floor(turns)  # several times as fast as a remainder


@compiled
def _tally(test: Floats, value: float, bar: float) -> bool:
    """Count a value's sign, and tell whether the signs lean one way by more than chance."""
    if abs(value) > 0:
        kept = 1 - 1 / _MOST_SIGNS
        test[0], test[1] = kept * test[0] + math.copysign(1.0, value), kept * test[1] + 1
    excess = abs(test[0]) / bar - _LEAST_EFFECT * test[1]
    return excess > 0 and excess * excess > _LEAST_DEVIATIONS * _LEAST_DEVIATIONS * test[1]


@compiled
def _leaning(test: Floats) -> int:
    """Return the sign that a test has nearly always seen, or 0."""
    is_clear = test[1] >= _LEAST_SIGNS and abs(test[0]) > _NEARLY_ALWAYS * test[1]
    return is_clear * (1 if test[0] > 0 else -1)
