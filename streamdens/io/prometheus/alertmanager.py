"""Keeps Alertmanager told of some alerts, from a thread that never holds up the run."""

import json
import threading
import time
from datetime import UTC, datetime
from typing import NamedTuple

from streamdens.io.brokers.address import Outage, parse_address
from streamdens.io.errors import InputError, log
from streamdens.io.prometheus.endpoint import Endpoint, Unanswered

# Alertmanager resolves an alert that is not repeated, and forgets all when it restarts.
REPEAT_SECONDS, RETRY_SECONDS, TIMEOUT_SECONDS = 30, 1, 10
# It tells nobody of an alert that ends within its group_wait, which is 30 s by default.
SHORTEST_SECONDS = 40
BATCH, ENDED_LIMIT = 500, 100_000


class Alert(NamedTuple):
    labels: dict[str, str]
    annotations: dict[str, str]
    start: float
    told_at: float | None = None
    """When Alertmanager first took it."""


class Alertmanager:
    """A firing alert is sent again and again. An ended one is kept until it has been delivered."""

    def __init__(self, url: str) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError("--alertmanager takes a URL such as http://localhost:9093")
        address = parse_address(url, None)
        self._endpoint = Endpoint(address, address.url.scheme == "https", TIMEOUT_SECONDS)
        self._outage = Outage(f"Alertmanager at {address.public}")
        self._firing: dict[str, Alert] = {}
        self._ended: list[Alert] = []
        self._lock, self._news = threading.Lock(), threading.Event()
        self._is_closed = self._has_overflowed = False
        self._thread = threading.Thread(target=self._keep_telling, daemon=True)

    def open(self, firing: dict[str, list], ended: list[list]) -> None:
        """Start sending, with what `export` gave in an earlier run."""
        self._firing = {name: Alert(*each) for name, each in firing.items()}
        self._ended = [Alert(*each) for each in ended]
        self._thread.start()

    def export(self) -> tuple[dict[str, list], list[list]]:
        with self._lock:
            return {n: [*each] for n, each in self._firing.items()}, [*map(list, self._ended)]

    def fire(self, name: str, labels: dict[str, str], annotations: dict[str, str]) -> None:
        if (old := self._firing.get(name)) and old.labels != labels:
            self.end(name)
        with self._lock:
            alert = self._firing.get(name) or Alert(labels, annotations, time.time())
            self._firing[name] = alert._replace(annotations=annotations)
        self._news.set()

    def end(self, name: str) -> None:
        with self._lock:
            if not (alert := self._firing.pop(name, None)):
                return
            if len(self._ended) < ENDED_LIMIT:
                self._ended.append(alert)
            elif not self._has_overflowed:
                self._has_overflowed = True
                log.warning(f"{ENDED_LIMIT:,} alerts wait for Alertmanager; later ones are dropped")
        self._news.set()

    def close(self) -> None:
        """Try once more to send what is left."""
        if self._thread.is_alive() and not self._is_closed:
            self._is_closed = True
            self._news.set()
            self._thread.join(TIMEOUT_SECONDS)
            firing, ended = self.export()
            if left := len(ended) + sum(each[-1] is None for each in firing.values()):
                log.warning(
                    f"{left:,} alerts are not delivered; a run with this --state sends them"
                )

    def _keep_telling(self) -> None:
        is_last = False
        while not is_last:
            self._news.clear()
            is_last = self._is_closed
            try:
                self._tell()
            except Unanswered as error:
                self._outage.begin(str(error))
                time.sleep(0 if is_last else RETRY_SECONDS)
                continue
            self._news.wait(0 if is_last else REPEAT_SECONDS)

    def _tell(self) -> None:
        with self._lock:
            firing, ended = dict(self._firing), list(self._ended)
        now, bodies = time.time(), {}
        # Alertmanager knows an alert by its labels, so of several alike the longest must stand.
        ends = [(max(now, (each.told_at or now) + SHORTEST_SECONDS), each) for each in ended]
        for end, alert in [*sorted(ends, key=lambda p: p[0]), *((0, a) for a in firing.values())]:
            body = {"labels": alert.labels, "annotations": alert.annotations}
            times = {"startsAt": _iso(alert.start)} | ({"endsAt": _iso(end)} if end else {})
            bodies[frozenset(alert.labels.items())] = body | times
        listed = list(bodies.values())
        for at in range(0, len(listed), BATCH):
            self._endpoint.ask(
                "/api/v2/alerts", json.dumps(listed[at:][:BATCH]), "application/json"
            )
            self._outage.end()
        with self._lock:
            del self._ended[: len(ended)]
            for name, alert in firing.items():
                if self._firing.get(name) is alert and alert.told_at is None:
                    self._firing[name] = alert._replace(told_at=now)


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
