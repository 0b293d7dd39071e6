"""An index for one feature: the stored values, kept in order."""

from __future__ import annotations

import itertools
import math

import numpy as np
from sortedcontainers import SortedList

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached
from streamdens.neighbors.distances import distance_to
from streamdens.neighbors.scan import Scan
from streamdens.neighbors.shortlist import Shortlist
from streamdens.summaries.store import Store

_BYTES_AN_ENTRY = 120  # a tuple, a float, an int and the list's pointer


class SortedIndex(Scan):
    """Looks a query up in Python, in a sorted list of (value, slot). A batch takes the scan."""

    synced_at: int = cached()  # the store's count of writes
    listed: Floats = cached("slots", fill=math.nan)  # the value under which each slot is listed
    query: float = cached()
    found: Ints = cached("slots")
    found_count: int = cached()

    def rebuild(self) -> None:
        self._entries: SortedList | None = None

    def prepare(self, store: Store, row: Floats, k: int) -> None:
        if len(row) != 1 or k == 0 or not self.is_plain(store, row):
            return
        entries, x = self._sync(store), float(row[0])
        middle = entries.bisect_left((x,))
        near = entries[max(middle - k, 0) : middle + k]
        # The points just beyond may be tied with the k-th.
        reach = sorted(abs(value - x) for value, _ in near)[:k][-1] * (1 + 1e-9) + math.ulp(x)
        slots = [slot for _, slot in entries.irange((x - reach,), (x + reach, math.inf))]
        self.found[: len(slots)], self.query, self.found_count = slots, x, len(slots)

    @inner
    def search(self, store: Store, row: Floats, scales: Floats, k: int, out: Shortlist) -> None:
        found = self.found[: self.found_count]
        is_prepared = len(found) >= k and self.synced_at == store.writes and row[0] == self.query
        if not is_prepared or scales[0] == 0:
            out.take_nearest(self.measure(store, row, scales), k)
            return
        out.count = 0
        for slot in found:
            out.append_if(True, slot, distance_to(store, slot, row, scales))

    def _sync(self, store: Store) -> SortedList:
        """Catch up with the store. If that is interrupted, the next call starts afresh."""
        line, behind = store.points[0], store.writes - self.synced_at
        entries, self._entries, self.found_count = self._entries, None, 0
        if entries is None or behind > len(store.journal):
            self.listed[: store.size] = line[: store.size]
            entries = SortedList(zip(line[: store.size].tolist(), itertools.count()))
        elif behind:
            writes = np.arange(self.synced_at + 1, store.writes + 1)
            for slot in set(store.journal[writes % len(store.journal)].tolist()):
                if not math.isnan(self.listed[slot]):
                    entries.remove((float(self.listed[slot]), slot))
                self.listed[slot] = line[slot]
                entries.add((float(line[slot]), slot))
        self.synced_at, self._entries = store.writes, entries
        return entries

    @property
    def nbytes(self) -> int:
        return super().nbytes + _BYTES_AN_ENTRY * len(self.listed)
