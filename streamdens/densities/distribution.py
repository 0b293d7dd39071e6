"""The questions that a density answers if it integrates to 1: ranks, quantiles and samples."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.transactions import exclusive
from streamdens.compiled.fields import Floats, Table
from streamdens.densities.density import Density
from streamdens.events import arguments
from streamdens.events.frames import Frame, is_many
from streamdens.events.rows import as_numbers
from streamdens.events.values import show
from streamdens.exceptions import RoughQuantileWarning
from streamdens.summaries.sketch import QuantileSketch

_RANK_ERROR = 0.005


@with_arguments
class Distribution(Density):
    """A subclass gives the curve's own distribution, and the events' if it keeps their ranks."""

    @exclusive
    def cdf(self, v: Any, *, smooth: bool = False) -> Any:
        """Return the share of the events that are at most `v`, for one value or many.

        The model must have one numeric feature. With `smooth`, or if the model was given its
        bandwidth or its edges, this is the integral of `pdf` instead.
        """
        return self._for_each(v, self._checked_cdf, smooth, "cdf")

    @exclusive
    def quantile(self, q: Any, *, smooth: bool = False) -> Any:
        """Return the least value at which `cdf` reaches `q`, for one level or many from 0 to 1."""
        return self._for_each(q, self._checked_quantile, smooth, "quantile")

    @exclusive
    def sample(self, n: int = 1, seed: int | None = None) -> Floats:
        """Draw `n` points: an array of n values, or of n rows in the order of `features`."""
        count = arguments.count("n", n, low=0, high=2**62)
        self._require_values()
        rows = self._sample(count, np.random.default_rng(seed))
        order = [self._features.columns[name] for name in self.features]
        return rows[:, order] if len(order) > 1 else rows[:, 0]

    @abc.abstractmethod
    def _cdf(self, values: Floats) -> Floats: ...

    @abc.abstractmethod
    def _quantile(self, levels: Floats) -> Floats: ...

    @abc.abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> Table: ...

    def _ask_events(self, given: Floats, is_inverse: bool) -> Floats | None:
        """Return the events' own `cdf` or its inverse, or None if the curve is to answer."""
        return None

    def _ask_sketch(self, sketch: QuantileSketch, given: Floats, is_inverse: bool) -> Floats:
        if not (mass := sketch.mass) or not sketch.size:
            raise ValueError("the model remembers no event that had a value")
        if (error := sketch.inherited_error / mass) > _RANK_ERROR:
            self._warn_once(
                RoughQuantileWarning,
                "the model comes from a file in format 1, which kept too little for true "
                f"quantiles: ranks may be off by {error:.2g} until new events outweigh the old",
            )
        return sketch.look_up(given, is_inverse)

    def _for_each(
        self, given: Any, function: Callable[[Floats, bool], Floats], smooth: bool, name: str
    ) -> Any:
        feature = self._only_feature(0)
        if type(given) is float:  # a dashboard asks after every event
            return function(np.array([given]), smooth).item()
        if not is_many(given, self._features.columns):
            return function(
                as_numbers(feature, [self._as_event(given).get(feature)]), smooth
            ).item()
        frame = Frame.of(given)
        if len(frame.columns) > 1 and feature not in frame.columns:
            raise ValueError(f"{name} takes the values of one feature, {show(feature)}")
        column = frame.columns.get(feature, *list(frame.columns.values())[:1])
        return frame.series(function(as_numbers(feature, column), smooth), name)

    def _checked_cdf(self, values: Floats, smooth: bool) -> Floats:
        if not self._has_values():
            return np.zeros_like(values)
        levels = None if smooth else self._ask_events(values, False)
        return self._cdf(values) if levels is None else levels

    def _checked_quantile(self, levels: Floats, smooth: bool) -> Floats:
        for level in levels.tolist() if len(levels) < 2 else (levels.min(), levels.max()):
            if not 0 <= level <= 1:
                arguments.refuse("q", float(level), "from 0 to 1")
        self._require_values()
        values = None if smooth else self._ask_events(levels, True)
        return self._quantile(levels) if values is None else values

    def _has_values(self) -> bool:
        names, nominal = self._features.names, self._features.nominal
        if True in nominal:
            name = names[nominal.index(True)]
            raise ValueError(f"this needs numeric features, but {show(name)} is nominal")
        return bool(names and self._summary.clock.events)

    def _require_values(self) -> None:
        if not self._has_values():
            raise ValueError("the model has learnt nothing yet")
