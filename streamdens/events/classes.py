"""The classes met so far."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from typing import Any

from streamdens.events.values import check_id, show


class Classes:
    """Numbers the classes in their order of arrival. A density has the single class 0."""

    def __init__(self, limit: int = 1, allowed: Collection[Hashable] | None = None) -> None:
        self.limit = limit
        self.allowed = allowed
        self.names: list[Any] = []
        self.index: dict[Any, int] = {}

    def newcomers(self, labels: Iterable[Any]) -> list[Any]:
        """Check the labels, and return those of new classes, once each."""
        new: dict[Any, None] = {}
        for label in labels:
            check_id("the label y", label)
            if label in self.index or label in new:
                continue
            if self.allowed is not None and label not in self.allowed:
                raise ValueError(f"class {show(label)} has no entry in priors")
            if len(self.names) + len(new) == self.limit:
                raise ValueError(
                    f"class {show(label)} is one too many: raise class_limit from {self.limit}"
                )
            new[label] = None
        return list(new)

    def admit(self, new: Iterable[Any]) -> None:
        for label in new:
            self.index[label] = len(self.names)
            self.names.append(label)

    def keep_first(self, n: int) -> None:
        """Take back all admissions after the first n."""
        del self.names[n:]
        self.index = {label: k for k, label in enumerate(self.names)}


def in_order(labels: Collection[Any]) -> list[Any]:
    """Sort labels, as scikit-learn does. Those that cannot be compared keep their order."""
    try:
        return sorted(labels)
    except TypeError:
        return list(labels)
