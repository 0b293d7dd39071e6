"""After any exception, a model holds whole events only, saves, loads and goes on."""

import copy
import gc
import inspect
import itertools
import multiprocessing
import os
import random
import signal
import sys
import threading

import pandas as pd
import pytest

import streamdens as sd
from streamdens.compiled.buffer import Buffer
from streamdens.compiled.locks import UNLOCKED, Lock
from streamdens.summaries.scale import Scale
from tests.cases import CASES, DEFAULTS, ask, each, learn, learn_many, takes_one_feature, teach

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and timers")


def restless(case, n):
    """Events that keep bringing new features and classes, and have no gap in the first feature."""
    for i, (x, y) in enumerate(case.stream(n)):
        news = {} if takes_one_feature(case()) else {f"new {i // 9}": float(i)}
        yield x | news | {"a": i % 7 / 2}, case.new_label(y, i // 13)


def interrupted(work, at, again=None):
    """Raise at the given point where Python looks for signals, and tell whether it was reached."""
    points, places = itertools.count(), []

    def interrupt(frame, event, _):
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR  # closing one looks for none
        if event in ("call", "c_return") and not is_generator and next(points) == at:
            places.append(frame.f_code.co_qualname)
            if again:  # a profiler that raises is removed, so a tracer stands in
                sys.settrace(second)
            raise KeyboardInterrupt

    def second(frame, *_):
        if not frame.f_code.co_flags & inspect.CO_GENERATOR and next(points) == at + again:
            raise KeyboardInterrupt

    gc.disable()  # or the finaliser of another test's garbage could take the interrupt
    sys.setprofile(interrupt)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        sys.settrace(None)
        gc.enable()
    assert not places, f"the interrupt in {places[0]} was swallowed"
    return False


def moments():
    """Ever later points at which to interrupt, half of them with a second one in the clean-up."""
    rng, at = random.Random(0), 0
    while True:
        at += rng.randrange(1, 4 + at // 8)
        yield at, rng.choice([None, rng.randrange(1, 12)])


def assert_is_a_prefix(model, states, events):
    """Hold a model against those that learnt the first events undisturbed, and let it go on."""
    locked = threading.Thread(target=model.to_bytes, daemon=True)
    locked.start()
    locked.join(60)
    assert not locked.is_alive()
    assert model.to_bytes() == states[model.n_events]
    assert teach(model, events[model.n_events :]).to_bytes() == states[-1]


def history(case, events):
    model = case()
    return [model.to_bytes(), *(teach(model, [event]).to_bytes() for event in events)]


@each(CASES)
@pytest.mark.parametrize("way", ["one", "many"])
def test_an_interrupt_anywhere_in_learning(case, way):
    events = list(restless(case, 40))
    states, (xs, ys) = history(case, events), zip(*events, strict=True)
    frame = pd.DataFrame(list(xs))

    def work(model):
        if way == "many":
            learn_many(model, frame, list(ys))
            return
        for x, y in events:
            ask(model, x)
            learn(model, x, y)

    work(case())  # compiles
    kept = set()
    for at, again in moments():
        model = case()
        if not interrupted(lambda model=model: work(model), at, again):
            break
        kept.add(model.n_events)
        assert_is_a_prefix(model, states, events)
    assert len(kept) > 3 or (way == "many" and not case.keeps_part_of_a_batch)


def makes_a_refresh_due(model, event):
    summary, (x, y) = copy.deepcopy(model)._summary, event
    summary.learn_event(x, 0, y, 1.0, 0.0, b"", UNLOCKED)
    return summary.only_needs_repeatable_refresh()


@pytest.mark.parametrize("kind", [sd.HistogramClassifier, sd.KNNClassifier])
@pytest.mark.parametrize("start", [100, 700])  # a histogram counts afresh, or moves its counts
def test_a_refresh_that_takes_no_copy_is_made_good_after_an_interrupt(kind, start):
    rng = random.Random(0)
    events = [({"a": 1.01**i, "b": rng.gauss(0, i)}, i % 3) for i in range(start + 150)]
    before = teach(kind(half_life=100), events[:start])
    after = teach(copy.deepcopy(before), events[start:]).to_bytes()
    while not makes_a_refresh_due(before, events[before.n_events]):
        teach(before, [events[before.n_events]])
    due = before.n_events
    for at in itertools.count():
        model = copy.deepcopy(before)
        if not interrupted(lambda model=model: teach(model, events[due : due + 1]), at):
            break
        assert teach(model, events[model.n_events :]).to_bytes() == after
    assert at > 30


def test_the_call_that_settles_edges_marks_the_refresh_done():
    """Edges that were settled twice could end up elsewhere, so no interrupt may come between."""
    summary = teach(sd.HistogramClassifier(), [({"a": i / 7}, 0) for i in range(600)])._summary
    summary.is_refresh_due = True
    summary.refresh()
    assert not summary.is_refresh_due


@each(CASES)
def test_an_interrupted_merge_is_whole_or_nothing(case):
    mine, theirs = case.trained(30), teach(case(), restless(case, 30))
    merged = copy.deepcopy(mine)
    merged.merge(theirs)
    for at, again in moments():
        model = copy.deepcopy(mine)
        if not interrupted(lambda model=model: model.merge(theirs), at, again):
            break
        assert model.to_bytes() in (mine.to_bytes(), merged.to_bytes())
    assert at > 100


@each(DEFAULTS)
def test_memory_that_runs_out_as_the_model_grows(case, monkeypatch):
    events, allocate = list(restless(case, 40)), Buffer.allocate
    states = history(case, events)
    for at in range(0, 60, 7):
        model, calls = case(), itertools.count()

        def scarce(buffer, plan, at=at, calls=calls):
            if next(calls) >= at:
                raise MemoryError
            allocate(buffer, plan)

        with monkeypatch.context() as patch:
            patch.setattr(Buffer, "allocate", scarce)
            try:
                teach(model, events)
            except MemoryError:
                assert at < next(calls)
        assert_is_a_prefix(model, states, events)


@needs_posix
def test_real_signals():
    case, rng = DEFAULTS[0], random.Random(0)
    events = list(restless(case, 150))
    states, usual = history(case, events), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(25):
            model = case()
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, 0.02))
                teach(model, events)
                signal.pause()
            assert_is_a_prefix(model, states, events)
    finally:
        signal.signal(signal.SIGALRM, usual)


