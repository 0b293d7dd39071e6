"""What is found of one measurement in one event, as compiled code and Python pass it on."""

from __future__ import annotations

from typing import NamedTuple

from streamdens.compiled.jit import compiled

_ODDS = 99.0  # of the score of a rarity of 1


class Verdict(NamedTuple):
    """A rarity is a departure in units of the least that is worth a page."""

    heard: float  # how many values the measurement has had
    is_absent: float = 0.0
    silent_for: float = 0.0  # events, if that is far longer than it is ever waited for
    rarity: float = 0.0
    size: float = 0.0  # the same, in units of the least warning
    is_strange: float = 0.0
    side: float = 0.0  # 1 above and -1 below, or 0 if it has none
    value: float = float("nan")
    low: float = float("nan")
    high: float = float("nan")
    depth: float = 0.0  # how many lasting shifts the value still shows
    has_settled: float = 0.0  # whether it has just set the newest of those


HEARD, IS_ABSENT, SILENT_FOR, RARITY, SIZE, IS_STRANGE, SIDE, VALUE, LOW, HIGH = range(10)
DEPTH, HAS_SETTLED = 10, 11


@compiled
def score_of(rarity: float) -> float:
    odds = _ODDS * min(rarity, 1e100) ** 2
    return odds / (1 + odds)


def rarity_of(score: float) -> float:
    return (score / (1 - score) / _ODDS) ** 0.5 if score < 1 else float("inf")
