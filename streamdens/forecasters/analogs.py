"""The past stretches that are most like the present one, and what followed them."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed, saved
from streamdens.forecasters.cycles import Cycles
from streamdens.forecasters.history import History
from streamdens.forecasters.plan import Plan, Sized

_CANDIDATES, _NEAREST = 60, 10
_STRETCH, _FASTEST = 1 / 3, 0.3  # of a cycle, and the highest rate that this may give


class Analogs(Sized):
    """Each candidate lies a whole number of the first cycle back.

    Its distance is an exponential mean, so a step costs one subtraction for each.
    """

    rate: float = fixed()
    distances: Floats = saved("analogs.distances", "candidates", fill=math.nan, low=0)
    offsets: Floats = saved("analogs.offsets", "candidates")  # how much higher the present is
    count: int = saved("analogs.count", low=0, high=_NEAREST)
    nearest: Ints = saved("analogs.nearest", "nearest", low=0, high="candidates")
    lags: Ints = cached("candidates")

    def __init__(self, plan: Plan) -> None:
        self.period = plan.periods[0] if plan.periods else math.inf
        rate = min(1 / (_STRETCH * self.period), _FASTEST)
        super().__init__(self._lengths_for(plan.room), rate=rate)

    def _lengths_for(self, room: int) -> dict[str, int]:
        candidates = min(int(room / self.period), _CANDIDATES)
        return {"candidates": candidates, "nearest": min(candidates, _NEAREST)}

    def grow(self, room: int) -> None:
        self.set_lengths(self._lengths_for(room))

    def rebuild(self) -> None:
        self.lags[:] = [round(self.period * (i + 1)) for i in range(len(self.lags))]

    def is_consistent(self) -> bool:
        return self.count <= len(self.nearest)

    @inner
    def learn(self, history: History, value: float, noise: float) -> None:
        distances, self.count = self.distances, 0
        for i in range(len(distances)):
            difference = value - history.at(history.head - self.lags[i])
            if not math.isnan(difference):
                if math.isnan(distances[i]):  # a newcomer has yet to earn its place
                    distances[i] = 2 * (abs(difference) + noise)
                distances[i] += self.rate * (abs(difference) - distances[i])
                self.offsets[i] += self.rate * (difference - self.offsets[i])
            if not math.isnan(distances[i]):
                self._offer(i)

    @inner
    def _offer(self, candidate: int) -> None:
        nearest, place = self.nearest, self.count
        self.count = min(place + 1, len(nearest))
        while place and self.distances[nearest[place - 1]] > self.distances[candidate]:
            if place < len(nearest):
                nearest[place] = nearest[place - 1]
            place -= 1
        if place < len(nearest):
            nearest[place] = candidate

    @inner
    def guess(
        self, history: History, cycles: Cycles, target: int, last: float, spread: float
    ) -> tuple[float, float, float]:
        """Return what followed: as it was, moved to the present level, and to the last value.

        A stretch counts for less if a longer cycle expects something else after it, as after a
        Friday for a Tuesday. All three are NaN if no stretch has a value there.
        """
        has_longer = len(cycles.periods) > 1 and not cycles.is_chained[1]
        expected = cycles.fast[cycles.cell(1, target)] if has_longer else 0.0
        sharpness = 1 / spread
        mass = followed = offset = rise = 0.0
        for i in self.nearest[: self.count]:
            then = history.at(target - self.lags[i])
            if math.isnan(then):
                continue
            nearness = (self.distances[self.nearest[0]] + 1e-300) / (self.distances[i] + 1e-300)
            weight = nearness * nearness + 1e-12
            if has_longer:
                other = cycles.fast[cycles.cell(1, target - self.lags[i])]
                unlike = min(abs(expected - other) * sharpness, 1e6)
                weight /= 1 + unlike * unlike
            start = history.at(history.head - self.lags[i])
            mass += weight
            followed += weight * (then - last)
            offset += weight * self.offsets[i]
            rise += weight * (self.offsets[i] if math.isnan(start) else last - start)
        mean = last + followed / mass
        return mean, mean + offset / mass, mean + rise / mass
