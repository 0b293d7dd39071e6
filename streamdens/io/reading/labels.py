"""Class labels: each keeps the spelling and type that it first came with."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable

from streamdens.events.spelling import label_key, normalised
from streamdens.io.errors import excerpt, log


class Verbatim(str):
    """A value that its file tells from another one like it, as a list of 1.1 and 1.10 does."""

    __slots__ = ()


def kept_apart(values: Iterable[str]) -> dict[str, str]:
    """Give the cell for each value that a file declares: `Verbatim` if another is like it."""
    keys = {value: label_key(normalised(value)) for value in values}
    counts = Counter(keys.values())
    return {value: Verbatim(value) if counts[key] > 1 else value for value, key in keys.items()}


class LabelSpellings:
    """Maps 1, "1" and "1.0" to one class, and likewise true, "True" and "TRUE"."""

    def __init__(self, known: Iterable[Hashable], limit: int) -> None:
        self.known: list[Hashable] = []
        self.by_spelling: dict[object, Hashable] = {}
        self.proposed: Hashable | None = None
        self._limit = limit
        self._by_text: dict[str, Hashable] = {}
        self._by_key: dict[Hashable, Hashable] = {}
        for label in known:
            self._add(label)

    def convert(self, cell: Hashable, is_verbatim: bool = False) -> Hashable:
        """Give the class that a tidy cell names."""
        label = self._by_text.get(str(cell))
        if label is None and not is_verbatim:
            label = self._by_key.get(label_key(cell))
        if label is None:
            self.proposed = label = cell
        elif len(self.by_spelling) < 4 * self._limit:
            self.by_spelling[cell] = label
        return label

    def accept(self) -> None:
        """Remember the proposed class, now that its event has been accepted."""
        label, self.proposed = self.proposed, None
        if label is None or len(self.known) >= self._limit:
            return
        for other in self.known:
            if _looks(other) == _looks(label):
                log.warning(
                    f"labels {excerpt(other)} and {excerpt(label)} look alike but are two classes"
                )
        self._add(label)

    def _add(self, label: Hashable) -> None:
        self.known.append(label)
        self._by_text.setdefault(str(label), label)
        self._by_key.setdefault(label_key(label), label)


def _looks(label: Hashable) -> str:
    return unicodedata.normalize("NFKC", str(label)).casefold().rstrip(".")
