"""The one thread that has the runner, and the queue of what requests want from it."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException

from streamdens.io.errors import BadEvent, log
from streamdens.io.source import POLL_SECONDS
from streamdens.run import Runner
from streamdens.run.pushed import Pushed

QUEUE_LIMIT = 256
# Requests share one write to the disk, for as long as this keeps the first of them waiting.
GROUP_SECONDS = 0.05

Outcome = tuple["asyncio.Future[Any]", Any]


def unavailable(reason: str) -> HTTPException:
    return HTTPException(503, reason, {"Retry-After": "1"})


class Worker:
    """Does the tasks of requests between records, and replies once the journal has them."""

    def __init__(self, runner: Runner, on_pause: Callable[[], object]) -> None:
        self.runner, self._on_pause = runner, on_pause
        self.intake = runner._parts.journalled() if isinstance(runner._source, Pushed) else None
        self.is_started = self.has_ended = False
        self._queue: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self._arrival, self._door = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None
        runner._feeder.checkpoints.is_serving = True

    @property
    def waiting(self) -> int:
        return len(self._queue)

    async def ask(self, task: Callable[[], Any]) -> Any:
        """Do a task that changes nothing. Whatever it raises is only its own request's concern."""

        def guarded() -> Any:
            try:
                return task()
            except Exception as error:
                return error

        return await self.change(guarded)

    async def change(self, task: Callable[[], Any]) -> Any:
        """Give the task's result or its `BadEvent`. Any other error ends the run, unsaved."""
        self.start()
        future = asyncio.get_running_loop().create_future()
        with self._door:
            if self.has_ended:
                raise unavailable("the service has stopped")
            if len(self._queue) >= QUEUE_LIMIT:
                raise unavailable(f"{QUEUE_LIMIT} requests are waiting; try again")
            self._queue.append((task, future))
        self._arrival.set()
        if isinstance(result := await future, Exception):
            raise result
        return result

    async def ask_briefly(self, task: Callable[[], Any]) -> Any:
        """As `ask`, for a quick task. A change of thread would cost more."""
        if self.has_ended or self._queue or not self.runner._turn.acquire(blocking=False):
            return await self.ask(task)
        try:
            return task()
        finally:
            self.runner._turn.release()

    def start(self) -> None:
        """Work in a thread of its own, unless another has been given the work."""
        if not self.is_started:
            self.is_started = True
            self._thread = threading.Thread(target=self._work_and_log, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Wait for a thread that `start` began to close the runner."""
        if self._thread:
            self.runner.stop()
            self._thread.join()

    def work(self, on_pause: Callable[[], object] | None = None) -> None:
        """Run the job in this thread until it ends or is stopped, and close the runner."""

        def pause() -> None:
            self._on_pause()
            if on_pause:
                on_pause()

        def serve_and_pause() -> None:
            self._serve()
            pause()

        try:
            if self.intake:
                self._take_requests(pause)
            else:
                self.runner.run(serve_and_pause)
        finally:
            self._end()

    def _work_and_log(self) -> None:
        try:
            self.work()
        except Exception:
            log.exception("the service has stopped")

    def _take_requests(self, pause: Callable[[], None]) -> None:
        runner, paused_at = self.runner, 0.0
        with runner:
            try:
                while not runner._source.is_stopped:
                    if not self._queue:
                        self._arrival.wait(POLL_SECONDS)
                        self._arrival.clear()
                    with runner._turn:
                        if runner._resources is None:
                            return
                        self._serve()
                        if time.monotonic() - paused_at >= POLL_SECONDS:
                            paused_at = time.monotonic()
                            runner.pause()
                            pause()
            finally:
                self._end()

    def _serve(self) -> None:
        taken, results, until = [], [], time.monotonic() + GROUP_SECONDS
        try:
            while self._queue and time.monotonic() < until:
                task, future = self._queue.popleft()
                taken.append(future)
                try:
                    results.append(task())
                except BadEvent as refusal:
                    results.append(refusal)
            if taken and self.intake:
                self.intake.commit()
        except BaseException:
            self.has_ended = True
            results = [unavailable("the service has failed") for _ in taken]
            raise
        finally:
            _reply(list(zip(taken, results, strict=True)))

    def _end(self) -> None:
        with self._door:
            self.has_ended = True
            left, self._queue = self._queue, deque()
        _reply([(future, unavailable("the service has stopped")) for _, future in left])


def _reply(outcomes: list[Outcome]) -> None:
    by_loop = defaultdict(list)
    for outcome in outcomes:
        by_loop[outcome[0].get_loop()].append(outcome)
    for loop, own in by_loop.items():
        if not loop.is_closed():
            loop.call_soon_threadsafe(_settle, own)


def _settle(outcomes: list[Outcome]) -> None:
    for future, result in outcomes:
        if not future.done():
            future.set_result(result)
