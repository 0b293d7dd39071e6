"""Class labels: each keeps the spelling and type that it first came with."""

import unicodedata
from collections.abc import Hashable, Iterable

from streamdens.events.spelling import label_key
from streamdens.io.errors import excerpt, log


class LabelSpellings:
    """Maps 1, "1" and "1.0" to one class, and likewise true, "True" and "TRUE"."""

    def __init__(self, known: Iterable[Hashable], limit: int) -> None:
        self._by_identity = {label_key(label): label for label in known}
        self._limit = limit
        self.by_spelling: dict[object, Hashable] = {}
        self.proposed: Hashable | None = None

    @property
    def known(self) -> list[Hashable]:
        return list(self._by_identity.values())

    def convert(self, cell: Hashable) -> Hashable:
        """Give the class that a tidy cell names."""
        label = self._by_identity.get(label_key(cell))
        if label is None:
            self.proposed = label = cell
        elif len(self.by_spelling) < 4 * self._limit:
            self.by_spelling[cell] = label
        return label

    def accept(self) -> None:
        """Remember the proposed class, now that its event has been accepted."""
        label, self.proposed = self.proposed, None
        if label is None or len(self._by_identity) >= self._limit:
            return
        for other in self._by_identity.values():
            if _looks(other) == _looks(label):
                log.warning(
                    f"labels {excerpt(other)} and {excerpt(label)} look alike but are two classes"
                )
        self._by_identity[label_key(label)] = label


def _looks(label: Hashable) -> str:
    return unicodedata.normalize("NFKC", str(label)).casefold().rstrip(".")
