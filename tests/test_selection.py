"""The neighbourhood's choice of its nearest points, against a sort."""

from __future__ import annotations

import numpy as np
import pytest

from streamdens.adaptive.selection import HIDDEN, NEIGHBORS, Selection
from streamdens.compiled.binding import method
from streamdens.compiled.fields import Singles
from streamdens.compiled.layout import Layout

DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.arange(n) - 50.0,
    "heavy": lambda rng, n: rng.lognormal(0, 9, n),
    "few values": lambda rng, n: rng.poisson(5, n) - 1.0,
    "all equal": lambda rng, n: np.zeros(n),
    "one lane": lambda rng, n: rng.random(n) + (np.arange(n) % 160 > 0),
}


class Compiled(Selection):
    @method
    def run(self, distances: Singles) -> None:
        self.choose(distances)


@pytest.mark.parametrize("hidden", [0.0, 0.3, 0.99, 1.0])
@pytest.mark.parametrize("kind", DRAWS)
def test_it_takes_the_nearest_visible_points(kind, hidden):
    rng = np.random.default_rng(0)
    for n in [0, 1, 31, 32, 33, 159, 160, 161, 640, 2000, 7001]:
        selection = Compiled(capacity=max(n, 2))
        selection.resize(Layout(classes=1).with_room_after(n))
        distances = np.where(rng.random(n) < hidden, HIDDEN, DRAWS[kind](rng, n)).astype("f4")
        selection.run(distances)
        slots = selection.slots[: selection.count]
        assert len(set(slots)) == len(slots)
        assert sorted(distances[slots]) == sorted(distances[distances < HIDDEN])[:NEIGHBORS]
