"""Shares the rows of a batch query out among threads, if there is enough work for them.

The threads last only as long as the query, so there is no pool for a fork to break.
"""

from __future__ import annotations

import contextlib
import numbers
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from streamdens.compiled import threads
from streamdens.compiled.fields import Table
from streamdens.compiled.state import State
from streamdens.events import arguments
from streamdens.events.rows import Rows

# Gives a method's arguments for a span of rows and their table, with the place for its answers.
Arguments = Callable[[slice, Table], tuple[Any, ...]]

_TIMED_ROWS = 32
_LEAST_SECONDS = 0.001  # of work for a thread, beside four times what copying the state takes
_COPIED_A_SECOND = 2e9  # bytes
_LONGEST_SPAN = 0.02  # seconds, which Ctrl-C may have to wait for
_SPANS_A_THREAD = 8  # so that they end together


def thread_limit(n_jobs: Any) -> int:
    """Read `n_jobs` as scikit-learn does: -1 is every core, -2 all but one, and None is 1."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, numbers.Integral) or not n_jobs:
        arguments.refuse("n_jobs", n_jobs, "a number of threads, or -1 for every core")
    count = int(n_jobs)
    return count if count > 0 else max(threads.CORES + 1 + count, 1)


def answer_rows(state: State, name: str, rows: Rows, given: Arguments, limit: int) -> None:
    """Pass all the rows to the state's threaded method of that name, in up to `limit` threads."""
    answer, start = getattr(state, name), 0
    if limit > 1 and rows.length > 2 * _TIMED_ROWS:
        start = _TIMED_ROWS
        first, began = given(slice(0, start), rows.table(slice(0, start))), time.perf_counter()
        answer(*first)
        row_seconds = (time.perf_counter() - began) / start
        if (count := _threads_worth(state, row_seconds * (rows.length - start), limit)) > 1:
            step = min(rows.length / (count * _SPANS_A_THREAD), _LONGEST_SPAN / row_seconds)
            copies = [threads.on_copy(state, name) for _ in range(count)]
            _share(copies, rows, given, deque(rows.spans(start, rows.length, int(step) + 1)))
            return
    for span, table in rows.blocks(start):
        answer(*given(span, table))


def _threads_worth(state: State, seconds: float, limit: int) -> int:
    if seconds < 2 * _LEAST_SECONDS:
        return 1
    return min(limit, int(seconds / (_LEAST_SECONDS + 4 * state.nbytes / _COPIED_A_SECOND)))


def _share(
    answers: list[Callable[..., Any]], rows: Rows, given: Arguments, spans: deque[slice]
) -> None:
    """Work in this thread too. Whichever fails takes the remaining spans away from the others."""
    failures: list[BaseException] = []

    def work(answer: Callable[..., Any]) -> None:
        while span := _next_of(spans):
            answer(*given(span, rows.table(span)))

    def assist(answer: Callable[..., Any]) -> None:
        try:
            work(answer)
        except BaseException as failure:
            failures.append(failure)
            spans.clear()

    helpers = [threading.Thread(target=assist, args=[answer]) for answer in answers[1:]]
    try:
        with contextlib.suppress(RuntimeError):  # at a limit on threads, fewer do the work
            for helper in helpers:
                helper.start()
        work(answers[0])
    finally:
        spans.clear()
        for helper in filter(threading.Thread.is_alive, helpers):
            helper.join()
    if failures:
        raise failures[0]


def _next_of(spans: deque[slice]) -> slice | None:
    try:
        return spans.popleft()
    except IndexError:
        return None
