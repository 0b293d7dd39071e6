"""A mean that follows the recent values, and the factor by which features move it."""

from __future__ import annotations

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, part, saved
from streamdens.forecasters.plan import Sized
from streamdens.forecasters.ridge import Ridge

_MEMORY = 8192  # values
_LEAST_LIFT = 0.1
_PENALTY, _CHANCE = 0.5, 3.0  # in examples, and in squared errors


class Rate(Sized):
    """A value's mean is `level` · its exposure · `lift`, for values that are never negative.

    The lift is a least-squares regression on the features, in units of the long-run mean.
    """

    ridge: Ridge = part()
    count: int = saved("count", low=0, high=_MEMORY)
    level: float = saved("level", low=0)
    # The recent exposure, and in it the means of the values and of the features.
    mass: float = saved("mass", low=0)
    recent: float = saved("recent")
    recent_features: Floats = saved("recent_features", "columns")
    mean: float = saved("mean", low=0)  # in the long run
    variance: float = saved("variance", low=0)  # of the regression's errors
    centres: Floats = saved("centres", "columns")

    def __init__(self, columns: int) -> None:
        super().__init__({"columns": columns}, ridge=Ridge(1, columns))

    def grow(self, columns: int) -> None:
        self.set_lengths({"columns": columns})
        self.ridge.grow(1, columns)

    @inner
    def lift(self, features: Floats) -> float:
        lift = 1.0
        for j in range(len(features)):
            lift += self.ridge.weights[0, j] * (features[j] - self.centres[j])
        return max(lift, 0.0)

    @inner
    def learn(self, value: float, exposure: float, features: Floats, keep: float) -> None:
        """Learn a value. The level keeps a share of those before it."""
        self.count = n = min(self.count + 1, _MEMORY)
        self.mass = keep * self.mass + exposure
        rate, before = 1 / max(self.mass, 1.0), self.mean
        self.recent += rate * (value - self.recent * exposure)
        for j in range(len(features)):
            self.centres[j] += (features[j] - self.centres[j]) / n
            self.recent_features[j] += rate * exposure * (features[j] - self.recent_features[j])
        self.level = max(self.recent, 0.0) / max(self.lift(self.recent_features), _LEAST_LIFT)
        lifted = exposure * self.lift(features)
        self.mean += (value - self.mean) / n
        if not self.mean or not len(features):
            return
        change, level = before / self.mean, min(self.level / self.mean, _MEMORY)
        row = self.ridge.scaled
        for j in range(len(row)):
            self.ridge.moments[0, j] *= change
            row[j] = exposure * (features[j] - self.centres[j])
        self.ridge.add(0, row, value / self.mean - level * exposure, 1.0, 1 - 1 / _MEMORY)
        error = value / self.mean - level * lifted
        self.variance *= change * change
        self.variance += (error * error - self.variance) / n

    @inner
    def solve(self) -> None:
        self.ridge.solve(0, _PENALTY)
        self.ridge.discount_chance(0, 1, _CHANCE * self.variance)
