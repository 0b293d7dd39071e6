"""One class against the rest: which events are flagged, and how well it is ranked."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Hashable
from typing import Any

from streamdens.events.spelling import label_key

_BINS_A_NAT, _LARGEST_LOGIT = 1000, 40  # risks whose odds differ by under a thousandth are tied


class Positives:
    """Flags a risk above `threshold` or, given `riskiest`, among the riskiest of late."""

    def __init__(self, label: Hashable, threshold: float, riskiest: Riskiest | None) -> None:
        self._key, self._threshold, self._riskiest = label_key(label), threshold, riskiest
        self._label: Hashable = label  # as the stream spells it, once that is known
        self._text = str(label)
        self.is_met = False
        self._bins = Counter[int](), Counter[int]()  # of the others' risks, and the positives'
        self._flagged = [0, 0]

    def risk(self, answer: dict[Any, float]) -> float:
        if not self.is_met:
            for label in answer:
                self._is_positive(label)
        return answer.get(self._label, 0.0)

    def flag(self, answer: dict[Any, float]) -> bool:
        risk = self.risk(answer)
        return self._riskiest.admit(risk) if self._riskiest else risk > self._threshold

    def would_flag(self, answer: dict[Any, float]) -> bool:
        """Judge an answer that does not count among the recent ones."""
        risk = self.risk(answer)
        return self._riskiest.would_admit(risk) if self._riskiest else risk > self._threshold

    def score(self, answer: dict[Any, float], flag: bool | None, y: Hashable) -> None:
        is_positive, risk = self._is_positive(y), self.risk(answer)
        logit = math.log(risk + 1e-300) - math.log(1 - risk + 1e-300) if risk <= 1 else math.inf
        logit = min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT)
        self._bins[is_positive][round(logit * _BINS_A_NAT)] += 1
        self._flagged[is_positive] += risk > self._threshold if flag is None else flag

    def results(self) -> dict[str, float | None]:
        others, positives = self._bins
        found = passed = 0
        precisions = pairs = 0.0
        for place in sorted({*others, *positives}, reverse=True):
            pairs += others[place] * (found + positives[place] / 2)
            found, passed = found + positives[place], passed + others[place]
            precisions += positives[place] * found / (found + passed)
        return {
            "average_precision": _ratio(precisions, found),
            "roc_auc": _ratio(pairs, found * passed),
            "precision": _ratio(self._flagged[True], sum(self._flagged)),
            "recall": _ratio(self._flagged[True], found),
        }

    def _is_positive(self, label: Hashable) -> bool:
        # A file may declare both 1.1 and 1.10, so the exact spelling takes over when it comes.
        if label == self._text or (not self.is_met and label_key(label) == self._key):
            self._label, self.is_met = label, True
        return self.is_met and label == self._label


class Riskiest:
    """Admits the riskiest `share` of recent events. `memory` holds its state as plain data.

    Events that tie at the border take turns. If risks drift, so that too many or too few have been
    admitted, the share leans the other way until that is made up.
    """

    def __init__(self, share: float, memory: dict[str, Any]) -> None:
        self._share, self._memory = share, memory
        self._window = min(max(round(40 / share), 1000), 100_000)
        self._recent: list[float] = memory.setdefault("risks", [])
        del self._recent[: -self._window]
        self._ordered = sorted(self._recent)
        memory.setdefault("turn", 0.0)
        memory.setdefault("owed", 0.0)

    def would_admit(self, risk: float) -> bool:
        """Tell whether a risk is within the share, even if it comes last of those that tie."""
        ahead = len(self._ordered) - bisect.bisect_left(self._ordered, risk)
        return ahead + 1 <= self._share * (len(self._ordered) + 1)

    def admit(self, risk: float) -> bool:
        memory, ordered, share = self._memory, self._ordered, self._share
        if len(self._recent) == self._window:
            del ordered[bisect.bisect_left(ordered, self._recent.pop(0))]
        self._recent.append(risk)
        bisect.insort(ordered, risk)
        first, stop = bisect.bisect_left(ordered, risk), bisect.bisect_right(ordered, risk)
        places = len(ordered) * max(share + memory["owed"] / self._window, share / 100)
        memory["turn"] += min(max((places - (len(ordered) - stop)) / (stop - first), 0.0), 1.0)
        is_admitted = memory["turn"] >= 1
        memory["turn"] -= is_admitted
        usual = share * self._window
        memory["owed"] = min(max(memory["owed"] + share - is_admitted, -usual), 20 * usual)
        return is_admitted


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