@needs_posix
def test_real_signals_never_leave_a_lock_held():
    """Python 3.14's own lock stays held after most of them."""

    def keep_taking(lock):
        signal.setitimer(signal.ITIMER_REAL, 0.0002)
        while True:
            with lock:
                pass

    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for lock in [Lock() for _ in range(200)]:
            with pytest.raises(KeyboardInterrupt):
                keep_taking(lock)
            assert not lock._is_owned()
    finally:
        signal.signal(signal.SIGALRM, usual)


def test_a_names_own_hash_cannot_swallow_an_interrupt():
    class Name:
        is_armed = False

        def __hash__(self):
            if self.is_armed:
                self.is_armed = False
                raise KeyboardInterrupt
            return 1

    name, model = Name(), sd.KNNDensity()
    event = {name: 1.0}
    model.learn_one(event)
    name.is_armed = True
    with pytest.raises(KeyboardInterrupt):
        model.pdf(event)


def test_a_signal_handler_cannot_see_half_a_change(monkeypatch):
    model, allocate = sd.KNNDensity(), Buffer.allocate
    monkeypatch.setattr(Buffer, "allocate", lambda *given: (allocate(*given), model.to_bytes()))
    with pytest.raises(RuntimeError, match="middle of a change"):
        model.learn_one(1.0)
    assert model.n_events == 0


def test_a_signal_handler_cannot_enter_a_refresh_that_takes_no_copy(monkeypatch):
    events = [({"a": float(i)}, i % 2) for i in range(900)]
    model = teach(sd.HistogramClassifier(), events[:600])
    monkeypatch.setattr(Scale, "measure", lambda *_: model.n_events)
    with pytest.raises(RuntimeError, match="middle of a change"):
        teach(model, events[600:])


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_another_threads_change(monkeypatch):
    case = DEFAULTS[0]
    events = list(restless(case, 20))
    states, model = history(case, events), teach(case(), events[:9])
    allocate, reached, released = Buffer.allocate, threading.Event(), threading.Event()

    def slow(buffer, plan):
        allocate(buffer, plan)
        if threading.current_thread() is learner:
            reached.set()
            released.wait()

    monkeypatch.setattr(Buffer, "allocate", slow)
    learner = threading.Thread(target=teach, args=(model, events[9:]))
    learner.start()
    reached.wait()
    child = multiprocessing.get_context("fork").Process(
        target=assert_is_a_prefix, args=(model, states, events), daemon=True
    )
    child.start()
    child.join(60)
    released.set()
    learner.join()
    assert child.exitcode == 0


def test_save_keeps_the_old_file_if_the_new_one_would_not_load(tmp_path):
    model, path = DEFAULTS[0].trained(50), tmp_path / "model"
    model.save(path)
    good = path.read_bytes()
    model.capacity = 10
    with pytest.raises(ValueError, match="not saved"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]
