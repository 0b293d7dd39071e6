"""A classifier's histogram, which can also answer from coarser cells."""

from __future__ import annotations

from collections.abc import Iterable

from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Ints, part
from streamdens.compiled.layout import Layout
from streamdens.summaries.histogram import Histogram
from streamdens.summaries.pyramid import Pyramid


class LayeredHistogram(Histogram):
    """Keeps a pyramid in step with its grid."""

    pyramid: Pyramid = part()

    @inner
    def on_count(self, label: int, weight: float) -> None:
        if self.pyramid.is_used:
            self.pyramid.add(self.cells.low, self.cells.sizes, label, weight)

    @method
    def on_move(self) -> None:
        if self.pyramid.is_used:
            self.pyramid.recount(self.cells)

    def learn_at_once(self, lines: Iterable[Floats], labels: Ints, weights: Floats) -> bool:
        return not self.pyramid.is_used and super().learn_at_once(lines, labels, weights)

    def absorb(self, other: Histogram) -> None:  # type: ignore[override]
        super().absorb(other)
        self.on_move()

    def resize(self, layout: Layout) -> None:
        before = self.layout
        super().resize(layout)
        if before.classes and len(layout.names) > len(before.names):
            self.on_move()

    def want_pyramid(self, is_wanted: bool) -> None:
        """Build the pyramid, or drop it."""
        self.pyramid.is_wanted = is_wanted
        self.pyramid.resize(self.layout)
        self.on_move()
