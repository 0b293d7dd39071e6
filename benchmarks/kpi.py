"""The F1 of a monitor's pages against incidents that a service's operators have labelled."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import NamedTuple

EARLY, LATE = 2, 3  # rows by which a page may come before an incident, and after it
JOINED = 3  # ordinary rows, which do not part one incident into two
UNSCORED_SECONDS = 8 * 86_400


class Tally(NamedTuple):
    found: int
    missed: int
    false: int

    @property
    def f1(self) -> float:
        return 2 * self.found / (2 * self.found + self.missed + self.false)


def tally(labels: Sequence[int], pages: Sequence[int], step: float) -> Tally:
    """Score the rows that paged, in order. Only an incident's first page is right.

    A series' first eight days do not count, or its first quarter if that is shorter.
    """
    begin = min(len(labels) // 4, int(UNSCORED_SECONDS / step))
    right, found, missed = set(), 0, 0
    for start, end in _incidents(labels):
        first = bisect.bisect_left(pages, start - EARLY)
        is_found = first < len(pages) and pages[first] <= end + LATE
        if is_found:
            right.add(pages[first])
        if start >= begin:
            found, missed = found + is_found, missed + (not is_found)
    return Tally(found, missed, sum(row >= begin and row not in right for row in pages))


def mean_f1(tallies: Sequence[Tally]) -> float:
    """A series with no incident and no page is left out."""
    scores = [each.f1 for each in tallies if any(each)]
    return sum(scores) / len(scores) if scores else float("nan")


def _incidents(labels: Sequence[int]) -> list[list[int]]:
    """List the first and the last row of each."""
    incidents: list[list[int]] = []
    for row in (row for row, label in enumerate(labels) if label):
        if incidents and row - incidents[-1][1] <= JOINED + 1:
            incidents[-1][1] = row
        else:
            incidents.append([row, row])
    return incidents
