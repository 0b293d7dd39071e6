"""The kNN estimate: the smallest ball around a query that holds k stored points."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import FAR, fill, least
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, cached, fixed, part
from streamdens.neighbors.distances import is_comparable
from streamdens.neighbors.kdtree import KDTree
from streamdens.neighbors.scan import Scan
from streamdens.neighbors.shortlist import TIE, Shortlist
from streamdens.neighbors.sieve import Sieve
from streamdens.neighbors.sorted_index import SortedIndex
from streamdens.summaries.selector import NoSelector, Selector
from streamdens.summaries.stored import Stored

INDICES = ("auto", "scan", "kdtree", "sorted")

_DUPLICATES_RADIUS = 1e-6  # in spreads: stands in for a radius of 0
_SMALLEST_TREE = 2048  # below this no tree is worth its compilation


def make_index(name: str, capacity: int) -> Scan:
    if name == "kdtree" or (name == "auto" and capacity > _SMALLEST_TREE):
        return KDTree(capacity=capacity, only_if_faster=name == "auto")
    return {"auto": Sieve, "scan": Scan, "sorted": SortedIndex}[name](capacity=capacity)


class Ball(Stored):
    """p(x) = k / (n · C_D · r^D), with the points' weights in place of their number."""

    is_refresh_repeatable = True

    index: Scan = part()
    nearest: Shortlist = part()
    selector: NoSelector | Selector = part()
    k: int = fixed()  # 0 for √n
    scaled: bool = fixed()
    scales: Floats = cached("features")

    def prepare(self) -> None:
        self.index.prepare(self.store, self.row, self._k_among(self.store.size))

    def list_nearest(self, k: int) -> tuple[list[int], list[float]]:
        """Return the slots of the k nearest points and their squared distances, nearest first."""
        self.index.prepare(self.store, self.row, k)
        self._rank(k)
        return self.nearest.slots[:k].tolist(), self.nearest.distances[:k].tolist()

    @method
    def _rank(self, k: int) -> None:
        self.clip_row()
        self._choose_scales(1.0)
        self.index.search(self.store, self.row, self.scales, k, self.nearest)
        self.nearest.keep_nearest(k)
        self.nearest.sort_first(k, self.store.born)

    @inner
    def likelihoods(self, factor: int, out: Floats) -> float:
        k = self._k_among(self.store.size)
        self.find_voters(k)
        return self.count_votes(k if self.k else min(k, self._size_of_nearest_class()), out)

    @inner
    def find_voters(self, k: int) -> None:
        self._choose_scales(0.0)
        self.index.search(self.store, self.row, self.scales, k, self.nearest)

    @inner
    def count_votes(self, k: int, out: Floats) -> float:
        """Keep the k nearest voters, write their share of each class, and return their number."""
        store, nearest = self.store, self.nearest
        nearest.keep_nearest(k)
        fill(out, 0.0)
        for slot in nearest.slots[: nearest.count]:
            out[store.labels[slot]] += store.standing_of(slot)
        for label in range(len(out)):
            out[label] = out[label] / store.counts[label] if store.counts[label] > 0 else 0.0
        return nearest.count

    @inner
    def measure_voters(self, least: Floats, sums: Floats) -> None:
        """Lower each class's least distance, and add up those of its points in the last ball."""
        nearest = self.nearest
        for i in range(nearest.count):
            label, distance = self.store.labels[nearest.slots[i]], math.sqrt(nearest.distances[i])
            least[label] = min(least[label], distance)
            sums[label] += distance

    @inner
    def log_density(self, label: int) -> float:
        store, nearest = self.store, self.nearest
        if store.members[label] == 0 or store.counts[label] == 0:
            return -math.inf
        k = self._k_among(store.members[label])
        self._choose_scales(1.0)
        self._search_class(label, k)
        squared_radius, inside = nearest.keep_nearest(k), 0.0
        for slot in nearest.slots[: nearest.count]:
            inside += store.standing_of(slot)
        if squared_radius > 0:  # ties do not add to k, but duplicates of the query do
            inside *= k / nearest.count
        share = max(inside / store.counts[label], 1 / FAR)
        return math.log(share) - self._log_volume(squared_radius)

    @inner
    def _k_among(self, size: int) -> int:
        return min(self.k, size) if self.k else int(math.sqrt(size) + 0.5)

    @inner
    def _choose_scales(self, if_constant: float) -> None:
        """A constant feature has no spread to divide by: a posterior can do without it."""
        for j in range(len(self.row)):
            spread = self.store.scale.spread[j]
            scale = (1 / spread if spread else if_constant) if self.scaled else 1.0
            is_used = is_comparable(self.store, self.row, j) and not self.store.nominal[j]
            self.scales[j] = scale * is_used

    @inner
    def _size_of_nearest_class(self) -> int:
        """Return the cap on k that keeps a rare class from being outvoted in its own region."""
        nearest, size = self.nearest, 0
        lowest = least(nearest.distances[: nearest.count])
        for i in range(nearest.count):
            if nearest.distances[i] <= lowest * TIE:
                size = max(size, self.store.members[self.store.labels[nearest.slots[i]]])
        return size

    @inner
    def _search_class(self, label: int, k: int) -> None:
        store = self.store
        if store.members[label] == store.size:
            self.index.search(store, self.row, self.scales, k, self.nearest)
            return
        distances = self.index.measure(store, self.row, self.scales)
        self.nearest.count = 0
        for slot in range(store.size):
            self.nearest.append_if(store.labels[slot] == label, slot, distances[slot])

    @inner
    def _log_volume(self, squared_radius: float) -> float:
        dimensions, result = 0, 0.0
        for j in range(len(self.row)):
            if self.scales[j] > 0:
                dimensions += 1
                spread = self.store.scale.spread[j]
                smallest = _DUPLICATES_RADIUS * (spread if spread else 1.0)
                radius = math.sqrt(squared_radius) / self.scales[j]
                result += math.log(min(radius, FAR) if radius else smallest)
        return result + dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)
