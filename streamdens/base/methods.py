"""The three textbook methods. A density and its classifier take the same arguments for each."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal

from streamdens.base.arguments import with_arguments
from streamdens.base.options import Forgetting, ManyFeatures, Storing
from streamdens.base.transactions import exclusive
from streamdens.events import arguments
from streamdens.events.features import Event
from streamdens.neighbors.ball import INDICES, Ball, make_index
from streamdens.neighbors.shortlist import Shortlist
from streamdens.smoothing.bandwidth import Bandwidth
from streamdens.smoothing.parzen import Parzen
from streamdens.smoothing.tuning import TunedParzen
from streamdens.smoothing.window import Window
from streamdens.summaries.axis_rules import AxisRules
from streamdens.summaries.histogram import Histogram
from streamdens.summaries.selector import NoSelector, Selector

Bins = int | Sequence[float] | Literal["integer"]
_DENSITY_BINS = 20


@with_arguments
class HistogramMethod(ManyFeatures, Forgetting):
    bins: Bins | Mapping[Hashable, Bins] | None = _DENSITY_BINS
    bounds: Sequence[float] | Mapping[Hashable, Sequence[float]] | None = None
    joint: bool | None = None
    min_count: float | None = None
    category_limit: int = 64
    cell_limit: int = 50_000
    _summary: Histogram = dataclasses.field(init=False)

    def _make_summary(self) -> Histogram:
        return Histogram(**self._histogram_parts(_DENSITY_BINS))

    def _histogram_parts(self, default_bins: int) -> dict[str, Any]:
        rules = AxisRules(
            bins=default_bins if self.bins is None else self.bins,
            default_bins=default_bins,
            bounds=self.bounds,
            joint=self.joint,
            category_limit=self.category_limit,
            cell_limit=self.cell_limit,
        )
        return {
            "clock": self._make_clock(),
            "skips_empty": self._skips_empty,
            "rules": rules,
            "min_count": arguments.not_negative("min_count", self.min_count or 0),
            "seed": self._seed,
        }

    @property
    @exclusive
    def is_sufficient(self) -> bool:
        """Whether there are 8 events a cell, the rule of thumb for enough data.

        With a table for each feature, the largest table decides.
        """
        return self._summary.is_sufficient()


@with_arguments
class ParzenMethod(Storing):
    kernel: str | Callable[[float], float] = "gaussian"
    bandwidth: float | Mapping[Hashable, float] | Literal["auto", "scott", "sqrt"] = "auto"
    bandwidth_factor: float = 1.0
    _summary: Parzen = dataclasses.field(init=False)

    def _make_summary(self) -> Parzen:
        return self._make_parzen(TunedParzen, self.bandwidth, NoSelector())

    def _make_parzen(
        self, if_tuned: type[Parzen], rule: Any, selector: NoSelector | Selector
    ) -> Parzen:
        bandwidth = Bandwidth(rule, self.bandwidth_factor)
        return (if_tuned if bandwidth.is_tuned else Parzen)(
            **self._stored_parts(),
            selector=selector,
            window=Window(self.kernel),
            bandwidth=bandwidth,
            supervised=self._supervised,
        )

    def _saved_arguments(self) -> dict[str, Any]:
        return self._arguments() | {"kernel": self._summary.window.table or self.kernel}

    def _pickled_arguments(self) -> dict[str, Any]:
        is_local = "<" in getattr(self.kernel, "__qualname__", "")  # pickle cannot name a lambda
        return self._saved_arguments() if is_local else self._arguments()


@with_arguments
class KNNMethod(Storing):
    k: int | None = None
    scale: bool = True
    index: Literal["auto", "scan", "kdtree", "sorted"] = "auto"
    _summary: Ball = dataclasses.field(init=False)

    def _make_summary(self) -> Ball:
        return self._make_ball(Ball, self.k, NoSelector())

    def _make_ball(self, kind: type[Ball], k: Any, selector: NoSelector | Selector) -> Ball:
        ball = kind(
            **self._stored_parts(),
            selector=selector,
            index=make_index(arguments.one_of("index", self.index, INDICES), self.capacity),
            nearest=Shortlist(capacity=self.capacity),
            k=0 if k is None else arguments.count("k", k),
            scaled=arguments.flag("scale", self.scale),
        )
        ball.reader.is_off = self.index == "sorted"  # its queries must pass through Python
        return ball

    def _write_query(self, x: Event, is_query: bool = True) -> None:
        super()._write_query(x, is_query)
        self._summary.prepare()
