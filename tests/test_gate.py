"""A classifier answers and learns an ordinary event without its lock, and is as safe as with it."""

import sys
import threading

import pandas as pd
import pytest

import streamdens as sd
from streamdens.compiled.buffer import Buffer
from tests.cases import CLASSIFIERS, Case, blobs, each, hits, is_sound, teach

EVENT = {"u": 1.0, "v": 2.0}


def running(case):
    model = case()
    hits(model, blobs(100))
    return model


def locks_taken(work):
    """Count the calls to a lock. Leaving a `with` is one."""
    calls = []

    def note(frame, event, function):
        owner = type(getattr(function, "__self__", None))
        calls.append(event == "c_call" and owner is type(threading.RLock()))

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return sum(calls)


@each(CLASSIFIERS)
def test_most_events_take_no_lock(case):
    model, events = running(case), blobs(300, seed=1)
    assert 0 < locks_taken(lambda: hits(model, events)) < len(events) / 2


@each(CLASSIFIERS)
def test_it_learns_and_answers_just_as_under_the_lock(case):
    more = {"half_life": 1} if case.takes("half_life") else {}  # which moves the landmark
    free, locked = case(**more), case(**more)
    for x, y in case.stream(600):
        with locked._lock:
            answer = locked.predict_proba_one(x)
            locked.learn_one(x, y)
        assert free.predict_proba_one(x) == answer
        free.learn_one(x, y)
    assert free.to_bytes() == locked.to_bytes()


@each(CLASSIFIERS)
@pytest.mark.parametrize("call", [("predict_proba_one", EVENT), ("learn_one", EVENT, 0)], ids=str)
def test_an_event_waits_for_a_batch_query_that_has_let_go_of_the_gil(case, call, monkeypatch):
    model, (name, *arguments), seen = running(case), call, []
    getattr(model, name)(*arguments)
    other = threading.Thread(target=getattr(model, name), args=arguments)
    query_rows, events = model._query_rows, model.n_events

    def slow(frame):
        other.start()
        other.join(0.1)
        seen.append((other.is_alive(), model.n_events))
        return query_rows(frame)

    monkeypatch.setattr(model, "_query_rows", slow)
    model.predict_proba_many(pd.DataFrame([EVENT]))
    other.join()
    assert seen == [(True, events)]
    assert model.n_events == events + (name == "learn_one")


@each(CLASSIFIERS)
def test_a_class_that_is_taken_back_lends_nobody_its_number(case, monkeypatch):
    """One thread looks a class up as another admits it. That fails, and a third gets its number."""
    model, allocate = running(case), Buffer.allocate
    waiting, is_admitted, has_looked, may_go = (threading.Event() for _ in range(4))

    class Label(str):
        def __hash__(self):
            waiting.set()
            is_admitted.wait()
            return super().__hash__()

        def __eq__(self, other):
            has_looked.set()
            may_go.wait()
            return super().__eq__(other)

    def failing(buffer, plan):
        monkeypatch.setattr(Buffer, "allocate", allocate)
        is_admitted.set()
        has_looked.wait(10)
        raise MemoryError

    model.learn_one(EVENT, 0)
    learner = threading.Thread(target=model.learn_one, args=(EVENT, Label("first")))
    learner.start()
    waiting.wait(10)
    monkeypatch.setattr(Buffer, "allocate", failing)
    with pytest.raises(MemoryError):
        model.learn_one(EVENT, "first")
    model.learn_one(EVENT, "second")
    may_go.set()
    learner.join()
    assert [model.class_counts.get(y) for y in ("first", "second")] == [1, 1]


@each(CLASSIFIERS)
def test_a_way_that_was_read_before_a_merge_leads_nowhere(case):
    model = running(case)
    model.predict_proba_one(EVENT)
    gate, predict = model._short_prediction
    assert predict(EVENT, gate)
    model.merge(running(case))
    assert predict(EVENT, gate) == {}


@each(CLASSIFIERS)
def test_a_call_within_another_leaves_the_gate_closed(case):
    model = running(case)
    with model._lock:
        model._recover()
        hits(model, blobs(5))
        assert not model._gate
    model.predict_proba_one(EVENT)
    assert model._gate


def test_a_key_that_runs_python_is_read_under_the_lock():
    class Name(str):
        def __hash__(self):
            held.append(model._lock._is_owned())
            return super().__hash__()

        def __eq__(self, other):
            held.append(model._lock._is_owned())
            return super().__eq__(other)

    model, held = running(CLASSIFIERS[0]), []
    event, expected = {Name("u"): 1.0, "v": 2.0}, model.predict_proba_one(EVENT)
    held.clear()
    assert model.predict_proba_one(event) == expected
    assert held
    assert all(held)


@each([*CLASSIFIERS, Case(sd.KNNClassifier, {"k": "auto"})])
def test_threads_that_learn_ask_and_merge_lose_nothing(case):
    model, extra = running(case), teach(case(), blobs(10, classes=3))
    frame, answers = pd.DataFrame([x for x, _ in blobs(400)]), []
    model.predict_proba_many(frame)

    def learn(seed):
        for i, (x, y) in enumerate(blobs(1500, seed=seed)):
            answers.append(model.predict_proba_one(x))
            model.learn_one(x | {f"late {i // 500}": 1.0 * y}, y + i // 300)

    def disturb():
        for _ in range(10):
            answers.extend(model.predict_proba_many(frame).to_dict("records"))
            model.merge(extra)

    threads = [threading.Thread(target=learn, args=[seed]) for seed in range(3)]
    threads.append(threading.Thread(target=disturb))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    finally:
        sys.setswitchinterval(interval)
    assert sd.from_bytes(model.to_bytes()).n_events == 100 + 3 * 1500 + 10 * 10
    assert sum(model.class_counts.values()) == pytest.approx(model.n_events)
    assert len(answers) == 3 * 1500 + 10 * 400
    assert all(map(is_sound, answers))
