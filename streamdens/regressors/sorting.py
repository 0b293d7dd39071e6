"""Whether a query belongs among the earlier events of a stream that came sorted.

A sorted column only rises or only falls or, if it is nominal, has each category in one run. A
timestamp is such a column too. Only the query tells the two apart: the next event carries on from
the latest value, and a row that was held out of a sorted file goes back.

`Order` names the columns that are sorted among the latest events. One that is cyclic may be so too,
so each is then tested on all the stored points.
"""

from __future__ import annotations

import math

from streamdens.adaptive.order import phase
from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled
from streamdens.regressors.examples import Examples

STRAY_SHARE = 0.02  # of the changes may go the other way
_PAIRS, _CATEGORIES = 512, 16  # that are tested
_LEAST_CHANGES, _SPARE = 8, 100
_UNTIED = 15 / 16  # of a timestamp's pairs


@compiled
def goes_back(row: Floats, memory: Examples, is_expected: bool) -> bool:
    """Tell whether a query lies in the past of a sorted column.

    If it is expected to be the next event, a column that may just be turning round does not count.
    """
    for j in range(len(row)):
        is_back = _is_behind(row[j], j, memory, is_expected) and is_sorted(memory, j)
        if is_back and (not memory.nominal[j] or _run_of(memory.points[j], row[j], memory)[0]):
            return True
    return False


@compiled
def _is_behind(value: float, j: int, memory: Examples, is_expected: bool) -> bool:
    line, side, n = memory.points[j], memory.order.direction(j), min(memory.size, memory.ring)
    last = line[memory.latest(0)]
    if memory.is_date[j]:  # in its first lap, a circle only seems to be sorted
        return False
    if memory.nominal[j]:
        return value != last and not is_expected
    if is_expected and (n < memory.ring or last == line[memory.latest(min(4, n - 1))]):
        return False
    return side * (value - last) < 0 and side * (value - line[memory.latest(n // 2)]) < 0


@compiled
def carries_on(row: Floats, memory: Examples) -> bool:
    """Tell whether a query is at or past the latest value of a column like a timestamp."""
    for j in range(len(row)):
        line, side = memory.points[j], memory.order.direction(j)
        is_later = side != 0 and side * (row[j] - line[memory.latest(0)]) >= 0
        if is_later and side * concordance(line, memory) > _UNTIED:
            return True
    return False


@compiled
def is_sorted(memory: Examples, j: int) -> bool:
    line = memory.points[j]
    if not memory.nominal[j]:
        return memory.order.direction(j) != 0 and concordance(line, memory) != 0
    if not memory.order.is_slow(j):
        return False
    for k in range(_CATEGORIES):
        members, between = _run_of(line, line[int(phase(k) * memory.size)], memory)
        if between > members:
            return False
    return True


@compiled
def concordance(line: Floats, memory: Examples) -> float:
    """Return Kendall's tau of some points' values and births, or 0 unless they are sorted."""
    return rough_concordance(line, memory, STRAY_SHARE)


@compiled
def rough_concordance(line: Floats, memory: Examples, strays: float) -> float:
    """Like `concordance`, if so large a share of the changes may go the other way."""
    rises = falls = pairs = 0
    for k in range(_PAIRS):
        slot, other = k * memory.size // _PAIRS, int(phase(k + 1) * memory.size)
        change = (line[slot] - line[other]) * math.copysign(
            1, memory.born[slot] - memory.born[other]
        )
        rises, falls = rises + (change > 0), falls + (change < 0)
        pairs += slot != other and not math.isnan(change)
        if min(rises, falls) > (_SPARE + k) * strays:
            return 0.0
    changes = rises + falls
    is_clear = changes >= _LEAST_CHANGES and min(rises, falls) <= strays * changes
    return (rises - falls) / pairs if is_clear else 0.0


@compiled
def _run_of(line: Floats, category: float, memory: Examples) -> tuple[int, int]:
    """Return how many points have a category, and how many lie from its first to its last."""
    first, last, members, between, born = math.inf, -math.inf, 0, 0, memory.born
    for slot in range(memory.size):
        if line[slot] == category:
            first, last, members = min(first, born[slot]), max(last, born[slot]), members + 1
    for slot in range(memory.size):
        between += first <= born[slot] <= last and not math.isnan(line[slot])
    return members, between
