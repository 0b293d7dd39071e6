"""Batch queries give the same answers in any number of threads, and leave none behind."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.base import parallel
from streamdens.compiled import threads
from streamdens.events.rows import Rows
from tests.cases import CASES, each

QUERIES = ("predict_many", "predict_proba_many", "predict_interval_many", "score_many", "pdf")
POINTS = np.random.default_rng(0).normal(size=(3000, 2))


@pytest.fixture
def started(monkeypatch):
    """List the threads that are started."""
    seen, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: seen.append(self) or start(self))
    return seen


@pytest.fixture
def eager(monkeypatch, started):
    """Make any work worth a thread."""
    monkeypatch.setattr(parallel, "_threads_worth", lambda state, seconds, limit: limit)
    return started


@pytest.fixture
def density():
    model = sd.ParzenDensity(capacity=len(POINTS))
    model.learn_many(POINTS)
    return model


def assert_alike_in_threads(model, X, started):
    before, names = model.to_bytes(), [name for name in QUERIES if hasattr(model, name)]
    assert names
    for name in names:
        started.clear()
        shared = getattr(model, name)(X, n_jobs=3)
        count = len(started)
        assert shared.equals(getattr(model, name)(X, n_jobs=1))
        assert len(started) == count >= 2
    assert not any(thread.is_alive() for thread in started)
    assert model.to_bytes() == before


@each([case for case in CASES if case.takes_queries])
def test_answers_do_not_depend_on_the_threads(case, eager):
    X = pd.DataFrame([x for x, _ in case.stream(1000, seed=5)])
    assert_alike_in_threads(case.trained(), X, eager)


@pytest.mark.parametrize("index", ["kdtree", "sorted"])
def test_an_index_is_shared_out_too(index, eager):
    X = pd.DataFrame(POINTS[:, : 1 + (index == "kdtree")])
    model = sd.KNNDensity(capacity=len(X), index=index)
    model.learn_many(X)
    assert_alike_in_threads(model, X + 0.01, eager)


@pytest.mark.parametrize(
    "wrap", [sd.LateLabels, lambda model: sd.PerKey(model, key="key")], ids=["late", "keyed"]
)
def test_wrappers_pass_the_limit_on(wrap, eager):
    X = pd.DataFrame({"a": POINTS[:, 0], "key": POINTS[:, 1] > 0})
    model = wrap(sd.HistogramClassifier())
    model.learn_many(X, X["a"] > 0)
    assert_alike_in_threads(model, X, eager)


def test_only_a_large_batch_starts_threads(density, started):
    density.pdf(POINTS[:64], n_jobs=4)
    assert not started
    density.pdf(np.tile(POINTS, (20, 1)), n_jobs=4)
    assert len(started) == 3
    assert parallel._threads_worth(density._summary, 0.001, 4) == 1


def test_the_limit_is_read_as_in_scikit_learn(density, monkeypatch):
    monkeypatch.setattr(threads, "CORES", 8)
    limits = [parallel.thread_limit(n) for n in (None, 1, np.int64(3), -1, -2, -20)]
    assert limits == [1, 1, 3, 8, 7, 1]
    for wrong in 0, 1.5, "all", True:
        with pytest.raises((ValueError, TypeError), match="n_jobs"):
            density.pdf(POINTS, n_jobs=wrong)


@pytest.mark.parametrize(("in_main", "error"), [(True, KeyboardInterrupt), (False, MemoryError)])
def test_a_failure_in_any_thread_ends_them_all(density, eager, monkeypatch, in_main, error):
    expected, table, has_failed = density.pdf(POINTS, n_jobs=1), Rows.table, threading.Event()

    def failing(rows, span):
        if span.start and in_main == (threading.current_thread() is threading.main_thread()):
            has_failed.set()
            raise error
        assert not span.start or has_failed.wait(60)
        return table(rows, span)

    with monkeypatch.context() as patch:
        patch.setattr(Rows, "table", failing)
        with pytest.raises(error):
            density.pdf(POINTS, n_jobs=3)
    assert not any(thread.is_alive() for thread in eager)
    assert (density.pdf(POINTS, n_jobs=3) == expected).all()


def test_callers_in_several_threads(density, eager):
    expected = density.pdf(POINTS, n_jobs=1)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda n: density.pdf(POINTS, n_jobs=n), [1, 2, 3] * 3))
    assert all((result == expected).all() for result in results)


def test_a_query_needs_no_thread_that_it_is_refused(density, eager, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert (density.pdf(POINTS, n_jobs=3) == density.pdf(POINTS, n_jobs=1)).all()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_single_events_keep_out_of_a_batch_that_has_let_go_of_the_gil(eager, n_jobs):
    model, x = sd.ParzenClassifier(), {0: 3.0, 1: -3.0}
    model.learn_many(POINTS, POINTS[:, 0] > 0)
    of_one, of_many = model.predict_proba_one(x), model.predict_proba_many(POINTS)
    with ThreadPoolExecutor(1) as pool:
        batches = [pool.submit(model.predict_proba_many, POINTS, n_jobs=n_jobs) for _ in range(9)]
        while not batches[-1].done():
            assert model.predict_proba_one(x) == of_one
    assert all((batch.result() == of_many).all() for batch in batches)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_fork_in_the_middle_of_a_query(density, eager, n_jobs):
    expected, is_over = density.pdf(POINTS, n_jobs=2), threading.Event()

    def keep_asking():
        while not is_over.is_set():
            density.pdf(POINTS, n_jobs=n_jobs)

    def check():
        assert (density.pdf(POINTS, n_jobs=2) == expected).all()

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            for _ in range(4):
                child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
                child.start()
                child.join(60)
                assert child.exitcode == 0
        finally:
            is_over.set()
        asking.result()
