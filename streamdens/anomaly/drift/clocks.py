"""Tells the features that only count: times, serial numbers, and the parts of a date."""

from __future__ import annotations

import numpy as np

from streamdens.anomaly.drift import order
from streamdens.anomaly.drift.evidence import Evidence
from streamdens.anomaly.drift.samples import LATEST, REACH
from streamdens.compiled.fields import Floats

_FEWEST_TICKS, _TICKING = 2, 0.7  # equal rises, and their least share of all steps
_ROUNDING = 3e-3  # of a tick


def is_clock(state: Evidence, j: int, run: int) -> bool:
    """Tell a time, a serial number, or a part of a date that has gone on for `run` more events."""
    if state.layout.nominal[j]:
        return False
    if order.counts_up(state.history.level.means[j]):
        return True
    events, repeats, between = state.clock.events, state.history.repeats, state.samples.between
    if repeats.runs[j] >= repeats.limit(j):
        return False
    after = between(j, events, events - min(run, LATEST), events)
    return any(
        _ticks_on(between(j, events, start, events - min(run, LATEST // 2)), after)
        for start in (events - LATEST, events - REACH, 0)
    )


def _ticks_on(before: Floats, after: Floats) -> bool:
    """Tell whether values rose by equal ticks but to start again, and keep to that grid."""
    steps = np.diff(before)
    steps = steps[steps != 0]
    if len(steps) < _FEWEST_TICKS or (tick := np.median(steps)) <= 0:
        return False
    is_regular = np.mean(np.abs(steps - tick) < _ROUNDING * tick) >= _TICKING
    offsets = np.abs(after - before.min())
    if not is_regular or (offsets > 2 * np.ptp(before) + tick).any():
        return False
    return bool((np.abs(offsets - tick * np.rint(offsets / tick)) < _ROUNDING * tick).all())
