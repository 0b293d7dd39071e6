"""A PromQL query as a source: its history first, and then each step as it comes."""

import json
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from functools import partial
from types import MappingProxyType
from typing import Any, TypeVar

from streamdens.io.brokers.address import Address, Outage
from streamdens.io.errors import InputError, log
from streamdens.io.positions import QueryPosition
from streamdens.io.prometheus.api import Api, Steps, milliseconds
from streamdens.io.prometheus.endpoint import Endpoint, Unanswered
from streamdens.io.reading.kinds import NUMBER
from streamdens.io.source import POLL_SECONDS, Records, Source

COLUMNS = TIME, SERIES, VALUE = "time", "series", "value"
TIMEOUT_SECONDS, RETRY_SECONDS = 60, 1
# Prometheus gives at most 11,000 steps in one reply.
FIRST_STEPS, MOST_STEPS, PAGE_SAMPLES = 100, 10_000, 200_000
PAUSE_EVERY = 2000
# A scrape's samples are stored when it ends, by default within 10 s.
LONGEST_SCRAPE = 10_000
# After an outage, a series has this many steps to come back in.
RETURN_STEPS = 20

T = TypeVar("T")


class PrometheusSource(Source):
    """A record's mark is its time and its series. Times are in milliseconds."""

    key = "prometheus"
    kinds = MappingProxyType({VALUE: NUMBER})

    def __init__(
        self, address: Address, query: str | None, history: str | None, step: str | None
    ) -> None:
        if not query:
            raise InputError("prometheus:// needs --query PROMQL")
        self.name, self._query = address.public, query
        self._history = milliseconds(history or "2w", "--history")
        self._step = None if step is None else milliseconds(step, "--step")
        if self._step == 0:
            raise InputError("--step must be longer than 0")
        self._api = Api(Endpoint(address, address.url.scheme.endswith("https"), TIMEOUT_SECONDS))
        self._outage, self._blindness = Outage(self.name), Outage(f"the targets of {self.name}")
        self._length, self._longest = FIRST_STEPS, MOST_STEPS
        self._complete: int | None = None
        self._reached = 0
        self._has_series = self._has_told_of_none = False

    def records(self) -> Records:
        interval = yield from self._patiently(self._api.scrape_interval)
        if self.position is None:
            now, step = (yield from self._patiently(self._api.time)), self._step or interval
            first = -((self._history - now) // step) * step
            self.position = QueryPosition(first, "", step, now, 0, False)
        elif self._step:
            self.position = self.position._replace(step=self._step)
        while True:
            now = yield from self._patiently(self._api.time)
            due = now - min(interval, LONGEST_SCRAPE)
            while self.position.time <= due:
                page = yield from self._patiently(partial(self._page, due, interval))
                yield from self._records_of(*page)
            if not (self._has_series or self._has_told_of_none) and self._complete:
                self._has_told_of_none = True
                log.warning("the query has given no series so far")
            yield from _rest((self.position.time - due) / 1000)

    def advance(self, mark: tuple[int, str]) -> None:
        self.position = QueryPosition(*mark, *self.position[2:])

    def now(self) -> float | None:
        return None if self._complete is None else self._complete / 1000

    @property
    def is_history(self) -> bool:
        return self.position is None or self._reached <= self.position.history_end

    @property
    def is_returning(self) -> bool:
        at = self.position
        return at is not None and at.time <= at.last_blind + RETURN_STEPS * at.step

    def place(self, mark: tuple[int, str]) -> str:
        return f"{mark[1]} at {mark[0] / 1000}"

    def close(self) -> None:
        pass

    def _page(self, due: int, interval: int) -> tuple[range, Steps, Steps]:
        """Give the next times, their samples, and those of them at which anything was scraped."""
        first, step = self.position.time, self.position.step
        times = range(first, due + 1, step)[: self._length]
        try:
            steps = self._api.range(self._query, first, times[-1], step)
            scraping = f"count(count_over_time(up[{2 * interval}ms]))"
            is_past = times[-1] < self.position.history_end
            scraped = {} if is_past else self._api.range(scraping, first, times[-1], step)
        except Unanswered as error:
            if not error.is_too_much or len(times) == 1:
                raise
            self._length = self._longest = len(times) // 2
            return self._page(due, interval)
        series = max(map(len, steps.values()), default=1)
        self._longest = min(self._longest + self._longest // 16 + 1, MOST_STEPS)
        self._length = max(min(4 * self._length, self._longest, PAGE_SAMPLES // series), 1)
        return times, steps, scraped

    def _records_of(self, times: range, steps: Steps, scraped: Steps) -> Records:
        unpaused = 0
        for moment in times:
            at, self._reached = self.position, moment
            is_blind = at.scrapes and moment not in scraped
            if is_blind:
                # While Prometheus was down, a query only repeats the last samples, and then none.
                self._blindness.begin(reason := "it has scraped none of them")
                self.outage = reason
            else:
                self._blindness.end()
                self.outage = None
                for name, value in steps.get(moment, ()):
                    if name > at.series:
                        self._has_series, unpaused = True, unpaused + 1
                        cells = moment / 1000, name, value
                        yield (moment, name), _text(*cells), (COLUMNS, cells)
                self._complete = moment
            self.position = at._replace(
                time=moment + at.step,
                series="",
                last_blind=moment if is_blind else at.last_blind,
                scrapes=at.scrapes or (moment in scraped and moment >= at.history_end),
            )
            if unpaused >= PAUSE_EVERY or moment <= at.history_end < moment + at.step:
                unpaused = 0
                yield None

    def _patiently(self, request: Callable[[], T]) -> Generator[None, None, T]:
        """Repeat a request until it is answered, with pauses for the run meanwhile."""
        while True:
            future: Future[T] = Future()
            threading.Thread(target=_settle, args=(future, request), daemon=True).start()
            yield None
            while not wait([future], POLL_SECONDS).done:
                yield None
            try:
                result = future.result()
            except Unanswered as error:
                self._outage.begin(reason := str(error))
                self.outage = reason
                yield from _rest(RETRY_SECONDS)
                continue
            # A server may tell the time and yet refuse the query.
            if request != self._api.time:
                self._outage.end()
            return result


def _settle(future: Future[Any], request: Callable[[], Any]) -> None:
    try:
        future.set_result(request())
    except Exception as error:
        future.set_exception(error)


def _rest(seconds: float) -> Generator[None, None, None]:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        yield None
        time.sleep(min(left, POLL_SECONDS))


def _text(moment: float, series: str, value: float) -> str:
    return f'{{"{TIME}": {moment}, "{SERIES}": {json.dumps(series)}, "{VALUE}": "{value}"}}'
