"""What a monitor or a drift detector has announced: open incidents, and the latest news."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from streamdens.run.job import Context, Row

RECENT_LIMIT = 100

Notice = dict[str, Any]
"""A row's own cells under their plain names, with the key's columns as a dict in `key`."""


class Board:
    """Keeps notices in the state, so that a restart knows which incidents are open."""

    def __init__(self, context: Context) -> None:
        columns, memory = context.columns, context.state.scores.setdefault("board", {})
        self.open: dict[str, Notice] = memory.setdefault("open", {})
        self.recent: list[Notice] = memory.setdefault("recent", [])
        """Closed incidents and changes, oldest first."""
        self.listener: Callable[[str, Notice], object] | None = None
        """Is called with each notice, after a name that the rows of one incident share."""
        self._keys, self._copied = columns.keys, {*columns.keys, columns.id}

    def post(self, rows: Sequence[Row]) -> None:
        for row in rows:
            notice = {name.lstrip("_"): row[name] for name in row if name not in self._copied}
            notice["key"] = {name: row.get(name) for name in self._keys}
            marks = [notice.get(name) for name in ("key", "start", "kind", "event", "feature")]
            name = json.dumps(marks, default=str)
            if is_open(notice):
                self.open[name] = notice
            else:
                self.open.pop(name, None)
                self.recent[:] = [*self.recent, notice][-RECENT_LIMIT:]
            if self.listener:
                self.listener(name, notice)


def is_open(notice: Notice) -> bool:
    return notice.get("status", "closed") != "closed"
