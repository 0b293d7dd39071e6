"""How a watch takes up what was learnt elsewhere: by its detector, or by another watch."""

from __future__ import annotations

import numpy as np

from streamdens.anomaly.series.baseline import SLOT, WEEK_SLOTS
from streamdens.anomaly.series.novelty import Novelty
from streamdens.anomaly.series.ranges import OLDER
from streamdens.anomaly.series.views import LEVEL, LONGEST, SHORT_LEVEL, STEP, VALUE
from streamdens.anomaly.watch.bands import WARM_UP
from streamdens.anomaly.watch.judges import ECHO
from streamdens.anomaly.watch.profiles import VISITS
from streamdens.anomaly.watch.tails import JUMP
from streamdens.anomaly.watch.watch import Watch

_ALONE = 2.0  # times as far from the level
_UNKNOWN_VARIANCE = 0.25  # of a drift, until the series has shown how far it wanders


def start_from_detector(watch: Watch, novelty: Novelty, j: int) -> None:
    """Give a new column the level, the pattern and the noise that the detector knows."""
    baseline, moving, judges = novelty.baseline, novelty.moving, watch.judges
    bands, profiles = judges.bands, judges.bands.profiles
    if moving.count[j] < WARM_UP:
        return
    watch.units.units[j] = 1.0
    bands.count[j], bands.age[j], judges.echo[j] = WARM_UP, WARM_UP, ECHO
    bands.levels[j] = bands.anchors[j] = baseline.level[j], 0.0
    bands.errors[j] = bands.misses[j] = baseline.errors[j, 0], baseline.errors[j, 1:].min()
    last = moving.ring[j, LEVEL, (moving.count[j] - 1) % LONGEST]
    judges.steps.lags[j] = judges.steps.last_centre[j] = judges.repeats.last[j] = last
    steps = moving.ring[j, STEP]
    judges.steps.error[j], judges.steps.power[j] = steps.mean(), (steps * steps).mean()
    judges.drifts.variance[j] = _UNKNOWN_VARIANCE
    judges.repeats.quantum[j] = steps[steps > 0].min() if steps.any() else 0.0
    _recall_blips(watch, novelty, j)
    is_seen = baseline.visits[j] > 0
    if not is_seen.any():
        return
    means = profiles.means[j] = baseline.means[j]
    profiles.visits[j] = baseline.visits[j].clip(max=VISITS)
    bands.known[j], bands.mean[j] = WARM_UP, means[is_seen].mean()
    # An edge may lie anywhere in a cell, so its values may be as far off as its neighbours are.
    rises = np.abs(np.diff(means, append=means[-1])) * (is_seen & np.roll(is_seen, -1))
    profiles.spreads[j] = np.maximum(rises, np.roll(rises, 1)) / 3
    if len(slots := np.flatnonzero(is_seen[:WEEK_SLOTS])) > 1 and moving.count[j] > len(slots):
        closed = np.diff(slots, append=slots[0] + WEEK_SLOTS).max() - 1
        if baseline.visits[j, :WEEK_SLOTS].max() > 1:  # it has seen the whole week
            watch.stream.longest[0] = max(watch.stream.longest[0], closed * SLOT)


def _recall_blips(watch: Watch, novelty: Novelty, j: int) -> None:
    """A jump must outdo the highest value, if that stood alone: far above any mean of four."""
    highs, sizes = novelty.ranges.highs[j, OLDER], novelty.ranges.size[j, OLDER]
    level = novelty.ranges.mean[j, OLDER, VALUE]
    single, four = (highs[v, : sizes[v]].max(initial=level) - level for v in (VALUE, SHORT_LEVEL))
    if single > _ALONE * four:
        watch.judges.tails.peaks[j, 2 * JUMP] = single


def copy_columns(source: Watch, target: Watch, columns: dict[int, int]) -> None:
    """Copy all that is known of some measurements, each to the column that is listed for it."""
    own, new = list(columns), list(columns.values())
    for theirs, mine in zip(source.walk(), target.walk(), strict=True):
        for name, field in theirs.fields.items():
            if field.role == "saved" and field.dims and theirs is not source.stream and own:
                getattr(mine, name)[new] = getattr(theirs, name)[own]
