"""Parts for river's own models: a neighbour search, and a distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from river import proba
from river.neighbors.base import BaseNN
from river.utils.vectordict import euclidean_distance_tuple

from streamdens.densities.binned import BinnedParzenDensity
from streamdens.densities.knn import KNNDensity
from streamdens.events import arguments
from streamdens.events.values import is_missing, number

__all__ = ["BinnedDistribution", "NeighborEngine"]


class NeighborEngine(BaseNN):
    """An exact search for river's `KNNClassifier`, `KNNRegressor` and `LocalOutlierFactor`.

    It finds what river's `LazySearch` finds with its default distance: the nearest of the latest
    points by Euclidean distance, with an absent key as 0, and the older of two that tie.

    Parameters
    ----------
    window_size
        How many of the latest points to search.
    index
        As for `KNNDensity`.
    feature_limit
        The most distinct features.

    Examples
    --------
    >>> from river import neighbors
    >>> from streamdens.integrations.river import NeighborEngine
    >>> model = neighbors.KNNRegressor(n_neighbors=2, engine=NeighborEngine(1000))
    >>> for x in range(10):
    ...     model.learn_one({"x": x}, 10 * x)
    >>> model.predict_one({"x": 4.4})
    45
    """

    def __init__(
        self,
        window_size: int = 1000,
        index: Literal["auto", "scan", "kdtree", "sorted"] = "auto",
        feature_limit: int = 1024,
    ) -> None:
        distance: Any = euclidean_distance_tuple  # river's models leave this one alone
        super().__init__(dist_func=distance)
        self.window_size = window_size
        self.index = index
        self.feature_limit = feature_limit
        self._points = KNNDensity(
            capacity=arguments.count("window_size", window_size),
            keep="latest",
            scale=False,
            absent="zero",
            index=index,
            feature_limit=feature_limit,
        )
        self._items: list[Any] = []  # by slot

    def append(self, item: Any, **kwargs: Any) -> None:
        """Store an item: a tuple that starts with its dict of features."""
        points = self._points
        with points._lock:
            points._recover()
            events = points._summary.clock.events
            try:
                points.learn_one(item[0])
            finally:  # an interrupt may come after the point is stored
                if points._summary.clock.events > events:
                    slot = events % self.window_size
                    self._items[slot : slot + 1] = [item]

    def search(self, item: Any, n_neighbors: int, **kwargs: Any) -> tuple[list[Any], list[float]]:
        """Return the nearest stored items and their distances, nearest first."""
        points, x = self._points, item[0]
        with points._lock:
            points._recover()
            k = min(n_neighbors, len(self._items))
            if k < 1:
                return [], []
            points._summary.row[:] = points._features.known_values(x)
            slots, squares = points._summary.list_nearest(k)
            # A feature that no stored point has is equally far from all of them.
            unknown = x.keys() - points._features.columns.keys()
            values = [number(name, x[name]) for name in unknown if not is_missing(x[name])]
            extra = sum(value * value for value in values)
            return [self._items[slot] for slot in slots], [math.sqrt(d + extra) for d in squares]

    def refresh_targets(self) -> set[Any]:
        """Return the labels that are still in the window."""
        return {item[1] for item in self._items if len(item) > 1 and item[1] is not None}


class BinnedDistribution(proba.base.Distribution):
    """A `BinnedParzenDensity` with the interface of `river.proba`.

    It is not a `ContinuousDistribution`, because it cannot `revert` an update: cells that have
    merged do not come apart. Where you would use `utils.Rolling`, give it a half-life.

    Parameters
    ----------
    bounds, half_life
        As for `BinnedParzenDensity`. The half-life is in events.
    seed
        For `sample`.

    Examples
    --------
    >>> from streamdens.integrations.river import BinnedDistribution
    >>> dice = BinnedDistribution()
    >>> for total in [a + b for a in range(1, 7) for b in range(1, 7)] * 100:
    ...     dice.update(total)
    >>> round(dice.mode), round(36 * dice.cdf(7)), dice.quantile(0.9), dice.n_samples
    (7, 21, 10.0, 3600.0)
    """

    def __init__(
        self,
        bounds: Sequence[float | None] | None = None,
        half_life: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.bounds = bounds
        self.half_life = half_life
        self._density = BinnedParzenDensity(bounds=bounds, half_life=half_life)

    def update(self, x: float, w: float = 1.0) -> None:
        """Learn a value."""
        self._density.learn_one(x, w)

    def __call__(self, x: float) -> float:
        return self._density.predict_proba_one(x)

    def cdf(self, x: float, *, smooth: bool = False) -> float:
        """Return the share of the values that are at most `x`, or that of the smooth curve."""
        return self._density.cdf(x, smooth=smooth)

    def quantile(self, q: float, *, smooth: bool = False) -> float:
        """Return the least value at which `cdf` reaches `q`."""
        return self._density.quantile(q, smooth=smooth)

    def sample(self) -> float:
        """Draw one value."""
        return float(self._density.sample(1, seed=self._rng.getrandbits(63))[0])

    @property
    def n_samples(self) -> float:
        """The weight of the values learnt, faded by the half-life."""
        summary = self._density._summary
        return summary.mass / summary.clock.unit()

    @property
    def mode(self) -> float | None:
        """The cell with the highest density, or None before anything is learnt."""
        centres = self._density._summary.mixture().centres
        return float(centres[np.argmax(self._density.logpdf(centres))]) if len(centres) else None
