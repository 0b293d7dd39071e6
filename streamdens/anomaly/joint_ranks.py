"""Two measures of strangeness as one: the higher, once they are on the same scale."""

from __future__ import annotations

import math

import numpy as np

from streamdens.anomaly.ranks import Ranks
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, saved
from streamdens.summaries.scale import resample

_FEWEST = 24  # events with both measures, before the scales are matched
_LEAST_WIDTH = 0.05  # for a measure that is nearly always the same
# The second measure is the noisier, so it must lead by this much of the width to count.
_LEAD = 1 / 6


class JointRanks(Ranks):
    """Ranks max(first, offset + slope · second). The second may be NaN, for not measured.

    Both are kept for each event, so that a new offset and slope hold for the earlier events too.
    """

    first: Floats = saved("joint.first", "recent")
    second: Floats = saved("joint.second", "recent", fill=math.nan)
    offset: float = saved("joint.offset")
    slope: float = saved("joint.slope", low=0)  # 0 leaves the second measure out

    @inner
    def joint(self, first: float, second: float) -> float:
        scaled = self.offset + self.slope * second
        return scaled if self.slope > 0 and scaled > first else first

    @inner
    def add_both(self, first: float, second: float, weight: float) -> None:
        self.first[self.head], self.second[self.head] = first, second
        self.add(self.joint(first, second), weight)

    def columns(self) -> list[Floats]:
        return [*super().columns(), self.first, self.second]

    def match_scales(self, most: int, has_second: bool) -> None:
        """Give both measures one median and one width, from the tenth to the ninetieth percentile.

        At `most` so many events stay. The second measure counts once half of them have it. The
        rest then go, since they would rank too low.
        """
        entries = self.entries()[:, :most]
        complete = entries[:, ~np.isnan(entries[-1])]
        self.offset = self.slope = 0.0
        if has_second and complete.shape[1] >= max(entries.shape[1] / 2, _FEWEST):
            entries = complete
            picked = np.sort(entries[2:, resample(entries[1], 500)])
            low, median, high = picked[:, 50], picked[:, 250], picked[:, 450]
            width = high - low + _LEAST_WIDTH
            self.slope = width[0] / width[1]
            self.offset = median[0] - _LEAD * width[0] - self.slope * median[1]
        measures, _, first, second = entries
        measures[:] = np.maximum(first, self.offset + self.slope * second) if self.slope else first
        self.replace(entries)
