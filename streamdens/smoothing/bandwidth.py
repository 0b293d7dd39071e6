"""The rules for a window's width, and the search that tunes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed, saved
from streamdens.compiled.state import State
from streamdens.events import arguments
from streamdens.neighbors.distances import is_comparable
from streamdens.summaries.store import Store

_STEP = 1.25  # one step of tuning, in width
_MOST_STEPS = 40
_STEPS_AT_A_TIME = 4


class Bandwidth(State):
    """A width for each numeric feature, and how much a category is smoothed.

    A tuned width is Scott's, adjusted for the kernel's shape and moved some steps either way.
    """

    constants: ClassVar = {"bandwidth.step": _STEP}

    factor: float = fixed()
    by_root: bool = fixed()
    is_tuned: bool = fixed()
    steps: int = saved("bandwidth.steps", low=-_MOST_STEPS, high=_MOST_STEPS)
    category_steps: int = saved("bandwidth.category_steps", low=-_MOST_STEPS, high=_MOST_STEPS)
    refreshes_to_go: int = saved("bandwidth.refreshes_to_go")  # until the next tuning
    given: Floats = cached("features")  # or 0

    def __init__(self, bandwidth: Any, factor: float) -> None:
        self._widths: Mapping[Any, float] = {}
        self._usual, rule = 0.0, "auto"
        if isinstance(bandwidth, Mapping):
            self._widths = {
                name: arguments.positive("bandwidth", h) for name, h in bandwidth.items()
            }
        elif isinstance(bandwidth, str):
            rule = arguments.one_of("bandwidth", bandwidth, ("auto", "scott", "sqrt"))
        else:
            self._usual, rule = arguments.positive("bandwidth", bandwidth), "given"
        factor = arguments.positive("bandwidth_factor", factor)
        super().__init__(factor=factor, by_root=rule == "sqrt", is_tuned=rule == "auto")

    def rebuild(self) -> None:
        self.given[:] = [self._widths.get(name, self._usual) for name in self.layout.names]

    def tunes(self, name: Hashable) -> bool:
        return self.is_tuned and name not in self._widths

    @inner
    def blur(self) -> float:
        """Return γ, the part of a stored category's weight that is spread over all categories."""
        return 1 / (1 + 9 * 2.0**-self.category_steps)

    @inner
    def choose(
        self, store: Store, row: Floats, deviations: Floats, factor: float, unit: float, out: Floats
    ) -> int:
        """Write 1 / h for each feature that is used, 0 for the rest, and return how many are.

        `unit` is the spread that a constant feature is taken to have. At 0 it is left out.
        """
        dimensions = 0
        for j in range(len(row)):
            dimensions += not store.nominal[j]
        in_spreads = store.size ** (-1 / (dimensions + 4))
        if self.is_tuned:
            in_spreads *= _STEP ** float(self.steps) / deviations[dimensions]
        used = 0
        for j in range(len(row)):
            spread = store.scale.spread[j] if store.scale.spread[j] else unit
            h = 1 / math.sqrt(store.size) if self.by_root else spread * in_spreads
            h = factor * (self.given[j] if self.given[j] else h)
            is_used = h > 0 and is_comparable(store, row, j) and not store.nominal[j]
            out[j] = min(1 / h, 1e300) if is_used else 0.0
            used += is_used
        return used

    def tune(self, loss: Callable[[], float]) -> None:
        """Walk downhill on `loss`, first in width and then in γ."""
        nominal = self.layout.nominal
        if any(not (h or is_nominal) for h, is_nominal in zip(self.given, nominal, strict=True)):
            self._walk("steps", loss)
        if any(nominal):
            self._walk("category_steps", loss)

    def _walk(self, name: str, loss: Callable[[], float]) -> None:
        def penalised(steps: int) -> float:
            setattr(self, name, steps)
            return loss() + steps**2 / 40  # a few points are no reason to leave the rule of thumb

        best = getattr(self, name)
        lowest = penalised(best)
        for direction in -1, 1:
            start = best
            while abs(best - start) < _STEPS_AT_A_TIME and best * direction < _MOST_STEPS:
                if not (trial := penalised(best + direction)) < lowest:
                    break
                best, lowest = best + direction, trial
            if best != start:
                break
        setattr(self, name, best)
