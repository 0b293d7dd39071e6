"""What a monitor or a drift detector has announced: open incidents, and the latest news."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from streamdens.run.job import Context, Row, unused_name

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
        self._untold: dict[str, Row] = memory.setdefault("untold", {})
        self._held: dict[str, Row] = memory.setdefault("held", {})
        self._ended: list[Notice] = memory.setdefault("ended", [])
        self._context, self._source = context, context.source
        self._keys, self._copied = columns.keys, {*columns.keys, columns.id}

    def post(self, rows: Sequence[Row]) -> list[Row]:
        """Give the rows that may go out now.

        An incident that opens in the source's history has none. A silence just after the source's
        own gap is held back, and comes out only if it lasts.
        """
        source, passed = self._source, []
        if self._ended:
            rows = [*map(self._closing_row, self._ended), *rows]
            self._ended.clear()
        if self._held and not source.is_returning:
            rows = [*self._held.values(), *rows]
            self._held.clear()
        for row in rows:
            name, notice = self._read(row)
            is_late = source.is_returning and notice.get("kind") == "silence"
            is_untold = notice.get("status") == "closed" and name in self._untold
            if source.is_history or is_untold:
                _keep_if_open(self._untold, name, notice, row)
            elif is_late and name not in self.open:
                _keep_if_open(self._held, name, notice, row)
            else:
                self._untold.pop(name, None)
                self._announce(name, notice)
                passed.append(row)
        return passed

    def _read(self, row: Row) -> tuple[str, Notice]:
        notice = {name.lstrip("_"): row[name] for name in row if name not in self._copied}
        notice["key"] = {name: row.get(name) for name in self._keys}
        marks = [notice.get(name) for name in ("key", "start", "kind", "event", "feature")]
        return json.dumps(marks, default=str), notice

    def _closing_row(self, notice: Notice) -> Row:
        columns = self._context.columns
        copied = {name: notice["key"].get(name) for name in (*columns.keys, columns.id) if name}
        cells = {name: notice[name] for name in notice if name != "key"} | {"status": "closed"}
        return copied | {unused_name(name, copied): cell for name, cell in cells.items()}

    def _announce(self, name: str, notice: Notice) -> None:
        self._context.incidents += is_open(notice) and name not in self.open
        _keep_if_open(self.open, name, notice, notice)
        if not is_open(notice):
            self.recent[:] = [*self.recent, notice][-RECENT_LIMIT:]
        if self.listener:
            self.listener(name, notice)


def merged_boards(
    boards: Sequence[dict[str, Any]], goes_on: Callable[[int, Notice], bool]
) -> dict[str, Any]:
    """Join the boards of some states. An incident that does not go on is closed by the next run."""
    opened: dict[str, Notice] = {}
    kept: dict[str, Notice] = {}
    for index, board in enumerate(boards):
        own = board.get("open", {})
        opened |= own
        kept |= {n: own[n] for n in own if goes_on(index, own[n]) and own[n] not in board["ended"]}
    return {"open": opened | kept, "ended": [opened[name] for name in opened if name not in kept]}


def _keep_if_open(kept: dict[str, Any], name: str, notice: Notice, value: Any) -> None:
    if is_open(notice):
        kept[name] = value
    else:
        kept.pop(name, None)


def is_open(notice: Notice) -> bool:
    return notice.get("status", "closed") != "closed"
