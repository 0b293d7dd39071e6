"""Records from several partitions or streams, in the order of their times."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar


class Backlog:
    """What has been fetched from one partition or stream, and not yet handed on."""

    def __init__(self) -> None:
        self.fetched: deque[tuple[Any, Any]] = deque()
        """Times and records, in the broker's order."""
        self.has_more = False
        """Whether a further fetch is known to be worth waiting for."""

    @property
    def is_awaited(self) -> bool:
        return self.has_more and not self.fetched


B = TypeVar("B", bound=Backlog)


def in_time_order(backlogs: Sequence[B]) -> Iterator[tuple[B, Any]]:
    """Take the oldest record, for as long as no older one may still be on a broker.

    Each backlog keeps its own order, and of two equal times the earlier backlog's comes first.

    >>> events, labels = Backlog(), Backlog()
    >>> events.fetched += [(1, "a"), (3, "b")]
    >>> labels.fetched += [(1, "A"), (9, "B")]
    >>> events.has_more = True
    >>> [record for _, record in in_time_order([events, labels])]
    ['a', 'A', 'b']
    >>> events.has_more = False
    >>> [record for _, record in in_time_order([events, labels])]
    ['B']
    """
    if any(backlog.is_awaited for backlog in backlogs):
        return
    heads = sorted((each.fetched[0][0], n) for n, each in enumerate(backlogs) if each.fetched)
    while heads:
        n = heads[0][1]
        backlog = backlogs[n]
        yield backlog, backlog.fetched.popleft()[1]
        if backlog.fetched:
            heapq.heapreplace(heads, (backlog.fetched[0][0], n))
        elif backlog.has_more:
            return
        else:
            heapq.heappop(heads)
