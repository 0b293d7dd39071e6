"""What becomes of bad events."""

import re
from collections import Counter

from streamdens.io.errors import InputError, log
from streamdens.io.output import Output

COLUMNS = ("where", "reason", "event")
REASON_LIMIT = 100
# Two reasons are one if they differ only in the values that they quote. A column's name stays.
_VALUES = re.compile(r"""(^column '[^']*')|'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|-?\d[\d.]*""")


class Rejects:
    """Where bad events go: into a file if the user gave one, or else they end the run."""

    def __init__(self, path: str | None) -> None:
        self.output = None if path is None else Output(path)
        self.count = 0
        self.ends_run = True
        """Whether a bad event does, if there is no file. If not, it is only logged."""
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, place: str, reason: Exception, text: str) -> None:
        if self.output is None and not self.ends_run:
            self.count += 1
            log.warning(f"{place}: {reason}. It is left out")
            return
        if self.output is None:
            raise InputError(f"{place}: {reason}. To set such events aside, pass --rejects FILE")
        if not self.count:
            log.warning(f"{place}: {reason}. This and later bad events go to {self.output.path}")
        self.count += 1
        self.output.write(dict(zip(COLUMNS, (place, str(reason), text), strict=True)))
        kind = _VALUES.sub(r"\1", str(reason))
        if kind not in self._counts and len(self._counts) >= REASON_LIMIT:
            rarest = min(self._counts, key=self._counts.__getitem__)
            del self._counts[rarest], self._examples[rarest]
        self._counts[kind] += 1
        self._examples.setdefault(kind, f"{place}: {reason}")

    def commonest(self) -> str:
        [(kind, count)] = self._counts.most_common(1)
        example = self._examples[kind]
        return f"the commonest reason, for {count:,} of {self.count:,}, is that of {example}"
