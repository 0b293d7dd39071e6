"""Makes alerts of a board's notices, and of a source's outage."""

import re
import time
from typing import Any

from streamdens.io.prometheus.alertmanager import Alertmanager
from streamdens.io.prometheus.api import labels_of
from streamdens.io.prometheus.source import SERIES, PrometheusSource
from streamdens.run.board import Board, Notice, is_open
from streamdens.run.job import Context

OUTAGE = "outage"
# A source that is only restarting should wake nobody.
OUTAGE_SECONDS = 15
TEXT_LIMIT = 1000
_DETAILS = ("value", "low", "high", "start", "size")


class Alerts:
    """What is firing or undelivered is saved with the state, so a crash only repeats alerts."""

    def __init__(self, manager: Alertmanager, board: Board, context: Context) -> None:
        self._manager, self._source, self._memory = manager, context.source, context.state.scores
        self._out_since: float | None = None
        self._is_out = False
        firing, ended = self._memory.get("alerts", ({}, []))
        manager.open(firing, ended)
        for name in firing.keys() - board.open.keys():
            manager.end(name)
        for name, notice in board.open.items():
            self.post(name, notice)
        board.listener = self.post

    def post(self, name: str, notice: Notice) -> None:
        is_change = "status" not in notice
        if is_change or is_open(notice):
            self._manager.fire(name, self._labels(notice, is_change), _annotations(notice))
        if not is_open(notice):
            self._manager.end(name)

    def watch_source(self) -> None:
        now, reason = time.monotonic(), self._source.outage
        self._out_since = None if reason is None else self._out_since or now
        is_out = self._out_since is not None and now - self._out_since >= OUTAGE_SECONDS
        if is_out and not self._is_out:
            labels = {"alertname": "StreamdensSourceDown", "severity": "critical"}
            summary = {"summary": _text(f"{self._source.name} gives no data: {reason}")}
            self._manager.fire(OUTAGE, labels | {"source": _text(self._source.name)}, summary)
        elif self._is_out and not is_out:
            self._manager.end(OUTAGE)
        self._is_out = is_out

    def note(self) -> None:
        """Bring the state up to date, before it is saved."""
        self._memory["alerts"] = self._manager.export()

    def close(self) -> None:
        self._manager.close()

    def _labels(self, notice: Notice, is_change: bool) -> dict[str, str]:
        own = {
            "alertname": "StreamdensDrift" if is_change else "StreamdensIncident",
            "severity": notice.get("severity") or ("warning" if is_change else "critical"),
            "kind": notice.get("kind"),
            "feature": notice.get("feature"),
        }
        labels = {name: _text(value) for name, value in own.items() if value is not None}
        key = dict(notice["key"])
        if isinstance(self._source, PrometheusSource) and SERIES in key:
            key = labels_of(key.pop(SERIES)) | key
        for name, value in key.items():
            name = "metric" if name == "__name__" else re.sub(r"^(?=\d)|\W", "_", name, flags=re.A)
            while name in labels:
                name = f"exported_{name}"
            labels[name] = _text(value)
        return labels


def _annotations(notice: Notice) -> dict[str, str]:
    details = {name: _text(notice[name]) for name in _DETAILS if notice.get(name) is not None}
    what = ", ".join(map(str, notice.get("causes") or ())) or "the stream"
    if notice.get("kind") == "silence":
        summary = f"{what} has gone silent"
    elif {"value", "low", "high"} <= details.keys():
        details["expected"] = f"{notice['low']:.5g} to {notice['high']:.5g}"
        summary = f"{what} is {notice['value']:.5g}, where {details['expected']} was expected"
    else:
        summary = notice.get("description") or f"{what} is unusual"
    return details | {"summary": _text(summary)}


def _text(value: Any) -> str:
    return str(value)[:TEXT_LIMIT].encode(errors="replace").decode()
