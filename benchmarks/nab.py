"""The score of the Numenta Anomaly Benchmark (Lavin and Ahmad, 2015), in its standard profile."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FALSE_ALARM, MISS = 0.11, 1.0  # costs, where an alarm at the very start of a window earns 1


class Tally(NamedTuple):
    points: float
    windows: int
    found: int
    false: int

    @property
    def score(self) -> float:
        """0 for no alarms, and 100 for perfect ones."""
        return 100 * (self.points + MISS * self.windows) / ((1 + MISS) * self.windows)


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def tally(labels: Sequence[int], alarms: Iterable[int]) -> Tally:
    """Score the rows at which alarms rang. A run of labels of 1 is the window of one anomaly."""
    probation = min(len(labels) * 15 // 100, 750)
    windows, earned, costs = _windows(labels), {}, []
    for row in sorted(row for row in alarms if row >= probation):
        window = next((each for each in reversed(windows) if each.start <= row), None)
        if window is None:
            costs.append(-FALSE_ALARM)
        elif row in window:
            earliness = _sigmoid((row - window.stop) / len(window)) / _sigmoid(-1)
            earned[window] = max(earned.get(window, 0.0), earliness)
        else:  # it costs less just after a window
            costs.append(FALSE_ALARM * _sigmoid((row - window[-1]) / max(len(window) - 1, 1)))
    counted = sum(window.stop > probation for window in windows)
    points = sum(earned.values()) + sum(costs) - MISS * (counted - len(earned))
    return Tally(points, counted, len(earned), len(costs))


def _windows(labels: Sequence[int]) -> list[range]:
    runs = itertools.groupby(range(len(labels)), labels.__getitem__)
    rows = [list(run) for label, run in runs if label]
    return [range(run[0], run[-1] + 1) for run in rows]


def _sigmoid(position: float) -> float:
    """Fall from 1 to −1, through 0 at the window's end. The unit is the window's length."""
    return -math.tanh(2.5 * position)
