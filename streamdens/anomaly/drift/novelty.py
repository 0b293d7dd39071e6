"""Which values of each feature have come before."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from streamdens.anomaly.drift.marginals import FEWEST
from streamdens.anomaly.drift.samples import LATEST
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Bytes, Floats, Ints, cached, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

RECENT = 64  # events in which a surge of new numbers is looked for

_CATEGORY_WORDS, _NUMBER_WORDS = 1024, 128
_MIXER = 0x2545F4914F6CDD1D  # odd. The codes of similar texts are not independent until multiplied
_FEW_NEWCOMERS = 7
_SURGE = 10.0  # in ln likelihood


class Seen(State):
    """A Bloom filter for each feature, and a ring that marks its latest values that were new.

    A number's filter is small, as it is of use only if the number has few values.
    """

    constants: ClassVar = {"seen.words": [_CATEGORY_WORDS, _NUMBER_WORDS]}

    categories: Ints = saved("seen.categories", "nominal", "category_words")
    numbers: Ints = saved("seen.numbers", "features", "number_words")
    is_first: Bytes = saved("seen.is_first", "features", "latest", high=1)
    lines: Ints = cached("features")  # of each nominal feature in `categories`

    def dimensions(self, layout: Layout) -> dict[str, int]:
        is_begun = layout.room >= FEWEST
        return {
            "nominal": sum(layout.nominal),
            "category_words": _CATEGORY_WORDS * is_begun,
            "number_words": _NUMBER_WORDS * is_begun,
            "latest": layout.up_to(LATEST) * is_begun,
        }

    def rebuild(self) -> None:
        self.lines[:] = np.cumsum(self.layout.nominal) - 1

    def reorder(self, layout: Layout, features: Ints, classes: Ints) -> None:
        categories = self.categories[self.lines[features[np.array(layout.nominal, bool)]]]
        super().reorder(layout, features, classes)
        self.categories = categories

    @inner
    def meet(self, j: int, latest: Floats, is_nominal: bool, events: int) -> bool:
        """Note the last value in a feature's ring, and tell whether it is surely its first time.

        It is first asked at the event that begins the tests, and then notes all values so far.
        """
        words = self.categories[self.lines[j]] if is_nominal else self.numbers[j]
        slot, is_first = (events - 1) % LATEST, False
        for i in range(0 if events == FEWEST else slot, slot + 1):
            bits = int(np.float64(latest[i] + 0.0).view(np.int64))
            is_first = not math.isnan(latest[i]) and _insert(words, bits ^ bits >> 32)
            self.is_first[j, i] = is_first
        return is_first

    @inner
    def has_newcomers(self, j: int, is_nominal: bool, events: int) -> bool:
        """Tell of a few new categories, or of far more new numbers than just before."""
        count = recent = 0
        for slot in range(self.is_first.shape[1]):
            count += self.is_first[j, slot]
        if is_nominal or count == 0 or events < LATEST:
            return is_nominal and 0 < count <= _FEW_NEWCOMERS
        for i in range(events - RECENT, events):
            recent += self.is_first[j, i % LATEST]
        return self.surge(recent, RECENT, (count - recent + 0.5) / (LATEST - RECENT + 1)) > _SURGE

    @inner
    def surge(self, count: int, trials: int, usual: float) -> float:
        """Return the ln likelihood ratio for a share of new values having risen from the usual."""
        if count <= usual * trials:
            return 0.0
        share = count / trials
        rest = math.log(max(1 - share, 1e-9) / (1 - usual))
        return count * math.log(share / usual) + (trials - count) * rest

    def pool(self, other: Seen) -> None:
        self.categories |= other.categories
        self.numbers |= other.numbers
        self.is_first[:] = ~np.array(self.layout.nominal, bool)[:, None]  # so no surge follows


@compiled
def _insert(words: Ints, key: int) -> bool:
    is_first = False
    for shift in 16, 32, 48:
        place = key * _MIXER >> shift & 64 * len(words) - 1
        is_first |= words[place >> 6] >> (place & 63) & 1 == 0
        words[place >> 6] |= 1 << (place & 63)
    return is_first
