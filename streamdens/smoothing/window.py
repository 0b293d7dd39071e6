"""A kernel's values at many distances at once."""

from __future__ import annotations

import math
from collections.abc import Callable

from streamdens.compiled.arithmetic import exp, least
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events import arguments
from streamdens.smoothing.kernels import KERNELS, Shape
from streamdens.smoothing.tabulated import TabulatedKernel

# A point on the rim of a window is inside it, also after its distance has been rounded.
_RIM = 1 + 1e-12


class Window(State):
    """The kernel as compiled code sees it, with its constants for each number of dimensions."""

    shape: int = fixed()
    reach: float = fixed()
    heights: Floats = cached("knots")
    log_volumes: Floats = cached("dimensions")
    deviations: Floats = cached("dimensions")

    def __init__(self, kernel: str | Callable[[float], float]) -> None:
        self.table = TabulatedKernel.of(kernel) if callable(kernel) else None
        if self.table:
            self.kernel = self.table.kernel()
        else:
            self.kernel = KERNELS[arguments.one_of("kernel", kernel, KERNELS)]
        super().__init__(shape=self.kernel.shape, reach=self.kernel.reach)

    def dimensions(self, layout: Layout) -> dict[str, int]:
        knots = len(self.table.heights) if self.table else 0
        return {"knots": knots, "dimensions": len(layout.names) + 1}

    def rebuild(self) -> None:
        self.heights[:] = self.table.heights if self.table else 0
        self.log_volumes[:] = list(map(self.kernel.log_volume, range(len(self.log_volumes))))
        self.deviations[:] = list(map(self.kernel.deviation, range(len(self.deviations))))

    @inner
    def apply(self, terms: Floats, costs: Floats) -> float:
        """Replace each squared distance in `terms` by φ · e^(shift − cost), and return the shift.

        The shift keeps the largest term from underflowing. It is infinite if all terms are 0.
        `costs` is used up.
        """
        if self.shape == Shape.GAUSSIAN:
            return gaussian_heights(terms, costs)
        if self.shape == Shape.EXPONENTIAL:
            for i in range(len(terms)):
                costs[i], terms[i] = costs[i] + math.sqrt(terms[i]), 1.0
        else:
            self._bounded(terms)
            for i in range(len(terms)):
                costs[i] = costs[i] if terms[i] > 0 else math.inf
        return discount(terms, costs)

    @inner
    def _bounded(self, terms: Floats) -> None:
        shape, rim = self.shape, self.reach**2 * _RIM
        if shape == Shape.TABULATED:
            last = len(self.heights) - 1
            for i in range(len(terms)):
                place = min(math.sqrt(math.sqrt(terms[i]) / self.reach), 1.0) * last
                knot = min(int(place), last - 1)
                below, above = self.heights[knot], self.heights[knot + 1]
                terms[i] = below + (above - below) * (place - knot) if terms[i] <= rim else 0.0
            return
        cone, dome = 2.0 * (shape == Shape.TRIANGULAR), 1.0 * (shape == Shape.EPANECHNIKOV)
        for i in range(len(terms)):
            height = 1.0 - cone * math.sqrt(terms[i]) - dome * terms[i]
            terms[i] = height if terms[i] <= rim and height > 0 else 0.0


@compiled
def gaussian_heights(terms: Floats, costs: Floats) -> float:
    """Do as `discount` does for the Gaussian, whose whole height is a cost, in fewer passes."""
    for i in range(len(terms)):
        terms[i] = costs[i] + terms[i] / 2
    shift = least(terms)
    for i in range(len(terms)):
        terms[i] = exp(shift - terms[i])
    return shift


@compiled
def discount(terms: Floats, costs: Floats) -> float:
    """Multiply each term by e^(shift − cost), where the shift is the least cost, and return it."""
    shift = least(costs)
    for i in range(len(terms)):
        terms[i] *= exp(shift - costs[i])
    return shift
