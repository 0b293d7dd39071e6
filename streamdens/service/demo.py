"""A made-up fleet whose latency comes once a second, and now and then goes wrong."""

import math
import random
import time
from collections.abc import Iterator
from typing import Any

HOSTS = [f"{role}-{n}" for role in ("api", "db", "web") for n in (1, 2, 3)]
HISTORY_SECONDS, CYCLE_SECONDS = 1500, 120
# The latest fault began shortly before the start, so that there is one to see at once.
FAULT_EVERY, FAULT_SECONDS, FIRST_FAULT = 150, 60, -320


class Fleet:
    def __init__(self) -> None:
        self._start, self._second = int(time.time()), -HISTORY_SECONDS
        self._noise = random.Random(0)

    def news(self) -> Iterator[dict[str, Any]]:
        """Yield the records of each second that has passed since the last call."""
        while self._start + self._second <= time.time():
            for number, host in enumerate(HOSTS):
                at, ms = self._start + self._second, self._latency(number)
                yield {"at": at, "host": host, "latency_ms": round(ms, 1)}
            self._second += 1

    def _latency(self, host: int) -> float:
        faults, into = divmod(self._second - FIRST_FAULT, FAULT_EVERY)
        is_faulty = faults >= 0 and into < FAULT_SECONDS and host == 4 * faults % len(HOSTS)
        cycle = 0.15 * math.sin(math.tau * self._second / CYCLE_SECONDS + host)
        return (40 + 10 * host) * (1 + cycle + 0.6 * is_faulty + self._noise.gauss(0, 0.025))
